import numpy as np
import pytest
import torch
from torchrl.envs import PettingZooWrapper
from torchrl.envs.utils import check_env_specs

from cluegym.envs import davinci_v0


def wrapped(**arguments):
    table = davinci_v0.env(terminate="together", on_illegal="raise", **arguments)
    torch.manual_seed(0)
    return table.unwrapped, PettingZooWrapper(table, use_mask=True, return_state=True, seed=0)


def test_the_specs_hold():
    check_env_specs(wrapped(players=3)[1])


@pytest.mark.parametrize("rules", [{"players": 3}, {"players": 4, "dashes": True}])
def test_whole_episodes_are_collected_with_each_seats_result(rules):
    table, env = wrapped(**rules)
    for _ in range(3):
        episode = env.rollout(500)
        ending, loss = table.games.position(0), -1 / (rules["players"] - 1)
        returns = [episode["next", agent, "reward"].sum().item() for agent in table.possible_agents]
        assert ending.over
        assert episode["next", "terminated"].flatten().tolist() == [False] * (len(episode) - 1) + [True]
        assert np.allclose(returns, [1 if seat in ending.winners else loss for seat in range(rules["players"])])
        assert np.array_equal(episode["next", "state"][-1], table.state())


def test_the_returns_of_a_match_on_points_are_the_points():
    table, env = wrapped(players=3, match=True, reward="points")
    episode = env.rollout(500)
    returns = [episode["next", agent, "reward"].sum().item() for agent in table.possible_agents]
    assert returns == table.games.position(0).match_points
