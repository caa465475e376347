"""The steps of a replay: through one game, or through all the games of a match."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cluegym.play.summary import Summary, sendable


class Step(NamedTuple):
    """What a board or a picture shows."""

    position: Any
    number: int | None = None
    """Of the game in its match, from 0."""
    finished: Sequence[Summary] = ()
    """The games of that match that have ended by now, which may include this one."""
    replies: Sequence[dict[str, Any]] = ()
    """What a language model wrote for the move that led here."""


def steps_of(
    record: Mapping[str, Any], positions: list[Any], summary: Summary, earlier: list[Summary], seat: int | None
) -> list[Step]:
    """`positions` has the start, and then one for each move. A move that changes nothing gets no step of its own."""
    replies: list[list[dict[str, Any]]] = [[] for _ in positions]
    for move, reply in _replies(record, seat):
        replies[0 if move is None else min(move + 1, len(positions) - 1)].append(reply)
    steps: list[Step] = []
    for position, written in zip(positions, replies, strict=True):
        if steps and position == steps[-1].position:
            written = [*steps.pop().replies, *written]
        finished = [*earlier, summary] if position.over else earlier
        steps.append(Step(position, summary.number, finished, written))
    return steps


def replying_seats(record: Mapping[str, Any]) -> list[int]:
    return sorted({reply["seat"] for _, reply in _replies(record, None)})


def _replies(record: Mapping[str, Any], seat: int | None) -> Iterator[tuple[int | None, dict[str, Any]]]:
    """Each reply with the index of its move. A seat's view has only its own, since a reply may tell what is hidden."""
    for reply in record["replies"] if isinstance(record.get("replies"), list) else ():
        if isinstance(reply, Mapping) and type(author := reply.get("seat", 0)) is int and seat in (None, author):
            move, fault = reply.get("move"), reply.get("fault")
            shown = {"seat": author, "text": sendable(reply.get("text") or ""), "fault": fault and sendable(fault)}
            yield move if type(move) is int and move >= 0 else None, shown
