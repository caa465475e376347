"""`sweep`: one recipe over many seeds and settings."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cluegym.envs.display.words import printable
from cluegym.envs.errors import InputError
from cluegym.evaluation.ray_session import ray_session
from cluegym.training.plain_yaml import normal_key
from cluegym.training.recipe_file import RecipeSource, check_memory, recipe_name
from cluegym.training.scoring import measure_of
from cluegym.training.sweeps.plan import Seeds, Setting, SweepFolder, new_plan, resumed_plan
from cluegym.training.sweeps.report import Sweep, conclude
from cluegym.training.sweeps.trial import Trial
from cluegym.training.trainer import prepare


def sweep(
    recipe: RecipeSource,
    out: str | Path | None = None,
    *,
    seeds: Seeds = None,
    vary: Mapping[str, Any] | None = None,
    steps: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    ray_address: str | None = None,
    progress: bool = True,
) -> Sweep:
    """Trains every combination of the varied values with every seed, on Ray Tune, and compares the settings.

    recipe, steps, overrides: as for `train`.
    out: the sweep's folder, by default runs/<recipe>-sweep. Each trial is an ordinary run folder in it.
    seeds: a count, for seeds from 0, or a list. By default 3.
    vary: the values for each key, as in {"learning_rate": [1e-3, 3e-3], "options.players": [2, 3]}.
    resume: goes on with the sweep stored in `out`, which may gain seeds and steps. No finished trial is repeated.
    ray_address: a cluster to join. By default the Ray that this process has started, or else a local one.

    A trial that fails does not stop the others, and is listed in the result's `failures`. Ctrl-C saves a checkpoint
    of each running trial and then raises KeyboardInterrupt.
    """
    from cluegym.training.sweeps.tune import jobs_for  # without Ray, this says how to install it

    changes = {normal_key(key): value for key, value in (overrides or {}).items()}
    changes |= {} if steps is None else {"steps": steps}
    folder = SweepFolder(Path("runs") / f"{recipe_name(recipe)}-sweep" if out is None else out)
    if resume:
        plan = resumed_plan(folder.stored_plan(), recipe, seeds, vary, changes)
    else:
        plan = new_plan(recipe, seeds, vary, changes)
        folder.check_free()
    trials = [Trial(setting, seed, folder) for setting in plan.settings for seed in plan.seeds]
    # Seed by seed, so that every setting has a score early.
    unfinished = sorted((trial for trial in trials if not trial.outcome()), key=lambda trial: trial.seed)
    for setting in {trial.setting.folder_name: trial.setting for trial in unfinished}.values():
        _check(setting)
    if not unfinished:
        with folder.held():
            return conclude(folder, trials, {})
    with ray_session(ray_address):
        # All that can refuse the sweep comes before the folder is made.
        jobs = jobs_for(unfinished)
        with folder.held():
            if not resume:
                folder.check_free()
            folder.store(plan)
            return conclude(folder, trials, _run(jobs, len(trials), folder, progress))


def _check(setting: Setting) -> None:
    """Builds a small learner of the recipe, which finds a missing opponent or weights that do not fit."""
    try:
        check_memory(setting.recipe)
        device = setting.recipe.device
        if device not in ("cpu", "auto", "mps", "cuda", "cuda:0"):
            raise InputError(f"In a sweep, device is cpu, cuda, mps or auto, not {device!r}: Ray picks each GPU.")
        # Whether there is a GPU is for Ray to say: it may be on another node.
        small = {"n_envs": 2, "n_steps": 1, "device": device if device == "mps" else "cpu"}
        prepare(setting.recipe.model_copy(update=small), None)
    except InputError as error:
        raise InputError(f"With {setting.name}: {error}" if setting.name else str(error)) from error


def _run(jobs: list[Any], total: int, folder: SweepFolder, progress: bool) -> dict[Path, str]:
    """Gives the error of each trial that failed, by its folder."""
    from cluegym.training.sweeps.tune import run_jobs

    errors: dict[Path, str] = {}
    count = total - len(jobs)

    def say(line: str) -> None:
        if progress:
            print(printable(line), file=sys.stderr, flush=True)

    def ended(trial: Trial, failure: str | None) -> None:
        nonlocal count
        count += 1
        if outcome := trial.outcome():
            say(f"{count}/{total} {trial.name}: {outcome.measure} {measure_of(trial.recipe).text(outcome.score)}")
        else:
            errors[trial.folder] = failure or "Its results did not reach the sweep's folder."
            say(f"{count}/{total} {trial.name} failed: {errors[trial.folder]}")

    say(f"Training {len(jobs):,} of {total:,} trials in {folder.path}, where TensorBoard can follow them.")
    try:
        run_jobs(jobs, folder, ended)
    except KeyboardInterrupt:
        done = count - len(errors)
        raise KeyboardInterrupt(f"{done} of {total} trials in {folder.path} are done. Go on with --resume.") from None
    return errors
