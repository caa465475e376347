"""Code Breaker's first uses."""

from typing import Any

import gymnasium

import cluegym
from cluegym.envs.catalog import env_id
from cluegym.envs.codebreaker import LEVELS
from cluegym.first_uses.shared import play_a_state, read_records, step_envs

_EASY = "CodeBreaker-Easy-v0"


def _engine() -> None:
    for level in LEVELS:
        step_envs(env_id(level))
    step_envs(_EASY, rows=5)  # the step that all other settings share
    env: Any = gymnasium.make(_EASY, observation="clues").unwrapped
    env.reset(seed=0)
    for name in ("random", "consistent"):
        cluegym.load_agent(name, env).act(env.view())
    env.batch.catch_up(env.batch.all_games)  # as the harness does for a learned policy


def _solver() -> None:
    cluegym.solve("easy")
    cluegym.hint("easy", ["re re ye = 1 0"])


def _agents() -> None:
    cluegym.evaluate("easy", ["first", "minimax", "best"], explain=1)
    play_a_state(_EASY)
    read_records(_EASY)


USES = {"engine": _engine, "solver": _solver, "agents and states": _agents}
