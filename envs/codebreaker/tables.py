"""What all games of one size share, worked out once: the secrets in several forms, and the first row's odds."""

from functools import lru_cache

import numpy as np

from cluegym.envs.bits import count_bits_into, scratch
from cluegym.envs.codebreaker.rules import WORD_BITS, Rules, clue_of
from cluegym.envs.codebreaker.state import CHUNK, Tables
from cluegym.envs.compiled import inlined, kernel
from cluegym.envs.wide import WIDE_BITS, WIDE_WORDS

SHARED_PREFIXES = 600
"""First rows in progress are tallied in advance up to the length at which there would be more than this."""


def tables_of(rules: Rules) -> Tables:
    return _tables(Rules(rules.pegs, rules.colors, 1, rules.max_repeats))


@lru_cache(maxsize=8)
def _tables(rules: Rules) -> Tables:
    """A tally is two rows of 64 counts: how many secrets of a set have each bit of each packed word."""
    packed = rules.pack(rules.secrets)
    chunks = -(-len(packed) // WIDE_BITS)
    everything = np.zeros(chunks, CHUNK)
    everything["index"] = np.arange(chunks)
    everything["bits"] = (
        np.packbits(np.arange(chunks * WIDE_BITS) < len(packed), bitorder="little")
        .view(np.uint64)
        .reshape(chunks, WIDE_WORDS)
    )
    planes = np.zeros((2, rules.pegs * rules.colors, chunks, WIDE_WORDS), np.uint64)

    lengths = [length for length in range(rules.pegs) if rules.colors**length <= SHARED_PREFIXES]
    prefix_tallies = np.zeros((sum(rules.colors**length for length in lengths), 2, WORD_BITS), np.int32)

    shapes = sorted(_shapes(rules.pegs, rules.pegs, rules.colors), key=_shape_key)
    standard_rows = [
        np.repeat([*range(len(shape)), rules.colors], [*shape, rules.pegs - sum(shape)]) for shape in shapes
    ]
    shape_tallies = np.zeros((len(shapes), rules.pegs + 1, rules.pegs + 1, 2, WORD_BITS), np.int32)

    keys = np.array([_shape_key(shape) for shape in shapes])
    tables = Tables(packed, planes, everything, prefix_tallies, keys, shape_tallies)
    _fill(tables, rules.secrets, rules.colors, len(lengths), rules.pack(standard_rows))
    return tables


def _shapes(pegs: int, most: int, colors: int) -> list[tuple[int, ...]]:
    """The ways to use up to `pegs` pegs and `colors` colors, as descending counts of at most `most`."""
    if colors == 0:
        return [()]
    firsts = range(1, min(pegs, most) + 1)
    return [(), *((first, *rest) for first in firsts for rest in _shapes(pegs - first, first, colors - 1))]


def _shape_key(shape: tuple[int, ...]) -> int:
    return sum(shape_digit(count) for count in shape)


@inlined
def shape_digit(count: int) -> int:
    """A row's shape key has one hex digit per count: how many of its colors it uses that often."""
    return 1 << 4 * count >> 4


@inlined
def prefix_number(row: np.ndarray, length: int, colors: int) -> int:
    """Numbers all beginnings of rows, shorter ones first."""
    number = 0
    for slot in range(length):
        number = number * colors + row[slot] + 1
    return number


@inlined
def _add_bits(tally: np.ndarray, words: np.ndarray) -> None:
    for word in range(2):
        bits = scratch(WORD_BITS, np.uint8)
        for bit in range(WORD_BITS):
            bits[bit] = 0
        count_bits_into(bits, words[word])
        for bit in range(WORD_BITS):
            tally[word, bit] += bits[bit]


@kernel
def _fill(tables: Tables, secrets: np.ndarray, colors: int, lengths: int, standard_rows: np.ndarray) -> None:
    for index in range(len(secrets)):
        words = tables.packed[index]
        chunk, place = index // WIDE_BITS, index % WIDE_BITS
        for word in range(2):
            for bit in range(tables.planes.shape[1]):
                is_set = words[word] >> np.uint64(bit) & np.uint64(1)
                tables.planes[word, bit, chunk, place // 64] |= is_set << np.uint64(place % 64)
        for length in range(lengths):
            _add_bits(tables.prefix_tallies[prefix_number(secrets[index], length, colors)], words)
        for shape in range(len(standard_rows)):
            exact, misplaced = clue_of(standard_rows[shape, 0], standard_rows[shape, 1], words[0], words[1])
            _add_bits(tables.shape_tallies[shape, exact, misplaced], words)
