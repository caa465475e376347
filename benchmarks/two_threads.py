"""Whole runs on one thread and on two: what the second process gains in time, and what its older rollouts cost."""

import tempfile
import time

from measuring import print_table

import cluegym
from cluegym.training.memory import keep_freed_memory

RUNS = {"codebreaker-medium": 3_500_000, "codebreaker-hard-clues": 2_000_000, "davinci": 2_000_000}
RUNS["codebreaker-medium-deep"] = 1_000_000


def trained(recipe: str, steps: int, threads: int) -> tuple[float, float]:
    """The seconds of the whole call of `train` by the clock, and the last checkpoint's score."""
    changes = {"threads": threads, "checkpoints": 4, "eval_games": 20_000}
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run = cluegym.train(recipe, folder, steps=steps, overrides=changes, progress=False)
        return time.perf_counter() - started, run.curve[-1][1]


def row(recipe: str, steps: int) -> list[str]:
    trained(recipe, 1, 1)  # so that no compiling is timed
    (alone, first), (together, second) = (trained(recipe, steps, threads) for threads in (1, 2))
    cells = f"{first:.3f} in {alone:.0f} s", f"{second:.3f} in {together:.0f} s"
    return [recipe, f"{steps:,}", *cells, f"{alone / together:.2f}"]


if __name__ == "__main__":
    keep_freed_memory()
    print_table(["recipe", "steps", "one thread", "two threads", "gain"], [row(*each) for each in RUNS.items()])
