import io
import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest

from cluegym import InputError, record_reader
from cluegym.record_reader import decode_record, find_games, read_records

RELEASED = Path(__file__).parents[1] / "releases" / "e2cc25a"
GAMES = [
    json.loads(line) | {"seed": None, "winner": None} if name == "codebreaker" else json.loads(line) | {"seed": 7}
    for name in ("codebreaker", "davinci", "match")
    for line in (RELEASED / f"{name}.jsonl").read_text().splitlines()[:3]
]
GAMES[0]["agent"] = 'a "game" of }{ and \\, 1.0 é'
LINES = [json.dumps(game, ensure_ascii=False) for game in GAMES]


def saved(folder, content):
    (folder / "games.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "games.jsonl"


def frame():
    return pd.read_json(io.StringIO("\n".join(LINES)), lines=True)


def with_every_key(game):
    """As a columnar format such as Parquet gives it back."""
    keys = {key for each in GAMES for move in each["moves"] for key in move}
    return game | {"moves": [dict.fromkeys(keys) | move for move in game["moves"]]}


FORMS = {
    "lines": lambda: "\n".join(LINES) + "\n",
    "BOM and CRLF": lambda: "\ufeff" + "\r\n".join(LINES),
    "letter case": lambda: "\n".join(LINES).replace('"davinci"', '"Davinci "'),
    "CR": lambda: "\r".join(LINES),
    "UTF-16": lambda: "\r\n".join(LINES).encode("utf-16"),
    "Windows-1252": lambda: "\n".join(LINES).encode("cp1252"),
    "joined": lambda: "\n".join(LINES[:4]) + "\n".join(LINES[4:]),
    "joined with a BOM": lambda: "\n".join(LINES[:4]) + "\ufeff" + "\n".join(LINES[4:]),
    "all on one line": lambda: " ".join(LINES),
    "pretty": lambda: "\n".join(json.dumps(game, indent=2) for game in GAMES),
    "pretty with no indent": lambda: "\n".join(json.dumps(game, indent=0) for game in GAMES),
    "array": lambda: json.dumps(GAMES),
    "pretty array": lambda: json.dumps(GAMES, indent="\t", sort_keys=True),
    "array of lines": lambda: "[\n" + ",\n".join(LINES) + "\n]",
    "pandas' lines": lambda: frame().to_json(orient="records", lines=True),
    "pandas' array": lambda: frame().to_json(orient="records", indent=1),
    "pandas' NaN": lambda: json.dumps(frame().to_dict("records")),
    "nulls in moves": lambda: json.dumps(list(map(with_every_key, GAMES))),
}


@pytest.mark.parametrize("limit", [record_reader.MAX_GAME_BYTES, 20_000])
@pytest.mark.parametrize("form", FORMS)
def test_games_read_alike_however_they_were_written_back(tmp_path, monkeypatch, form, limit):
    monkeypatch.setattr(record_reader, "MAX_GAME_BYTES", limit)
    records = list(read_records(saved(tmp_path, FORMS[form]())))
    assert records == GAMES
    assert {type(record["number"]) for record in records[6:]} == {int}


def outcomes(path):
    found = []
    for line, text in find_games(path):
        try:
            found.append((line, GAMES.index(decode_record(text))))
        except InputError as error:
            found.append((line, str(error)))
    return found


@pytest.mark.parametrize("separator", ["\n", ""])
def test_a_game_that_is_cut_anywhere_loses_no_other(tmp_path, separator):
    for length in range(1, len(LINES[1])):
        found = outcomes(saved(tmp_path, f"{LINES[0]}\n{LINES[1][:length]}{separator}{LINES[3]}\n{LINES[4]}"))
        assert found == [(1, 0), (2, "It is cut short."), (2 + len(separator), 3), (3 + len(separator), 4)]


def test_a_pretty_game_that_is_cut_short_is_one_fault_and_games_go_by_their_first_lines(tmp_path):
    cut, whole = json.dumps(GAMES[3], indent=2).splitlines()[:90], json.dumps(GAMES[1], indent=2)
    assert outcomes(saved(tmp_path, "\n".join(["", *cut, whole]))) == [(2, "It is cut short."), (92, 1)]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_game_past_the_limit_is_one_fault(tmp_path, monkeypatch, indent):
    monkeypatch.setattr(record_reader, "MAX_GAME_BYTES", 5000)
    long = json.dumps(GAMES[1] | {"replies": [{"text": "{x}" * 50}] * 300}, indent=indent)
    fault = "It is longer than the limit of 5,000 bytes for one game."
    assert outcomes(saved(tmp_path, f"{long}\n{LINES[2]}")) == [(1, fault), (long.count("\n") + 2, 2)]


def test_a_long_conversation_fits_and_keeps_its_nulls(tmp_path):
    game = GAMES[1] | {"replies": [{"move": None, "seat": 0, "text": "so " * 4_000_000, "fault": None}]}
    assert list(read_records(saved(tmp_path, json.dumps(game)))) == [game]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: (RELEASED / "davinci.json").read_text(), "Line 1 of games.jsonl: It holds results.* --record FILE"),
        (lambda: frame().to_json(), 'orient="records"'),
        (lambda: f"{LINES[0]}\n\nnotes", "Line 3 of games.jsonl: It is not a JSON object"),
        (lambda: '{"a":' * 100_000, "It is cut short"),
        (lambda: "[ ]\n", "is empty"),
    ],
)
def test_what_is_no_record_is_refused_by_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        list(read_records(saved(tmp_path, content())))


@pytest.mark.parametrize("separator", ["\n", ","])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, separator):
    monkeypatch.setattr(record_reader, "MAX_GAME_BYTES", 10_000)
    path = saved(tmp_path, separator.join([LINES[1]] * 4000))
    tracemalloc.start()
    count, peak = sum(1 for _ in read_records(path)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, peak < path.stat().st_size / 10) == (4000, True)


def test_a_path_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    saved(tmp_path, LINES[1])
    assert list(read_records("~/games.jsonl")) == [GAMES[1]]
