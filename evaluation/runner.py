"""Where the games of an evaluation are played, and where their records go."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol, TypeVar


class Outcome(Protocol):
    records: bytes


Task = TypeVar("Task")
Done = TypeVar("Done", bound=Outcome)
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`: calls a function on each task, anywhere, and gives the results in order."""


@dataclass
class Runner:
    spread: Spread = map
    task_games: int = 16_384
    """The most games in one task. Results do not depend on it."""
    batch_size: int = 2048
    """The most games played side by side. Results do not depend on it."""
    records: BinaryIO | None = None
    progress: Callable[[str, int, int], None] | None = None
    """Called with what is being played, the tasks done and the tasks in all."""

    _numbered: int = 0

    def reserve_numbers(self, count: int) -> int:
        """The first of `count` numbers that no other match in the records has."""
        self._numbered += count
        return self._numbered - count

    def run(self, label: str, play: Callable[[Task], Done], tasks: Sequence[Task]) -> Iterator[Done]:
        """Plays the tasks in order, and writes each one's records as it arrives."""
        if self.progress:
            self.progress(label, 0, len(tasks))
        for number, done in enumerate(self.spread(play, tasks), 1):
            if self.records:
                self.records.write(done.records)
                done.records = b""
            if self.progress:
                self.progress(label, number, len(tasks))
            yield done


def record_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()
