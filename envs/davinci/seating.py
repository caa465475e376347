"""Which agent sits where in each game of a batch."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cluegym.envs.agent import Agent
from cluegym.envs.davinci.core.arrays import ASKED
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.settings import DavinciSettings

NOBODY = -1
"""In place of a player's number: the caller plays this seat."""


class Player(NamedTuple):
    """An agent, with the terms on which it plays a seat."""

    agent: Agent
    settings: DavinciSettings
    """Those of its views."""
    on_illegal: str
    code: int
    """That of the baseline which the engine plays for it, or `ASKED`."""


def player_of(agent: Agent, games: DavinciSettings, own: DavinciSettings | None = None) -> Player:
    """The agent's views follow its own encoding first, and then its seat's `own` settings.

    A seat that has none takes those of the games, with the legal mask, and its masked moves raise an error.
    """
    settings, changes = (games, {"mask": "legal", **agent.encoding}) if own is None else (own, agent.encoding)
    if not changes.items() <= vars(settings).items():
        settings = _replaced(settings, **changes)
    code = agent.code(settings) if type(agent) is Baseline else ASKED  # a subclass may act in its own way
    return Player(agent, settings, "raise" if own is None else own.on_illegal, code)


@lru_cache(64)
def _replaced(settings: DavinciSettings, **changes: Any) -> DavinciSettings:
    """Cached, since new settings and their layout take longer to make than a game does to play."""
    return settings.replace(**changes)


class Seating:
    def __init__(self, size: int, seats: int) -> None:
        self.players: list[Player] = []
        self.seated = np.full((size, seats), NOBODY)
        """For each game and seat, an index into `players`."""

    def enrol(self, player: Player) -> int:
        """The player's number. An agent that plays several seats on the same terms has one number for them all."""
        for number, known in enumerate(self.players):
            if known.agent is player.agent and known[1:] == player[1:]:
                return number
        self.players.append(player)
        return len(self.players) - 1

    def dismiss_unseated(self) -> None:
        """Forgets the players that sit nowhere, which renumbers the others."""
        kept = np.unique(self.seated[self.seated != NOBODY])
        self.players = [self.players[number] for number in kept]
        self.seated = np.where(self.seated == NOBODY, NOBODY, kept.searchsorted(self.seated))

    def seat(self, ledgers: np.ndarray, games: np.ndarray, numbers: np.ndarray) -> None:
        """Seats players by number, shape (games, seats), in games that have just been dealt."""
        codes = np.array([*(player.code for player in self.players), ASKED])  # the last is that of NOBODY
        self.seated[games], ledgers["baselines"][games, : numbers.shape[1]] = numbers, codes[numbers]
