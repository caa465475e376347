"""The agent that follows a solved strategy, and searches afresh in positions that the strategy never reaches."""

import numpy as np

from cluegym.agents.codebreaker.one_step import choose_rows
from cluegym.agents.codebreaker.solver.branch_and_bound import least_total, set_colors
from cluegym.agents.codebreaker.solver.memo import new_memo
from cluegym.agents.codebreaker.solver.problem import (
    EXACT,
    SECOND,
    STOPPED,
    UNBOUNDED,
    Search,
    affordable_guesses,
    estimated_totals,
    new_search,
    why_too_large,
)
from cluegym.agents.codebreaker.solver.strategy import Strategy, plant
from cluegym.agents.codebreaker.solver.tree import Tree, new_tree
from cluegym.agents.codebreaker.solver.weighing import Scale
from cluegym.agents.codebreaker.tree_agent import TreeAgent
from cluegym.envs.codebreaker.rules import Rules

WIDTHS = (1, 4, EXACT)
"""The searches to try in a position, one after another, until the budget runs out."""
_BUDGET = SECOND * 3 // 4
_MEMO_ENTRIES = 2**16


class StrategyAgent(TreeAgent):
    """Where it has no strategy to follow, it plays the row from the widest search that a fixed budget can finish."""

    assists = ("search",)

    def __init__(self, rules: Rules, strategy: Strategy | None, name: str) -> None:
        super().__init__(rules)
        self.strategy, self.name = strategy, name

    def _new_tree(self, possible_only: bool) -> Tree:
        tree = new_tree(self.rules)
        if self.strategy and (self.strategy.possible_only or not possible_only):
            plant(tree, self.strategy)
        return tree

    def _decide(self, tree: Tree, nodes: np.ndarray, possible_only: bool) -> None:
        rules, guesses = self.rules, affordable_guesses(self.rules)
        searched = np.zeros(len(nodes), bool)
        if not why_too_large(rules, guesses) and not tree.nodes["begun"][nodes].all():
            search = new_search(rules, guesses, new_memo(_MEMO_ENTRIES))
            search.control["possible_only"] = possible_only
            searched[:] = [not tree.nodes["begun"][node] and self._search(search, tree, node) for node in nodes]
        if not searched.all():
            scale = Scale(estimated_totals(rules.pegs, np.arange(rules.secret_count + 1.0)))
            is_last = tree.nodes["played"][nodes] == rules.rows - 1
            for wanted, must_win in (~searched & ~is_last, False), (~searched & is_last, True):
                if wanted.any():
                    choose_rows(rules, scale, tree, nodes[wanted], possible_only or must_win)

    def _search(self, search: Search, tree: Tree, index: int) -> bool:
        """Writes a node's row. Returns False if even the narrowest search ran out of budget."""
        start, count, used, played = tree.nodes[["start", "count", "used", "played"]][index].tolist()
        rows_left, secrets = self.rules.rows - played, tree.pool[start : start + count]
        if count > 2:
            search.memo[:] = 0  # or the row would depend on which positions came before
        search.control["budget"] = _BUDGET
        bound = UNBOUNDED
        for width in WIDTHS:
            search.control["width"] = width
            set_colors(search, rows_left, used)
            total = least_total(search, secrets, rows_left, bound)
            if total == STOPPED:
                break
            if total < bound:
                bound = total
                tree.nodes["row"][index, : self.rules.pegs] = self.rules.row_of(search.frames["best"][rows_left])
            if total < 2 * count:  # nothing beats finding all the others on the next row
                break
        return bound < UNBOUNDED
