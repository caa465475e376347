"""From an env to a state, and back."""

from random import Random

import gymnasium
import numpy as np
import pytest
from davinci_play import Asked
from state_play import everything_in, states_of_game

import cluegym
from cluegym.envs import davinci_v0
from cluegym.envs.catalog import env_id

ENVS = [
    ("hard", {"shaping": "information", "secrets": "train"}),
    ("medium", {"action_mode": "row", "observation": "history"}),
    ("davinci", {"opponents": "expert"}),
    ("davinci-match", {"players": 3, "reward": "points", "opponents": [Asked("expert"), "greedy"]}),
]
each_env = pytest.mark.parametrize(("env", "arguments"), ENVS, ids=[env for env, _ in ENVS])


def played_on(env, limit=1000):
    """The next steps of `consistent`, which takes its randomness from the game."""
    agent, steps = cluegym.load_agent("consistent", env), []
    while len(steps) < limit and not (steps and steps[-1][2]):
        actions = agent.act(env.unwrapped.view())
        if isinstance(env, gymnasium.vector.VectorEnv):
            steps.append([each[-1].tolist() for each in env.step(actions)[:3]])
        else:
            observation, reward, terminated, _, _ = env.step(actions[0])
            steps.append([observation.tolist(), reward, terminated])
    return steps


@each_env
def test_a_snapshot_goes_on_in_any_env_as_the_game_did(env, arguments):
    first = gymnasium.make(env_id(env), **arguments)
    first.reset(seed=1)
    observation = played_on(first, 1 if env == "medium" else 9)[-1][0]
    state = first.unwrapped.snapshot()
    before, rest = everything_in(state), played_on(first)
    assert state.observation().tolist() == observation
    for other in first, gymnasium.make(env_id(env), **arguments), gymnasium.make_vec(env_id(env), 2, **arguments):
        assert other.reset(seed=5, options={"state": state})[0].ravel().tolist()[-len(observation) :] == observation
        assert played_on(other) == rest
    assert everything_in(state) == before


@each_env
def test_a_state_changes_no_later_deal_and_begins_a_new_episode(env, arguments):
    gym, deals, episodes = gymnasium.make(env_id(env), **arguments), [], []
    gym.reset(seed=0)
    for options in None, {"state": gym.unwrapped.snapshot()}, {"state": gym.unwrapped.snapshot()}:
        gym.reset(seed=3, options=options)
        episodes.append(gym.unwrapped.view().episodes[0])
        gym.reset()
        deals.append(everything_in(gym.unwrapped.snapshot()))
    assert deals[0] == deals[1]
    assert len(set(episodes)) == 3


def test_one_game_of_a_batch_is_copied_or_replaced_alone():
    envs = gymnasium.make_vec("Davinci-v0", 3, max_episode_steps=50)
    observations, _ = envs.reset(seed=0)
    options = {"state": envs.unwrapped.snapshot(0), "reset_mask": np.array([False, False, True])}
    assert np.array_equal(envs.reset(options=options)[0], observations[[0, 1, 0]])
    with pytest.raises(cluegym.InputError, match="from 0 to 2"):
        envs.unwrapped.snapshot(3)


def test_a_snapshot_goes_on_after_the_learner_is_out():
    gym = gymnasium.make("Davinci-v0", players=4, opponents="expert", seat=0)
    gym.reset(seed=2)
    while not gym.step(np.flatnonzero(gym.action_masks())[-1])[2]:
        pass
    state = gym.unwrapped.snapshot()
    assert (state.is_terminal(), state.returns()[0]) == (False, -1 / 3)
    while not state.is_terminal():
        state.apply_action(state.legal_actions()[-1])
    assert sorted(state.returns()) == [-1 / 3] * 3 + [1]


@pytest.mark.parametrize("terminate", ["when_out", "together"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_pettingzoo_env_goes_on_from_a_state_with_a_seat_out(terminate, reward):
    states = states_of_game("davinci", Random(0), players=3, reward=reward)
    start = next(state for state in states if any(state.position().out))
    table, totals = davinci_v0.env(players=3, reward=reward, terminate=terminate), [0.0] * 3
    table.reset(options={"state": start})
    assert everything_in(table.unwrapped.snapshot()) == everything_in(start)
    assert len(table.agents) == (2 if terminate == "when_out" else 3)
    actions = iter(states[-1].history()[len(start.history()) :])
    for agent in table.agent_iter():
        _, paid, terminated, _, _ = table.last()
        totals[int(agent[-1])] += paid
        table.step(None if terminated else next(actions))
    paid_before = 0 if (terminate, reward) == ("together", "win") else start.returns()
    assert totals == np.subtract(states[-1].returns(), paid_before).tolist()


def with_a_blank_placed():
    state = cluegym.new_state("easy")
    state.apply_action(5)
    return state


@pytest.mark.parametrize(
    ("env", "arguments", "options", "message"),
    [
        ("easy", {}, lambda: {"state": [0, 1, 2]}, "new_state"),
        ("easy", {}, lambda: {"state": cluegym.new_state("medium")}, "pegs=3.*but the state is of .*pegs=4"),
        ("easy", {}, lambda: {"state": cluegym.new_state("davinci")}, "state is of Davinci"),
        ("easy", {}, lambda: {"state": cluegym.new_state("easy"), "secret": [0, 1, 2]}, "only one of"),
        ("easy", {}, lambda: {"state": states_of_game("easy", Random(0))[-1]}, "is over"),
        ("easy", {"action_mode": "row"}, lambda: {"state": with_a_blank_placed()}, "middle of a row"),
        ("easy", {"mask": "consistent"}, lambda: {"state": with_a_blank_placed()}, "allows no peg"),
        ("davinci", {}, lambda: {"state": cluegym.new_state("davinci", numbers=5)}, "numbers=5"),
        ("davinci", {"seat": 1}, lambda: {"state": cluegym.new_state("davinci")}, "seat 0 is to move"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_changes_nothing(env, arguments, options, message):
    for gym, game in (
        (gymnasium.make(env_id(env), **arguments), ()),
        (gymnasium.make_vec(env_id(env), 2, **arguments), (1,)),
    ):
        with pytest.raises(gymnasium.error.ResetNeeded):
            gym.unwrapped.snapshot(*game)
        gym.reset(seed=0)
        before = gym.unwrapped.snapshot(*game)
        with pytest.raises(cluegym.InputError, match=message):
            gym.reset(seed=1, options=options())
        assert everything_in(gym.unwrapped.snapshot(*game)) == everything_in(before)
