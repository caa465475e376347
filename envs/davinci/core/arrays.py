"""The structs that hold a batch of Davinci games. One `GAME` is a whole position, so a rollout copies just that."""

import numpy as np

from cluegym.envs.davinci.rules import MATCH_GAMES, MAX_CLUE_TILES, MAX_PLAYERS, MAX_ROW, TILES, VALUES

MAX_HISTORY = 3 * 2 * MAX_CLUE_TILES + 2 * (TILES - 1)
"""A bound on the moves after the opening: 3 for each tile drawn, and 2 for each tile turned up."""
MAX_MOVES = 128
"""The same with the opening. A tile that is taken there costs 2 moves and not 3, so no game has more than 122."""

_ROWS = (MAX_PLAYERS, MAX_ROW)

# Sets of tiles, of positions and of seats are the bits of a word. `knowledge.wipe` removes what a seat cannot know.
GAME = np.dtype(
    [
        ("players", np.int64),
        ("phase", np.int64),
        ("mover", np.int64),
        ("hand", np.int64),  # the mover's clue tile, or the opening tile that it is placing
        ("dashes", np.bool_),
        ("match", np.bool_),
        ("opening", np.bool_),  # stays true if a forfeit ends the game there
        ("hand_face_up", np.bool_),
        ("numbers", np.int8),  # of each color: 12, or fewer in a small game
        ("opening_size", np.int8),
        ("number", np.int8),  # of this game in its match, from 0
        ("first", np.int8),
        ("streak", np.int8),  # right guesses in this turn
        ("entered_at", np.int8),  # the slot that a tile took in the last move
        ("out", np.int8),  # seats
        ("winner", np.int8),  # of this game
        ("winners", np.int8),  # seats, once the whole match is over
        ("forfeiter", np.int8),
        ("pool_left", np.int8, 2),
        ("length", np.int8, MAX_PLAYERS),
        ("shown", np.int32),  # the tiles that are face up
        ("hand_named", np.int32),
        ("hidden", np.int32, MAX_PLAYERS),  # positions
        ("held", np.int32, MAX_PLAYERS),  # the tiles that each seat has drawn
        ("unplaced", np.int32, MAX_PLAYERS),  # those of them that wait for the advanced game's rows to be built
        ("opening_colors", np.int8, (MAX_PLAYERS, 2)),
        ("points", np.int16, MAX_PLAYERS),
        ("earlier_points", np.int16, MAX_PLAYERS),
        ("pool", np.int8, (2, VALUES)),  # each color is drawn from its last tile left to its first
        ("tiles", np.int8, _ROWS),
        ("entered", np.int8, _ROWS),  # 0 for an opening tile, n for a row's nth clue tile
        ("wrong", np.int32, _ROWS),  # the tiles wrongly named at this one
        ("named", np.int32, _ROWS),  # the tiles of this one's color that its owner has named while holding it
        ("history_length", np.int16),
        ("history", np.int16, MAX_HISTORY),  # the actions after the opening, which everyone sees
        ("win_rewards", np.float64, MAX_PLAYERS),  # all that has been paid so far
    ],
    align=True,
)

LOG_SEAT, LOG_ACTION, LOG_TILE, LOG_SLOT = range(4)
"""A logged move: who, what, the tile drawn, placed, revealed or pointed at, and the slot that a tile took."""

ASKED = -1
"""In place of a baseline's code: this seat's moves come from Python."""

# An episode's random streams, seating and log. Of these, an agent is handed only `noise`.
LEDGER = np.dtype(
    [
        ("stream", np.uint64, (1,)),
        ("deal_stream", np.uint64, (1,)),
        ("noise_stream", np.uint64, (1,)),
        ("noise", np.uint64),  # for the mover's next choice
        ("learner", np.int64),  # the seat whose going out ends the episode, if there is one
        ("baselines", np.int8, MAX_PLAYERS),
        ("move_count", np.int16, MATCH_GAMES),
        ("winner", np.int8, MATCH_GAMES),
        ("points", np.int16, (MATCH_GAMES, MAX_PLAYERS)),
        ("pool", np.int8, (MATCH_GAMES, 2, VALUES)),
        ("lots", np.float64, MAX_PLAYERS),  # fractions that choose the learner's seat and its opponents
        ("log", np.int16, (MATCH_GAMES, MAX_MOVES, 4)),
    ],
    align=True,
)

# How a game's learner stands. Kept apart from the large structs, so that a step reads a whole batch's cheaply.
STANDING = np.dtype([("win_reward", np.float64), ("points", np.int64), ("won", np.bool_)], align=True)
