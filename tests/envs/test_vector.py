import copy
import multiprocessing
import pickle
import tracemalloc

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import cluegym
from cluegym import IllegalActionError, InputError
from cluegym.envs.batch import MAX_BATCH_BYTES
from cluegym.envs.machinery.threads import limited_to, run_split

VARIANTS = [
    ("CodeBreaker-Easy-v0", {"rows": 3, "shaping": "information"}),
    ("CodeBreaker-Easy-v0", {"action_mode": "row", "mask": "consistent", "observation": "history"}),
    ("CodeBreaker-Easy-v0", {"rows": 3, "secrets": "test", "max_episode_steps": 9}),
    ("CodeBreaker-Easy-v0", {"action_mode": "row", "mask": "consistent", "max_episode_steps": 3}),
    ("Davinci-v0", {"max_episode_steps": 9}),
    ("Davinci-v0", {}),
]


def choose(masks, random):
    return (masks * (1 + random.random(masks.shape))).argmax(1)


def play(envs, steps, seed=0):
    random, seen = np.random.default_rng(0), [envs.reset(seed=seed)]
    for _ in range(steps):
        seen.append(envs.step(choose(seen[-1][-1]["action_mask"], random)))
    return seen


def present(infos, game):
    """One game's info, without the other games' filler."""
    kept = {key: values for key, values in infos.items() if key[0] != "_" and infos["_" + key][game]}
    return {
        key: present(each, game) if isinstance(each, dict) else np.asarray(each[game]).tolist()
        for key, each in kept.items()
    }


@pytest.mark.parametrize(("env_id", "options"), VARIANTS)
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_batch_plays_like_single_envs_side_by_side(env_id, options, mode):
    native = gymnasium.make_vec(env_id, 5, autoreset_mode=mode, **options)
    singles = gymnasium.make_vec(env_id, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (singles.observation_space, singles.action_space)
    ours, theirs = play(native, 60, seed=11), play(singles, 60, seed=11)
    assert sum((step[2] | step[3]).sum() for step in ours[1:]) > 10
    for (*arrays, infos), (*their_arrays, their_infos) in zip(ours, theirs, strict=True):
        assert data_equivalence(arrays, their_arrays, exact=True)
        assert [present(infos, game) for game in range(5)] == [present(their_infos, game) for game in range(5)]


@pytest.mark.parametrize("env_id", ["CodeBreaker-Hard-v0", "Davinci-v0"])
def test_threads_do_not_change_the_games(env_id):
    games = []
    for threads in (1, 3):
        with limited_to(threads):
            games.append(play(gymnasium.make_vec(env_id, 2600), 12)[-1])
    assert data_equivalence(*games, exact=True)


def test_a_finished_games_action_is_ignored_and_a_reset_forgets_the_autoreset():
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 2, action_mode="row", mask="consistent", on_illegal="raise")
    first, _ = envs.reset(options={"secret": [0, 1, 2]})
    _, _, ended, _, infos = envs.step([8, 9])
    assert ended.tolist() == [True, False]
    assert infos["action_mask"][0].sum() == 60
    observations, rewards, *_ = envs.step([0, 8])
    assert (observations[0] == first[0]).all()
    assert rewards.tolist() == [0, -1]
    envs.reset(options={"secret": [0, 1, 2]})
    assert envs.step([8, 8])[2].all()


def test_without_autoreset_finished_games_wait_for_a_reset_mask():
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 2, action_mode="row", autoreset_mode="Disabled")
    envs.reset(options={"secret": [0, 1, 2]})
    before, _, ended, _, _ = envs.step([8, 9])
    with pytest.raises(ResetNeeded):
        envs.step([8, 8])
    after, _ = envs.reset(options={"reset_mask": ended})
    assert envs.unpack(after)["rows_left"][:, 0].tolist() == pytest.approx([1, 0.9])
    assert (after[1] == before[1]).all()


def test_a_refused_step_changes_no_game():
    envs, twins = (gymnasium.make_vec("CodeBreaker-Easy-v0", 3, rows=1, on_illegal="raise") for _ in range(2))
    envs.reset(seed=0), twins.reset(seed=0)
    with pytest.raises(IllegalActionError, match="masked in game 2"):
        envs.step([0, 0, 5])
    for actions in ([0, 0, 6], [0, 0], [0.0, 1.0, 2.0]):
        with pytest.raises(InputError):
            envs.step(actions)
    assert data_equivalence(envs.step([1, 1, 1]), twins.step([1, 1, 1]), exact=True)


@pytest.mark.parametrize(("env_id", "options"), VARIANTS)
def test_kept_arrays_and_copies_of_a_batch_are_apart_from_it(env_id, options):
    envs = gymnasium.make_vec(env_id, 4, **options)
    kept = play(envs, 14)
    copies, twin = copy.deepcopy(kept), pickle.loads(pickle.dumps(envs))
    assert data_equivalence(play(envs, 30, seed=None), play(twin, 30, seed=None), exact=True)
    assert data_equivalence(kept, copies, exact=True)


