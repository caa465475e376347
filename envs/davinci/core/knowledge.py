"""Who knows what: the one place that turns a position into a seat's view of it."""

import numpy as np

from cluegym.envs.davinci.rules import MAX_ROW, NO_SLOT, NO_TILE, UNSEEN, VALUES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inner


@inner
def wipe(game: Struct, viewer: int) -> None:
    """Removes all that a seat cannot know, and whatever earlier games left past the ends of the rows."""
    rows_are_unseen = game.dashes and game.opening
    game.entered_at = NO_SLOT
    for place in range(VALUES):
        game.pool[0, place] = game.pool[1, place] = NO_TILE
    if game.mover != viewer and game.hand != NO_TILE and not game.hand_face_up:
        game.hand = NO_TILE if rows_are_unseen else UNSEEN + (game.hand & 1)
    for seat in range(game.players):
        if seat != viewer:
            game.held[seat] &= game.shown
            game.unplaced[seat] = 0
            if rows_are_unseen:
                game.length[seat] = game.hidden[seat] = 0
            positions = np.int64(game.hidden[seat])
            while positions:
                position = lowest_bit(positions)
                game.tiles[seat, position] = UNSEEN + (game.tiles[seat, position] & 1)
                positions &= positions - 1
        for position in range(MAX_ROW):
            kept = -1 if position < game.length[seat] else 0
            game.tiles[seat, position] &= kept
            game.entered[seat, position] &= kept
            game.wrong[seat, position] &= kept
            game.named[seat, position] &= kept
