"""A seat's observation and mask. Both are written from a wiped game, so neither can hold more than the seat knows."""

import numpy as np

from cluegym.envs.davinci.core.engine import is_guessing, plain_actions, seat_after, value_count
from cluegym.envs.davinci.rules import (
    FIRST_GUESS,
    MATCH_GAMES,
    MAX_POINTS,
    MAX_ROW,
    NO_TILE,
    PHASE_NAMES,
    TILES,
    UNSEEN,
    VALUES,
)
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.parts import Layout, Part

MAX_OPENING, MAX_CLUE_TILES = 4, 10


def layout_of(players: int, observation: str) -> Layout:
    """Rows and seats count leftwards from the viewer's own; targets from the next seat."""
    rows, values = (players, MAX_ROW), (players, MAX_ROW, VALUES)
    parts = [
        Part("colors", (*rows, 2), "each tile's color, black then white; neither past the end of a row"),
        Part("face_up", rows, "1 for a face-up tile"),
        Part("values", values, "each tile's value, one-hot, where the seat knows it"),
        Part("wrong", values, "for a hidden tile, the values wrongly named at it"),
        Part("named", values, "for a hidden tile, the values of its color that its owner has named while holding it"),
        Part("entered", rows, f"0 for an opening tile, n / {MAX_CLUE_TILES} for a row's nth clue tile"),
        Part("hand_color", (2,), "the color of the tile in the hand of the seat to move"),
        Part("hand_value", (VALUES,), "its value, one-hot, if the seat knows it"),
        Part("hand_face_up", (1,), "1 if it will enter the row face up"),
        Part("hand_named", (VALUES,), "as `named`, for the tile in hand"),
        Part("unplaced", (2, VALUES), "by color and value, the seat's opening tiles that wait for its row to be built"),
        Part("opening_colors", (players, 2), f"the opening tiles of each color that each seat drew, / {MAX_OPENING}"),
        Part("pool", (2,), f"the tiles of each color left in the pool, / {VALUES}"),
        Part("phase", (len(PHASE_NAMES),), f"one-hot: {', '.join(PHASE_NAMES)}"),
        Part("to_move", (players,), "the seat to move, one-hot"),
        Part("out", (players,), "1 for a seat that is out of this game"),
        Part("streak", (1,), f"the right guesses in this turn, / {TILES}"),
        Part("points", (players,), f"each seat's points in this game, / {MAX_POINTS}"),
        Part("match_points", (players,), f"the same with earlier games of a match, / {MATCH_GAMES * MAX_POINTS}"),
        Part("game_number", (MATCH_GAMES,), "which game of a match this is, one-hot"),
    ]
    if observation == "belief":
        guesses = (players - 1, MAX_ROW, VALUES)
        parts += [
            Part("belief", guesses, "the exact odds that each guess is right"),
            Part("belief_if_honest", guesses, "the same, given that nobody has named a tile that they held"),
        ]
    return Layout(parts)


@inlined
def _write_values(tiles: int, out: np.ndarray, at: int) -> None:
    while tiles:
        out[np.uint64(at + (lowest_bit(tiles) >> 1))] = 1.0
        tiles &= tiles - 1


@inner
def write_position(setup: Struct, game: Struct, viewer: int, out: np.ndarray) -> None:
    """Writes every part but the beliefs into a zeroed observation."""
    for row in range(game.players):
        seat = seat_after(game, viewer, row)
        for position in range(game.length[seat]):
            spot, tile = row * MAX_ROW + position, game.tiles[seat, position]
            is_hidden = game.hidden[seat] >> position & 1
            out[setup.colors_at + 2 * spot + (tile & 1)] = 1.0
            out[setup.face_up_at + spot] = 1 - is_hidden
            out[setup.entered_at + spot] = game.entered[seat, position] * (1 / MAX_CLUE_TILES)
            out[setup.values_at + spot * VALUES + min(tile >> 1, VALUES - 1)] = tile < UNSEEN
            _write_values(game.wrong[seat, position] * is_hidden, out, setup.wrong_at + spot * VALUES)
            _write_values(game.named[seat, position] * is_hidden, out, setup.named_at + spot * VALUES)
        for color in range(2):
            out[setup.opening_colors_at + 2 * row + color] = game.opening_colors[seat, color] / MAX_OPENING
        out[setup.to_move_at + row] = seat == game.mover
        out[setup.out_at + row] = game.out >> seat & 1
        out[setup.points_at + row] = game.points[seat] / MAX_POINTS
        out[setup.match_points_at + row] = (game.points[seat] + game.earlier_points[seat]) / (MATCH_GAMES * MAX_POINTS)
    if game.hand != NO_TILE:
        out[setup.hand_color_at + (game.hand & 1)] = 1.0
        out[setup.hand_face_up_at] = game.hand_face_up
        if game.hand < UNSEEN:
            out[setup.hand_value_at + (game.hand >> 1)] = 1.0
        _write_values(np.int64(game.hand_named), out, setup.hand_named_at)  # type: ignore[arg-type]
    unplaced = np.int64(game.unplaced[viewer])
    while unplaced:
        out[setup.unplaced_at + (lowest_bit(unplaced) & 1) * VALUES + (lowest_bit(unplaced) >> 1)] = 1.0
        unplaced &= unplaced - 1
    for color in range(2):
        out[setup.pool_at + color] = game.pool_left[color] / VALUES
    out[setup.phase_at + game.phase] = 1.0
    out[setup.streak_at] = game.streak / TILES
    out[setup.game_number_at + game.number] = 1.0


@inner
def write_mask(game: Struct, work: Struct, consistent: bool, out: np.ndarray) -> None:
    """Writes the mover's actions into a zeroed mask, after a `survey` and, for a consistent mask, a `weigh`."""
    actions = plain_actions(game)
    while actions:
        out[lowest_bit(actions)] = 1
        actions &= actions - 1
    if is_guessing(game):
        for hidden in range(work.count):
            start = FIRST_GUESS + work.spot[hidden] * VALUES
            for value in range(VALUES):
                out[np.uint64(start + value)] = (
                    work.odds[hidden, value] > 0 if consistent else value < value_count(game)
                )
