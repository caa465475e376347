"""The `secrets` argument."""

import hashlib
import json
import pickle

import gymnasium
import numpy as np
import pytest

from cluegym import InputError
from cluegym.envs.catalog import settings_for


def pool(level, secrets):
    return settings_for(level, {"secrets": secrets}).secret_pool


@pytest.mark.parametrize("level", ["easy", "medium", "hard", "extreme", "classic"])
def test_the_split_is_four_to_one_and_covers_every_secret_once(level):
    train, test, everything = pool(level, "train"), pool(level, "test"), pool(level, None)
    assert len(test) == round(len(everything) / 5)
    assert sorted([*train, *test]) == everything.tolist() == list(range(settings_for(level).rules.secret_count))


def test_the_split_never_changes_and_favours_no_color_in_any_slot():
    assert hashlib.sha256(str(pool("hard", "test").tolist()).encode()).hexdigest()[:16] == "e95ee796c1790147"
    held_out = settings_for("hard").rules.secrets[pool("hard", "test")]
    for slot in held_out.T:
        assert np.bincount(slot) / len(slot) == pytest.approx([1 / 7] * 7, abs=0.02)


@pytest.mark.parametrize("secrets", ["train", "TEST", [[4, 3, 2], [0, 1, 2]]])
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "single"])
def test_just_the_pools_secrets_are_dealt_through_every_kind_of_reset(secrets, mode):
    options, dealt = {"rows": 1, "action_mode": "row", "secrets": secrets}, []
    if mode == "single":
        env = gymnasium.make("CodeBreaker-Easy-v0", **options)
        for game in range(600):
            env.reset(seed=None if game else 0)
            dealt.append(env.step(0)[4]["secret"])
    else:
        env = pickle.loads(pickle.dumps(gymnasium.make_vec("CodeBreaker-Easy-v0", 20, autoreset_mode=mode, **options)))
        env.reset(seed=0)
        for _ in range(60):
            infos = env.step(np.zeros(20, int))[4]
            dealt.extend(infos.get("final_info", infos).get("secret", []))
    assert {env.settings.rules.secret_index(secret) for secret in dealt} == set(pool("easy", secrets).tolist())


def test_the_player_is_not_told_the_pool():
    whole, narrow = (gymnasium.make("CodeBreaker-Easy-v0", mask="consistent", secrets=s) for s in (None, [[4, 3, 2]]))
    assert (whole.reset()[0] == narrow.reset()[0]).all()
    assert (whole.action_masks() == narrow.action_masks()).all()
    assert narrow.view().settings == whole.settings
    assert narrow.settings.note() == whole.settings.note()


def test_a_list_in_any_form_gives_equal_settings_of_plain_values():
    rows = np.array([[4, 3, 2], [0, 1, 2]], np.int8)
    settings, *others = (settings_for("easy", {"secrets": form}) for form in (rows, list(rows), rows.tolist()))
    assert {settings, *others, settings_for("easy", json.loads(json.dumps(settings.arguments())))} == {settings}
    assert (settings.rules.secrets[settings.secret_pool] == rows).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"secrets": "tset"}, "Did you mean 'test'"),
        ({"secrets": []}, "at least one secret"),
        ({"secrets": 5}, "at least one secret"),
        ({"secrets": [0, 1, 2]}, "A secret is a list of 3"),
        ({"secrets": [[0, 1, 5]]}, "from 0 to 4"),
        ({"secrets": [[0, 1, 1]]}, "max_repeats is 1"),
        ({"secrets": [[0, 1, 2], [0, 1, 2]]}, "more than once"),
        ({"secrets": "test", "pegs": 1, "colors": 2}, "too few secrets"),
    ],
)
def test_bad_secrets_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        settings_for("easy", options)
