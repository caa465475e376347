"""A real model is scored through a real server on 127.0.0.1, and trained for two steps."""

import json
import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from safetensors.torch import load_file
from transformers.utils import cached_file
from typer.testing import CliRunner

import cluegym
from cluegym.cli.main import app
from cluegym.envs.codebreaker.record import replay

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GAMES, MAX_TOKENS = 4, 20


@pytest.fixture
def base_url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--device", "cpu"]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            deadline = time.monotonic() + 600
            while not is_listening(port):
                assert server.poll() is None and time.monotonic() < deadline
                time.sleep(1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_served_model_is_scored_beside_the_baselines(base_url, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    options = [f"--model-option={each}" for each in (f"max_tokens={MAX_TOKENS}", "temperature=0", "concurrency=1")]
    words = ["evaluate", "easy", "--model", MODEL, "--base-url", base_url, "--games", str(GAMES), *options]
    done = CliRunner().invoke(app, [*words, "--json", "scores.json", "--record", "games.jsonl"], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    with capsys.disabled():
        print(f"\n{done.stdout}")
    result = cluegym.Report.load("scores.json")[MODEL]
    records = [json.loads(line) for line in Path("games.jsonl").read_text().splitlines()][:GAMES]
    replies = [reply for record in records for reply in record["replies"]]
    assert all(replay(record)[-1].over for record in records)
    assert result.replies == len(replies) >= GAMES
    assert result.invalid_rate == sum(reply["fault"] is not None for reply in replies) / len(replies)
    assert 0 < result.output_tokens <= MAX_TOKENS * len(replies) < result.input_tokens


def test_two_steps_of_grpo_change_the_weights(tmp_path):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "grpo.py"))
    trainer = example["train"](MODEL, steps=2, out=str(tmp_path), max_tokens=MAX_TOKENS)
    steps = [entry for entry in trainer.state.log_history if "grad_norm" in entry]
    assert len(steps) == 2
    assert all(example["NO_MOVE"] <= step["reward"] <= 0 for step in steps)
    assert any(step["reward_std"] > 0 and step["grad_norm"] > 0 for step in steps)
    before, after = load_file(cached_file(MODEL, "model.safetensors")), load_file(tmp_path / "model.safetensors")
    assert any((before[name].float() != after[name].float()).any() for name in before)
