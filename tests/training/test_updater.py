"""Training with `threads: 2`, where a second process makes the updates."""

import errno
import os
import signal
import tempfile
import time

import pytest
import torch
from stable_baselines3.common.callbacks import CheckpointCallback

from cluegym import InputError, evaluate, train
from cluegym.agents.learned.policy_file import PolicyFile
from cluegym.training import learner, load_recipe
from cluegym.training.trainer import prepare
from cluegym.training.updater import updater_for

SHORT = {"n_envs": 64, "n_steps": 8, "batch_size": 128, "n_epochs": 1, "width": 16, "steps": 4096, "checkpoints": 8}
EASY = {"env": "easy", "options": {"shaping": "expected"}, **SHORT, "threads": 2}


def latest(folder):
    return PolicyFile.read(folder / "latest.safetensors")


def test_an_update_in_the_second_process_is_the_one_that_the_first_would_make():
    recipe = load_recipe(EASY | {"env": "davinci", "options": {}, "batch_size": 512, "every_seat": True})
    with updater_for(recipe) as updater, learner.tuned_process(1):
        models = []
        for helper in None, updater:
            model, _ = prepare(recipe, None)
            model.updater, model.vf_coef = helper, 2.0
            frozen, *_ = model.policy.parameters()
            frozen.requires_grad_(False)
            models.append(model.learn(512))
        assert [model.learned_steps for model in models] == [512, 0]
        before = frozen.add_(1).clone()
        updater.collect(model)
        assert torch.equal(frozen, before)
        frozen.sub_(1)
        assert model.learned_steps == 512
        torch.testing.assert_close(*(learner.optimizer_tensors(model) for model in models), atol=1e-6, rtol=1e-3)
        torch.testing.assert_close(*(model.policy.state_dict() for model in models), atol=1e-4, rtol=0)
        assert model.logger.name_to_value["train/clip_range"] == 2 * recipe.clip_range

        updater._process.kill()
        with pytest.raises(RuntimeError, match=r"updates the network ended with status .* --resume"):
            model.learn(1024)


def test_a_seed_gives_the_same_policy_whatever_the_timing_and_control_c_loses_no_update(tmp_path, unscored):
    def interrupt_both(locals_, globals_):
        model = locals_["self"]
        time.sleep(0.005)
        if model.num_timesteps == 2560 + 128:
            os.kill(model.updater._process.pid, signal.SIGTERM)
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match="at 2,560 steps"):
        train(EASY, tmp_path / "a", progress=False, callback=interrupt_both)
    callbacks = [CheckpointCallback(16, tmp_path / "zips"), lambda locals_, _: locals_["self"].num_timesteps < 2600]
    run = train(EASY, tmp_path / "b", progress=False, callback=callbacks)
    assert [steps for steps, _ in run.curve] == [512, 1024, 1536, 2048, 2560]
    first, second = latest(tmp_path / "a"), latest(tmp_path / "b")
    torch.testing.assert_close(first.weights, second.weights, atol=0, rtol=0)
    assert first.extras["optimizer.0.step"] == 20
    assert evaluate("easy", tmp_path / "zips" / "rl_model_1024_steps.zip")[0].exact

    run = train(EASY, tmp_path / "a", steps=40_960, resume=True, progress=False)
    assert (run.curve[-1][0], latest(run.folder).extras["optimizer.0.step"]) == (40_960, 320)
    assert run.report[0].mean_rows < 3.6


def test_a_temporary_folder_without_room_is_named_and_left_clean(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr("cluegym.training.updater.open", full, raising=False)
    with pytest.raises(InputError, match=f"Cannot write a rollout to {folder}.*No space left"):
        train(EASY, tmp_path / "run", progress=False)
    assert not list(folder.glob("cluegym-*"))
