"""The callback that runs beside MaskablePPO: evaluation, checkpoints, self-play, progress and Ctrl-C."""

import time
from collections.abc import Callable
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback
from tqdm import tqdm

from cluegym.agents.learned.network import NetworkAgent
from cluegym.agents.learned.policy_file import PolicyFile
from cluegym.training import learner
from cluegym.training.folder import RunFolder, versions
from cluegym.training.recipe import Recipe
from cluegym.training.recipe_file import as_values
from cluegym.training.scoring import is_better, measure_of, validation_score
from cluegym.training.self_play.opponent_pool import OpponentPool

SAVE_EVERY_SECONDS = 30
"""Between evaluations the latest checkpoint is saved this often, which bounds what a crash loses."""


class Checkpoints(BaseCallback):
    model: learner.Learner

    def __init__(
        self,
        recipe: Recipe,
        folder: RunFolder,
        pool: OpponentPool | None,
        saved: PolicyFile | None,
        bar: tqdm,
        stop: Callable[[], bool],
    ) -> None:
        """`saved` is the checkpoint that is resumed, and `stop` says whether Ctrl-C was pressed."""
        super().__init__()
        self.recipe, self.folder, self.pool, self.bar, self.stop = recipe, folder, pool, bar, stop
        self.curve: list[list[Any]] = saved.about["curve"] if saved else []
        """The steps and the score of each evaluation."""
        self.learned_steps: int = saved.about["steps"] if saved else 0
        """The model's `learned_steps` when it was last looked at."""
        self.best = PolicyFile.read(folder.best) if folder.best.exists() else None
        self._started = time.monotonic() - (saved.about["seconds"] if saved else 0)
        self._saved_at = time.monotonic()
        self._origin: dict[str, Any] = {"recipe": as_values(recipe), "seed": recipe.seed, "versions": versions()}
        if recipe.sample:
            self._origin["sample"] = True

    def _on_step(self) -> bool:
        return not self.stop()

    def _on_rollout_start(self) -> None:
        self._after_update()

    def _on_training_end(self) -> None:
        self._after_update()
        if self.model.updater:
            self.model.updater.collect(self.model)
            self._after_update()
        if not self.stop():
            # The last weights compete too if a callback stopped the run, and they replace a best policy that is gone.
            if not self.curve or self.curve[-1][0] != self.learned_steps:
                self._evaluate()
            elif self.best is None:
                self._keep_best()
        self._save_latest()

    def _after_update(self) -> None:
        before, self.learned_steps = self.learned_steps, self.model.learned_steps
        self.bar.update(self.learned_steps - before)
        parts = [steps * self.recipe.checkpoints // self.recipe.total_steps for steps in (before, self.learned_steps)]
        if parts[1] > parts[0]:
            self._evaluate()
            self._add_to_pool()
            self._save_latest()
        elif time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
            self._save_latest()

    def _evaluate(self) -> None:
        agent = NetworkAgent(learner.network_of(self.model), "The learner", self.recipe.sample)
        score = validation_score(self.recipe, agent, self.pool.fixed if self.pool else [])
        self.curve.append([self.learned_steps, score])
        self.logger.record("eval/" + measure_of(self.recipe).field, score)
        self.logger.dump(self.learned_steps)
        self._keep_best()

    def _keep_best(self) -> None:
        score = self.curve[-1][1]
        if self.best is None or is_better(self.recipe, score, self.best.about["score"]):
            self.best = PolicyFile.of(learner.network_of(self.model), self._about() | {"score": score})
        # The best policy carries the whole curve, so that the file alone can draw it.
        self.best.about |= {"curve": self.curve, "seconds": self._about()["seconds"]}
        self.best.write(self.folder.best)
        self.bar.set_postfix_str(f"score {score:.3f}, best {self.best.about['score']:.3f}", refresh=False)

    def _add_to_pool(self) -> None:
        if self.pool and self.recipe.self_play:
            network = learner.network_of(self.model)
            self.pool.add(self.learned_steps, network, network.state_dict())
            self.training_env.batch.set_opponents(self.pool.mixture())  # type: ignore[attr-defined]

    def _about(self) -> dict[str, Any]:
        seconds = round(time.monotonic() - self._started, 1)
        return self._origin | {"steps": self.learned_steps, "seconds": seconds, "curve": self.curve}

    def _save_latest(self) -> None:
        checkpoint = PolicyFile.of(learner.network_of(self.model), self._about())
        checkpoint.extras = learner.optimizer_tensors(self.model) | (self.pool.tensors() if self.pool else {})
        checkpoint.write(self.folder.latest)
        self._saved_at = time.monotonic()
