"""What a game with opponents gives to self-play. Its own classes are in `training/<game>/`."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np

from cluegym.envs.agent import Agent, View
from cluegym.envs.catalog import game_named
from cluegym.envs.machinery.streams import Seeds
from cluegym.evaluation import Report
from cluegym.evaluation.judge import Measure


class OpenGames(ABC):
    """A batch of episodes in which the caller moves for every seat. `games` are int64 indices into it."""

    @abstractmethod
    def seed(self, seed: Seeds) -> None: ...

    @abstractmethod
    def start(self, games: np.ndarray) -> None: ...

    @abstractmethod
    def view(self, games: np.ndarray) -> View:
        """What the seats to move know."""

    @abstractmethod
    def play(self, games: np.ndarray, actions: np.ndarray) -> None:
        """Plays the movers' actions, and then whatever the game's own env plays by itself."""

    @abstractmethod
    def copy_from(self, other: Self) -> None:
        """Takes on the positions of another batch of the same size."""

    @property
    @abstractmethod
    def movers(self) -> np.ndarray:
        """The seat to move in each game."""

    @property
    @abstractmethod
    def earned(self) -> np.ndarray:
        """The sum of each seat's rewards in this episode so far, shape (games, seats)."""

    @property
    @abstractmethod
    def finished(self) -> np.ndarray:
        """Which seats have no move and no reward to come in this episode, shape (games, seats)."""


class Exploiter(ABC):
    """Measures exploitability under one set of rules: exactly if it can, and otherwise by playing games."""

    measure: Measure
    baselines: tuple[str, ...]
    """The built-in agents whose exploitability is drawn beside a learning curve."""
    needed_bytes: int

    @abstractmethod
    def quick_score(self, agent: Agent, games: int, seed: object) -> float:
        """The measure alone. It picks a run's best checkpoint."""

    @abstractmethod
    def report(self, env: str, agent: Agent, games: int) -> Report:
        """The same measure as `cluegym.exploit` reports it, on the deals of its default seed."""


def open_games(settings: Any, size: int) -> OpenGames:
    return game_named(settings.game).load("training.{game}.open_games:{Game}OpenGames")(settings, size)


def exploiter_for(settings: Any) -> Exploiter:
    return game_named(settings.game).load("training.{game}.exploiter:{Game}Exploiter")(settings)
