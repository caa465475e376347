"""Rewards for training. Each is the change in a potential that is zero once the game is over."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Lookups
from cluegym.envs.codebreaker.core.beliefs import count_by_clue, first_row_shape, survivors_of
from cluegym.envs.codebreaker.rules import MAX_CLUES, PEG_VALUES, clue_number
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import Struct, inlined, inner

SHAPINGS = (None, "information", "expected")
NO_SHAPING, INFORMATION, EXPECTED = range(len(SHAPINGS))


@inlined
def rows_to_go(secrets: int) -> float:
    """Roughly the rows that it takes to win among this many secrets: exact for one and for two."""
    return 1.5 - 0.5 / secrets + 0.25 * np.log2(secrets)


@inner
def expected_rows_to_go(
    setup: Struct, lookups: Lookups, board: Struct, sets: np.ndarray, slots: np.uint64, counts: np.uint64
) -> float:
    """The mean of `rows_to_go` after the row about to be played, over the clues that it might get."""
    if board.played == setup.rows - 1:
        return 0.0
    groups = scratch(MAX_CLUES, np.int32)
    if board.played == 0:
        tallies = lookups.shape_tallies[first_row_shape(setup, lookups, board, scratch(PEG_VALUES, np.int64))]
        for exact in range(setup.pegs + 1):
            for misplaced in range(setup.pegs + 1 - exact):
                size = 0
                for color in range(setup.colors):
                    size += tallies[exact, misplaced, 0, color]
                groups[clue_number(exact, misplaced)] = size
    else:
        count_by_clue(setup, lookups, survivors_of(lookups, board, sets), slots, counts, groups)
    total = 0.0
    for exact in range(setup.pegs):  # all but the win
        for misplaced in range(setup.pegs + 1 - exact):
            group = groups[clue_number(exact, misplaced)]
            if group:
                total += group * rows_to_go(group)
    return total / board.survivor_count


@inlined
def shaping_reward(setup: Struct, board: Struct, survivors_before: int) -> float:
    """The shaping for a step that has just played a row or forfeited."""
    if setup.shaping == INFORMATION:
        return setup.shaping_scale * np.log(survivors_before / (board.survivor_count if board.live else 1))
    if setup.shaping == EXPECTED:
        return setup.shaping_scale * (rows_to_go(survivors_before) - (0.0 if board.forfeited else board.expected_rows))
    return 0.0
