"""Agents to exploit, and the settings of small games."""

import numpy as np

from cluegym.agents.memory import EpisodeMemory
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.opponents import Baseline

TINY, SMALL = {"numbers": 2, "opening_tiles": 2}, {"numbers": 3, "opening_tiles": 1}


def lowest(observation, mask):
    return mask.argmax()


def drawn(probabilities, view):
    running = probabilities.cumsum(1)
    return (running > view.fractions[:, None] * running[:, -1:]).argmax(1)


class Quirky(Agent):
    """Mixes its moves by weights that change with everything in its observation."""

    def probabilities(self, view):
        ticks = np.rint(view.observations * 10).astype(np.int64) @ (np.arange(view.observations.shape[1]) ** 2 % 97)
        weights = view.masks * ((ticks[:, None] + 1) * np.arange(1, view.masks.shape[1] + 1) % 11 + 0.5) ** 3
        return weights / weights.sum(1, keepdims=True)

    def act(self, view):
        return drawn(self.probabilities(view), view)


class Tiring(Agent):
    """Plays its first three moves of an episode as `greedy` does and the rest as `random`, by counting them."""

    has_memory = True

    def __init__(self):
        self._moves = EpisodeMemory(set)

    def probabilities(self, view):
        moves = self._moves.of(view)
        for seen, noise in zip(moves, view.noise.tolist(), strict=True):
            seen.add(noise)
        return _tiring(view, np.array([len(seen) for seen in moves]))

    def act(self, view):
        return drawn(self.probabilities(view), view)


def _tiring(view, counts):
    return np.where(counts[:, None] <= 3, *(Baseline(name).probabilities(view) for name in ("greedy", "random")))


class TiringByTheTable(Agent):
    """`Tiring` with no memory, for one opening tile: its first three moves are two draws and its first guess."""

    def probabilities(self, view):
        states = view.states
        has_guessed = (states["length"][np.arange(len(view)), view.seats] > 1) | (states["streak"] > 0)
        return _tiring(view, 4 * has_guessed)

    def act(self, view):
        return drawn(self.probabilities(view), view)
