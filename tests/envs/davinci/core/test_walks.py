"""The walks read whole vectors from working memory that nobody has cleared."""

import gymnasium
import numpy as np
import pytest

import cluegym
from cluegym.envs.davinci.core.beliefs import survey, weigh
from cluegym.envs.davinci.core.counting import WORK
from cluegym.envs.machinery.compiled import kernel


@kernel
def weigh_in(states, game, works):
    survey(states[game], states[game].mover, works[0])
    weigh(states[game], states[game].mover, works[0], True)


def odds_after_filling(byte, states, game):
    works = np.full(WORK.itemsize, byte, np.uint8).view(WORK)
    weigh_in(states, game, works)
    return works["odds"][0, : works["count"][0]]


@pytest.mark.parametrize("players", [3, 4])
def test_the_odds_do_not_depend_on_what_the_memory_held_before(players):
    envs = gymnasium.make_vec("cluegym:Davinci-v0", 8, players=players, dashes=True)
    envs.reset(seed=0)
    agent = cluegym.load_agent("consistent", envs)
    for _ in range(25):
        envs.step(agent.act(envs.view()))
        states = envs.view().states.copy()
        for game in range(len(states)):
            clean, not_numbers = (odds_after_filling(byte, states, game) for byte in (0, 255))
            assert np.array_equal(clean, not_numbers)
