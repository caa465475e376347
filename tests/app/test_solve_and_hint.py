import json

import pytest
from typer.testing import CliRunner

from cluegym.agents.codebreaker.solution import Solution
from cluegym.cli.main import app


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


def test_solve_prints_the_optimum_and_writes_it_as_the_harness_would(tmp_path):
    done = run("solve", "CodeBreaker-Easy-v0", "--json", tmp_path / "easy.json")
    assert done.exit_code == 0
    assert "Total rows: 196 " in done.output
    assert "Proven optimal over all legal rows." in done.output
    report = json.loads((tmp_path / "easy.json").read_text())
    assert (report["format"], report["env"]) == (1, "CodeBreaker-Easy-v0")
    wanted = {"games": 60, "win_rate": 1, "total_rows": 196, "mean_rows": 196 / 60, "worst_rows": 4, "regret": 0}
    assert (wanted | {"lower_bound": 196, "proven": True}).items() <= report["results"][0].items()


@pytest.mark.parametrize(
    ("words", "ending"),
    [(["classic", "--width", 1], "Searched to width 1"), (["hard", "--time-limit", 0.01], "time limit")],
)
def test_solve_says_optimal_only_with_a_proof(words, ending):
    done = run("solve", *words)
    assert done.exit_code == 0
    assert ending in done.output
    assert "optimal" not in done.output


def test_the_command_in_a_saved_strategy_rebuilds_that_file(tmp_path):
    first, second = tmp_path / "first.json.gz", tmp_path / "second.json.gz"
    run("solve", "medium", "--option", "rows=5", "--guesses", "full", "--width", 2, "--save", first)
    run(*Solution.load(first).command.split()[1:], "--save", second)
    assert first.read_bytes() == second.read_bytes()


def test_hint_shows_the_secrets_left_their_odds_and_a_row(tmp_path):
    done = run("hint", "easy", "Red, Yellow, Blue = 0 3", "--json", tmp_path / "hint.json")
    assert done.exit_code == 0
    assert "Secrets left: 2 of 60\n  Ye Bl Re\n  Bl Re Ye\n" in done.output
    assert "50%" in done.output
    assert "Best next row: Ye Bl Re" in done.output
    written = json.loads((tmp_path / "hint.json").read_text())
    assert (written["secrets_left"], written["row"], written["odds"][0]) == (2, [1, 2, 0], [0, 0.5, 0.5, 0, 0])


def test_hint_echoes_each_row_as_it_was_read():
    output = run("hint", "classic", "1122 = 1A2B", "ry_b = 2B0W").output
    assert output.startswith("Row 1: Re Re Ye Ye = 1 exact, 2 misplaced\nRow 2: Re Ye __ Bl = 2 exact, 0 misplaced\n")
    assert run("hint", "easy", "123 = 3A").output.startswith("Row 1: Re Ye Bl = 3 exact, 0 misplaced\nWon on row 1")


def test_a_hint_replaces_an_earlier_hint_but_not_a_strategy(tmp_path):
    run("solve", "easy", "--save", tmp_path / "strategy.json")
    codes = [run("hint", "easy", "--json", tmp_path / name).exit_code for name in ("a", "a", "strategy.json")]
    assert codes == [0, 0, 2]
    assert Solution.load(tmp_path / "strategy.json").total_rows == 196


def test_hint_without_rows_gives_the_first_row():
    assert "Secrets left: 360 of 360" in (output := run("hint", "medium").output)
    assert "Best next row: Re Re Ye Bl" in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["hint", "easy", "re ye bl = 0 3", "re or pu = 0 0"], "Row 2"),
        (["hint", "easy", "re [b] bl = 1 0"], "Unknown color '[b]'"),
        (["hint", "easy", "re", "ye", "bl", "=", "1", "0"], "in quotes"),
        (["hint", "esy"], "Did you mean 'easy'"),
        (["solve", "Davinci-v0"], "too large to work out exactly"),
        (["solve", "easy", "--guesses", "any"], "all, full, secrets"),
        (["solve", "classic", "--option", "pegs=7", "--option", "colors=8"], "too large to solve"),
    ],
)
def test_a_mistake_exits_with_status_2_and_one_message(words, message):
    done = run(*words)
    assert done.exit_code == 2
    assert message in done.output.splitlines()[-1]
    assert "Traceback" not in done.output
