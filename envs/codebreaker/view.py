"""What a Code Breaker agent is handed."""

from functools import cached_property

import numpy as np

from cluegym.envs.agent import View
from cluegym.envs.codebreaker.core import kernels
from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.settings import CodeBreakerSettings
from cluegym.envs.machinery.threads import run_split


def thread_grain(settings: CodeBreakerSettings) -> int:
    """The fewest games that are worth a thread: a step's cost grows with the secrets."""
    return max(64, 2_000_000 // (1000 + settings.rules.secret_count // 10))


class CodeBreakerView(View):
    """Besides observations and masks, the board of each game. A blank is the number `colors`."""

    settings: CodeBreakerSettings

    def __init__(self, settings: CodeBreakerSettings, known: Known, games: np.ndarray) -> None:
        self.settings = settings
        self._known = known
        self._games = games
        self.noise = known.boards["noise"][games]

    def _show(self, observation_size: int, mask_size: int) -> tuple[np.ndarray, np.ndarray]:
        outputs = np.empty((len(self), observation_size), np.float32), np.empty((len(self), mask_size), np.int8)
        run_split(kernels.show_games, len(self), thread_grain(self.settings), self._known, self._games, *outputs)
        return outputs

    @cached_property
    def observations(self) -> np.ndarray:
        return self._show(self.settings.layout.size, 0)[0]

    @cached_property
    def masks(self) -> np.ndarray:
        return self._show(0, self.settings.action_count)[1]

    @cached_property
    def played(self) -> np.ndarray:
        """How many rows each game has finished."""
        return self._known.boards["played"][self._games]

    @cached_property
    def placed(self) -> np.ndarray:
        """How many slots of the row in progress are filled."""
        return self._known.boards["placed"][self._games]

    @cached_property
    def guesses(self) -> np.ndarray:
        """int8, shape (games, most rows played + 1, pegs). Row `played` is in progress; ignore what is not placed."""
        rows = self._known.boards["guesses"][self._games, : self.played.max(initial=0) + 1, : self.settings.pegs]
        return np.ascontiguousarray(rows)

    @cached_property
    def clues(self) -> np.ndarray:
        """int8, shape (games, most rows played, 2): exact and misplaced. Ignore the rows not played."""
        return np.ascontiguousarray(self._known.boards["clues"][self._games, : self.played.max(initial=0)])

    @cached_property
    def secrets_left(self) -> np.ndarray:
        return self._known.boards["survivor_count"][self._games]

    def possible_secrets(self, fractions: np.ndarray) -> np.ndarray:
        """For each game, an index into `rules.secrets`: the one that far through the secrets that are still
        possible and begin with the row in progress, lowest first. -1 if there is none."""
        secrets = np.empty(len(self), np.int64)
        kernels.pick_matching(self._known, self._games, np.array(fractions, np.float64), secrets)
        return secrets

    def actions_for(self, rows: np.ndarray) -> np.ndarray:
        """The action that goes on towards a whole row in each game, in either action mode."""
        if self.settings.action_mode == "row":
            return rows @ self.settings.rules.place_values
        return rows[np.arange(len(self)), self.placed].astype(np.int64)
