import json

import gymnasium
import pytest
from davinci_play import dealt
from davinci_targets import SMALL, TINY
from typer.testing import CliRunner

import cluegym
from cluegym import InputError
from cluegym.cli.main import app


@pytest.fixture(scope="module")
def solved():
    return cluegym.solve("davinci", options=SMALL)


def test_seat_0_wins_23_games_in_36(solved):
    assert solved.value == pytest.approx(23 / 36, abs=2e-7)
    assert (solved.exploitability <= 1e-7, solved.stopped) == (True, None)
    assert cluegym.solve("davinci", options={"numbers": 2, "opening_tiles": 1}).value == pytest.approx(1, abs=2e-7)


def test_its_agent_wins_that_share_in_real_games(solved):
    agent = solved.agent()
    result = cluegym.evaluate("davinci", agent, games=8000, options=SMALL | {"opponents": agent, "seat": 0})[0]
    assert result.win_rate == pytest.approx(23 / 36, abs=0.02)


@pytest.mark.parametrize(
    ("env", "options"), [("davinci", SMALL), ("davinci", TINY), ("davinci-advanced", TINY | {"opening_tiles": 1})]
)
def test_cut_short_it_is_as_exploitable_as_it_says(env, options):
    early = cluegym.solve(env, options=options, time_limit=1e-9)
    assert (early.stopped, early.iterations, early.exploitability > 0.001) == ("time limit", 1, True)
    if env == "davinci":
        found = cluegym.exploit(env, early.agent(), options=options)[0]
        assert found.exploitability == pytest.approx(early.exploitability, abs=1e-9)
    else:
        played = cluegym.evaluate(env, early.agent(), games=4000, options=options | {"opponents": early.agent()})[0]
        assert played.per_game[::2].mean() == pytest.approx(early.value, abs=0.04)


def test_ctrl_c_gives_the_best_so_far():
    def interrupt(now):
        seen.append(now)
        raise KeyboardInterrupt

    seen = []
    found = cluegym.solve("davinci", options=SMALL, progress=interrupt)
    assert (found.stopped, found.value, found.exploitability) == ("interrupt", seen[0].value, seen[0].exploitability)


def test_its_agent_takes_over_a_game_in_the_middle(solved):
    env = gymnasium.make("cluegym:Davinci-v0", seat=0, **SMALL).unwrapped
    env.reset(seed=1)
    env.step(0), env.step(1)
    chances = solved.agent().probabilities(env.view())
    assert chances.sum() == pytest.approx(1) == (chances * env.view().masks).sum()


def test_its_agent_refuses_games_that_it_was_not_solved_for(solved):
    with pytest.raises(InputError, match=r"numbers=3.*not of.*numbers=2"):
        cluegym.evaluate("davinci", solved.agent(), options=TINY)
    with pytest.raises(InputError, match="bluffs"):
        cluegym.evaluate("davinci", solved.agent(), options=SMALL | {"mask": "consistent"})
    games = dealt(**SMALL)
    games.start(first=1)
    with pytest.raises(InputError, match="seat 0 starts"):
        solved.agent().act(games.view([0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, r"too large.*\(3, 2\)"),
        ({"options": {"numbers": 4, "opening_tiles": 1}}, "too large"),
        ({"options": SMALL | {"players": 3}}, "two players"),
        ({"options": SMALL | {"match": True}}, "a single game"),
        ({"options": SMALL | {"mask": "consistent"}}, "no mask option"),
        ({"options": SMALL, "width": 2}, "no width for Davinci Code"),
        ({"options": SMALL, "guesses": "full"}, "no guesses"),
        ({"options": SMALL, "save": "strategy.json"}, "no save"),
        ({"options": SMALL, "time_limit": 0}, "time_limit"),
    ],
)
def test_what_it_cannot_do_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        cluegym.solve("davinci", **arguments)


def test_the_command_prints_the_value_and_writes_it(tmp_path):
    words = ["solve", "davinci", "--option", "numbers=3", "--option", "opening_tiles=1", "--json", tmp_path / "a.json"]
    assert "0.638889" in CliRunner().invoke(app, list(map(str, words))).stdout
    stored = json.loads((tmp_path / "a.json").read_text())
    assert (stored["rules"]["numbers"], round(stored["results"][0]["value"], 6)) == (3, 0.638889)
