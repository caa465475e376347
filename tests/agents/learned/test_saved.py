import json
import pickle
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from cluegym import InputError, evaluate, load_agent
from cluegym.agents import CodeBreakerPolicy, DavinciPolicy, save_policy
from cluegym.agents.learned.policy_file import PolicyFile
from cluegym.envs.machinery import threads
from cluegym.training import make_vec_env


@pytest.fixture
def davinci_files(tmp_path):
    model = MaskablePPO(DavinciPolicy, make_vec_env("davinci", 2), n_steps=32, seed=0)
    save_policy(model, tmp_path / "policy.safetensors")
    MaskablePPO("MlpPolicy", make_vec_env("davinci", 2, observation="history"), n_steps=32, seed=0).save(
        tmp_path / "model"
    )
    return tmp_path / "policy.safetensors", tmp_path / "model.zip"


def test_untrained_policies_play_200_games_as_agents_and_opponents_without_a_masked_move(davinci_files):
    for agent, opponent in davinci_files, davinci_files[::-1]:
        assert evaluate("davinci", agent, games=200, options={"opponents": opponent})[0].games == 200


@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO, DQN])
def test_a_library_model_is_an_agent_and_brings_its_encoding(algorithm):
    extra = {"buffer_size": 100} if algorithm is DQN else {}
    model = algorithm("MlpPolicy", gymnasium.make("CodeBreaker-Easy-v0", observation="history"), **extra)
    result = evaluate("easy", model)[0]
    assert (result.agent, result.exact, result.encoding["observation"]) == (algorithm.__name__, True, "history")


def test_loading_an_opponent_leaves_the_global_generators_alone(davinci_files):
    def states():
        return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))  # noqa: NPY002

    torch.manual_seed(7), random.seed(7)
    before = states()
    for file in davinci_files:
        gymnasium.make("Davinci-v0", opponents=str(file)).reset(seed=0)
    assert states() == before


def test_a_policy_file_loads_without_unpickling(davinci_files, monkeypatch):
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    monkeypatch.setattr(torch, "load", None)
    assert PolicyFile.read(davinci_files[0]).about == {"seed": 0, "steps": 0}


def test_a_policy_for_another_variant_or_game_is_refused(davinci_files):
    for file in davinci_files:
        with pytest.raises(InputError, match=r"was trained for players=2, and cannot play players=3.*transfer"):
            gymnasium.make("Davinci-v0", players=3, opponents=file)
        with pytest.raises(InputError, match="cannot play CodeBreaker"):
            load_agent(file, "easy")
    with pytest.raises(InputError, match="Use DavinciPolicy"):
        MaskablePPO(CodeBreakerPolicy, make_vec_env("davinci", 2))


def with_header(path, **changes):
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["cluegym"]) | changes
    return safetensors.torch.save(safetensors.torch.load_file(path), {"cluegym": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.read_bytes()[:-10], "cut short"),
        (lambda path: b"", "cut short"),
        (lambda path: path.read_bytes()[:-4] + b"\1\2\3\4", "do not match their checksum"),
        (lambda path: with_header(path, format=2), "format 2, newer than the 1"),
        (lambda path: with_header(path, network={"kind": "shared", "width": 8}), "does not describe its weights"),
        (lambda path: safetensors.torch.save({"a": torch.ones(1)}), "not a cluegym policy"),
    ],
)
def test_a_spoilt_policy_file_gets_one_clear_message(davinci_files, spoil, message):
    spoilt = davinci_files[0].with_name("spoilt.safetensors")
    spoilt.write_bytes(spoil(davinci_files[0]))
    with pytest.raises(InputError, match=message):
        load_agent(spoilt, "davinci")


def test_a_model_cut_short_and_a_folder_without_a_run_get_one_clear_message(davinci_files):
    model = davinci_files[1]
    model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        load_agent(model, "davinci")
    with pytest.raises(InputError, match="is not a run folder"):
        load_agent(model.parent, "davinci")


@pytest.mark.parametrize("observation", ["belief", "history"])
def test_renaming_the_colors_renames_the_networks_choices(observation):
    env = gymnasium.make("CodeBreaker-Medium-v0", observation=observation)
    agent = load_agent(MaskablePPO(CodeBreakerPolicy, env, seed=0), env)
    probabilities = []
    for names in np.arange(7), np.array([3, 0, 5, 1, 2, 4, 6]):
        env.reset(options={"secret": names[[0, 1, 2, 3]]})
        for color in names[[1, 1, 4, 6, 0, 2, 1, 5, 3, 0]]:
            env.step(color)
        probabilities.append(agent.probabilities(env.view())[0][names])
    np.testing.assert_allclose(*probabilities, rtol=1e-4)
    assert np.ptp(probabilities[0][:6]) > 1e-3


