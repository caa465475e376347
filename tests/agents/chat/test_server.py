"""The openai client against a mock on 127.0.0.1."""

import itertools
import re
import shlex
import signal
import socket
import subprocess
import sys
import threading
import traceback
from pathlib import Path

import pytest
from text_play import completion, first_by_text, mock_server
from typer.testing import CliRunner

import cluegym
from cluegym import openai_agent
from cluegym.agents.chat import server
from cluegym.agents.chat.server import ServerError
from cluegym.cli.main import app

KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def in_an_empty_folder_with_a_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def playing(request):
    return completion(first_by_text(request["messages"]))


def scored(answer, games=1, **options):
    with mock_server(answer) as (url, requests):
        return cluegym.evaluate("easy", openai_agent("m", url, **options), games=games)[0], requests


def command(url, *words):
    return CliRunner().invoke(app, ["evaluate", "easy", "--model", "m", "--base-url", url, *words])


def test_the_command_scores_a_model_beside_the_baselines_and_keeps_the_key_out_of_every_file():
    options = ["--model-option", "temperature=0.5", "--model-option", "extra={top_p: 0.9}"]
    files = ["--json", "a.json", "--csv", "a.csv", "--record", "a.jsonl", "--journal", "j.jsonl"]
    with mock_server(playing) as (url, requests):
        done = command(url, "--games", "10", *options, *files)
    report = cluegym.Report.load("a.json")
    assert [result.agent for result in report] == ["m", "consistent", "minimax", "entropy"]
    assert report[0].per_game.tolist() == cluegym.evaluate("easy", "first", games=10)[0].per_game.tolist()
    assert (report[0].input_tokens, report[0].output_tokens) == (100 * len(requests), 7 * len(requests))
    assert report[0].chat_settings == {"retries": 2, "odds": False, "model": "m", "top_p": 0.9, "temperature": 0.5}
    sent = {
        (each["path"], each["model"], each["authorization"], each["temperature"], each["top_p"]) for each in requests
    }
    assert sent == {("/v1/chat/completions", "m", f"Bearer {KEY}", 0.5, 0.9)}
    assert "m [prompt v1]" in done.stdout
    assert not any(KEY in text for text in (done.output, *(file.read_text() for file in Path().iterdir())))


def test_the_manuals_commands_run():
    page = (Path(__file__).parents[3] / "docs" / "language-models.md").read_text("utf-8")
    lines = [shlex.split(line) for line in re.findall(r"^\$ cluegym (.*--model .*)", page, re.MULTILINE)]
    assert lines
    with mock_server(lambda request: completion("no move")) as (url, _):
        for words in lines:
            done = CliRunner().invoke(app, [*words, "--base-url", url, "--games", "2"])
            assert done.exit_code == 0 and "100.0%" in done.stdout, done.stderr


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_server_is_asked_again_and_the_model_is_not_blamed(status):
    turns = itertools.count()
    result, requests = scored(lambda request: playing(request) if next(turns) % 3 == 2 else (status, {}))
    assert (result.invalid_rate, result.win_rate, len(requests)) == (0, 1, 3 * result.replies)


def test_a_request_that_times_out_is_sent_again_and_in_the_end_stops_the_run(monkeypatch):
    monkeypatch.setattr(server, "RESENDS", 1)
    released = threading.Event()
    with mock_server(lambda request: released.wait(30)) as (url, requests):
        with pytest.raises(ServerError, match="no answer in time, 2 times"):
            cluegym.evaluate("easy", openai_agent("m", url, timeout=0.5), games=1)
        released.set()
    assert len(requests) == 2


