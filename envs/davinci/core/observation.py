"""A seat's observation and mask. Both are written from a wiped game, so neither can hold more than the seat knows."""

import numpy as np

from cluegym.envs.davinci.core.engine import is_guessing, is_value, plain_actions, seat_after
from cluegym.envs.davinci.rules import (
    FIRST_GUESS,
    MATCH_GAMES,
    MAX_CLUE_TILES,
    MAX_OPENING,
    MAX_POINTS,
    MAX_ROW,
    NO_TILE,
    TILES,
    UNSEEN,
    VALUES,
)
from cluegym.envs.machinery.bits import lowest_bit, part
from cluegym.envs.machinery.compiled import Struct, inlined, inner


@inlined
def _write_values(tiles: int, out: np.ndarray) -> None:
    while tiles:
        out[lowest_bit(tiles) >> 1] = 1.0
        tiles &= tiles - 1


@inner
def write_position(places: Struct, game: Struct, viewer: int, out: np.ndarray) -> None:
    """Writes every part but the beliefs, which it leaves as zeros."""
    for index in range(len(out)):
        out[index] = 0.0
    for row in range(game.players):
        seat = seat_after(game, viewer, row)
        for position in range(game.length[seat]):
            tile, is_hidden = game.tiles[seat, position], game.hidden[seat] >> position & 1
            part(out, places.colors)[row, position, tile & 1] = 1.0
            part(out, places.face_up)[row, position] = 1 - is_hidden
            part(out, places.entered)[row, position] = game.entered[seat, position] * (1 / MAX_CLUE_TILES)
            part(out, places.values)[row, position, min(tile >> 1, VALUES - 1)] = tile < UNSEEN
            _write_values(game.wrong[seat, position] * is_hidden, part(out, places.wrong)[row, position])
            _write_values(game.named[seat, position] * is_hidden, part(out, places.named)[row, position])
        for color in range(2):
            part(out, places.opening_colors)[row, color] = game.opening_colors[seat, color] / MAX_OPENING
        match_points = game.points[seat] + game.earlier_points[seat]
        part(out, places.to_move)[row] = seat == game.mover
        part(out, places.out)[row] = game.out >> seat & 1
        part(out, places.points)[row] = game.points[seat] / MAX_POINTS
        part(out, places.match_points)[row] = match_points / (MATCH_GAMES * MAX_POINTS)
    if game.hand != NO_TILE:
        part(out, places.hand_color)[game.hand & 1] = 1.0
        part(out, places.hand_face_up)[0] = game.hand_face_up
        if game.hand < UNSEEN:
            part(out, places.hand_value)[game.hand >> 1] = 1.0
        _write_values(np.int64(game.hand_named), part(out, places.hand_named))  # type: ignore[arg-type]
    unplaced = np.int64(game.unplaced[viewer])
    while unplaced:
        part(out, places.unplaced)[lowest_bit(unplaced) & 1, lowest_bit(unplaced) >> 1] = 1.0
        unplaced &= unplaced - 1
    for color in range(2):
        part(out, places.pool)[color] = game.pool_left[color] / VALUES
    part(out, places.phase)[game.phase] = 1.0
    part(out, places.streak)[0] = game.streak / TILES
    part(out, places.game_number)[game.number] = 1.0


@inner
def write_odds(work: Struct, out: np.ndarray) -> None:
    """Spreads the odds that `weigh` found over zeros of shape (targets, 13, 13)."""
    for hidden in range(work.count):
        line = out[work.spot[hidden] // MAX_ROW, work.spot[hidden] % MAX_ROW]
        for value in range(VALUES):
            line[value] = work.odds[hidden, value]


@inner
def write_mask(game: Struct, viewer: int, work: Struct, consistent: bool, out: np.ndarray) -> None:
    """Writes a seat's mask, which is zeros out of turn. It needs a `survey`, and a consistent mask also a `weigh`."""
    for action in range(len(out)):
        out[action] = 0
    if viewer != game.mover:
        return
    actions = plain_actions(game)
    while actions:
        out[lowest_bit(actions)] = 1
        actions &= actions - 1
    if is_guessing(game):
        for hidden in range(work.count):
            start = FIRST_GUESS + work.spot[hidden] * VALUES
            for value in range(VALUES):
                out[np.uint64(start + value)] = work.odds[hidden, value] > 0 if consistent else is_value(game, value)
