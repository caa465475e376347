"""Davinci games in which the learner takes every seat."""

from typing import Self

import numpy as np

from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.davinci.view import DavinciView
from cluegym.envs.machinery.streams import Seeds
from cluegym.training.self_play.game_parts import OpenGames


class DavinciOpenGames(OpenGames):
    def __init__(self, settings: DavinciSettings, size: int) -> None:
        self.settings, self.games = settings, DavinciGames(settings, size)

    def seed(self, seed: Seeds) -> None:
        self.games.seed(seed)

    def start(self, games: np.ndarray) -> None:
        self.games.start(games)

    def view(self, games: np.ndarray) -> DavinciView:
        return self.games.view(games)

    def play(self, games: np.ndarray, actions: np.ndarray) -> None:
        self.games.play(games, actions, skip_forced=True)

    def copy_from(self, other: Self) -> None:
        self.games.states[:], self.games.ledgers[:] = other.games.states, other.games.ledgers

    @property
    def movers(self) -> np.ndarray:
        return self.games.movers

    @property
    def earned(self) -> np.ndarray:
        return self.games.points.astype(np.float64) if self.settings.reward == "points" else self.games.win_rewards

    @property
    def finished(self) -> np.ndarray:
        """In a match, a seat that is out comes back for the next game."""
        is_out = (self.games.states["out"][:, None] >> np.arange(self.settings.players) & 1).astype(np.bool_)
        return ~self.games.live[:, None] | (is_out & (not self.settings.match))
