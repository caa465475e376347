"""The first uses that any game has."""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium

import cluegym


def step_envs(env_id: str, **options: Any) -> None:
    single: Any = gymnasium.make(env_id, on_illegal="random", **options)
    single.reset(seed=0)
    single.step(single.action_space.sample())
    for on_illegal in "random", "forfeit":
        batch = gymnasium.make_vec(env_id, 2, on_illegal=on_illegal, **options)
        batch.step(batch.reset(seed=0)[1]["action_mask"].argmax(1))


def play_a_state(env_id: str) -> None:
    state = cluegym.new_state(env_id, seed=0)
    state.apply_action(state.legal_actions()[0])
    state.observation(0), state.information_state_string(0), state.resample(0, 0)
    view: Any = state.view()
    view.worlds(0, 2), view.information_states


def read_records(env_id: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cluegym.evaluate(env_id, "consistent", games=2, record=(file := Path(folder, "games.jsonl")))
        list(cluegym.transitions(file))
