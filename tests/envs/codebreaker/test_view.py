import gymnasium
import numpy as np
import pytest

from cluegym import InputError
from cluegym.envs.episodes import current_ids


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [None, 5])
def test_an_episode_keeps_one_id_that_no_other_has_and_starts_once(mode, limit):
    options = {"mask": "consistent", "autoreset_mode": mode, "max_episode_steps": limit}
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 5, **options)
    seen = set()
    for _ in range(2):  # the same seed deals the same games, under new ids
        observations, infos = envs.reset(seed=0)
        before = np.zeros(5, np.int64)
        for _ in range(50):
            view, parts = envs.view(), envs.unpack(observations)
            assert view.starts.tolist() == ((parts["rows_left"][:, 0] == 1) & (parts["slot"][:, 0] == 1)).tolist()
            assert (view.episodes != before).tolist() == view.starts.tolist()
            assert len(set(view.episodes[view.starts].tolist()) - seen) == view.starts.sum()
            assert np.isin(view.episodes, current_ids()).all()
            seen.update(view.episodes.tolist())
            before = view.episodes
            observations, *_, infos = envs.step(infos["action_mask"].argmax(1))
    assert len(seen) > 30


def test_every_reset_of_the_single_env_gives_a_new_id():
    env, ids = gymnasium.make("CodeBreaker-Easy-v0", rows=1), set()
    for steps in 3, 3, 1, 0, 3:
        env.reset()
        assert env.view().starts.tolist() == [True]
        ids.update(env.view().episodes.tolist())
        for _ in range(steps):
            env.step(0)
            assert (env.view().starts[0], env.view().episodes[0] in ids) == (False, True)
    assert len(ids) == 5


def test_what_is_shared_or_handed_to_compiled_code_is_read_only():
    env = gymnasium.make("CodeBreaker-Easy-v0", action_mode="row", secrets="train")
    env.reset()
    env.step(0)
    names = "noise", "episodes", "starts", "played", "placed", "guesses", "clues", "secrets_left"
    arrays = [getattr(env.view(), name) for name in names]
    for array in *arrays, env.settings.rules.secrets, env.settings.secret_pool, *env.batch.known.lookups:
        with pytest.raises(ValueError, match="read-only"):
            np.random.default_rng(0).shuffle(array)


@pytest.mark.parametrize("fractions", [[0.5, 1.0], [-0.1, 0], [np.nan, 0], [1e30, 0], [0.5], [[0.5, 0.5]], 0.5])
def test_possible_secrets_refuses_what_is_not_a_fraction_for_each_game(fractions):
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 2)
    envs.reset()
    assert envs.view().possible_secrets([0, 1 - 2**-53]).tolist() == [0, 59]
    with pytest.raises(InputError, match="Give 2 fractions"):
        envs.view().possible_secrets(fractions)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_an_unknown_reset_option_is_warned_of_at_the_callers_line(make):
    env = make("CodeBreaker-Easy-v0")
    with pytest.warns(UserWarning, match="reset option 'secrets'. Did you mean 'secret'") as caught:
        env.reset(options={"secrets": [0, 1, 2]})
    assert [each.filename for each in caught] == [__file__]


def test_a_secret_may_be_a_numpy_array():
    env = gymnasium.make("CodeBreaker-Easy-v0", action_mode="row", rows=1)
    env.reset(options={"secret": env.settings.rules.secrets[7]})
    assert env.step(0)[4]["secret"] == env.settings.rules.secrets[7].tolist()
