"""Asking a deterministic policy once for each position. At extreme, that is one in five of its moves."""

from collections.abc import Callable

import numpy as np

from cluegym.evaluation.entrants import Entrant

_MOST_POSITIONS = 2**22
_EMPTY_BOARD, _NO_CLUE = -1, 255


class KnownPositions:
    """The positions met so far, by number. The action in each is fixed, so its number and a clue name the next."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._actions = np.empty(0, np.int64)

    @staticmethod
    def suit(entrant: Entrant) -> bool:
        """Other agents are cheap to ask, or count as deterministic only once their games have shown it."""
        agent = entrant.agent
        is_fixed = agent.learned and bool(agent.deterministic) and not agent.has_memory
        return is_fixed and entrant.settings.on_illegal != "random"

    def start(self, games: int) -> np.ndarray:
        """The keys of new games. No game may be in progress."""
        if len(self._numbers) > _MOST_POSITIONS:
            self._numbers.clear()
        return np.full(games, _EMPTY_BOARD)

    def actions(self, keys: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Each game's action and position. `ask` gives the actions of some of the games, by their indices."""
        distinct, first, which = np.unique(keys, return_index=True, return_inverse=True)
        known = len(self._numbers)
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in distinct.tolist()])
        if len(self._numbers) > len(self._actions):
            self._actions = np.resize(self._actions, 2 * len(self._numbers))
        if len(self._numbers) > known:
            self._actions[known : len(self._numbers)] = ask(first[numbers >= known])
        return self._actions[numbers[which]], numbers[which]

    @staticmethod
    def keys_after(positions: np.ndarray, boards: np.ndarray, games: np.ndarray) -> np.ndarray:
        """The keys of these live games, once each has played its action in these positions."""
        clues = boards["clues"][games, boards["played"][games] - 1] @ np.array([16, 1])
        return positions * 256 + np.where(boards["placed"][games] == 0, clues, _NO_CLUE)
