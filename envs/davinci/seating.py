"""Which agent sits where in each game of a batch, and the rounds in which they all move."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cluegym.envs.agent import Agent, ask, refused_move
from cluegym.envs.davinci.core.arrays import ASKED
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.settings import DavinciSettings

if TYPE_CHECKING:
    from cluegym.envs.davinci.games import DavinciGames

NOBODY = -1


class Seating:
    def __init__(self, games: "DavinciGames") -> None:
        self._games = games
        self._roster: list[tuple[Agent, DavinciSettings]] = []
        self._codes = np.array([ASKED], np.int8)
        self.seated = np.full((games.size, games.settings.players), NOBODY)
        """Each seat's number in the roster. The caller plays the seats of `NOBODY`."""

    def enrol(self, agent: Agent, settings: DavinciSettings | None = None) -> int:
        """The agent's number. Its views follow its own encoding first, then `settings`: by default the games', with
        the legal mask."""
        settings = (settings or self._games.settings.replace(mask="legal")).replace(**agent.encoding)
        for number, (known, its_settings) in enumerate(self._roster):
            if known is agent and its_settings == settings:
                return number
        self._roster.append((agent, settings))
        # A subclass may act otherwise, so it is asked. The last code is that of NOBODY.
        self._codes = np.insert(self._codes, -1, agent.code(settings) if type(agent) is Baseline else ASKED)
        return len(self._roster) - 1

    def dismiss_unseated(self) -> None:
        """Forgets the agents that sit nowhere, which renumbers the others."""
        kept = np.unique(self.seated[self.seated != NOBODY])
        self._roster = [self._roster[number] for number in kept]
        self._codes = self._codes[[*kept, NOBODY]]
        self.seated = np.where(self.seated == NOBODY, NOBODY, kept.searchsorted(self.seated))

    def seat(self, games: np.ndarray, numbers: np.ndarray) -> None:
        """Seats agents by number, shape (games, players), in games that have just been dealt."""
        self.seated[games] = numbers
        self._games.ledgers["baselines"][games, : numbers.shape[1]] = self._codes[numbers]

    def play(self, games: np.ndarray, actions: np.ndarray, name_game: Callable[[int], str]) -> np.ndarray:
        """Plays these actions, and then the agents until each game is over or waits for the caller.

        Returns which are over. In a round, each agent is asked once for all of its games.
        """
        movers = self._games.advance(games, actions, go_on=True)
        if ASKED not in self._codes.tolist()[:-1]:
            return movers < 0
        waiting = np.flatnonzero(movers >= 0)
        while len(waiting):
            numbers = self.seated[games[waiting], movers[waiting]]
            waiting, numbers = waiting[numbers != NOBODY], numbers[numbers != NOBODY]
            chosen = np.empty(len(waiting), np.int64)
            for number in set(numbers.tolist()):
                chosen[numbers == number] = self._ask(number, games[waiting[numbers == number]], name_game)
            movers[waiting] = self._games.advance(games[waiting], chosen, go_on=True)
            waiting = waiting[movers[waiting] >= 0]
        return movers < 0

    def _ask(self, number: int, games: np.ndarray, name_game: Callable[[int], str]) -> np.ndarray:
        agent, settings = self._roster[number]
        actions = ask(agent, self._games.view(games, settings), lambda index: name_game(int(games[index])))
        index = self._games.first_refused(games, actions, settings)
        if index is not None:
            raise refused_move(agent, settings, int(actions[index]), name_game(int(games[index])))
        return actions
