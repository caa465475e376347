"""`train`: from a recipe to a run folder."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group
from rich.text import Text
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from torch.utils.tensorboard import SummaryWriter
from tqdm import tqdm

from cluegym.agents.learned.network import NetworkAgent
from cluegym.agents.learned.policy_file import PolicyFile
from cluegym.envs.catalog import settings_for
from cluegym.envs.display.words import printable
from cluegym.envs.errors import InputError
from cluegym.envs.system.signals import handling
from cluegym.evaluation import Report
from cluegym.evaluation.display.plots import plot_curves
from cluegym.evaluation.display.tables import percent
from cluegym.training import learner, scoring
from cluegym.training.checkpoints import Checkpoints
from cluegym.training.folder import RunFolder
from cluegym.training.opponent_pool import OpponentPool
from cluegym.training.recipe import Recipe
from cluegym.training.recipe_file import RecipeSource, check_memory, load_recipe, recipe_name
from cluegym.training.vec_env import make_vec_env

_LOGGED_POINTS = 500


@dataclass(frozen=True)
class Run:
    """A finished run. Like its folder, it is an agent: pass it to `evaluate` or as an opponent."""

    folder: Path
    recipe: Recipe
    curve: list[tuple[int, float]]
    """The steps and the score of each evaluation during training."""
    report: Report
    """The best checkpoint, first, beside the baselines."""
    marks: dict[str, float]
    """The scores of the baselines and the best known play, on the curve's own games."""

    def __fspath__(self) -> str:
        return str(self.folder)

    def __rich__(self) -> Group:
        lines = [f"The run is in {self.folder}, with its learning curve in curve.png."]
        rivals, result = self.report.opponents, self.report[0]
        if rivals and not self.recipe.self_play and len(set(self.recipe.opponents)) == 1:
            rate = percent(result.win_rate, result.win_rate_interval)
            lines.insert(
                0, f"It wins {rate} against {rivals[0]}: a lower bound on how far that agent can be exploited."
            )
        return Group(self.report, "", *(Text(printable(line)) for line in lines))


