"""What all games of one size share, worked out once: the secrets in several forms, and the first row's odds."""

import math
from functools import lru_cache

import numpy as np

from cluegym.envs.codebreaker.core.arrays import CHUNK, Lookups
from cluegym.envs.codebreaker.rules import WORD_BITS, Rules, clue_of
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import inlined, kernel
from cluegym.envs.machinery.lanes import count_bits_into
from cluegym.envs.machinery.wide import WIDE_BITS, WIDE_WORDS

SHARED_PREFIXES = 600
"""First rows in progress are tallied in advance up to the length at which there would be more than this."""


def lookups_of(rules: Rules) -> Lookups:
    return _lookups(Rules(rules.pegs, rules.colors, 1, rules.max_repeats))


@lru_cache(maxsize=8)
def _lookups(rules: Rules) -> Lookups:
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
    planes = _aligned_words(2, rules.pegs * rules.colors + 1, chunks, WIDE_WORDS)
    first_planes = _aligned_words(2, WIDE_WORDS * WORD_BITS)

    lengths = [length for length in range(rules.pegs) if rules.colors**length <= SHARED_PREFIXES]
    prefix_tallies = np.zeros((sum(rules.colors**length for length in lengths), 2, WORD_BITS), np.int32)

    shapes = sorted(_shapes(rules.pegs, rules.pegs, rules.colors), key=_shape_key)
    standard_rows = [
        np.repeat([*range(len(shape)), rules.colors], [*shape, rules.pegs - sum(shape)]) for shape in shapes
    ]
    shape_tallies = np.zeros((len(shapes), rules.pegs + 1, rules.pegs + 1, 2, WORD_BITS), np.int32)

    keys = np.array([_shape_key(shape) for shape in shapes])
    lookups = Lookups(
        packed, _tallied(rules, packed), planes, first_planes, everything, prefix_tallies, keys, shape_tallies
    )
    _fill(lookups, rules.secrets, rules.colors, len(lengths), rules.pack(standard_rows))
    for array in lookups:
        array.flags.writeable = False
    return lookups


def _tallied(rules: Rules, packed: np.ndarray) -> np.ndarray:
    if (rules.pegs + rules.max_repeats) * rules.colors > WORD_BITS:
        return np.ascontiguousarray(packed.T)
    return (packed[:, 0] | packed[:, 1] << np.uint64(rules.pegs * rules.colors))[None]


def _aligned_words(*shape: int) -> np.ndarray:
    """Zeros of uint64 that start on a cache line, so that no wide value lies across two."""
    room = np.zeros(math.prod(shape) + WIDE_WORDS, np.uint64)
    return room[-room.ctypes.data // 8 % WIDE_WORDS :][: math.prod(shape)].reshape(shape)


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
def _fill(lookups: Lookups, secrets: np.ndarray, colors: int, lengths: int, standard_rows: np.ndarray) -> None:
    for index in range(len(secrets)):
        words = lookups.packed[index]
        chunk, place = index // WIDE_BITS, index % WIDE_BITS
        for word in range(2):
            for bit in range(lookups.planes.shape[1] - 1):
                is_set = words[word] >> np.uint64(bit) & np.uint64(1)
                lookups.planes[word, bit, chunk, place // 64] |= is_set << np.uint64(place % 64)
                if chunk == 0:
                    lookups.first_planes[word, place // 64 * WORD_BITS + bit] |= is_set << np.uint64(place % 64)
        for length in range(lengths):
            _add_bits(lookups.prefix_tallies[prefix_number(secrets[index], length, colors)], words)
        for shape in range(len(standard_rows)):
            exact, misplaced = clue_of(standard_rows[shape, 0], standard_rows[shape, 1], words[0], words[1])
            _add_bits(lookups.shape_tallies[shape, exact, misplaced], words)
