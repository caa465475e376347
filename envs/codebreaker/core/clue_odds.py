"""The parts that `observation="clues"` adds: the odds of each clue for some ways to go on with the row."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.core.beliefs import survivors_of
from cluegym.envs.codebreaker.core.layout import CANDIDATES
from cluegym.envs.codebreaker.rules import MAX_CLUES, MAX_COLORS, WORD_BITS, clue_count, clue_number, clue_of, pack_row
from cluegym.envs.machinery.bits import lowest_bit, part, scratch
from cluegym.envs.machinery.compiled import Struct, inlined, inner, kernel
from cluegym.envs.machinery.lanes import count_bits_into, empty_into
from cluegym.envs.machinery.wide import WIDE_BITS, filled_words, load_wide

MOST_FOR_CANDIDATES = 2048
"""With more secrets left there are no candidates, since each is compared with them all."""
_MOST_COUNTED = 255
"""As many as a byte can count."""

# The survivors, grouped by their clue for the pegs placed so far.
_GROUPS = np.dtype(
    [
        ("sizes", np.int32, MAX_CLUES),
        ("scoring", np.int32, (MAX_CLUES, WORD_BITS)),  # by `pack_row`'s counts: where one more peg of a color scores
        ("scoring_bytes", np.uint8, (MAX_CLUES, WORD_BITS)),
        ("exact", np.int32, (MAX_CLUES, 2, MAX_COLORS)),  # by whether that peg scores, and the next slot's color
        ("secrets", np.uint64, (MOST_FOR_CANDIDATES, 2)),  # packed, unless there are more
        ("matching", np.int32, MOST_FOR_CANDIDATES),  # which of those begin with the row in progress
    ],
    align=True,
)


@inlined
def _next_color(setup: Struct, board: Struct, slots: np.uint64) -> int:
    return lowest_bit(slots >> np.uint64(board.placed * setup.colors))


@inlined
def _next_copies(setup: Struct, counts: np.uint64, field: np.uint64) -> np.uint64:
    """For each color, the bit of a packed word of counts that one more peg of it would set, if any."""
    copies = np.uint64(0)
    for color in range(setup.colors):
        shift = np.uint64(color * setup.max_repeats)
        copies |= ((counts >> shift & field) + np.uint64(1) & field) << shift
    return copies


@inlined
def _clear_group(groups: Struct, clue: np.uint64) -> None:
    """Only a group that gets a secret is cleared, since late in a game most stay empty."""
    for bit in range(WORD_BITS):
        groups.scoring[clue, bit] = groups.scoring_bytes[clue, bit] = 0
    for color in range(MAX_COLORS):
        groups.exact[clue, 0, color] = groups.exact[clue, 1, color] = 0


@inner
def _group(setup: Struct, board: Struct, survivors: np.ndarray, packed: np.ndarray, groups: Struct) -> None:
    slots, counts = pack_row(board.guesses[board.played], board.placed, setup.colors, setup.max_repeats)
    field = (np.uint64(1) << np.uint64(setup.max_repeats)) - np.uint64(1)
    next_copies, listed, matching = _next_copies(setup, counts, field), 0, 0
    for clue in range(clue_count(board.placed)):
        groups.sizes[clue] = 0
    for place in range(len(survivors)):
        words = filled_words(load_wide(survivors[place].bits))
        while words:
            bits = survivors[place].bits[np.uint64(lowest_bit(words))]
            first = survivors[place].index * WIDE_BITS + 64 * lowest_bit(words)
            words &= words - 1
            while bits:
                secret = packed[np.uint64(first + lowest_bit(bits))]
                bits &= bits - np.uint64(1)
                exact, misplaced = clue_of(slots, counts, secret[0], secret[1])
                group, scores = np.uint64(clue_number(exact, misplaced)), secret[1] & next_copies
                if groups.sizes[group] == 0:
                    _clear_group(groups, group)
                color = _next_color(setup, board, secret[0])
                adds = scores >> np.uint64(color * setup.max_repeats) & field != 0
                groups.exact[group, np.uint64(adds), np.uint64(color)] += 1
                count_bits_into(groups.scoring_bytes[group], scores)
                groups.sizes[group] += 1
                if groups.sizes[group] % _MOST_COUNTED == 0:
                    empty_into(groups.scoring[group], groups.scoring_bytes[group])
                if board.survivor_count <= MOST_FOR_CANDIDATES:
                    groups.secrets[listed, 0], groups.secrets[listed, 1] = secret[0], secret[1]
                    groups.matching[matching] = listed
                    listed, matching = listed + 1, matching + (exact == board.placed)
    for clue in range(clue_count(board.placed)):
        if groups.sizes[clue]:
            empty_into(groups.scoring[clue], groups.scoring_bytes[clue])


@inner
def _write_next_pegs(setup: Struct, board: Struct, groups: Struct, odds: np.ndarray) -> None:
    for total in range(board.placed + 1):
        for exact in range(total + 1):
            clue, higher = clue_number(exact, total - exact), clue_number(exact, total + 1 - exact)
            odds[setup.colors, clue] = groups.sizes[clue]
            for color in range(setup.colors if groups.sizes[clue] else 0):
                scores = 0
                for copy in range(setup.max_repeats):
                    scores += groups.scoring[clue, color * setup.max_repeats + copy]
                # A peg that is exact without adding a scoring peg takes the place of a misplaced one.
                takes_over, both = groups.exact[clue, 0, color], groups.exact[clue, 1, color]
                odds[color, clue] += groups.sizes[clue] - scores - takes_over
                odds[color, clue + 1] += takes_over
                odds[color, higher] += scores - both
                odds[color, higher + 1] += both
    for peg in range(setup.colors + 1):
        for clue in range(clue_count(board.placed + 1)):
            odds[peg, clue] /= np.float32(board.survivor_count)


@inner
def _write_candidates(setup: Struct, board: Struct, groups: Struct, colors: np.ndarray, odds: np.ndarray) -> None:
    """If more secrets match than there are places, it takes them at even steps through their order."""
    count, sizes = min(board.matching_count, CANDIDATES), scratch(MAX_CLUES, np.int32)
    for candidate in range(count):
        slots, counts = groups.secrets[groups.matching[candidate * board.matching_count // count]]
        colors[candidate] = (_next_color(setup, board, slots) + 1) / setup.colors
        for clue in range(odds.shape[1]):
            sizes[clue] = 0
        for other in range(np.uint64(board.survivor_count)):
            exact, misplaced = clue_of(slots, counts, groups.secrets[other, 0], groups.secrets[other, 1])
            sizes[np.uint64(clue_number(exact, misplaced))] += 1
        for clue in range(odds.shape[1]):
            odds[candidate, clue] = np.float32(sizes[clue]) / np.float32(board.survivor_count)


@kernel
def add_clue_odds(known: Known, games: np.ndarray, observations: np.ndarray, start: int, stop: int) -> None:
    """Writes the parts that the other kernels have left as zeros."""
    setup, groups = known.setup[0], scratch(1, _GROUPS)[0]
    for index in range(start, stop):
        board, out, places = known.boards[games[index]], observations[index], setup.places
        if board.played == 0 or not board.live:
            continue
        _group(setup, board, survivors_of(known.lookups, board, known.sets[games[index]]), known.lookups.packed, groups)
        _write_next_pegs(setup, board, groups, part(out, places.clue_odds))
        if board.survivor_count <= MOST_FOR_CANDIDATES:
            _write_candidates(setup, board, groups, part(out, places.candidates), part(out, places.candidate_odds))
