"""`observation="clues"`, against the plain reading of the rules."""

import random
from collections import Counter

import gymnasium
import numpy as np
import pytest
from codebreaker_reference import Game, all_secrets, clue

import cluegym
from cluegym.training import make_vec_env


def plain_parts(game):
    clues = [(exact, total - exact) for total in range(game.pegs + 1) for exact in range(total + 1)]
    shapes = {"clue_odds": (game.colors + 1, len(clues)), "candidates": 32, "candidate_odds": (32, len(clues))}
    parts = {name: np.zeros(shape) for name, shape in shapes.items()}
    if not game.guesses or game.over:
        return parts

    def odds_of(row):
        counts = Counter(clue(secret, row) for secret in game.possible)
        return [counts[each] / len(game.possible) for each in clues]

    for line, peg in enumerate([*range(game.colors), None]):
        parts["clue_odds"][line] = odds_of((*game.row, peg, *[None] * (game.pegs - len(game.row) - 1)))
    matching = game.matching() if len(game.possible) <= 2048 else []
    for line in range(count := min(len(matching), 32)):
        secret = matching[line * len(matching) // count]
        parts["candidates"][line] = (secret[len(game.row)] + 1) / game.colors
        parts["candidate_odds"][line] = odds_of(secret)
    return parts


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
            for name, expected in plain_parts(game).items():
                assert env.unpack(observation)[name] == pytest.approx(expected, abs=1e-6), name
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
