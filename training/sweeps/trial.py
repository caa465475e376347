"""One trial of a sweep: an ordinary run, and the note by which the sweep knows that it is finished."""

import _thread
import json
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from cluegym.envs.catalog import settings_for
from cluegym.envs.errors import InputError
from cluegym.envs.system.files import write_atomically
from cluegym.evaluation.judge import judge_of
from cluegym.evaluation.ray_session import Caller, one_line
from cluegym.training.folder import RunFolder
from cluegym.training.recipe import Recipe
from cluegym.training.recipe_file import as_values
from cluegym.training.sweeps.plan import FORMAT, Setting, SweepFolder
from cluegym.training.trainer import Run, train

NOTE, TRACEBACK = "trial.json", "error.txt"
_STOP_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Outcome:
    """What a sweep keeps of a finished run."""

    steps: int
    score: float
    """The best checkpoint's, in the run's closing evaluation."""
    measure: str
    assists: list[str]
    curve: list[tuple[int, float]]
    marks: dict[str, float]
    """The baselines' scores, where they are on the curve's scale."""

    @classmethod
    def of(cls, run: Run) -> "Outcome":
        result, measure = run.report[0], judge_of(settings_for(run.recipe.env).game).measure(run.recipe.opponents[:1])
        score = getattr(result, measure.field)
        return cls(run.recipe.total_steps, score, measure.name, result.assists, run.curve, run.marks)


@dataclass(frozen=True)
class Trial:
    setting: Setting
    seed: int
    sweep: SweepFolder

    @property
    def name(self) -> str:
        return f"{self.setting.name} seed={self.seed}".strip()

    @property
    def recipe(self) -> Recipe:
        return self.setting.recipe.model_copy(update={"seed": self.seed})

    @property
    def folder(self) -> Path:
        return self.sweep.path / self.setting.trial_folder(self.seed)

    def outcome(self) -> Outcome | None:
        """None unless the run has had all its steps. Without a readable note it resumes, and so only concludes."""
        try:
            fields = json.loads((self.folder / NOTE).read_bytes())
            outcome = Outcome(**{name: fields[name] for name in Outcome.__dataclass_fields__})
        except (OSError, ValueError, KeyError, TypeError):
            return None
        return outcome if outcome.steps == self.recipe.total_steps else None

    def run(self, caller: Caller) -> str | None:
        """Trains, from the latest checkpoint if there is one. Gives what went wrong, if anything did."""
        with caller.imitated():
            if not self.sweep.plan.exists():
                return f"Its node does not see {self.sweep.path}. A sweep needs storage that all nodes share."
            try:
                with _interrupted_by(self.sweep.stop):
                    self._train()
            except KeyboardInterrupt:
                if not self.sweep.stop.exists():  # the signal was for this worker alone, so Tune should try again
                    raise RuntimeError("The worker was told to end.") from None
            except InputError as error:
                return one_line(error)
            except Exception as error:
                write_atomically(self.folder / TRACEBACK, traceback.format_exc())
                return f"{type(error).__name__}: {one_line(error)} (see {self.folder / TRACEBACK})"
        return None

    def _train(self) -> None:
        if self.sweep.stop.exists():
            return
        resume = RunFolder(self.folder).recipe.exists()
        # As overrides, every key is held against the recipe that a resumed folder has stored.
        run = train(self.recipe, self.folder, overrides=as_values(self.recipe), resume=resume, progress=False)
        (self.folder / TRACEBACK).unlink(missing_ok=True)
        write_atomically(self.folder / NOTE, json.dumps({"format": FORMAT, **asdict(Outcome.of(run))}) + "\n")


@contextmanager
def _interrupted_by(file: Path) -> Iterator[None]:
    """Presses Ctrl-C in this process when the file appears."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(_STOP_POLL_SECONDS):
            if file.exists():
                _thread.interrupt_main()
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
