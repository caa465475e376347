"""The solver, the baselines, hints, rows' costs and Davinci's search, on one thread with their code already compiled.

Peers are programs that you have built yourself. Each is timed in turn with ours.
"""

import argparse
import multiprocessing
import resource
import shlex
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from measuring import print_table, spread

import cluegym
from cluegym.agents.codebreaker.costs import RowCosts
from cluegym.envs.catalog import settings_for

ROUNDS = 3
FIVE_BY_EIGHT = {"pegs": 5, "colors": 8}


def seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def solved() -> int:
    solution = cluegym.solve("classic", guesses="full")
    assert solution.proven
    return solution.total_rows


def played(agent: str, env: str, options: dict[str, int]) -> int:
    return cluegym.evaluate(env, agent, options=options)[0].total_rows


def measure(work: Callable[[], int]) -> tuple[float, int, float]:
    """Seconds, total rows and peak megabytes. It needs a fresh process, in which nothing is remembered."""
    cluegym.set_threads(1)
    cluegym.solve("easy")
    cluegym.evaluate("easy", ["minimax", "parts", "entropy"])
    return *seconds(work), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(label: str, work: Callable[[], int], peer: str | None = None) -> list[str]:
    own, ratios = [], []
    for _ in range(ROUNDS):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            taken, total, megabytes = pool.apply(measure, [work])
        own.append(taken)
        if peer:
            ratios.append(
                seconds(partial(subprocess.run, shlex.split(peer), check=True, capture_output=True))[0] / taken
            )
    return [label, f"{total:,}", spread(own), f"{megabytes:.0f}", spread(ratios) if ratios else ""]


def hint_times() -> list[float]:
    """After one, two and three random rows, blanks among them, which no shipped strategy has foreseen."""
    rules, random, times = settings_for("extreme").rules, np.random.default_rng(0), []
    cluegym.hint("medium", ["re re _ ye = 1 0"])
    for _ in range(10):
        secret, moves = random.choice(rules.secrets), []
        for guess in random.integers(rules.colors + 1, size=(3, rules.pegs)):
            exact, misplaced = rules.clues(guess, secret)
            moves.append(f"{rules.row_text(guess)} = {exact[0]} {misplaced[0]}")
            times.append(seconds(partial(cluegym.hint, "extreme", moves))[0])
    return times


def cost_row(level: str, games: int) -> list[str]:
    """The first four rows of games of random rows, blanks among them, so that few positions come twice."""
    rules, random, moves = settings_for(level).rules, np.random.default_rng(0), []
    for secret in random.choice(rules.secrets, games):
        guesses = rules.row_of(random.integers((rules.colors + 1) ** rules.pegs - 1, size=4))
        clues = np.array([np.ravel(rules.clues(guess, secret)) for guess in guesses])
        moves += [(guesses[:row], clues[:row], guesses[row]) for row in range(4) if rules.pegs not in clues[:row, 0]]
    RowCosts(settings_for("easy").rules).cost([], [], [0, 0, 0])
    costs = RowCosts(rules)
    new, again = ([1000 * seconds(partial(costs.cost, *move))[0] for move in moves] for _ in range(2))
    return [level, f"{np.mean(new):,.2f}", f"{max(new):,.0f}", f"{np.mean(again):.3f}"]


def search_row(players: int, dashes: bool) -> list[str]:
    options = {"players": players, "dashes": dashes, "opponents": "expert"}
    cluegym.evaluate("davinci", "search", games=1, options=options)
    taken, _ = seconds(partial(cluegym.evaluate, "davinci", "search", games=120, options=options))
    return [f"{players} players{', dashes' * dashes}", f"{taken / 120:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--optimum-peer", metavar="COMMAND", help="finds the optimum for 4 pegs and 6 colors")
    parser.add_argument("--knuth-peer", metavar="COMMAND", help="plays Knuth's strategy for 5 pegs and 8 colors")
    given = parser.parse_args()
    cluegym.set_threads(1)
    rows = [
        row("classic optimum, full rows", solved, given.optimum_peer),
        row("`minimax`, 5 pegs and 8 colors", partial(played, "minimax", "classic", FIVE_BY_EIGHT), given.knuth_peer),
        *(row(f"`{agent}`, extreme", partial(played, agent, "extreme", {})) for agent in ("parts", "entropy")),
    ]
    print_table(["over all secrets", "total rows", "seconds", "peak MB", "the peer's time over ours"], rows)
    print(f"Seconds for a hint at extreme, in 30 positions: {spread(hint_times())}\n")
    costs = [cost_row("medium", 2000), cost_row("hard", 5), cost_row("extreme", 5)]
    print_table(["a row's cost, in ms", "new: mean", "new: slowest", "remembered: mean"], costs)
    print_table(["`search`", "seconds a game"], [search_row(n, dashes) for dashes in (False, True) for n in (2, 3, 4)])


if __name__ == "__main__":
    main()
