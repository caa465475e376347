"""The time from a new process to its first step, with a warm cache beside CartPole's, and with a cold one."""

import os
import subprocess
import sys
import tempfile
import time

from measuring import print_table, spread

PROGRAM = "import sys, gymnasium; env = gymnasium.make(sys.argv[1]); env.reset(seed=0); env.step(0)"
ROUNDS = 9


def seconds(env_id: str, cache: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", PROGRAM, env_id], env=os.environ | {"CLUEGYM_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - started


def main() -> None:
    rows = []
    for env_id in ("CodeBreaker-Medium-v0", "CodeBreaker-Extreme-v0", "Davinci-v0"):
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(f"cluegym:{env_id}", cache)
            pairs = [(seconds(f"cluegym:{env_id}", cache), seconds("CartPole-v1", cache)) for _ in range(ROUNDS)]
        warm, ratios = [own for own, _ in pairs], [own / peer for own, peer in pairs]
        rows.append([env_id, f"{cold:.0f}", spread(warm), spread(ratios)])
    print_table(["first step of", "cold, seconds", "warm, seconds", "warm, times CartPole-v1's"], rows)


if __name__ == "__main__":
    main()
