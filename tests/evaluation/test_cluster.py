import itertools
import os
import pickle
import signal
import socket
import sys
import threading
from importlib import import_module

import cloudpickle
import numpy as np
import pytest
import torch
from ray_cluster import closed_port, two_nodes
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from typer.testing import CliRunner

import cluegym
from cluegym import AgentError, InputError, evaluate, tournament
from cluegym.agents import load_agent
from cluegym.agents.learned.network import NetworkAgent, PlainNetwork
from cluegym.agents.learned.policy_file import BEST, PolicyFile
from cluegym.cli.main import app
from cluegym.envs.catalog import settings_for
from cluegym.evaluation.cluster import pickled_for_the_cpu
from cluegym.evaluation.ray_session import ray_session
from cluegym.training import make_vec_env

ray = pytest.importorskip("ray")

OWN_AGENT = """
import threading
from pathlib import Path

LOCK = threading.Lock()  # no pickle takes this, so a worker has to import the module

def play(observation, mask):
    with LOCK:
        return int(mask.nonzero()[0][int(Path("choice.txt").read_text())])
"""


def played(call, folder, *arguments, **keywords):
    """All that an evaluation gives, but for its timings."""
    report = call(*arguments, record=folder / "games.jsonl", **keywords).to_dict()
    for result in report["results"]:
        del result["seconds_per_move"]
    return report, (folder / "games.jsonl").read_bytes()


def assert_same_on_ray(call, folder, *arguments, ray=True, progress=None, **keywords):
    alone = played(call, folder, *arguments, **keywords)
    assert alone[1]
    assert played(call, folder, *arguments, ray=ray, progress=progress, **keywords) == alone


def first_allowed(observation, mask):
    return int(mask.argmax())


def test_tensors_on_a_gpu_travel_as_copies_on_the_cpu():
    class OnAGpu(torch.Tensor):
        device = torch.device("cuda")

        def detach(self):
            return torch.ones(2)

    sent = pickle.loads(pickled_for_the_cpu([torch.ones(2).as_subclass(OnAGpu), OnAGpu.device], cloudpickle.Pickler))
    assert (type(sent[0]), sent[0].tolist(), sent[1].type) == (torch.Tensor, [1, 1], "cpu")


@pytest.fixture(scope="module")
def cluster():
    with two_nodes() as made:
        yield made


