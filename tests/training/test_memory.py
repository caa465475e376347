import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from cluegym import InputError, train
from cluegym.agents.learned.kinds import network_class
from cluegym.cli.main import app
from cluegym.configs import recipe_files
from cluegym.training import load_recipe, memory


def limit(monkeypatch, gigabytes):
    monkeypatch.setattr(memory, "usable_memory", lambda: gigabytes * 2**30)


@pytest.mark.parametrize("name", recipe_files())
def test_every_shipped_recipe_fits_in_a_small_container(name, monkeypatch):
    limit(monkeypatch, 4)
    assert memory.check_memory(load_recipe(name)) > 2**29


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"env": "extreme", "network": "mlp", "options.action_mode": "row"},
            r"262,143 actions needs .* action_mode: peg",
        ),
        ({"width": 4096, "n_envs": 131_072, "n_steps": 1}, r"activations \d\d"),
        ({"env": "extreme", "n_envs": 2**20, "n_steps": 1}, r"games \d\d"),
        ({"env": "medium", "network": "mlp", "options.action_mode": "row", "n_steps": 2**16}, r"rollout \d\d"),
    ],
)
def test_a_recipe_that_would_not_fit_is_refused_before_its_folder_is_made(changes, message, tmp_path, monkeypatch):
    limit(monkeypatch, 24)
    with pytest.raises(InputError, match=message):
        train({"env": "easy", "n_steps": 512}, tmp_path / "run", overrides=changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["codebreaker-easy", "codebreaker-easy-history", "davinci"])
def test_the_weights_are_counted_without_building_the_wide_network(name):
    recipe = load_recipe(name, {"width": 256})
    network = network_class(recipe.network, recipe.settings)(recipe.settings, 256)
    size = sum(weight.nbytes for weight in network.parameters())
    assert memory.memory_needs(recipe).weights == pytest.approx(size * memory._WEIGHT_COPIES, rel=0.01)


def test_the_second_process_of_two_threads_is_counted():
    one, two = (memory.memory_needs(load_recipe("codebreaker-easy", {"threads": count})) for count in (1, 2))
    assert (one.threads, two.threads > 2**29 + two.rollout) == (0, True)


def test_the_allocator_is_tuned_by_the_command_and_not_by_the_function(tmp_path, monkeypatch, unscored):
    calls = []
    libc = SimpleNamespace(mallopt=lambda *setting: calls.append(setting))
    monkeypatch.setattr(memory, "ctypes", SimpleNamespace(CDLL=lambda _: libc))
    train("codebreaker-easy", tmp_path, steps=32, overrides={"n_envs": 2}, progress=False)
    assert not calls
    assert CliRunner().invoke(app, f"train codebreaker-easy --out {tmp_path}").exit_code == 2
    assert bool(calls) == (sys.platform == "linux")
