import math
import random

import numpy as np
import pytest
from davinci_play import dealt, each_single_game, lively_action, shuffled_pool, side_by_side
from davinci_reference import enumerated_belief

from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.rules import DRAW, GUESS, GUESS_OR_STOP


def fillings(reference, viewer):
    """A bound on the work of enumerating."""
    unseen = [name[0] for name in reference.unseen_by(viewer)]
    rows = [row for seat, row in enumerate(reference.rows) if seat != viewer]
    hidden = [tile.color for row in rows for tile in row if not tile.face_up]
    return math.prod(math.perm(unseen.count(color), hidden.count(color)) for color in "BW")


@each_single_game
def test_beliefs_equal_brute_force_enumeration(rules):
    rng, checked, honesty_mattered, dashes_weighed = random.Random(4), 0, 0, 0
    while checked < 120:
        games, reference = side_by_side(rules, shuffled_pool(rng, rules))
        accuracy = rng.choice([0.2, 0.5, 0.7])
        while reference.legal:
            viewer = rng.randrange(rules["players"])
            if not reference.phase.startswith("opening") and 6 < fillings(reference, viewer) < 3000:
                view = games.view([0], seats=[viewer])
                parts = games.settings.layout.unpack(view.observations[0])
                exact, honest = enumerated_belief(reference, viewer), enumerated_belief(reference, viewer, 1e-4)
                assert np.abs(view.beliefs[0] - exact).max() < 1e-12
                assert np.abs(parts["belief"] - exact).max() < 1e-6
                assert np.abs(parts["belief_if_honest"] - honest).max() < 1e-6
                checked += 1
                honesty_mattered += np.abs(exact - honest).max() > 0.01
                dashes_weighed += ((exact[..., 12] > 0) & (exact[..., 12] < 1)).any()
            action = lively_action(reference, rng, accuracy)
            games.play([0], [action])
            reference.play(action)
    assert honesty_mattered >= 20
    assert dashes_weighed >= 20 if rules["dashes"] else dashes_weighed == 0


def sampled_guesses(rules, size):
    """From each game, one hidden tile at one moment, so that samples are independent: its odds and its value."""
    games, agent, rng = dealt(size, **rules), Baseline("consistent"), np.random.default_rng(0)
    wait, live, odds, values = rng.integers(0, 14, size), games.all_games, [], []
    while len(live):
        guessing = np.isin(games.states["phase"][live], (GUESS, GUESS_OR_STOP))
        due = live[guessing & (wait[live] == 0)]
        wait[live[guessing]] -= 1
        beliefs = games.view(due).beliefs.reshape(len(due), (rules["players"] - 1) * 13, 13)
        spots = (rng.random(beliefs.shape[:2]) * beliefs.any(axis=2)).argmax(axis=1)
        seats = (games.movers[due] + 1 + spots // 13) % rules["players"]
        odds.append(beliefs[np.arange(len(due)), spots])
        values.append(games.states["tiles"][due, seats, spots % 13] // 2)
        games.play(live, agent.act(games.view(live)), skip_forced=True)
        live = live[games.live[live] & (wait[live] >= 0)]
    return np.concatenate(odds), np.concatenate(values)[:, None] == np.arange(13)


@pytest.mark.parametrize(
    ("players", "dashes", "size"),
    [(2, False, 25_000), pytest.param(2, True, 140_000, marks=pytest.mark.slow), (3, True, 15_000)],
)
def test_beliefs_are_calibrated_for_numbers_and_for_dashes(players, dashes, size):
    odds, right = sampled_guesses({"players": players, "dashes": dashes}, size)
    assert odds[:, :12].size >= 100_000 and len(odds) > size * 0.75
    assert not right[odds == 0].any()
    assert odds.sum(axis=1) == pytest.approx(1)
    for values in [slice(0, 12), slice(12, 13)][: 1 + dashes]:
        said, happened = odds[:, values].ravel(), right[:, values].ravel()
        for tenth in range(11):
            band = (said * 10).astype(int) == tenth
            spread = (said[band] * (1 - said[band])).sum() ** 0.5
            assert abs(happened[band].sum() - said[band].sum()) <= 4 * spread + 1e-6, (values, tenth)


@each_single_game
def test_beliefs_are_zero_during_the_opening_and_sum_to_one_for_each_hidden_tile_after_it(rules):
    games, agent = dealt(**rules), Baseline("random")
    while games.states["phase"][0] != DRAW:
        assert not games.view([0]).beliefs.any()
        games.play([0], agent.act(games.view([0])))
    size = len(games.position(0).rows[0])
    sums = games.view([0]).beliefs[0].sum(axis=2)
    assert sums == pytest.approx(np.tile(np.arange(13) < size, (rules["players"] - 1, 1)).astype(float))


def test_the_consistent_mask_allows_just_the_guesses_that_could_be_right():
    games, agent = dealt(40, players=3, dashes=True), Baseline("consistent")
    while (live := np.flatnonzero(games.live)).size:
        legal, consistent = games.view(live), games.view(live, games.settings.replace(mask="consistent"))
        expected = legal.masks.copy()
        expected[:, 29:] &= legal.beliefs.reshape(len(live), -1) > 0
        assert np.array_equal(consistent.masks, expected) and expected.any(axis=1).all()
        games.play(live, agent.act(legal))
