import copy
import hashlib
import itertools
import math
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from cluegym import IllegalActionError, IllegalActionWarning, InputError
from cluegym.envs.catalog import ENVS

IDS = [env_id for env_id, entry in ENVS.items() if entry.game == "codebreaker"]
CHOICES = {"action_mode": ["peg", "row"], "observation": ["belief", "history"], "mask": ["legal", "consistent"]}
ENCODINGS = [dict(zip(CHOICES, values, strict=True)) for values in itertools.product(*CHOICES.values())]


def play(env, steps, seed=0):
    """All that a random player sees, with unseeded resets."""
    random, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        seen.append(env.step(random.choice(np.flatnonzero(env.action_masks()))))
        if seen[-1][2]:
            seen.append(env.reset())
    return seen


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("options", [*ENCODINGS, {"shaping": "information"}, {"shaping": "expected"}], ids=str)
def test_both_env_checkers_pass_with_no_warning_but_ours(env_id, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", IllegalActionWarning)
        check_env(gymnasium.make(env_id, **options), skip_render_check=options != ENCODINGS[0])
        check_sb3_env(gymnasium.make(env_id, **options))


@pytest.mark.parametrize("options", ENCODINGS, ids=str)
def test_the_space_samples_under_the_mask_and_steps_give_plain_types(options):
    env = gymnasium.make("CodeBreaker-Easy-v0", on_illegal="raise", **options)
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    terminated = False
    while not terminated:
        assert info["action_mask"].dtype == np.int8
        action = np.array(env.action_space.sample(info["action_mask"]))  # 0-d, as predict returns it
        observation, reward, terminated, truncated, info = env.step(action)
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        assert observation in env.observation_space
    assert type(info["is_success"]) is bool


def test_envs_seeded_once_agree_through_further_resets():
    first, second, other = (gymnasium.make("CodeBreaker-Medium-v0", mask="consistent") for _ in range(3))
    for env, seed in (first, 3), (second, 3), (other, 4):
        env.reset(seed=seed)
    games = play(first, 500)
    assert sum(len(step) == 2 for step in games) >= 20
    assert data_equivalence(games, play(second, 500), exact=True)
    assert not data_equivalence(games, play(other, 500), exact=True)


def test_seeded_games_are_those_of_the_v0_ids():
    secrets = []
    for env_id in IDS:
        env = gymnasium.make(env_id, rows=1)
        env.reset(seed=2026)
        secrets += [step[4]["secret"] for step in play(env, 60) if len(step) == 5 and step[2]]
    assert hashlib.sha256(repr(secrets).encode()).hexdigest()[:16] == "260f9daacf75f871"


def test_a_fixed_secret_lasts_one_game():
    env = gymnasium.make("CodeBreaker-Easy-v0", rows=1)
    env.reset(seed=0, options={"secret": [4, 3, 2]})
    secrets = [step[4]["secret"] for step in play(env, 30) if len(step) == 5 and step[2]]
    assert secrets[0] == [4, 3, 2]
    assert len(set(map(tuple, secrets))) > 5


def test_playing_leaves_the_global_generator_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    env = gymnasium.make("CodeBreaker-Easy-v0")
    env.reset(seed=1)
    play(env, 50)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_what_the_caller_keeps_is_never_changed():
    env = gymnasium.make("CodeBreaker-Easy-v0", mask="consistent")
    kept = [env.reset(seed=0), env.action_masks(), *play(env, 20)]
    copies = copy.deepcopy(kept)
    play(env, 50, seed=1)
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_row_goes_on_alike_and_apart(duplicate):
    env = gymnasium.make("CodeBreaker-Hard-v0", shaping="expected")
    env.reset(seed=0)
    play(env, 12)
    twin = duplicate(env)
    assert data_equivalence(play(env, 150), play(twin, 150), exact=True)


def test_two_secrets_with_the_same_clues_look_the_same():
    for options in ENCODINGS:
        views = []
        for secret in [0, 1, 2], [0, 2, 1]:
            env = gymnasium.make("CodeBreaker-Easy-v0", render_mode="ansi", **options)
            seen = [env.reset(seed=0, options={"secret": secret})]
            for action in [0, 3, 4, 0] if options["action_mode"] == "peg" else [3 * 6 + 4]:
                seen += [env.step(action), env.render(), env.view().noise]
            views.append((seen, env.batch.known.boards.tobytes(), env.batch.known.sets.tobytes()))
        assert data_equivalence(*views, exact=True)


def test_nothing_that_a_view_holds_is_the_secret_or_its_stream():
    env = gymnasium.make("CodeBreaker-Easy-v0")
    env.reset(seed=0)
    assert b"stream" in pickle.dumps(env.batch)
    assert b"stream" not in pickle.dumps(env.view())


def test_a_forfeit_returns_as_much_as_a_loss_and_warns_once():
    env = gymnasium.make("CodeBreaker-Easy-v0")
    with pytest.warns(IllegalActionWarning) as caught:
        for _ in range(2):
            env.reset(options={"secret": [0, 1, 2]})
            steps = [env.step(action) for action in (3, 3, 3, 5, 5, 5)]
            assert sum(step[1] for step in steps) == -11
            assert steps[-1][2:4] == (True, False)
            assert (steps[-1][4]["illegal_action"], steps[-1][4]["is_success"]) == (True, False)
    assert len(caught) == 1
    fresh = gymnasium.make("CodeBreaker-Easy-v0")
    assert data_equivalence([env.reset(seed=1), play(env, 60)], [fresh.reset(seed=1), play(fresh, 60)], exact=True)


def test_a_refused_action_changes_nothing():
    env, twin = (gymnasium.make("CodeBreaker-Easy-v0", rows=1, on_illegal="raise") for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(IllegalActionError, match=r"5 \(blank\) is masked"):
        env.step(5)
    for action in (6, -1, 2**70, 1.0, "1", None, [0, 1], True):
        with pytest.raises(InputError, match=r"outside the space|one whole number"):
            env.step(action)
    assert data_equivalence(play(env, 9), play(twin, 9), exact=True)


def test_a_step_before_a_reset_or_after_the_end_is_refused():
    env = gymnasium.make("CodeBreaker-Easy-v0", action_mode="row")
    with pytest.raises(ResetNeeded):
        env.step(0)
    env.reset(options={"secret": [0, 1, 2]})
    assert env.step(1 * 6 + 2)[1:3] == (-1, True)
    with pytest.raises(ResetNeeded):
        env.step(0)


@pytest.mark.parametrize("last_row", [[0, 1, 2], [4, 4, 4], [5]], ids=["win", "loss", "forfeit"])
@pytest.mark.filterwarnings("ignore::cluegym.IllegalActionWarning")
def test_information_shaping_adds_the_same_to_every_game(last_row):
    returns = []
    for shaping in (None, "information"):
        env = gymnasium.make("CodeBreaker-Easy-v0", rows=2, shaping=shaping, shaping_scale=0.5)
        env.reset(options={"secret": [0, 1, 2]})
        rewards = [env.step(action)[1] for action in [0, 3, 4, *last_row]]
        returns.append(sum(rewards))
    assert rewards[2] == pytest.approx(-1 + 0.5 * math.log(60 / 6))
    assert returns[1] - returns[0] == pytest.approx(0.5 * math.log(60))


@pytest.mark.parametrize("seed", range(4))
def test_expected_shaping_adds_the_same_to_every_policy_over_all_secrets(seed):
    """The policy is a random function of the observation, and some games are lost."""
    envs = gymnasium.make_vec("CodeBreaker-Medium-v0", 360, rows=4, shaping="expected")
    envs.reset()
    envs.batch.start_with(np.arange(360), np.arange(360))
    weights = np.random.default_rng(seed).normal(size=(envs.single_observation_space.shape[0], 7))
    live, shaping = np.ones(360, bool), 0.0
    while live.any():
        view = envs.view()
        liking = (
            view.observations @ weights
            + 50 * np.pad(envs.unpack(view.observations)["next_slot_odds"], [(0, 0), (0, 1)]) * seed
        )
        step = envs.batch.step(np.where(view.masks, liking, -np.inf).argmax(1), restart=True)
        shaping += (step.rewards - step.scores)[live].sum()
        live &= ~step.ended
    assert shaping / 360 == pytest.approx(1.5 - 0.5 / 360 + 0.25 * math.log2(360))


def test_the_board_reads_as_text():
    env = gymnasium.make("CodeBreaker-Easy-v0", render_mode="ansi")
    env.reset(options={"secret": [0, 1, 2]})
    for action in (0, 5, 1, 0):
        env.step(action)
    assert env.render() == "  1  Re __ Ye   1 exact, 1 misplaced\n  2  Re .. ..\nRow 2 of 10.\n"
    env.step(1), env.step(2)
    assert env.render().endswith("Won on row 2 of 10.\nSecret: Re Ye Bl\n")
