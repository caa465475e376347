"""The waits of a first use: a new process's first step beside CartPole's, and six commands on an empty cache."""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time

from measuring import print_table, spread

PROGRAM = "import sys, gymnasium; env = gymnasium.make(sys.argv[1]); env.reset(seed=0); env.step(0)"
ROUNDS = 9
COMMAND_LINE = "from cluegym.cli.main import main; main()"
FIRST_USES = [
    'hint medium "re ye bl or = 1 1"',
    "evaluate medium --agent minimax",
    "evaluate medium --agent best --explain",
    "evaluate medium --agent trained",
    "evaluate davinci --agent expert --games 100",
    "evaluate davinci --agent search --games 2",
]


def seconds(env_id: str, cache: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", PROGRAM, env_id], env=os.environ | {"CLUEGYM_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - started


def first_steps() -> None:
    rows = []
    for env_id in ("CodeBreaker-Medium-v0", "CodeBreaker-Extreme-v0", "Davinci-v0"):
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(f"cluegym:{env_id}", cache)
            pairs = [(seconds(f"cluegym:{env_id}", cache), seconds("CartPole-v1", cache)) for _ in range(ROUNDS)]
        warm, ratios = [own for own, _ in pairs], [own / peer for own, peer in pairs]
        rows.append([env_id, f"{cold:.0f}", spread(warm), spread(ratios)])
    print_table(["first step of", "cold, seconds", "warm, seconds", "warm, times CartPole-v1's"], rows)


def cpu_seconds(python: list[str], use: str, cache: str) -> float:
    """Compiling keeps one core busy, so this is the wait, without what other programs add to it."""

    def so_far() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, command = so_far(), [*python, "-c", COMMAND_LINE, *shlex.split(use)]
    done = subprocess.run(command, cwd=cache, env=os.environ | {"CLUEGYM_CACHE_DIR": cache}, capture_output=True)
    if done.returncode:
        sys.exit(f"`cluegym {use}` failed under {shlex.join(python)}:\n{done.stderr.decode()}")
    return so_far() - before


def first_uses(release: str | None) -> None:
    """Each version starts with an empty cache, which its later commands share. The versions take turns."""
    pythons = {"now": [sys.executable]} | ({"the release": shlex.split(release)} if release else {})
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as released:
        versions = list(zip(pythons.values(), (own, released), strict=False))
        times = {f"`{use}`": [cpu_seconds(python, use, cache) for python, cache in versions] for use in FIRST_USES}
    times["all six"] = [sum(column) for column in zip(*times.values(), strict=True)]
    rows = [
        [use, *(f"{each:.1f}" for each in taken), *(f"{taken[0] / then:.2f}" for then in taken[1:])]
        for use, taken in times.items()
    ]
    print_table(["cold, one after another, CPU seconds", *pythons, *["ratio"] * bool(release)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="PYTHON", help="the full path of a Python that has a release installed")
    parser.add_argument("--only", choices=["steps", "uses"], help="print only the first steps or the first uses")
    given = parser.parse_args()
    if given.only != "uses":
        first_steps()
    if given.only != "steps":
        first_uses(given.release)


if __name__ == "__main__":
    main()
