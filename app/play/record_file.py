"""A file of recorded games. Opening it only finds the lines: a game is read when it is asked for."""

import codecs
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from cluegym.envs.errors import InputError
from cluegym.envs.system.files import decode_text
from cluegym.play.game_page import page_of
from cluegym.play.summary import Summary

MAX_FILE_BYTES = 4 * 2**30
MAX_LINE_BYTES = 2**20
PAGE = 30
"""How many games the page lists at a time."""


class RecordFile:
    """A game goes by its line, counted from 1 as an editor counts."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self._content = _read(self.path)
        self._spans = dict(_filled_lines(self._content))
        self.lines = list(self._spans)
        if not self.lines:
            raise InputError(f"{self.path} is empty. `cluegym evaluate --record FILE` writes a record file.")
        self._entries: dict[int, dict[str, Any]] = {}

    def record(self, line: int) -> dict[str, Any]:
        if line not in self._spans:
            first, last = self.lines[0], self.lines[-1]
            raise InputError(f"{self.path.name} has no game on line {line}. Its games run from line {first} to {last}.")
        start, stop = self._spans[line]
        if stop - start > MAX_LINE_BYTES:
            raise self._fault(line, f"It is longer than the limit of {MAX_LINE_BYTES:,} bytes for one game.")
        text = decode_text(self._content[start:stop]).strip()
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            is_cut = text.startswith('{"') and text.count("{") > text.count("}")
            what = "It is cut short." if is_cut else "It is not a game as JSON. A record file has one on each line."
            raise self._fault(line, what) from None
        if not isinstance(record, dict):
            raise self._fault(line, "It is not a JSON object. A record file has one on each line.")
        return record

    def positions(self, line: int, seat: int | None) -> list[Any]:
        """The game, played through the engine: as a seat knows it, or with all shown."""
        record = self.record(line)
        try:
            return positions_of(record, seat)
        except InputError as error:
            raise self._fault(line, str(error)) from None

    def entry(self, line: int) -> dict[str, Any]:
        """What the list says of a line, once it has been checked against the rules: its summary, or its fault."""
        if line not in self._entries:
            try:
                record, last = self.record(line), self.positions(line, None)[-1]
                self._entries[line] = {"line": line, **page_of(record["game"]).summary_of(record, last)._asdict()}
            except InputError as error:
                self._entries[line] = {"line": line, "fault": str(error)}
        return self._entries[line]

    def faults(self) -> list[str]:
        """Those that show at once: in the first page of games, the last game, and lines that are no whole object."""
        broken = [line for line, (start, stop) in self._spans.items() if not _is_braced(self._content, start, stop)]
        suspects = sorted({*self.lines[:PAGE], *broken[:PAGE], self.lines[-1]})
        faults = [fault for line in suspects if (fault := self.entry(line).get("fault"))]
        if len(self.lines) in (len(faults), len(broken)) and len(faults) == len(suspects):
            raise InputError(f"{faults[0]} The file holds no game that can be shown.")
        return faults

    @cached_property
    def summaries(self) -> dict[int, Summary]:
        """What each readable line says of itself, unchecked. This reads the whole file."""
        summaries = {}
        for line, (start, stop) in self._spans.items():
            try:
                try:
                    record = from_json(self._content[start:stop], cache_strings="keys")  # twice as fast as json
                except ValueError:
                    record = self.record(line)
                summaries[line] = page_of(record["game"]).summary_of(record, None)
            except (ValueError, LookupError, TypeError, AttributeError):
                continue  # the list in the file's order names it
        return summaries

    @cached_property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(name for summary in self.summaries.values() for name in summary.agents))

    def worst_first(self, agent: str | None) -> Sequence[int]:
        """The lines of an agent's games: losses first, and then by the most rows or the widest gap in points."""
        ranks = {line: _badness(each, agent) for line, each in self.summaries.items() if agent and agent in each.agents}
        return sorted(ranks, key=ranks.__getitem__, reverse=True)

    def _fault(self, line: int, what: str) -> InputError:
        return InputError(f"Line {line} of {self.path.name}: {what if len(what) < 400 else what[:400] + '...'}")


def _badness(summary: Summary, agent: str) -> tuple[bool, int]:
    """That of the worst of the agent's seats."""
    seats = [seat for seat, name in enumerate(summary.agents) if name == agent]
    return max(page_of(summary.game).badness(summary, seat) for seat in seats)


def positions_of(record: dict[str, Any], seat: int | None) -> list[Any]:
    if "game" not in record:
        raise InputError("It is not a game record: it has no 'game'. `cluegym evaluate --record FILE` writes records.")
    return page_of(record["game"]).replay(record, seat)


def seat_named(seat: object) -> int | None:
    """A seat's number, or None for "all"."""
    text = str(seat).strip().lower()
    if text != "all" and not (text.isdecimal() and len(text) < 3):
        raise InputError(f"The seat must be a number from 0, or 'all', not {seat!r}.")
    return None if text == "all" else int(text)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB. Split it between lines.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the record file {path}: {error.strerror}.") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = decode_text(content).encode()
    return content if b"\n" in content else content.replace(b"\r", b"\n")


def _filled_lines(content: bytes) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each line that is not blank: its number, and where it starts and stops."""
    number = start = 0
    while start < len(content):
        number, stop = number + 1, content.find(b"\n", start)
        stop = len(content) if stop < 0 else stop
        if content.startswith(b"{", start) or content[start:stop].removeprefix(codecs.BOM_UTF8).strip(b" \t\r\x1a"):
            yield number, (start, stop)
        start = stop + 1


def _is_braced(content: bytes, start: int, stop: int) -> bool:
    return content[max(start, stop - 16) : stop].rstrip().endswith(b"}")
