"""A strategy is a list of row codes: one for each position that needs thought, breadth first and by clue number.

With two secrets left, or one row, the lowest secret is a best row, so those positions are left out.
"""

from collections.abc import Callable

import numpy as np

from cluegym.agents.codebreaker.solver.branch_and_bound import is_trivial
from cluegym.agents.codebreaker.solver.space import Space, clue_between, space_of
from cluegym.agents.codebreaker.solver.tree import FULL, Tree, child_of
from cluegym.envs.codebreaker.rules import MAX_CLUES, Rules, clue_count, pack_row
from cluegym.envs.errors import InputError
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import kernel

Chooser = Callable[[Tree, np.ndarray], np.ndarray]
"""Gives the code of a row for each of some nodes."""


def lowest_secrets(rules: Rules, tree: Tree, nodes: np.ndarray) -> np.ndarray:
    return rules.secrets[tree.pool[tree.nodes["start"][nodes]]] @ rules.place_values


@kernel
def _add_children(space: Space, tree: Tree, first: int, last: int) -> int:
    """Adds the positions that follow some nodes' rows. Returns how many secrets those rows win against, or FULL."""
    occurs = scratch(MAX_CLUES, np.bool_)
    winning, wins = clue_count(space.pegs) - 1, 0
    for index in range(first, last):
        node = tree.nodes[index]
        slots, counts = pack_row(node.row, space.pegs, space.colors, space.max_repeats)
        for clue in range(MAX_CLUES):
            occurs[clue] = False
        for secret in tree.pool[node.start : node.start + node.count]:
            occurs[clue_between(slots, counts, space.packed[secret, 0], space.packed[secret, 1])] = True
        wins += occurs[winning]
        for clue in range(winning):
            if occurs[clue] and child_of(space, tree, index, node.row, clue) == FULL:
                return FULL
    return wins


def grow(rules: Rules, tree: Tree, choose: Chooser) -> tuple[np.ndarray, list[int]]:
    """Fills a new tree with a strategy. Returns the strategy, and how many secrets it finds on each row."""
    space, chosen = space_of(rules, "full"), []
    wins: list[int] = []
    first, last = 0, 1
    while first < last and len(wins) < rules.rows:
        nodes = np.arange(first, last)
        codes = lowest_secrets(rules, tree, nodes)
        needs_thought = ~is_trivial(tree.nodes["count"][nodes], rules.rows - len(wins))  # type: ignore[arg-type]
        codes[needs_thought] = choose(tree, nodes[needs_thought])
        chosen.append(codes[needs_thought])
        tree.nodes["row"][nodes, : rules.pegs] = rules.row_of(codes)
        tree.nodes["decided"][nodes] = True
        wins.append(_add_children(space, tree, first, last))
        if wins[-1] == FULL:
            raise InputError("it has too many rows that tell nothing")
        first, last = last, int(tree.fill["nodes"][0])
    return np.concatenate(chosen), wins


def plant(rules: Rules, tree: Tree, strategy: np.ndarray) -> list[int]:
    """Fills a new tree with a finished strategy. Returns how many secrets it finds on each row."""
    unread = strategy

    def read(tree: Tree, nodes: np.ndarray) -> np.ndarray:
        nonlocal unread
        if len(nodes) > len(unread):
            raise InputError("it has too few rows")
        codes, unread = np.split(unread, [len(nodes)])
        return codes

    _, wins = grow(rules, tree, read)
    if len(unread):
        raise InputError("it has too many rows")
    return wins