def test_a_batch_past_the_memory_limit_is_refused():
    with pytest.raises(InputError, match="past a batch's limit of 8 GB"):
        gymnasium.make_vec("CodeBreaker-Extreme-v0", 10**6)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("CodeBreaker-Hard-v0", {"observation": "history"}),
        ("CodeBreaker-Hard-v0", {}),
        ("CodeBreaker-Medium-v0", {"action_mode": "row", "rows": 1, "on_illegal": "random"}),
        ("Davinci-v0", {}),
    ],
)
def test_the_memory_limit_counts_what_a_batch_takes(env_id, options):
    with pytest.raises(InputError) as refusal:
        gymnasium.make_vec(env_id, 10**9, **options)
    counted = MAX_BATCH_BYTES / int(str(refusal.value).split()[-1].strip(".").replace(",", ""))

    def peak(size):
        tracemalloc.start()
        envs = gymnasium.make_vec(env_id, size, autoreset_mode="SameStep", **options)
        held = envs.reset(seed=0)
        for _ in range(3):
            held = envs.step(held[-1]["action_mask"].argmax(1))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # loads the kernels
    assert 0.7 < peak(500) / 500 / counted <= 1


def test_a_truncated_game_waits_for_its_reset_without_autoreset():
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    assert [each.tolist() for each in envs.step([0, 0])[2:4]] == [[False, False], [True, True]]
    with pytest.raises(ResetNeeded):
        envs.step([0, 0])


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_numpy_seed_seeds_like_an_int(make):
    envs = [make("CodeBreaker-Easy-v0"), make("CodeBreaker-Easy-v0")]
    envs[0].reset(seed=5), envs[1].reset(seed=np.int64(5))
    assert envs[0].np_random.random() == envs[1].np_random.random()


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_no_two_envs_or_classes_share_their_metadata(make):
    envs = [make(env_id) for env_id in ("CodeBreaker-Easy-v0", "CodeBreaker-Easy-v0", "Davinci-v0")]
    holders = [*envs, type(envs[0]), type(envs[2])]
    assert len({id(holder.metadata["render_modes"]) for holder in holders}) == len(holders)


def threaded_checksum(answers):
    with limited_to(2):
        answers.put(float(play(gymnasium.make_vec("CodeBreaker-Hard-v0", 2600), 7)[-1][0].sum()))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_in_a_child_forked_after_they_ran_in_the_parent():
    context = multiprocessing.get_context("fork")
    answers = context.Queue()
    threaded_checksum(answers)
    in_parent = answers.get(timeout=60)
    child = context.Process(target=threaded_checksum, args=(answers,), daemon=True)
    child.start()
    assert answers.get(timeout=60) == in_parent


@pytest.mark.parametrize("context", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("env_id", ["CodeBreaker-Easy-v0", "Davinci-v0"])
def test_envs_run_in_worker_processes(env_id, context):
    expected = play(gymnasium.make_vec(env_id, 2), 40)
    envs = gymnasium.make_vec(f"cluegym:{env_id}", 2, "async", vector_kwargs={"context": context})
    try:
        assert data_equivalence([step[:-1] for step in play(envs, 40)], [step[:-1] for step in expected], exact=True)
    finally:
        envs.close()


def test_the_thread_setting_is_checked(monkeypatch):
    monkeypatch.setenv("CLUEGYM_THREADS", "3")
    assert cluegym.get_threads() == 3
    monkeypatch.setenv("CLUEGYM_THREADS", "many")
    with pytest.raises(InputError, match="CLUEGYM_THREADS must be a whole number"):
        cluegym.get_threads()
    with pytest.raises(InputError, match="threads must be"):
        cluegym.set_threads(0)


@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize("count", [1, 2, 3, 8, 101, 5000])
def test_threads_take_each_item_once(count, threads):
    taken = []
    with limited_to(threads):
        run_split(lambda start, stop: taken.extend(range(start, stop)), count, 1)
    assert sorted(taken) == list(range(count))


@pytest.mark.parametrize("env_id", ["CodeBreaker-Medium-v0", "Davinci-v0"])
def test_a_large_observations_memory_is_reused_only_once_no_view_of_it_is_left(env_id):
    envs = gymnasium.make_vec(env_id, 2**23 // gymnasium.make(env_id).observation_space.shape[0])
    envs.reset(seed=0)
    draws = np.zeros(envs.num_envs, np.int64)
    kept = envs.step(draws)[0][-5:].T
    as_it_was = kept.copy()
    addresses = {envs.step(draws)[0].ctypes.data for _ in range(3)}
    assert len(addresses) == 1
    assert (kept == as_it_was).all()
