"""Counterfactual regret minimisation over a `Tree`: predictive CFR+, with the seats updated in turn."""

import numpy as np

from cluegym.agents.davinci.exact.strategies import plan_of
from cluegym.agents.davinci.exact.tree import SEATS, Tree
from cluegym.envs.machinery.compiled import kernel

_RECENCY = 4
"""Iteration t counts t to this power in the average, so that the poor early ones fade quickly."""


class RegretMinimiser:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.iterations = tree, 0
        self._strategy = np.append(np.ones(SEATS), 1 / np.diff(tree.firsts)[tree.owners[SEATS:]])
        self._plan = plan_of(tree, self._strategy)
        self._regrets, self._plan_sum = np.zeros_like(self._plan), self._plan.copy()
        self._sets = [np.flatnonzero(tree.seats == seat) for seat in range(SEATS)]
        self._payoffs = tree.wins, -tree.wins.T.tocsr()

    def iterate(self) -> None:
        self.iterations += 1
        tree, weight = self.tree, float(self.iterations) ** _RECENCY
        for sets, payoffs in zip(self._sets, self._payoffs, strict=True):
            _update(sets, tree.parents, tree.firsts, payoffs @ self._plan, self._regrets, self._strategy)
            _add_plan(sets, tree.parents, tree.firsts, self._strategy, self._plan, weight, self._plan_sum)

    def average_strategy(self) -> np.ndarray:
        """The one that nears the equilibrium. It began as the even strategy, so it is defined everywhere."""
        totals = np.add.reduceat(self._plan_sum, self.tree.firsts[:-1])
        return np.append(np.ones(SEATS), self._plan_sum[SEATS:] / totals[self.tree.owners[SEATS:]])


@kernel
def _update(
    sets: np.ndarray,
    parents: np.ndarray,
    firsts: np.ndarray,
    gains: np.ndarray,
    regrets: np.ndarray,
    strategy: np.ndarray,
) -> None:
    """From the last set up. The next strategy follows the regrets as they would be if these gains came once more."""
    for index in range(len(sets) - 1, -1, -1):
        first, stop = firsts[sets[index]], firsts[sets[index] + 1]
        mean, total = 0.0, 0.0
        for sequence in range(first, stop):
            mean += strategy[sequence] * gains[sequence]
        gains[parents[sets[index]]] += mean
        for sequence in range(first, stop):
            regrets[sequence] = max(regrets[sequence] + gains[sequence] - mean, 0.0)
            total += max(regrets[sequence] + gains[sequence] - mean, 0.0)
        for sequence in range(first, stop if total > 0 else first):
            strategy[sequence] = max(regrets[sequence] + gains[sequence] - mean, 0.0) / total


@kernel
def _add_plan(
    sets: np.ndarray,
    parents: np.ndarray,
    firsts: np.ndarray,
    strategy: np.ndarray,
    plan: np.ndarray,
    weight: float,
    plan_sum: np.ndarray,
) -> None:
    for number in sets:
        reach = plan[parents[number]]
        for sequence in range(firsts[number], firsts[number + 1]):
            plan[sequence] = reach * strategy[sequence]
            plan_sum[sequence] += weight * plan[sequence]
