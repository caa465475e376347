import numpy as np
import pytest
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm as RandomPlayer
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv

from cluegym.envs import davinci_v0


def collected(episodes, **arguments):
    """Each episode's returns as Tianshou counts them, and the game's own position at its end."""
    table = davinci_v0.env(on_illegal="raise", **arguments)
    env = PettingZooEnv(table)
    players = MultiAgentOffPolicyAlgorithm(algorithms=[RandomPlayer(env.action_space) for _ in env.agents], env=env)
    collector, endings = Collector(players, DummyVectorEnv([lambda: env]), VectorReplayBuffer(2000, 1)), []
    step = env.step

    def noting_step(action):
        result = step(action)
        if result[2]:
            endings.append(table.unwrapped.games.position(0))
        return result

    env.step = noting_step
    collector.reset(gym_reset_kwargs={"seed": 0})
    return collector.collect(n_episode=episodes).returns, endings


@pytest.mark.parametrize("rules", [{"players": 3}, {"players": 4, "dashes": True}])
def test_whole_episodes_are_collected_with_each_seats_result(rules):
    returns, endings = collected(8, terminate="together", **rules)
    loss, seats = -1 / (rules["players"] - 1), range(rules["players"])
    assert all(ending.over for ending in endings)
    assert np.allclose(returns, [[1 if seat in ending.winners else loss for seat in seats] for ending in endings])


def test_the_returns_of_a_match_on_points_are_the_points():
    returns, endings = collected(3, terminate="together", players=3, match=True, reward="points")
    assert returns.tolist() == [ending.match_points for ending in endings]


def test_by_default_the_first_seat_out_ends_the_episode():
    """This is why the docs ask for `terminate="together"`."""
    returns, endings = collected(3, players=3)
    assert [sorted(each) for each in returns.tolist()] == [[-0.5, 0, 0]] * 3
    assert not any(ending.over for ending in endings)
