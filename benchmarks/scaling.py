"""How a batch's time and memory follow its threads, its size and its age, and the slowest Davinci belief."""

import multiprocessing
import resource
import time
from pathlib import Path

import gymnasium
import numpy as np
from measuring import BATCH, Replay, print_table, rate, spread
from ours import COMPETENT, played

import cluegym
from cluegym.envs.catalog import env_id, settings_for

NAMES = ("medium", "extreme", "davinci")
ROUNDS = 25


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def memory_after(name: str, games: int, stages: list[int]) -> list[float]:
    """Megabytes beyond the imports and compiled code after each total of steps. It needs a fresh process."""
    cluegym.set_threads(1)
    settings = settings_for(name)
    played("easy" if settings.game == "codebreaker" else name, {}, 2, True, 2)
    before, agent = resident_megabytes(), cluegym.load_agent(COMPETENT[settings.game], settings)
    envs, steps, used = gymnasium.make_vec(env_id(name), games), 0, []
    envs.reset(seed=0)
    for stage in stages:
        while steps < stage:
            kept = envs.step(agent.act(envs.view()))
            steps += len(kept[0])
        used.append(resident_megabytes() - before)
    return used


def in_fresh_process(*arguments: object) -> list[float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(memory_after, arguments)


def two_threads_over_one(replay: Replay) -> float:
    cluegym.set_threads(2)
    on_two = rate(replay, time.perf_counter)
    cluegym.set_threads(1)
    return on_two / rate(replay, time.perf_counter)


def scaling_row(name: str) -> list[str]:
    steps = 40 if name == "davinci" else 72
    small, large = (played(name, {}, games, True, steps) for games in (BATCH, 10 * BATCH))
    speedups = [two_threads_over_one(large) for _ in range(ROUNDS)]
    growths = [rate(small) / rate(large) for _ in range(ROUNDS)]
    early, late = in_fresh_process(name, BATCH, [200 * BATCH, 10_000_000])
    (tenfold,) = in_fresh_process(name, 10 * BATCH, [2000 * BATCH])
    return [name, spread(speedups), spread(growths), f"{tenfold / 10 / early:.2f}", f"{early:.0f}", f"{late:.0f}"]


def belief_times() -> np.ndarray:
    """Microseconds for `belief()` in each position of 300 four-player games with dashes, the best of three calls."""
    env = gymnasium.make("Davinci-Advanced-v0", players=4, opponents="consistent")
    agents, times = [cluegym.load_agent(name, env) for name in ("random", "consistent")], []
    for game in range(300):
        env.reset(seed=game)
        ended = False
        while not ended:
            calls = []
            for _ in range(3):
                started = time.perf_counter()
                env.belief()
                calls.append(time.perf_counter() - started)
            times.append(1e6 * min(calls))
            ended = env.step(agents[game % 2].act(env.view())[0])[2]
    return np.array(times)


def main() -> None:
    header = ["env", "two threads over one, 10,240 games", "time per game, 10,240 over 1,024", "memory likewise"]
    print_table([*header, "MB for 1,024 games", "after ten million steps"], [scaling_row(name) for name in NAMES])
    times = belief_times()
    print(f"belief() with four players and dashes, over {len(times):,} positions: ", end="")
    print(f"median {np.median(times):.0f} µs, slowest {times.max():.0f} µs\n")


if __name__ == "__main__":
    main()
