"""The Gymnasium envs of Davinci Code: one learner against its opponents."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from cluegym.envs.agent import as_action
from cluegym.envs.batch import refusal, reset_needed
from cluegym.envs.davinci.batch import DavinciBatch, DavinciBatchOfOne
from cluegym.envs.davinci.opponents import DEFAULT_OPPONENT, Opponents
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.single import SingleEnv
from cluegym.envs.vector import BatchEnv


class DavinciEnv(SingleEnv):
    """Expose every opponent's row of tiles before yours is exposed.

    Actions: 0 and 1 draw black and white; 2 stops; 3 + slot places the tile in hand; 16 + position reveals an own
    tile; 29 + (target * 13 + position) * 13 + value guesses. A placement with one legal slot plays itself.

    Observation: a flat Box whose parts `unpack` names.

    Rewards: under `reward="win"`, +1 for winning and -1 / (players - 1) for going out; in a match the winners share
    +1 and the others -1. Under "points", the official points as they are earned.

    Ending: terminated when the learner wins, goes out or forfeits; a match after its third game. Never truncated.

    Arguments: `opponents`, `render_mode`, and the fields of `DavinciSettings`.
    """

    batch: DavinciBatchOfOne

    def __init__(
        self, opponents: Opponents = DEFAULT_OPPONENT, render_mode: str | None = None, **arguments: Any
    ) -> None:
        settings = DavinciSettings.from_arguments(arguments, ("opponents", "render_mode"))
        super().__init__(DavinciBatchOfOne(settings, opponents), render_mode)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if type(action) is not int:
            action = int(action) if type(action) is np.int64 else as_action(action)
        if not 0 <= action < self.settings.action_count:
            raise refusal(self.settings, action)
        result = self.batch.step_alone(action)
        if self.render_mode == "human":
            self.render()
        return result

    def belief(self) -> np.ndarray:
        """The learner's odds that each guess is right, shape (players - 1, 13, 13)."""
        if not self._was_reset:
            raise reset_needed()
        return self.batch.view(self._games).beliefs[0]


class DavinciVectorEnv(BatchEnv):
    """Many games of `DavinciEnv`, with the same arguments. Each opponent moves for the whole batch at once."""

    batch: DavinciBatch

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = DEFAULT_OPPONENT,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **arguments: Any,
    ) -> None:
        also_known = ("opponents", "render_mode", "autoreset_mode", "max_episode_steps")
        settings = DavinciSettings.from_arguments(arguments, also_known)
        super().__init__(DavinciBatch(settings, num_envs, opponents), render_mode, autoreset_mode, max_episode_steps)

    def belief(self) -> np.ndarray:
        """The learner's odds that each guess is right, shape (games, players - 1, 13, 13)."""
        if not self._was_reset:
            raise reset_needed()
        return self.batch.view(self.batch.all_games).beliefs
