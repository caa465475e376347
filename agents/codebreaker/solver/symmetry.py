"""The ways to swap slots and rename colors that leave every row on the board as it is.

They leave the secrets as they are too, so rows that they turn into each other are equally good.
"""

import itertools
from functools import lru_cache

import numpy as np

from cluegym.agents.codebreaker.solver.space import Space, row_code, standardize
from cluegym.envs.codebreaker.rules import MAX_PEGS, PEG_VALUES
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import inlined

MAX_SYMMETRIES = 720
"""All of them up to six pegs. Leaving some out only costs time."""

SYMMETRY = np.dtype([("slots", np.int8, MAX_PEGS), ("colors", np.int8, PEG_VALUES)])
"""A peg of color c in slot s becomes one of `colors[c]` in `slots[s]`."""


@lru_cache
def empty_board_symmetries(pegs: int) -> np.ndarray:
    orders = list(itertools.islice(itertools.permutations(range(pegs)), MAX_SYMMETRIES))
    symmetries = np.zeros(len(orders), SYMMETRY)
    symmetries["slots"][:, :pegs] = orders
    symmetries["colors"] = np.arange(PEG_VALUES)
    return symmetries


@inlined
def keep_symmetries(space: Space, symmetries: np.ndarray, used: int, row: np.ndarray, kept: np.ndarray) -> int:
    """Writes those that also leave one more row as it is, and counts them. Colors not `used` before may be renamed."""
    used |= 1 << space.colors
    count = 0
    for index in range(len(symmetries)):
        kept[count] = symmetries[index]
        names, named, holds = kept[count].colors, used, True
        for slot in range(space.pegs):
            color, image = row[slot], row[symmetries[index].slots[slot]]
            if not named >> color & 1 and not used >> image & 1:
                names[color] = image
                named |= 1 << color
            holds &= names[color] == image
        count += holds
    return count


@inlined
def has_lower_twin(space: Space, symmetries: np.ndarray, alike: int, row: np.ndarray) -> bool:
    twin = scratch(MAX_PEGS, np.int8)
    code = row_code(space, row)
    for index in range(1, len(symmetries)):  # the first changes nothing
        for slot in range(space.pegs):
            twin[symmetries[index].slots[slot]] = symmetries[index].colors[row[slot]]
        standardize(space, twin, alike)
        if row_code(space, twin) < code:
            return True
    return False
