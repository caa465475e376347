"""Rewards for training. Each is the change in a potential that is zero once the game is over."""

import numpy as np

from cluegym.envs.bits import lowest_bit, scratch
from cluegym.envs.codebreaker.beliefs import PEG_VALUES, first_row_shape, survivors_of
from cluegym.envs.codebreaker.rules import MAX_PEGS, clue_of
from cluegym.envs.codebreaker.state import Tables
from cluegym.envs.compiled import Record, inlined, inner
from cluegym.envs.wide import WIDE_BITS, WIDE_WORDS

SHAPINGS = (None, "information", "expected")
NO_SHAPING, INFORMATION, EXPECTED = range(len(SHAPINGS))
_COUNTS = MAX_PEGS + 1
_CLUES = _COUNTS * _COUNTS


@inlined
def rows_to_go(secrets: int) -> float:
    """Roughly the rows that it takes to win among this many secrets: exact for one and for two."""
    return 1.5 - 0.5 / secrets + 0.25 * np.log2(secrets)


@inner
def expected_rows_to_go(
    setup: Record, tables: Tables, board: Record, sets: np.ndarray, slots: np.uint64, counts: np.uint64
) -> float:
    """The mean of `rows_to_go` after the row about to be played, over the clues that it might get."""
    if board.played == setup.rows - 1:
        return 0.0
    groups = scratch(_CLUES, np.int32)
    for clue in range(_CLUES):
        groups[clue] = 0
    if board.played == 0:
        tallies = tables.shape_tallies[first_row_shape(setup, tables, board, scratch(PEG_VALUES, np.int64))]
        for exact in range(setup.pegs + 1):
            for misplaced in range(setup.pegs + 1 - exact):
                for color in range(setup.colors):
                    groups[exact * _COUNTS + misplaced] += tallies[exact, misplaced, 0, color]
    else:
        secrets = survivors_of(tables, board, sets)
        for place in range(len(secrets)):
            for word in range(WIDE_WORDS):
                bits = secrets[place].bits[word]
                while bits:
                    packed = tables.packed[np.uint64(secrets[place].index * WIDE_BITS + 64 * word + lowest_bit(bits))]
                    exact, misplaced = clue_of(slots, counts, packed[0], packed[1])
                    groups[np.uint64(exact * _COUNTS + misplaced)] += 1
                    bits &= bits - np.uint64(1)
    total = 0.0
    for clue in range(setup.pegs * _COUNTS):  # all but the win
        if groups[clue]:
            total += groups[clue] * rows_to_go(groups[clue])
    return total / board.survivor_count


@inlined
def shaping_reward(setup: Record, board: Record, survivors_before: int) -> float:
    """The shaping for a step that has just played a row or forfeited."""
    if setup.shaping == INFORMATION:
        return setup.shaping_scale * np.log(survivors_before / (board.survivor_count if board.live else 1))
    if setup.shaping == EXPECTED:
        return setup.shaping_scale * (rows_to_go(survivors_before) - (0.0 if board.forfeited else board.expected_rows))
    return 0.0
