"""A run folder: what it holds, and the guard that keeps one run from overwriting another."""

import json
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cluegym.agents.learned.policy_file import BEST, LATEST
from cluegym.envs.errors import InputError
from cluegym.envs.system.files import write_atomically
from cluegym.training.recipe import Recipe
from cluegym.training.recipe_file import as_values, as_yaml, load_recipe

FORMAT = 1
MAY_CHANGE_ON_RESUME = ("steps", "threads", "device")
_PACKAGES = ("cluegym", "gymnasium", "numba", "numpy", "sb3-contrib", "stable-baselines3", "torch")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.recipe = self.path / "recipe.yaml"
        self.about = self.path / "run.json"
        self.best, self.latest = self.path / BEST, self.path / LATEST
        self.tensorboard = self.path / "tensorboard"
        self.curve, self.results = self.path / "curve.png", self.path / "results.json"
        self._lock = self.path / ".lock"

    def check_free(self) -> None:
        if self.recipe.exists() and self.about.exists():
            raise InputError(f"{self.path} already holds a run. Continue it with --resume, or choose another --out.")
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Choose a new folder for --out.")
        for taken in (self.recipe, self.best, self.latest, self.tensorboard, self.curve, self.results):
            if taken.exists():
                raise InputError(
                    f"{self.path} already holds {taken.name}, which a run would replace. Choose another --out."
                )

    def stored_recipe(self) -> Recipe:
        if not self.recipe.exists():
            raise InputError(f"{self.path} holds no run to resume. Leave out --resume to start one.")
        return load_recipe(self.recipe)

    def check_same_run(self, recipe: Recipe) -> None:
        stored, given = as_values(self.stored_recipe()), as_values(recipe)
        for key, value in given.items():
            if key not in MAY_CHANGE_ON_RESUME and stored.get(key) != value:
                raise InputError(
                    f"The run in {self.path} has {key}={stored.get(key)}, not {value}. Resuming may change only "
                    f"{', '.join(MAY_CHANGE_ON_RESUME)}; to change more, start a new run with start_from."
                )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other processes out, and clears what a killed one left half written."""
        with take_lock(self._lock, "training"):
            for name in (BEST, LATEST):
                for partial in self.path.glob(f".{name}.*.partial"):
                    partial.unlink()
            yield

    def describe(self, recipe: Recipe) -> None:
        """The recipe is written last: a folder that has it is a run."""
        if not self.about.exists():
            about = {"format": FORMAT, "seed": recipe.seed, "versions": versions()}
            write_atomically(self.about, json.dumps(about, indent=2) + "\n")
        write_atomically(self.recipe, as_yaml(recipe))


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{package: version(package) for package in _PACKAGES}}


def take_lock(file: Path, doing: str) -> AbstractContextManager[Any]:
    """Makes the file's folder and locks it. The system frees the lock however this process ends."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(file, timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"Another process is {doing} in {file.parent}.") from error
    except OSError as error:
        raise InputError(f"Cannot write to {file.parent}: {error.strerror}.") from error