def train(
    recipe: RecipeSource,
    out: str | Path | None = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Trains with MaskablePPO, and then evaluates the best checkpoint beside the baselines.

    recipe: a shipped recipe's name, a YAML file or a dict.
    out: the run folder, by default runs/<recipe>. One that holds a run is refused unless `resume` is set.
    seed, steps, overrides: replace the recipe's keys. A key may be dotted, as in {"options.players": 3}.
    resume: goes on from the folder's latest checkpoint, with the recipe stored there.

    Ctrl-C saves a checkpoint and then raises KeyboardInterrupt.
    """
    changes = {
        **(overrides or {}),
        **{key: value for key, value in (("seed", seed), ("steps", steps)) if value is not None},
    }
    folder = RunFolder(Path("runs") / recipe_name(recipe) if out is None else out)
    plan = _resumed_recipe(recipe, changes, folder) if resume else load_recipe(recipe, changes)
    if not resume:
        folder.check_free()
    check_memory(plan)
    with learner.tuned_process(plan.threads):
        # All that can refuse the recipe comes before the folder is made.
        saved = _latest_checkpoint(folder, plan) if resume else None
        model, pool = prepare(plan, saved)
        with folder.held():
            if not resume:
                folder.check_free()
            folder.describe(plan)
            if model.num_timesteps < plan.total_steps:
                _learn(model, plan, folder, pool, saved, progress)
            return _conclude(plan, folder)


def _resumed_recipe(source: RecipeSource, changes: Mapping[str, Any], folder: RunFolder) -> Recipe:
    """The stored recipe rules, so its seed and overrides need not be given again."""
    stored, named = folder.stored_recipe(), load_recipe(source, changes)
    if named.env != stored.env and "env" not in changes:
        raise InputError(f"The run in {folder.path} is on {stored.env}, but this recipe is for {named.env}.")
    recipe = load_recipe(stored, changes)
    folder.check_same_run(recipe)
    return recipe


def _latest_checkpoint(folder: RunFolder, recipe: Recipe) -> PolicyFile | None:
    """None if the run was stopped before its first checkpoint."""
    if folder.best.exists():
        PolicyFile.read(folder.best)
    if not folder.latest.exists():
        return None
    saved = PolicyFile.read(folder.latest)
    if "recipe" not in saved.about or "score" in saved.about:
        raise InputError(
            f"{folder.latest} is a policy without a learner's state. Start a new run from it with start_from."
        )
    folder.check_same_run(load_recipe(saved.about["recipe"]))
    if saved.about["steps"] > recipe.total_steps:
        raise InputError(
            f"The run in {folder.path} is already at {saved.about['steps']:,} steps, past {recipe.steps:,}."
        )
    return saved


def prepare(recipe: Recipe, saved: PolicyFile | None) -> tuple[MaskablePPO, OpponentPool | None]:
    """The model, with its env and first weights, and its opponents if the game has any."""
    settings, pool, arguments = settings_for(recipe.env, recipe.options), None, dict(recipe.options)
    if recipe.opponents:
        pool = OpponentPool(recipe, settings)
        if saved:
            pool.restore(saved.extras, saved.network())
        arguments["opponents"] = pool.mixture()
    model = learner.build_model(
        recipe, make_vec_env(recipe.env, recipe.n_envs, **arguments), saved.about["steps"] if saved else 0
    )
    if saved:
        learner.restore(model, saved)
    elif recipe.start_from:
        learner.start_from(learner.network_of(model), recipe.start_from)
    return model, pool


class _TensorBoard(TensorBoardOutputFormat):
    def __init__(self, folder: Path, first_step: int) -> None:
        # Points logged after the checkpoint, before a crash, are dropped, so that the curve does not double back.
        self.writer = SummaryWriter(str(folder), purge_step=first_step + 1)
        self._is_closed = False


def _learn(
    model: MaskablePPO,
    recipe: Recipe,
    folder: RunFolder,
    pool: OpponentPool | None,
    saved: PolicyFile | None,
    progress: bool,
) -> None:
    first, total = model.num_timesteps, recipe.total_steps
    model.set_logger(Logger(None, [_TensorBoard(folder.tensorboard, first)]))
    with (
        _deferred_interrupt() as interrupted,
        closing(model.logger),
        tqdm(total=total, initial=first, unit=" steps", unit_scale=True, disable=not progress, mininterval=1) as bar,
    ):
        checkpoints = Checkpoints(recipe, folder, pool, saved, bar, interrupted)
        log_interval = max(1, total // recipe.rollout_steps // _LOGGED_POINTS)
        model.learn(total - first, [checkpoints, learner.Annealing(recipe)], log_interval, reset_num_timesteps=False)
    if interrupted():
        raise KeyboardInterrupt(f"Saved {folder.path} at {checkpoints.learned_steps:,} steps. Go on with --resume.")


@contextmanager
def _deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Notes Ctrl-C instead of raising it, so that it never lands in the middle of an update or a save."""
    pressed = threading.Event()
    with handling(lambda *_: pressed.set(), signal.SIGINT, signal.SIGTERM):
        yield pressed.is_set


def _conclude(recipe: Recipe, folder: RunFolder) -> Run:
    best = PolicyFile.read(folder.best)
    report = scoring.final_report(recipe, NetworkAgent(best.network(), str(folder.path)))
    report.save_json(folder.results)
    curve = [(steps, score) for steps, score in PolicyFile.read(folder.latest).about["curve"]]
    curves, marks = {"learner": list(np.array(curve).T)}, scoring.curve_marks(recipe)
    plot_curves(recipe.env, curves, marks, scoring.measure_of(recipe), folder.curve)
    return Run(folder.path, recipe, curve, report, marks)
