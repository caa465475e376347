"""The CPU time that it takes to train a policy as good as the first release's, beside that release's own.

Usage: python benchmarks/learning.py RELEASE_PYTHON
"""

import subprocess
import sys
import tempfile

from measuring import print_table

PROGRAM = """
import sys, time, cluegym
recipe, level, out, *steps = sys.argv[1:]
cluegym.set_threads(1)
cluegym.evaluate(level, ["trained", "consistent", "minimax", "entropy"], games=8)  # so that no compiling is timed
started = time.process_time()
cluegym.train(recipe, out, overrides={"steps": int(steps[0]), "checkpoints": 1} if steps else {})
print(time.process_time() - started, cluegym.evaluate(level, out)[0].total_rows)
"""
SHORT_RUN = "500_000"


def trained(python: str, recipe: str, level: str, *steps: str) -> tuple[float, int]:
    """The seconds of the whole call of `train`, with its closing table, and the policy's total of rows."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-c", PROGRAM, recipe, level, f"{folder}/run", *steps]
        seconds, total = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-2:]
    return float(seconds), int(total)


def row(level: str, release_python: str) -> list[str]:
    now = trained(sys.executable, f"codebreaker-{level}-clues", level, SHORT_RUN)
    then = trained(release_python, f"codebreaker-{level}", level)
    return [level, *(f"{total:,} in {seconds:.0f} s" for seconds, total in (now, then)), f"{now[0] / then[0]:.2f}"]


if __name__ == "__main__":
    header = ["total rows", f"`-clues` with `--steps {SHORT_RUN}`", "the first release's recipe", "time over its time"]
    print_table(header, [row(level, sys.argv[1]) for level in ("hard", "extreme")])
