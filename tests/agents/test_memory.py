"""Agents with memory see each episode in order, and no other in between."""

import copy
import itertools
import json
import pickle
import weakref

import gymnasium
import numpy as np
import pytest

from cluegym import AgentError, InputError, evaluate, per_episode, tournament
from cluegym.envs.catalog import settings_for

EASY = settings_for("easy")


class RowPicker:
    """Picks the lowest possible secret at slot 0 and remembers it, so it plays as `first`."""

    def __call__(self, observation, mask):
        parts = EASY.layout.unpack(observation)
        if parts["slot"][0]:
            self.row = []
            self.secret = EASY.rules.secrets[round(parts["secrets"][0] * 60) - 1 if parts["secrets"][0] else 0]
        self.row.append(self.secret[len(self.row)])
        return self.row[-1]


class Counter:
    """Its moves follow from how many it has made in the episode, so any mix-up changes the game."""

    def __init__(self):
        self.moves = 0

    def __call__(self, observation, mask):
        self.moves += 1
        return np.flatnonzero(mask)[7 * self.moves % mask.sum()]


class OneCounter(Counter):
    """The same as a plain function, which must notice each new game by itself."""

    def __call__(self, observation, mask):
        if not settings_for("davinci").layout.unpack(observation)["opening_colors"][0].any():
            self.moves = 0
        return super().__call__(observation, mask)


def moves(call, folder, *arguments, **keywords):
    call(*arguments, record=folder / "games.jsonl", **keywords)
    return [json.loads(line)["moves"] for line in (folder / "games.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("agent", [RowPicker(), per_episode(RowPicker)], ids=["function", "per_episode"])
def test_an_agent_that_remembers_its_row_gets_its_true_score(agent):
    result, first = evaluate("easy", [agent, "first"])
    assert (result.total_rows, result.exact) == (200, True)
    assert result.per_game.tolist() == first.per_game.tolist()


def test_a_function_that_cycles_through_the_secrets_learns_nothing_from_the_order():
    pegs = itertools.cycle(EASY.rules.secrets.ravel().tolist())
    result = evaluate("easy", lambda observation, mask: next(pegs))[0]
    assert (result.exact, result.games) == (False, 2040)
    assert result.mean_rows == pytest.approx(11 - 55 / 60, abs=0.2)  # ten different rows, each right once in 60


def test_a_function_that_crosses_off_the_secrets_of_earlier_games_gains_nothing():
    crossed_off, picker = [], RowPicker()

    def play(observation, mask):
        parts = EASY.layout.unpack(observation)
        if parts["rows_left"][0] < 1:
            return picker(observation, mask)
        if parts["slot"][0] and hasattr(picker, "secret"):
            crossed_off.append(picker.secret.tolist())
        picker.secret = next(row for row in EASY.rules.secrets if row.tolist() not in crossed_off[-59:])
        return picker.secret[parts["slot"].argmax()]

    assert evaluate("easy", play)[0].mean_rows > 3.25


def test_a_function_and_per_episode_play_davinci_alike_as_agent_opponent_and_in_a_tournament(tmp_path):
    def played(make, size):
        same = {"games": 8, "batch_size": size}
        return [
            moves(evaluate, tmp_path, "davinci", make(), **same),
            moves(evaluate, tmp_path, "davinci", "random", options={"opponents": make()}, **same),
            moves(tournament, tmp_path, "davinci", [make(), make(), "greedy"], **same),
        ]

    assert played(OneCounter, 64) == played(lambda: per_episode(Counter), 64)


def test_an_opponent_with_memory_starts_afresh_in_each_game_against_a_plain_function(tmp_path):
    def played(agent):
        return moves(evaluate, tmp_path, "davinci", agent, games=8, options={"opponents": per_episode(Counter)})

    assert played(OneCounter()) == played(per_episode(Counter))


def test_one_agent_keeps_a_memory_for_each_of_its_seats(tmp_path):
    def played(agents):
        return moves(
            evaluate, tmp_path, "davinci-match", agents[0], games=3, options={"players": 3, "opponents": agents[1:]}
        )

    assert played([per_episode(Counter)] * 3) == played([per_episode(Counter) for _ in range(3)])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copied_env_has_opponents_that_remember(duplicate):
    env = gymnasium.make("Davinci-v0", opponents=per_episode(Counter))
    env.reset(seed=0)
    for _ in range(3):
        env.step(0)
    other, ended = duplicate(env), False
    while not ended:
        action = env.action_masks().argmax()
        observation, _, ended, _, _ = env.step(action)
        assert np.array_equal(other.step(action)[0], observation)


def test_finished_episodes_are_forgotten_and_unfinished_ones_are_not():
    alive = weakref.WeakSet()
    agent = per_episode(lambda: (alive.add(player := Counter()), player)[1])
    waiting, envs = gymnasium.make("CodeBreaker-Easy-v0"), gymnasium.make_vec("CodeBreaker-Easy-v0", 50)
    waiting.reset()
    agent.act(waiting.view())
    first = weakref.ref(next(iter(alive)))
    for _ in range(400):
        envs.reset()
        agent.act(envs.view())
    assert len(alive) < 5000  # of 20,000
    agent.act(waiting.view())
    assert first().moves == 2


def test_a_faulty_factory_is_named():
    with pytest.raises(AgentError, match=r"agent '<lambda>' crashed with ZeroDivisionError.*began the episode"):
        evaluate("easy", per_episode(lambda: 1 // 0))
    with pytest.raises(AgentError, match="has a factory that returned 3, which is not a function"):
        evaluate("easy", per_episode(lambda: 3))
    with pytest.raises(InputError, match="per_episode takes a function or a class"):
        per_episode("first")
