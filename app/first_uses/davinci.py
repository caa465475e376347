"""Davinci Code's first uses."""

from typing import Any

import cluegym
from cluegym.envs import davinci_v0
from cluegym.first_uses.shared import play_a_state, read_records, step_envs

_BASIC = "Davinci-v0"


def _first_allowed(observation: Any, mask: Any) -> int:
    return mask.argmax()


def _engine() -> None:
    step_envs(_BASIC)
    env = davinci_v0.env()
    env.reset(seed=0)
    env.step(0)
    env.belief(), env.state(), cluegym.load_agent("expert", _BASIC).probabilities(env.view())
    cluegym.evaluate(_BASIC, ["expert", _first_allowed], games=4)


def _search() -> None:
    state, agent = cluegym.new_state(_BASIC, seed=0), cluegym.load_agent("search", _BASIC)
    while len(state.legal_actions()) <= 2:
        state.apply_action(agent.act(state.view())[0])
    agent.act(state.view())


def _states() -> None:
    play_a_state(_BASIC)
    read_records(_BASIC)
    state: Any = cluegym.new_state(_BASIC)
    state.stack(0)  # as OpenSpiel's chance nodes do


def _small_games() -> None:
    options = {"numbers": 2, "opening_tiles": 1}
    for agent in (cluegym.solve(_BASIC, options=options).agent(), _first_allowed):
        cluegym.exploit(_BASIC, agent, options=options)


def _responder() -> None:
    cluegym.exploit(_BASIC, "greedy", games=2, rollouts=10)


USES = {"engine": _engine, "search": _search, "responder": _responder, "states": _states, "small games": _small_games}