@pytest.mark.slow
class TestOnTheCallersRay:
    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def connected(cluster):
        with ray_session(cluster.address):
            yield

    def test_code_breaker_results_and_records_are_the_same(self, tmp_path):
        assert_same_on_ray(evaluate, tmp_path, "medium", ["consistent", "entropy", "best"], games=1100, seed=3)

    def test_davinci_results_and_records_are_the_same(self, tmp_path):
        assert_same_on_ray(evaluate, tmp_path, "Davinci-Match-v0", "expert", games=600, options={"players": 3})

    def test_a_tournament_is_the_same(self, tmp_path):
        assert_same_on_ray(tournament, tmp_path, "Davinci-v0", ["consistent", "greedy", "expert"], games=400)

    def test_it_is_left_running(self, cluster):
        evaluate("easy", "first", ray=cluster.address)
        assert ray.is_initialized()

    def test_another_address_is_refused(self):
        with closed_port() as address, pytest.raises(InputError, match="already connected"):
            evaluate("easy", "first", ray=address)

    def test_own_agents_reach_the_workers(self, tmp_path, monkeypatch):
        """`first_allowed` is in a module that no worker can import, as on a node without the user's files."""
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "path", sys.path.copy())
        (tmp_path / "own_ray_agent.py").write_text(OWN_AGENT)
        (tmp_path / "choice.txt").write_text("-1")
        PolicyFile.of(PlainNetwork(settings_for("easy"), 8), {}).write(tmp_path / "run" / BEST)
        agents = ["own_ray_agent:play", lambda observation, mask: int(mask.argmax()), first_allowed, "run"]
        assert_same_on_ray(evaluate, tmp_path, "easy", agents)

    def test_agents_with_memory_play_the_same(self, tmp_path):
        def counting():
            moves = itertools.count()
            return lambda observation, mask: np.flatnonzero(mask)[7 * next(moves) % mask.sum()]

        venv = VecNormalize(VecFrameStack(make_vec_env("davinci", 2, on_illegal="random"), 2))
        model = RecurrentPPO("MlpLstmPolicy", venv, n_steps=8, batch_size=16, policy_kwargs={"lstm_hidden_size": 4})
        agents = [cluegym.per_episode(counting), model.learn(16)]
        assert_same_on_ray(tournament, tmp_path, "davinci", agents, games=20)

    def test_a_module_that_the_workers_lack_travels_with_its_agent(self, tmp_path, monkeypatch):
        (tmp_path / "only_here.py").write_text("def play(observation, mask):\n    return int(mask.argmax())\n")
        with monkeypatch.context() as patched:
            patched.syspath_prepend(tmp_path)
            agent = import_module("only_here").play
        assert_same_on_ray(evaluate, tmp_path, "easy", agent, games=1100)

    def test_an_agent_that_cannot_travel_is_named(self):
        lock = threading.Lock()
        with pytest.raises(InputError, match=r"Agent '<lambda>' cannot be sent.*module:attribute"):
            evaluate("easy", lambda observation, mask: lock.locked(), ray=True)

    @pytest.mark.parametrize("agent", [lambda observation, mask: 1 // 0, lambda observation, mask: 99])
    def test_an_agents_error_is_the_same(self, agent, tmp_path):
        errors = []
        for on_ray in (False, True):
            with pytest.raises(AgentError) as raised:
                evaluate("easy", agent, games=1100, ray=on_ray, record=tmp_path / "games.jsonl")
            errors.append((type(raised.value), str(raised.value)))
        assert errors[0] == errors[1]
        assert not list(tmp_path.iterdir())

    def test_a_worker_has_one_thread(self):
        class Reporter(NetworkAgent):
            def act(self, view):
                raise RuntimeError(f"threads {cluegym.get_threads()} {sys.modules['torch'].get_num_threads()}")

        with pytest.raises(AgentError, match=r"threads 1 1\."):
            evaluate("easy", Reporter(PlainNetwork(settings_for("easy"), 8), "reporter"), ray=True)

    def test_a_worker_killed_midway_changes_nothing(self, tmp_path):
        caller, killed, greedy = os.getpid(), tmp_path / "killed", load_agent("greedy", "Davinci-v0")

        class Mortal(cluegym.Agent):
            moves = 0

            def act(self, view):
                (tmp_path / f"node-{os.environ.get('RAY_RAYLET_PID')}").touch()
                self.moves += len(view)
                if os.getpid() != caller and self.moves > 8000 and not killed.exists():
                    killed.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                return np.asarray(greedy.act(view))

        assert_same_on_ray(evaluate, tmp_path, "Davinci-v0", Mortal(), games=4000)
        assert killed.exists()
        assert len(list(tmp_path.glob("node-[0-9]*"))) == 2

    def test_a_node_lost_midway_changes_nothing(self, cluster, tmp_path):
        def remove_node(label, done, total):
            if done == 1:
                cluster.remove_node(next(iter(cluster.worker_nodes)))

        assert_same_on_ray(evaluate, tmp_path, "Davinci-v0", "expert", games=6000, progress=remove_node)
        assert not cluster.worker_nodes
        cluster.add_node(num_cpus=1)


def test_a_cluster_is_joined_by_its_address_and_left_again(cluster, tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    assert_same_on_ray(evaluate, tmp_path, "easy", "consistent", ray=cluster.address)
    assert not ray.is_initialized()
    assert signal.getsignal(signal.SIGTERM) == handler


def test_an_unreachable_address_gets_one_message():
    with closed_port() as address:
        result = CliRunner().invoke(app, ["evaluate", "easy", "--agent", "first", "--ray-address", address])
    assert result.exit_code == 2
    assert result.output.startswith(f"Error: No Ray cluster answers at {address} (connection refused).")
    assert result.output.count("\n") == 1


def test_a_port_that_is_not_rays_is_refused():
    def answer():
        with server.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=answer, daemon=True).start()
        with pytest.raises(InputError, match="something else listens there"):
            evaluate("easy", "first", ray=f"127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:1", " "])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        evaluate("easy", "first", ray=address)


@pytest.mark.parametrize("command", ["evaluate easy --agent first --ray", "sweep codebreaker-easy --ray"])
def test_without_ray_one_message_says_how_to_install_it(command, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "cluegym.training.sweeps.tune", raising=False)
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 2
    assert 'pip install "ray[tune]==' in result.output
    assert result.output.count("\n") == 1
    assert not list(tmp_path.iterdir())
