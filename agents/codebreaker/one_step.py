"""Looks one row ahead, for the row whose groups of secrets weigh least."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from cluegym.agents.codebreaker.solver.space import (
    Space,
    copy_row,
    is_standard_mix,
    is_standard_row,
    read_row,
    row_code,
    space_of,
    spare_absent,
    standardize,
)
from cluegym.agents.codebreaker.solver.tree import Tree
from cluegym.agents.codebreaker.solver.weighing import (
    TIE,
    Scale,
    Tray,
    even_weight,
    fill_tray,
    new_tray,
    set_floors,
    weigh_mix,
    weigh_row,
)
from cluegym.envs.codebreaker.rules import MAX_PEGS, Rules, clue_count, pack_row
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import Struct, inlined, inner, kernel
from cluegym.envs.machinery.threads import run_split

SCALES: dict[str, Callable[[np.ndarray], Scale]] = {
    "minimax": lambda sizes: Scale(sizes, takes_largest=True),
    "parts": lambda sizes: Scale(np.maximum(sizes - 1, 0)),  # these add up to the secrets less the groups
    "expected": lambda sizes: Scale(sizes**2),
    "entropy": lambda sizes: Scale(sizes * np.log(np.maximum(sizes, 1))),
}
_PAIRS_PER_THREAD = 10_000_000
"""Pairs of a row and a secret that are worth waking a thread for."""


@lru_cache(maxsize=8)
def scale_of(name: str, secrets: int) -> Scale:
    return SCALES[name](np.arange(secrets + 1.0))


@inlined
def _begins_with(row: np.ndarray, start: np.ndarray, length: int) -> bool:
    agrees = True
    for slot in range(length):
        agrees &= row[slot] == start[slot]
    return agrees


@inlined
def _lightest_possible(space: Space, tray: Tray, scale: Scale, secrets: np.ndarray, node: Struct, alike: int) -> float:
    """Takes the lightest row that could be the secret, and returns its weight."""
    lightest = np.inf
    for place in range(len(secrets)):
        row = space.secrets[secrets[place]]
        if _begins_with(row, node.row, node.begun) and is_standard_row(space, row, alike):
            weight = weigh_row(space, tray, scale, len(secrets), tray.slots[place], tray.counts[place])
            if weight < lightest - TIE:
                lightest = weight
                copy_row(space, row, node.row)
                if weight <= even_weight(scale, len(secrets), len(secrets)):
                    break
    return lightest


@inlined
def _lighter_ending(space: Space, tray: Tray, scale: Scale, count: int, node: Struct, alike: int, best: float) -> None:
    """Takes the lightest way to finish a begun row, if it weighs less than `best`."""
    row = scratch(MAX_PEGS, np.int8)
    copy_row(space, node.row, row)
    for ending in range(space.colors ** (space.pegs - node.begun)):
        for slot in range(space.pegs - 1, node.begun - 1, -1):
            ending, row[slot] = divmod(ending, space.colors)
        if is_standard_row(space, row, alike):
            slots, counts = pack_row(row, space.pegs, space.colors, space.max_repeats)
            weight = weigh_row(space, tray, scale, count, slots, counts)
            if weight < best - TIE:
                best = weight
                copy_row(space, row, node.row)


@inlined
def _lighter_row(
    space: Space, tray: Tray, scale: Scale, count: int, node: Struct, alike: int, barred: int, best: float
) -> None:
    """Takes the lightest of all rows, if it weighs less than `best`."""
    row = scratch(MAX_PEGS, np.int8)
    set_floors(space, tray, scale, count)
    floor = tray.floors[clue_count(space.pegs)]
    best_code = -1  # the row in hand could be the secret, so it wins every tie
    for index in range(len(space.mixes)):
        mix = space.mixes[index]
        limit = best + TIE if mix.lowest < best_code else best - TIE
        if limit < floor:
            return
        if is_standard_mix(mix, alike, barred):
            for place in range(weigh_mix(space, tray, scale, count, mix, limit)):
                weight = tray.weights[place]
                if weight <= best + TIE:
                    read_row(space, tray.found[place], row)
                    standardize(space, row, alike)
                    if weight < best - TIE or row_code(space, row) < best_code:
                        best, best_code = weight, row_code(space, row)
                        copy_row(space, row, node.row)


@inner
def choose_row(space: Space, tray: Tray, scale: Scale, secrets: np.ndarray, node: Struct, possible_only: bool) -> None:
    """Completes a node's row. Ties go to a row that could be the secret, then to the lowest."""
    absent = fill_tray(space, tray, secrets)
    alike = (1 << space.colors) - 1 & ~node.used & ~absent
    best = _lightest_possible(space, tray, scale, secrets, node, alike)
    if possible_only and best < np.inf:
        return
    if node.begun:
        _lighter_ending(space, tray, scale, len(secrets), node, alike, best)
    else:
        _lighter_row(space, tray, scale, len(secrets), node, alike, spare_absent(absent), best)


@kernel
def _choose_rows(space: Space, tray: Tray, scale: Scale, tree: Tree, nodes: np.ndarray, possible_only: bool) -> None:
    for index in nodes:
        node = tree.nodes[index]
        choose_row(space, tray, scale, tree.pool[node.start : node.start + node.count], node, possible_only)


def choose_rows(rules: Rules, scale: Scale, tree: Tree, nodes: np.ndarray, possible_only: bool) -> None:
    """Completes the rows of these nodes to the lightest on a scale."""
    space, counts = space_of(rules, "full"), tree.nodes["count"][nodes]
    pairs = counts.cumsum() * rules.colors**rules.pegs

    def work(start: int, stop: int) -> None:
        first, last = np.searchsorted(pairs, [start, stop], side="right")
        _choose_rows(space, new_tray(space, counts.max()), scale, tree, nodes[first:last], possible_only)

    run_split(work, int(pairs[-1]), _PAIRS_PER_THREAD)
