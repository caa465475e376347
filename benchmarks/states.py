"""What a `State`, a world and `transitions` cost, in CPU time on one thread. It needs OpenSpiel for the peer.

Usage: python benchmarks/states.py
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import pyspiel
from measuring import Replay, print_table, rate, spread

import cluegym

ROUNDS, GAMES, LOT = 9, 200, 100
PEER = "OpenSpiel hanabi"
STATES: dict[str, tuple[str, dict[str, Any]]] = {
    "medium": ("medium", {}),
    "extreme": ("extreme", {}),
    "Davinci": ("davinci", {}),
    "Davinci with dashes": ("davinci-advanced", {}),
    "Davinci, a match": ("davinci-match", {}),
    "Davinci for four with dashes": ("davinci-advanced", {"players": 4}),
}
RECORDS: dict[str, tuple[str, dict[str, Any]]] = {
    "medium": ("medium", {}),
    "medium, rows as actions": ("medium", {"action_mode": "row"}),
    "medium, with costs": ("medium", {"costs": True}),
    "Davinci": ("davinci", {}),
}
PEAK_MEMORY = """
import sys, cluegym
for _ in cluegym.transitions(sys.argv[1]): pass
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""

Game = tuple[Any, list[int], list[Any]]
"""Its first state, its actions, and some states at which a seat is to move."""


def random_games(deal: Callable[[int], Any]) -> list[Game]:
    random, games = Random(0), []
    for seed in range(GAMES):
        state, actions, turns = deal(seed), [], []
        first = state.clone()
        while not state.is_terminal():
            if state.current_player() >= 0:
                turns.append(state.clone())
            actions.append(random.choice(state.legal_actions()))
            state.apply_action(actions[-1])
        games.append((first, actions, random.choices(turns, k=5)))
    return games


def dealt_hanabi(seed: int) -> Any:
    state, random = pyspiel.load_game("hanabi").new_initial_state(), Random(seed)
    while state.is_chance_node():
        state.apply_action(random.choice(state.legal_actions()))
    return state


def cloning(games: list[Game]) -> Replay:
    states = [state for _, _, turns in games for state in turns] * 20

    def replay() -> int:
        for state in states:
            state.clone()
        return len(states)

    return replay


def stepping(games: list[Game]) -> Replay:
    """The one clone that starts each game is timed too."""

    def replay() -> int:
        for first, actions, _ in games:
            state = first.clone()
            for action in actions:
                state.legal_actions()
                state.apply_action(action)
        return sum(len(actions) for _, actions, _ in games)

    return replay


def drawing_worlds(games: list[Game]) -> Replay:
    views = [turns[0].view() for _, _, turns in games]
    return lambda: sum(len(view.worlds(0, LOT)) for view in views)


def resampling(games: list[Game]) -> Replay:
    return lambda: len([state.resample(seed=0) for _, _, turns in games for state in turns])


def microseconds(cases: dict[Any, Replay]) -> dict[Any, list[float]]:
    """The cases take turns, after one round that compiles and warms them."""
    rounds = [{name: 1e6 / rate(replay) for name, replay in cases.items()} for _ in range(ROUNDS + 1)][1:]
    return {name: [times[name] for times in rounds] for name in cases}


def measure_states() -> None:
    games = {PEER: random_games(dealt_hanabi)}
    for name, (env, arguments) in STATES.items():
        games[name] = random_games(lambda seed: cluegym.new_state(env, seed, **arguments))  # noqa: B023
    cases = {(name, job): job(games[name]) for name in games for job in (cloning, stepping)}
    times = microseconds(
        cases | {(name, job): job(games[name]) for name in STATES for job in (drawing_worlds, resampling)}
    )

    def cells(name: str, job: Any) -> list[str]:
        own = times.get((name, job))
        if job in (drawing_worlds, resampling):
            return [f"{statistics.median(own):.1f}" if own else ""]
        ratios = [ours / theirs for ours, theirs in zip(times[name, job], times[PEER, job], strict=True)]
        return [f"{statistics.median(times[name, job]):.2f}", "" if name == PEER else spread(ratios)]

    header = ["µs", "`clone`", "times hanabi", "a move", "times hanabi", f"a world, in lots of {LOT}", "`resample`"]
    jobs = cloning, stepping, drawing_worlds, resampling
    print_table(header, [[name, *(cell for job in jobs for cell in cells(name, job))] for name in games])


def reading(file: Path, arguments: dict[str, Any]) -> Replay:
    return lambda: sum(len(episode["actions"]) for episode in cluegym.transitions(file, **arguments))


def measure_transitions(folder: Path) -> None:
    cluegym.evaluate("medium", "consistent", games=3600, record=folder / "medium")
    cluegym.evaluate("davinci", "greedy", games=300, record=folder / "davinci")
    times = microseconds({name: reading(folder / env, arguments) for name, (env, arguments) in RECORDS.items()})
    rows = [[name, spread([round(1e6 / each, -3) for each in times[name]], 0)] for name in RECORDS]
    print_table(["`transitions`", "steps a second"], rows)
    if sys.platform == "linux":
        games, rows = (folder / "medium").read_bytes(), []
        for copies in (40, 160):
            (folder / "large").write_bytes(games * copies)
            peak = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, folder / "large"]))
            rows.append([f"{len(games) * copies / 2**20:,.0f} MB", f"{peak / 2**10:,.0f} MB"])
        print_table(["record file", "peak memory of `transitions`"], rows)


if __name__ == "__main__":
    cluegym.set_threads(1)
    measure_states()
    with tempfile.TemporaryDirectory() as temporary:
        measure_transitions(Path(temporary))
