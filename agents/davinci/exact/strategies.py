"""Strategies in a `Tree`: that of an agent, what one wins, and the best response to one."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from cluegym.agents.davinci.exact.tree import SEATS, Tree
from cluegym.agents.davinci.target import BATCH, Target
from cluegym.agents.davinci.view_keys import observation_keys
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.episodes import EpisodeIds
from cluegym.envs.machinery.compiled import kernel


def strategy_of(target: Target, tree: Tree, progress: Callable[[int, int], None] | None = None) -> np.ndarray:
    """The target is asked only where its own moves can take it. Elsewhere its strategy is zeros."""
    games, read_past = DavinciGames(target.settings, BATCH), target.reads_past
    strategy, done = np.zeros(len(tree.actions)), 0
    strategy[:SEATS] = 1.0
    for level in _levels(tree):
        reached = level[strategy[tree.parents[level]] > 0]
        is_forced = tree.firsts[reached + 1] - tree.firsts[reached] == 1
        strategy[tree.firsts[reached[is_forced]]] = 1.0
        for sets, chances, lines in _answers(target, tree, games, reached[~is_forced]):
            _copy_chances(sets, tree.firsts, tree.actions, chances, lines, strategy)
            if progress:
                progress(done := done + len(sets), len(tree.keys))
        if progress:
            progress(done := done + len(level) - int(np.count_nonzero(~is_forced)), len(tree.keys))
    # If it turned out to read its past, one answer has stood for sets that it can tell apart.
    return strategy if target.reads_past == read_past else strategy_of(target, tree, progress)


def _levels(tree: Tree) -> Iterator[np.ndarray]:
    """The information sets of a seat's first move, then those of its second, and so on."""
    before = tree.owners[tree.parents]
    is_level = before < 0
    while is_level.any():
        yield np.flatnonzero(is_level)
        is_level = is_level[before] & (before >= 0)


def _answers(
    target: Target, tree: Tree, games: DavinciGames, sets: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """In batches: some of these sets, the target's chances, and the line of the chances that is each set's. Of the
    sets that look alike to the target, it is asked about one."""
    if target.agent.has_memory or target.reads_past:
        looks = sets
    else:
        looks = _observation_keys(tree, games, sets) if target.reads_only_observations else tree.view_keys[sets]
    order = looks.argsort()
    sets, (_, starts, lines) = sets[order], np.unique(looks[order], return_index=True, return_inverse=True)
    for first in range(0, len(starts), BATCH):
        part = slice(starts[first], starts[first + BATCH] if first + BATCH < len(starts) else None)
        yield sets[part], _chances(target, tree, games, sets[starts[first : first + BATCH]]), lines[part] - first


def _chances(target: Target, tree: Tree, games: DavinciGames, sets: np.ndarray) -> np.ndarray:
    """In sets of one level. A target with memory is first taken through its earlier moves, in new episodes."""
    chain, episodes = [sets], EpisodeIds(len(sets))
    while target.agent.has_memory and tree.parents[chain[-1][0]] >= SEATS:
        chain.append(tree.owners[tree.parents[chain[-1]]])
    for step in reversed(chain):
        view = tree.views(step, games)
        chances = target.checked_chances(view.states, episodes.ids[:, 0], view.events)
    return chances


def _observation_keys(tree: Tree, games: DavinciGames, sets: np.ndarray) -> np.ndarray:
    """An observation leaves out the order of the moves, so far fewer of them differ than views do."""
    known = _known_observation_keys(tree, games.settings)
    new = sets[known[sets] == 0]
    _, firsts, kinds = np.unique(tree.view_keys[new], return_index=True, return_inverse=True)
    for first in range(0, len(firsts), BATCH):
        batch = new[firsts[first : first + BATCH]]
        known[batch] = observation_keys(tree.views(batch, games).observations)
    known[new] = known[new[firsts]][kinds]
    return known[sets]


@lru_cache(1)
def _known_observation_keys(tree: Tree, settings: DavinciSettings) -> np.ndarray:
    """For each set, or 0 until it is needed. They are kept for the next checkpoint with these settings."""
    return np.zeros(len(tree.keys), np.uint64)


def plan_of(tree: Tree, strategy: np.ndarray) -> np.ndarray:
    """For each sequence, the chance that its seat's own choices lead along it."""
    plan = strategy.copy()
    _multiply_down(tree.parents, tree.firsts, plan)
    return plan


def first_seat_wins(tree: Tree, plan: np.ndarray) -> float:
    """Seat 0's chance to win when both seats follow the plan."""
    return float(plan @ (tree.wins @ plan))


def best_response_wins(tree: Tree, plan: np.ndarray) -> tuple[float, float]:
    """The chance to win of a best response to the plan, from seat 0 and from seat 1."""
    gains = tree.wins @ plan - plan @ tree.wins  # seat 1 gains what seat 0 fails to win
    _take_best_upwards(tree.parents, tree.firsts, gains)
    return float(np.clip(gains[0], 0, 1)), float(np.clip(1 + gains[1], 0, 1))


@kernel
def _copy_chances(
    sets: np.ndarray,
    firsts: np.ndarray,
    actions: np.ndarray,
    chances: np.ndarray,
    lines: np.ndarray,
    strategy: np.ndarray,
) -> None:
    for index in range(len(sets)):
        for sequence in range(firsts[sets[index]], firsts[sets[index] + 1]):
            strategy[sequence] = chances[lines[index], actions[sequence]]


@kernel
def _multiply_down(parents: np.ndarray, firsts: np.ndarray, plan: np.ndarray) -> None:
    for number in range(len(parents)):
        for sequence in range(firsts[number], firsts[number + 1]):
            plan[sequence] *= plan[parents[number]]


@kernel
def _take_best_upwards(parents: np.ndarray, firsts: np.ndarray, gains: np.ndarray) -> None:
    for number in range(len(parents) - 1, -1, -1):
        best = -np.inf
        for sequence in range(firsts[number], firsts[number + 1]):
            best = max(best, gains[sequence])
        gains[parents[number]] += best