def test_a_server_that_is_down_is_named_without_its_password(monkeypatch):
    monkeypatch.setattr(server, "RESENDS", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = command(f"http://me:secret@{address}/v1")
    assert (done.exit_code, done.stderr) == (
        2,
        f"Error: The server of m at {address} cannot be reached, or broke the connection.\n",
    )
    assert not list(Path().rglob("*.jsonl"))


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        ((429, {"error": {"message": "slow down"}}), {}, "429.*slow down"),
        ((401, {"error": {"message": f"Wrong key {KEY}"}}), {}, r"Wrong key \[key\]"),
        ((400, {"error": {"message": "context too long"}}), {}, "context too long"),
        (b"<html>", {}, "failed"),
        (b"", {}, "failed"),
        ({"error": "overloaded"}, {}, "no chat completion.*overloaded"),
        ({"choices": []}, {}, "no chat completion"),
        (completion(None, None), {}, "did not finish"),
        (completion("", "content_filter"), {}, "content_filter"),
        (completion("<move>red", "length"), {}, "a limit of its own"),
        (completion("<move>red", "length"), {"max_tokens": 500}, "after 7 of 500 tokens"),
    ],
)
def test_a_servers_failure_stops_the_run_and_is_never_scored(answer, options, message):
    with pytest.raises(ServerError, match=message) as caught:
        scored(lambda request: answer, **options)
    assert KEY not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("answer", "fault", "cut_off"),
    [
        (completion(""), "is empty", 0),
        (completion(None), "is empty", 0),
        (completion("half an emoji: \ud83d"), "has no <move>", 0),
        (completion("Let me think about", "length"), "cut off", 3),
    ],
)
def test_an_empty_reply_or_one_past_the_users_limit_is_the_models_own(answer, fault, cut_off):
    result, requests = scored(lambda request: answer, max_tokens=7)
    assert (result.invalid_rate, result.forfeits, result.cut_off, result.mean_rows) == (1, 1, cut_off, 11)
    assert fault in requests[-1]["messages"][-1]["content"] and requests[-1]["max_tokens"] == 7


def test_the_limit_goes_by_its_newer_name_where_the_older_is_refused():
    refusal = 400, {"error": {"message": "Use max_completion_tokens.", "param": "max_tokens"}}
    result, requests = scored(lambda request: refusal if "max_tokens" in request else playing(request), max_tokens=50)
    assert result.win_rate == 1 and requests[-1]["max_completion_tokens"] == 50


def test_a_server_that_needs_no_key_and_counts_no_tokens_is_served(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    result, _ = scored(lambda request: {"choices": playing(request)["choices"]})
    assert (result.win_rate, result.input_tokens, result.output_tokens) == (1, None, None)


def test_after_a_failure_resume_pays_for_no_reply_twice_and_then_removes_the_journal():
    turns = itertools.count()
    with mock_server(lambda request: (402, {}) if next(turns) == 20 else playing(request)) as (url, requests):
        assert "--resume" in command(url, "--games", "12").stderr
        assert "add --resume" in command(url, "--games", "12").stderr
        assert "to resume" in command(url, "--games", "13", "--resume").stderr
        assert command(url, "--games", "12", "--resume", "--json", "a.json").exit_code == 0
    assert len(requests) == cluegym.Report.load("a.json")[0].replies + 1
    assert not list(Path("runs").iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_ctrl_c_waits_for_no_reply_and_loses_none():
    turns, stuck, released = itertools.count(), threading.Semaphore(0), threading.Event()

    def answer(request):
        if next(turns) >= 10 and not released.is_set():
            stuck.release()
            released.wait(120)
        return playing(request)

    with mock_server(answer) as (url, requests):
        words = ["--games", "12", "--agent", "first", "--model-option", "concurrency=2"]
        program = (
            "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import cluegym.cli.main as m"
        )
        start = [sys.executable, "-c", f"{program}; m.main()", "evaluate", "easy", "--model", "m", "--base-url", url]
        with subprocess.Popen([*start, *words], stderr=subprocess.PIPE, text=True) as child:
            try:
                assert stuck.acquire(timeout=120) and stuck.acquire(timeout=60)
                child.send_signal(signal.SIGINT)
                assert child.wait(60) == 130 and "replies so far (10)" in child.stderr.read()
            finally:
                child.kill()
                released.set()
        command(url, *words, "--resume", "--json", "a.json")
    assert len(requests) == cluegym.Report.load("a.json")[0].replies + 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--base-url", "127.0.0.1:8000"], "must be like http://"),
        (["--model-option", "max_token=5"], "Did you mean 'max_tokens'"),
        (["--model-option", "concurrency=0"], "concurrency must be"),
        (["--model-option", "timeout=0"], "timeout must be"),
        (["--model-option", "extra={stream: true}"], "may not have 'stream'"),
        (["--model-option", "extra=3"], "must be a dict"),
        (["--agent", "frist"], "Unknown agent"),
    ],
)
def test_a_mistake_is_refused_before_any_request(words, message):
    with mock_server(playing) as (url, requests):
        done = command(url, *words)
    assert (done.exit_code, requests) == (2, []) and message in done.stderr


def test_a_base_url_without_a_model_is_refused():
    with mock_server(playing) as (url, _):
        done = CliRunner().invoke(app, ["evaluate", "easy", "--agent", "first", "--base-url", url])
    assert done.exit_code == 2 and "need a --model" in done.stderr
