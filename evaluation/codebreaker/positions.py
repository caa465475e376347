"""Asking a deterministic policy once for each position. At extreme, that is one in five of its moves."""

from collections.abc import Callable

import numpy as np

from cluegym.envs.codebreaker.rules import clue_count, clue_number
from cluegym.evaluation.entrants import Entrant

_MOST_PLACES = 2**24
_UNKNOWN = -1


class KnownPositions:
    """The tree of the positions met so far. Each has a place in two lists, of its action and of where that leads.

    A peg within a row leads to one place. A row's last leads to a run of places, one for each clue.
    """

    def __init__(self, entrant: Entrant) -> None:
        self._pegs, self._plays_rows = entrant.settings.pegs, entrant.settings.action_mode == "row"
        self._forget()

    def _forget(self) -> None:
        self._actions, self._onward, self._places = np.full(1, _UNKNOWN, np.int32), np.zeros(1, np.int32), 1

    @staticmethod
    def suit(entrant: Entrant) -> bool:
        """Other agents are cheap to ask, or count as deterministic only once their games have shown it."""
        agent = entrant.agent
        is_fixed = agent.learned and bool(agent.deterministic) and not agent.has_memory
        return is_fixed and entrant.settings.on_illegal != "random"

    def start(self, games: int) -> np.ndarray:
        """The places of new games. No game may be in progress."""
        if self._places > _MOST_PLACES:
            self._forget()
        return np.zeros(games, np.int64)

    def known_moves(self, places: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the games whose positions have been met before, and their actions."""
        games = games[self._actions[places[games]] != _UNKNOWN]
        return games, self._actions[places[games]]

    def new_moves(
        self, places: np.ndarray, boards: np.ndarray, games: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The actions of games in new positions. `ask` gives the agent's actions in some games."""
        new, first, which = np.unique(places[games], return_index=True, return_inverse=True)
        actions = ask(games[first])
        ends_row = self._plays_rows | (boards["placed"][games[first]] == self._pegs - 1)
        self._learn(new, actions, np.where(ends_row, clue_count(self._pegs), 1))
        return actions[which]

    def _learn(self, places: np.ndarray, actions: np.ndarray, runs: np.ndarray) -> None:
        self._actions[places], self._onward[places] = actions, self._places + runs.cumsum() - runs
        self._places += int(runs.sum())
        if self._places > len(self._actions):
            self._actions = np.pad(self._actions, (0, self._places), constant_values=_UNKNOWN)
            self._onward = np.pad(self._onward, (0, self._places))

    def advance(self, places: np.ndarray, boards: np.ndarray, games: np.ndarray) -> None:
        """Updates the places of live games that have just played their actions."""
        places[games] = self._onward[places[games]]
        games = games[boards["placed"][games] == 0]
        places[games] += clue_number(*boards["clues"][games, boards["played"][games] - 1].T.astype(np.int64))
