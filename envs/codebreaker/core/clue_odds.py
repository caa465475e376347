"""The part that `observation="clues"` adds: the odds of each clue for the row in progress with one more peg."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.core.beliefs import survivors_of
from cluegym.envs.codebreaker.rules import MAX_CLUES, WORD_BITS, clue_count, clue_number, clue_of, pack_row
from cluegym.envs.machinery.bits import lowest_bit, scratch
from cluegym.envs.machinery.compiled import Struct, inlined, kernel
from cluegym.envs.machinery.lanes import count_bits_into, empty_into
from cluegym.envs.machinery.wide import WIDE_BITS, filled_words, load_wide

_COUNTERS = MAX_CLUES * WORD_BITS
_MOST_COUNTED = 255
"""As many as a byte can count."""


@inlined
def _count(known: Known, game: int, groups: np.ndarray, scoring: np.ndarray, exact: np.ndarray) -> None:
    """Groups the survivors by their clue for the pegs placed so far. In each group it counts, for each color, the
    secrets in which one more peg of that color would score, and those that have it in the next slot. The second
    count has `colors` bits for the secrets in which that peg adds no scoring peg, and as many for the others."""
    setup, board = known.setup[0], known.boards[game]
    colors, repeats = np.uint64(setup.colors), np.uint64(setup.max_repeats)
    row = board.guesses[board.played]
    slots, counts = pack_row(row, board.placed, setup.colors, setup.max_repeats)
    next_copies = _next_copies(setup, counts)
    score_bytes = scratch(_COUNTERS, np.uint8)
    for counter in range(clue_count(board.placed) * WORD_BITS):
        score_bytes[counter] = scoring[counter] = exact[counter] = 0
    for clue in range(clue_count(board.placed)):
        groups[clue] = 0
    survivors = survivors_of(known.lookups, board, known.sets[game])
    for place in range(len(survivors)):
        words = filled_words(load_wide(survivors[place].bits))
        while words:
            bits = survivors[place].bits[np.uint64(lowest_bit(words))]
            first = survivors[place].index * WIDE_BITS + 64 * lowest_bit(words)
            words &= words - 1
            while bits:
                secret = known.lookups.packed[np.uint64(first + lowest_bit(bits))]
                bits &= bits - np.uint64(1)
                right, misplaced = clue_of(slots, counts, secret[0], secret[1])
                clue, scores = np.uint64(clue_number(right, misplaced)), secret[1] & next_copies
                color, start = (
                    np.uint64(lowest_bit(secret[0] >> np.uint64(board.placed) * colors)),
                    clue << np.uint64(6),
                )
                adds = scores >> color * repeats & (np.uint64(1) << repeats) - np.uint64(1) != 0
                exact[start + color + colors * np.uint64(adds)] += 1
                count_bits_into(score_bytes[start:], scores)
                groups[clue] += 1
                if groups[clue] % _MOST_COUNTED == 0:
                    empty_into(scoring[start:], score_bytes[start:])
    for clue in range(clue_count(board.placed)):
        empty_into(scoring[clue * WORD_BITS :], score_bytes[clue * WORD_BITS :])


@inlined
def _next_copies(setup: Struct, counts: np.uint64) -> np.uint64:
    """For each color, the bit of a packed word of counts that one more peg of it would set, if any."""
    copies, field = np.uint64(0), (np.uint64(1) << np.uint64(setup.max_repeats)) - np.uint64(1)
    for color in range(setup.colors):
        shift = np.uint64(color * setup.max_repeats)
        copies |= ((counts >> shift & field) + np.uint64(1) & field) << shift
    return copies


@kernel
def add_clue_odds(known: Known, games: np.ndarray, observations: np.ndarray, start: int, stop: int) -> None:
    """Writes the observations' last part, which the other kernels have left as zeros."""
    setup, groups = known.setup[0], scratch(MAX_CLUES, np.int32)
    scoring, exact = scratch(_COUNTERS, np.int32), scratch(_COUNTERS, np.int32)
    colors, clues = setup.colors, clue_count(setup.pegs)
    for index in range(start, stop):
        board = known.boards[games[index]]
        if board.played == 0 or not board.live:
            continue
        _count(known, games[index], groups, scoring, exact)
        odds, share = observations[index, -(colors + 1) * clues :], 1 / board.survivor_count
        for total in range(board.placed + 1):
            for right in range(total + 1):
                clue = clue_number(right, total - right)
                higher, first = clue_number(right, total + 1 - right), clue * WORD_BITS
                odds[colors * clues + clue] = groups[clue] * share
                for color in range(colors if groups[clue] else 0):
                    scores = 0
                    for copy in range(setup.max_repeats):
                        scores += scoring[first + color * setup.max_repeats + copy]
                    # A peg that is exact without adding a scoring peg takes the place of a misplaced one.
                    takes_over, both, line = exact[first + color], exact[first + colors + color], color * clues
                    odds[line + clue] += groups[clue] - scores - takes_over
                    odds[line + clue + 1] += takes_over
                    odds[line + higher] += scores - both
                    odds[line + higher + 1] += both
        for place in range(colors * clues):
            odds[place] = min(odds[place] * share, 1.0)
