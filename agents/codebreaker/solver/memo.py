"""What the search has learnt about sets of secrets: a hash map of fixed size that threads share without a lock."""

import numpy as np

from cluegym.agents.codebreaker.solver.space import CODE_BITS
from cluegym.envs.machinery.compiled import inlined
from cluegym.envs.machinery.streams import mix

NO_ROW = (1 << CODE_BITS) - 1
"""In place of a row's code: the total beside it is only a lower bound."""
MAX_ENTRIES = 2**22
_WAYS = 4  # entries that a set may go to, in one cache line

Key = tuple[np.uint64, np.uint64]
"""Two independent hashes: one finds the place, the other is compared."""


def new_memo(entries: int) -> np.ndarray:
    """An entry holds its value, and its key XOR that value. If two threads each write a half, it matches no key."""
    return np.zeros((1 << (min(max(entries, _WAYS), MAX_ENTRIES) - 1).bit_length(), 2), np.uint64)


def secret_hashes(secrets: int) -> np.ndarray:
    return mix(np.arange(1, 2 * secrets + 1, dtype=np.uint64)).reshape(secrets, 2)  # type: ignore[arg-type]


@inlined
def key_of(hashes: np.ndarray, secrets: np.ndarray, context: int) -> Key:
    place = check = mix(~np.uint64(context))
    for secret in secrets:
        place += hashes[secret, 0]
        check += hashes[secret, 1]
    return place, check


@inlined
def _first_way(memo: np.ndarray, key: Key) -> int:
    return np.int64(key[0] & np.uint64(len(memo) - _WAYS))  # type: ignore[return-value]


@inlined
def recall(memo: np.ndarray, key: Key) -> tuple[int, int]:
    """The total and the row's code, or 0 and NO_ROW."""
    first = _first_way(memo, key)
    for way in range(first, first + _WAYS):
        value = memo[way, 0]
        if memo[way, 1] ^ value == key[1]:
            return np.int64(value) >> CODE_BITS, np.int64(value) & NO_ROW  # type: ignore[return-value]
    return 0, NO_ROW


@inlined
def remember(memo: np.ndarray, key: Key, total: int, code: int) -> None:
    """Replaces the set's own entry, or else the one with the least total, which is the cheapest to find again."""
    chosen = first = _first_way(memo, key)
    for way in range(first, first + _WAYS):
        if memo[way, 1] ^ memo[way, 0] == key[1]:
            chosen = way
            break
        if memo[way, 0] < memo[chosen, 0]:
            chosen = way
    value = np.uint64(total << CODE_BITS | code)
    memo[chosen, 0], memo[chosen, 1] = value, value ^ key[1]
