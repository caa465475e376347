"""`observation="clues"`, against the plain reading of the rules."""

import random

import gymnasium
import numpy as np
import pytest
from codebreaker_reference import Game, all_secrets, clue

import cluegym
from cluegym.training import make_vec_env


def plain_clue_odds(game):
    clues = [(exact, total - exact) for total in range(game.pegs + 1) for exact in range(total + 1)]
    odds = np.zeros((game.colors + 1, len(clues)))
    for line, peg in enumerate([*range(game.colors), None] if game.guesses and not game.over else []):
        row = (*game.row, peg, *[None] * (game.pegs - len(game.row) - 1))
        for secret in game.possible:
            odds[line, clues.index(clue(secret, row))] += 1 / len(game.possible)
    return odds


@pytest.mark.parametrize(("pegs", "colors", "max_repeats"), [(1, 3, 1), (3, 5, 1), (4, 4, 4), (5, 6, 2), (2, 16, 2)])
def test_the_odds_are_those_of_a_plain_count(pegs, colors, max_repeats):
    rules, chance = {"pegs": pegs, "colors": colors, "rows": 4, "max_repeats": max_repeats}, random.Random(0)
    env = gymnasium.make("CodeBreaker-v0", **rules, observation="clues").unwrapped
    for _ in range(3):
        secret = chance.choice(all_secrets(pegs, colors, max_repeats))
        game, (observation, info) = Game(secret, **rules), env.reset(options={"secret": list(secret)})
        while not game.over:
            action = chance.choice(np.flatnonzero(info["action_mask"]).tolist())
            game.play("peg", action)
            observation, *_, info = env.step(action)
            assert env.unpack(observation)["clue_odds"] == pytest.approx(plain_clue_odds(game), abs=1e-6)
            assert observation in env.observation_space


def test_a_batch_and_its_views_add_them_to_the_belief_observation():
    envs = [make_vec_env("hard", 32, 0, observation=name) for name in ("belief", "clues")]
    plain, rich = (env.reset() for env in envs)
    agent = cluegym.load_agent("consistent", envs[0].settings)
    for _ in range(40):
        view = envs[0].games.view()
        assert np.array_equal(view.observations, plain)
        assert np.array_equal(view.enriched().observations, rich)
        actions = agent.act(view)
        plain, rich = (env.step(actions)[0] for env in envs)
    assert np.array_equal(rich[:, : plain.shape[1]], plain)
    assert rich[:, plain.shape[1] :].any()
