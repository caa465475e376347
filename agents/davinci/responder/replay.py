"""Going back through a game in which every tile is known."""

import numpy as np

from cluegym.envs.davinci.core.engine import value_count
from cluegym.envs.davinci.rules import DRAW, GUESS, NO_TILE
from cluegym.envs.machinery.compiled import Struct, inner


@inner
def rewind(game: Struct) -> None:
    """Takes a game with every tile known back to the end of its opening."""
    game.mover, game.history_length, game.shown, game.out = game.first, 0, 0, 0
    game.hand, game.hand_face_up, game.hand_named = NO_TILE, False, 0
    game.pool_left[0] = game.pool_left[1] = value_count(game)
    for seat in range(game.players):
        length = game.held[seat] = 0
        for position in range(game.length[seat]):
            if game.entered[seat, position] == 0:
                tile = game.tiles[seat, length] = game.tiles[seat, position]
                game.entered[seat, length] = game.wrong[seat, length] = game.named[seat, length] = 0
                game.held[seat] |= 1 << tile
                game.pool_left[tile & 1] -= 1
                length += 1
        game.length[seat], game.hidden[seat] = length, (1 << length) - 1
    game.phase = DRAW if game.pool_left[0] + game.pool_left[1] else GUESS


@inner
def next_drawn(present: Struct, past: Struct) -> int:
    """The tile that the past's mover is about to draw: its next to enter, or else the one now in hand."""
    seat = past.mover
    entry = past.length[seat] + 1 - past.opening_colors[seat, 0] - past.opening_colors[seat, 1]
    for position in range(present.length[seat]):
        if present.entered[seat, position] == entry:
            return np.int64(present.tiles[seat, position])  # type: ignore[return-value]
    return present.hand
