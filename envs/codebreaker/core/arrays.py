"""The arrays that hold a batch of Code Breaker games. What the player knows is kept apart from the secret."""

from typing import NamedTuple

import numpy as np

from cluegym.envs.codebreaker.core.layout import PLACES
from cluegym.envs.codebreaker.rules import MAX_PEGS, MAX_ROWS
from cluegym.envs.machinery.wide import WIDE_WORDS

# The settings, as compiled code reads them.
SETUP = np.dtype(
    [
        *((name, np.int64) for name in ("pegs", "colors", "rows", "max_repeats", "secret_count")),
        *((name, np.bool_) for name in ("row_actions", "history", "consistent")),
        ("secrets_per_color", np.int64),  # how many begin with any one color
        *((name, np.int64) for name in ("chunks", "action_count", "observation_size", "summary_size")),
        ("places", PLACES),
    ],
    align=True,
)

# All that the player knows of one game. Secrets that fit every clue "survive"; survivors that also begin with
# the row in progress are "matching". Both are sets of secrets (see beliefs.py).
BOARD = np.dtype(
    [
        ("live", np.bool_),
        ("won", np.bool_),
        ("forfeited", np.bool_),
        ("summarized", np.bool_),
        ("has_id", np.bool_),  # whether this game has got its episode id, which it does when a view first asks
        ("played", np.int32),  # finished rows
        ("placed", np.int32),  # slots filled in the row in progress, which is guesses[played]
        ("survivor_count", np.int32),
        ("survivor_chunks", np.int32),
        ("matching_count", np.int32),
        ("matching_chunks", np.int32),
        ("last_row", np.uint64, 2),  # as `pack_row` packs it
        ("noise", np.uint64),  # for the agent's next choice
        ("guesses", np.int8, (MAX_ROWS + 1, MAX_PEGS)),
        ("clues", np.int8, (MAX_ROWS, 2)),
    ],
    align=True,
)

HIDDEN = np.dtype([("stream", np.uint64, (1,)), ("noise_stream", np.uint64, (1,)), ("secret", np.int64)], align=True)

# 512 consecutive secrets as bits, and which 512 they are.
CHUNK = np.dtype([("bits", np.uint64, WIDE_WORDS), ("index", np.int64)], align=True)


class Lookups(NamedTuple):
    """What all games of one size share. lookups.py builds it."""

    packed: np.ndarray
    """Each secret's two words, as `pack_row` gives them."""
    tallied: np.ndarray
    """`packed` by word and then by secret. Where both words fit into one they are joined, the second above the first,
    which makes the batch at extreme 7% faster."""
    planes: np.ndarray
    """planes[word, bit, chunk]: which secrets of a chunk have that bit set in that packed word. The last is zeros."""
    first_planes: np.ndarray
    """The first chunk's planes the other way round: for each packed word, flat by 64 secrets and then by bit."""
    everything: np.ndarray
    """The set of all secrets."""
    prefix_tallies: np.ndarray
    """Tallies of the secrets that begin in a given way, by `prefix_number`."""
    shapes: np.ndarray
    """The `shape_key` of every first row, ascending."""
    shape_tallies: np.ndarray
    """shape_tallies[shape, exact, misplaced]: the tally of the survivors after that shape's standard row."""


class Known(NamedTuple):
    """All that the player knows, for every game of a batch."""

    setup: np.ndarray
    lookups: Lookups
    boards: np.ndarray
    sets: np.ndarray
    """Chunks, shape (games, 2, most chunks): each game's survivors and matching secrets."""
    summaries: np.ndarray
    """For each game, the first parts of the belief observation, which change only with a clue."""
