"""What the benchmarks share. The peers' venv imports this too, so it needs only numpy."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

BATCH = 1024
Replay = Callable[[], int]
"""Plays recorded games again and returns the steps taken. Choosing the actions is thus never timed."""


def random_legal(masks: Any, random: np.random.Generator) -> np.ndarray:
    masks = np.asarray(masks)
    return (masks * (1 + random.random(masks.shape, np.float32))).argmax(-1)


def single_replay(env: Any, choose: Callable[[dict[str, Any]], int], steps: int) -> Replay:
    actions, info = [], env.reset(seed=0)[1]
    for _ in range(steps):
        actions.append(int(choose(info)))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def replay() -> int:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return replay


def batch_replay(envs: Any, choose: Callable[[dict[str, Any]], np.ndarray], steps: int) -> Replay:
    """A step that only resets a finished game is timed, but not counted."""
    actions, ended, infos = [], [], envs.reset(seed=0)[1]
    for _ in range(steps):
        actions.append(choose(infos))
        _, _, terminated, truncated, infos = envs.step(actions[-1])
        ended.append(int((terminated | truncated).sum()))

    def replay() -> int:
        envs.reset(seed=0)
        for each in actions:
            envs.step(each)
        return steps * envs.num_envs - sum(ended[:-1])

    return replay


def aec_replay(env: Any, choose: Callable[[np.ndarray], int], games: int) -> Replay:
    """Only the first reset is seeded. The steps with which finished agents leave are timed, but not counted."""
    actions: list[int | None] = []

    def play(next_action: Callable[[Any, bool], int | None]) -> None:
        for game in range(games):
            env.reset(seed=None if game else 0)
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                env.step(next_action(observation, terminated or truncated))

    def record(observation: Any, done: bool) -> int | None:
        actions.append(None if done else int(choose(observation["action_mask"])))
        return actions[-1]

    def replay() -> int:
        recorded = iter(actions)
        play(lambda *_: next(recorded))
        return moves

    play(record)
    moves = sum(action is not None for action in actions)
    return replay


def rate(replay: Replay, clock: Callable[[], float] = time.process_time) -> float:
    started = clock()
    steps = replay()
    return steps / (clock() - started)


def serve(cases: Mapping[str, Callable[[], Replay]]) -> None:
    """For each case named on standard input, prints its steps per CPU second, on one core."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    answers, sys.stdout = sys.stdout, sys.stderr
    prepared: dict[str, Replay] = {}
    for line in sys.stdin:
        name = line.strip()
        if name not in prepared:
            prepared[name] = cases[name]()
            prepared[name]()
        print(rate(prepared[name]), file=answers, flush=True)


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, with the least and the most."""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f}–{max(values):,.{digits}f})"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, the form in which the docs give it."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print(flush=True)
