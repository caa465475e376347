import hashlib

import numpy as np
import pytest
from davinci_play import STOP, Asked, dealt, each_single_game, played_out

from cluegym.agents.davinci.builtin import AGENTS
from cluegym.envs.davinci.opponents import Baseline


@pytest.mark.parametrize(
    ("name", "rival", "dashes", "expected"),
    [
        ("consistent", "random", False, 99.9),
        ("greedy", "random", False, 99.9),
        ("consistent", "random", True, 99.8),
        ("greedy", "consistent", False, 69.4),
        ("greedy", "consistent", True, 76.0),
        ("expert", "greedy", False, 64.2),
        ("expert", "greedy", True, 63.9),
    ],
)
def test_win_rates_are_within_2_points_of_an_independent_implementations(name, rival, dashes, expected):
    first, second = (played_out(names, 5000, dashes=dashes) for names in ([name, rival], [rival, name]))
    assert 50 * (first.winners[:, 0].mean() + second.winners[:, 1].mean()) == pytest.approx(expected, abs=2)


@pytest.mark.parametrize(("dashes", "expected"), [(False, 49.1), (True, 49.6)])
def test_moving_first_is_no_advantage_between_greedy_players(dashes, expected):
    assert 100 * played_out(["greedy"] * 2, 10_000, dashes=dashes).winners[:, 0].mean() == pytest.approx(
        expected, abs=2
    )


def decisions(name, rules):
    """The observations' parts, masks, odds and chosen actions of all of an agent's moves in some games."""
    agent, games = Asked(name), dealt(30, **rules)
    games.play_out([agent] * rules["players"])
    read = [(view.observations, view.masks, AGENTS.built_in[name](view.settings).act(view)) for view in agent.views]
    observations, masks, actions = map(np.concatenate, zip(*read, strict=True))
    return games.settings.layout.unpack(observations), masks, actions


@each_single_game
@pytest.mark.parametrize(("name", "odds_part"), [("greedy", "belief"), ("expert", "belief_if_honest")])
def test_greedy_and_expert_play_a_likeliest_guess_and_never_stop(rules, name, odds_part):
    parts, _, actions = decisions(name, rules)
    odds = parts[odds_part].reshape(len(actions), -1)[actions >= 29]
    assert STOP not in actions
    assert odds[np.arange(len(odds)), actions[actions >= 29] - 29] == pytest.approx(odds.max(axis=1))


@each_single_game
def test_expert_opens_evenly_and_draws_the_color_that_its_opponents_hide_most(rules):
    parts, masks, actions = decisions("expert", rules)
    hidden = (parts["colors"] * (1 - parts["face_up"][..., None]))[:, 1:].sum(axis=(1, 2))
    wish = np.where(parts["phase"][:, :1] == 1, -parts["opening_colors"][:, 0], hidden)
    decided = masks[:, :2].all(axis=1) & (wish[:, 0] != wish[:, 1])
    assert decided.sum() > 100 and np.array_equal(actions[decided], wish[decided].argmax(axis=1))


@pytest.mark.parametrize(
    ("name", "mask"), [("random", "legal"), ("consistent", "consistent"), ("random", "consistent")]
)
def test_random_and_consistent_choose_uniformly_among_what_their_mask_allows(name, mask):
    games, settings = dealt(dashes=True, seed=3), dealt(dashes=True, mask=mask).settings
    while games.position(0).phase != "guess_or_stop":
        games.play([0], Baseline("greedy").act(games.view([0])))
    allowed = games.view([0], settings).masks[0]
    view = games.view([0] * (4 * allowed.sum()), settings if name == "random" else None)
    view.noise = ((np.arange(len(view)) + 0.5) / len(view) * 2.0**64).astype(np.uint64)
    assert np.array_equal(np.bincount(AGENTS.built_in[name](settings).act(view), minlength=198), 4 * allowed)


def test_seeded_games_between_the_baselines_never_change():
    """They are the yardsticks of published results."""
    digest = hashlib.sha256()
    for dashes in (False, True):
        for names in (["expert", "greedy"], ["random", "consistent", "greedy", "expert"]):
            digest.update(played_out(names, 100, dashes=dashes, match=True).ledgers["log"].astype("<i2").tobytes())
    assert digest.hexdigest()[:16] == "bfa024b3d23d8576"


@pytest.mark.parametrize("name", ["random", "consistent", "greedy", "expert"])
@pytest.mark.parametrize("rules", [{"players": 3, "dashes": True}, {"numbers": 3, "opening_tiles": 1}])
def test_probabilities_are_exactly_the_shares_of_all_noise_that_give_each_action(name, rules):
    games, agent, mixed = dealt(seed=1, **rules), Baseline(name), 0
    while games.live[0]:
        (probabilities,) = agent.probabilities(games.view([0]))
        view = games.view([0] * 3 * np.count_nonzero(probabilities))
        view.noise = ((np.arange(len(view)) + 0.5) / len(view) * 2.0**64).astype(np.uint64)
        assert np.bincount(agent.act(view), minlength=len(probabilities)) / len(view) == pytest.approx(probabilities)
        mixed += probabilities.max() < 1
        games.play([0], Baseline("consistent").act(games.view([0])))
    assert mixed and agent.probabilities(games.view([0]))[0, agent.act(games.view([0]))[0]] == 1


def test_a_subclass_that_acts_in_its_own_way_claims_no_probabilities():
    class Stubborn(Baseline):
        def act(self, view):
            return view.masks.argmax(axis=1)

    assert Stubborn("greedy").probabilities(dealt().view([0])) is None
