"""The CPU time of an evaluation, beside the first release's in the same run.

Usage: python benchmarks/harness.py RELEASE_PYTHON
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from measuring import Replay, print_table, serve, spread

import cluegym
from cluegym.envs.catalog import settings_for

ROUNDS = 3
_ODDS, _BELIEF = settings_for("hard").layout.slices["next_slot_odds"], settings_for("davinci").layout.slices["belief"]
_FIRST_TRAINED = "trained-v1" if hasattr(cluegym, "exploit") else "trained"


def likeliest_color(observation: np.ndarray, mask: np.ndarray) -> int:
    return int(observation[_ODDS].argmax())


def likeliest_guess(observation: np.ndarray, mask: np.ndarray) -> int:
    return int(mask.argmax()) if mask[:29].any() and not mask[2] else 29 + int(observation[_BELIEF].argmax())


def evaluation(env: str, agent: Any, **arguments: Any) -> Replay:
    return lambda: cluegym.evaluate(env, agent, **arguments)[0].games


CASES: dict[str, Callable[[], Replay]] = {
    "a plain function at hard": partial(evaluation, "hard", likeliest_color),
    "a plain function against `greedy`": partial(evaluation, "davinci", likeliest_guess),
    "`trained` at extreme": partial(evaluation, "extreme", "trained"),
    "`trained-v1` at extreme": partial(evaluation, "extreme", _FIRST_TRAINED),
}


def main(release_python: str) -> None:
    def start(python: str) -> subprocess.Popen[str]:
        return subprocess.Popen([python, __file__], stdin=-1, stdout=-1, text=True)

    def games_a_second(worker: Any, name: str) -> float:
        print(name, file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    rows = []
    with start(sys.executable) as ours, start(release_python) as release:
        for name in CASES:
            pairs = [(games_a_second(ours, name), games_a_second(release, name)) for _ in range(ROUNDS)]
            rows.append([name, spread([own for own, _ in pairs], 0), spread([other / own for own, other in pairs])])
    print_table(["evaluating", "games a second", "its time over the first release's"], rows)


if __name__ == "__main__":
    cluegym.set_threads(1)
    main(*sys.argv[1:]) if sys.argv[1:] else serve(CASES)