def test_a_files_kind_is_told_by_its_content(davinci_files):
    policy, model = davinci_files
    (model.parent / "logs").mkdir()
    names = {policy.rename(policy.with_name("a.zip")): "belief", model.rename(model.with_name("logs.zip")): "history"}
    for name, observation in {**names, model.with_name("logs"): "history"}.items():
        assert load_agent(name, "davinci").encoding["observation"] == observation


def test_an_error_that_is_not_the_files_is_not_called_damage(davinci_files, monkeypatch):
    def fails(*_, **__):
        raise RuntimeError("torch is too old")

    monkeypatch.setattr(torch.nn.Linear, "__init__", fails)
    with pytest.raises(RuntimeError, match="torch is too old"):
        load_agent(davinci_files[0], "davinci")
    with pytest.raises(InputError, match=r"is a whole .* \(RuntimeError: torch is too old\)"):
        load_agent(davinci_files[1], "davinci")


def test_a_policy_plays_as_it_was_saved_to_unless_told_otherwise(tmp_path):
    model = MaskablePPO(CodeBreakerPolicy, make_vec_env("easy", 2), seed=0)
    save_policy(model, tmp_path / "sampling", sample=True), save_policy(model, tmp_path / "plain")
    agents = [tmp_path / "sampling", tmp_path / "plain", model, "first"]
    for sample, expected in (None, [True, False, False]), (True, [True] * 3), (False, [False] * 3):
        report = evaluate("easy", agents, games=60, sample=sample)
        assert [(each.sample, each.exact) for each in report] == [(each, not each) for each in [*expected, False]]
        assert str(report).count("[sampled]") == sum(expected)
    with pytest.raises(InputError, match="sample is for a learned policy"):
        load_agent("first", "easy", sample=True)


def test_sampled_moves_follow_the_probabilities():
    envs = gymnasium.make_vec("CodeBreaker-Easy-v0", 4000)
    envs.reset(seed=0)
    agent = load_agent("trained", envs, sample=True)
    shares = np.bincount(agent.act(envs.view()), minlength=6) / 4000
    assert shares == pytest.approx(agent.probabilities(envs.view())[0], abs=0.025)
    assert np.count_nonzero(shares) > 1


def test_a_policy_is_transferred_where_its_weights_fit_and_the_result_says_so(davinci_files):
    policy, plain = davinci_files
    result = evaluate("davinci", policy, games=3, options={"players": 3}, transfer=True)[0]
    assert (result.transfer, result.trained_on["players"], result.label.endswith("[transfer]")) == (True, 2, True)
    assert evaluate("davinci-advanced", plain, games=2, transfer=True)[0].trained_on["dashes"] is False
    assert not evaluate("davinci", policy, games=2, transfer=True)[0].transfer
    with pytest.raises(InputError, match="cannot play players=3, and its weights do not fit"):
        evaluate("davinci", plain, options={"players": 3}, transfer=True)


def test_a_small_network_moves_on_one_thread_and_a_large_one_on_cluegyms():
    env, seen, before = gymnasium.make("CodeBreaker-Easy-v0"), [], torch.get_num_threads()
    env.reset(seed=0)
    torch.set_num_threads(3)
    try:
        for width in (8, 1024):
            model = PPO("MlpPolicy", env, policy_kwargs={"net_arch": [width, width], "ortho_init": False})
            model.policy.action_net.register_forward_hook(lambda *_: seen.append(torch.get_num_threads()))
            with threads.limited_to(2):
                load_agent(model, env).act(env.view())
        assert (seen, torch.get_num_threads()) == ([1, 2], 3)
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("given", [{"net_arch": [256, 256]}, {"activation_fn": torch.nn.Tanh}, {"ortho_init": False}])
def test_a_policy_refuses_what_it_would_ignore_but_the_first_releases_models_still_load(given, tmp_path):
    env = make_vec_env("easy", 2)
    with pytest.raises(InputError, match=f"cannot obey {next(iter(given))}.*width"):
        MaskablePPO(CodeBreakerPolicy, env, policy_kwargs=given)
    released = MaskablePPO.load(Path(__file__).parents[2] / "releases" / "e2cc25a" / "model.zip")
    released.policy_kwargs |= given
    released.save(tmp_path / "model")
    assert MaskablePPO.load(tmp_path / "model", env).policy.width == 4


def test_a_policy_saved_by_itself_loads_again(tmp_path):
    MaskablePPO(CodeBreakerPolicy, make_vec_env("easy", 2), policy_kwargs={"width": 5}).policy.save(tmp_path / "policy")
    assert CodeBreakerPolicy.load(tmp_path / "policy").width == 5
