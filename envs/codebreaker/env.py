"""The Gymnasium envs of Code Breaker."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from cluegym.envs.agent import as_action
from cluegym.envs.batch import refusal, reset_needed
from cluegym.envs.codebreaker.batch import CodeBreakerBatch
from cluegym.envs.codebreaker.kernels import ENDED, PLACED, REFUSED, restart_one, step_one
from cluegym.envs.codebreaker.settings import CodeBreakerSettings
from cluegym.envs.single import SingleEnv
from cluegym.envs.vector import BatchEnv


class CodeBreakerEnv(SingleEnv):
    """Find a secret row of colored pegs in as few rows as possible.

    Actions: under `action_mode="peg"`, the next slot's color, with the last value a blank. Under "row", a whole
    row, its pegs read as digits in base `colors + 1`.

    Observation: a flat Box whose parts `unpack` names.

    Rewards: -1 for each row, and -1 more for a loss. A forfeit returns as much in all as a loss.

    Ending: terminated by a row that is all exact, by the last row, or by a forfeit. Never truncated.

    Arguments: `render_mode`, and the fields of `CodeBreakerSettings`.
    """

    batch: CodeBreakerBatch

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        settings = CodeBreakerSettings.from_arguments(arguments, ("render_mode",))
        super().__init__(CodeBreakerBatch(settings, 1), render_mode)
        self._observation_size, self._action_count = settings.layout.size, settings.action_count

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """`options={"secret": [0, 1, 2]}` fixes the secret."""
        if seed is not None or options or not self._was_reset or self.render_mode == "human":
            return super().reset(seed=seed, options=options)
        observation, mask = np.empty(self._observation_size, np.float32), np.empty(self._action_count, np.int8)
        restart_one(self.batch.known, self.batch.hidden, observation, mask)
        return observation, {"action_mask": mask}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if type(action) is not int:
            action = int(action) if type(action) is np.int64 else as_action(action)
        if not 0 <= action < self._action_count:
            raise refusal(self.settings, action)
        batch = self.batch
        observation, mask = np.empty(self._observation_size, np.float32), np.empty(self._action_count, np.int8)
        event, reward, exact, misplaced = step_one(batch.known, batch.hidden, action, observation, mask)
        info: dict[str, Any] = {"action_mask": mask}
        if event != PLACED:
            if event == REFUSED:
                raise refusal(self.settings, action) if batch.boards["live"][0] else reset_needed()
            if event == ENDED and batch.boards["forfeited"][0]:
                batch.warn_of_forfeit()
                info.update(illegal_action=True, is_success=False, secret=batch.secret(0).tolist())
            else:
                info["exact"], info["misplaced"] = exact, misplaced
                if event == ENDED:
                    info.update(is_success=exact == batch.settings.pegs, secret=batch.secret(0).tolist())
        if self.render_mode == "human":
            self.render()
        return observation, reward, event == ENDED, False, info


class CodeBreakerVectorEnv(BatchEnv):
    """Many games of `CodeBreakerEnv`, with the same arguments."""

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        settings = CodeBreakerSettings.from_arguments(arguments, ("render_mode", "autoreset_mode"))
        super().__init__(CodeBreakerBatch(settings, num_envs), render_mode, autoreset_mode)
