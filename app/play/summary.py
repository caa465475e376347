"""How a recorded game or match went, in a few values."""

import zlib
from typing import Any, NamedTuple

_LONGEST_NAME = 200


class Summary(NamedTuple):
    game: str
    agents: list[str]
    winners: list[int]
    over: bool
    scores: list[int]
    """Each seat's score in the game's own measure, such as points or rows played."""
    forfeiter: int | None = None
    number: int | None = None
    """Of a game in its match, from 0."""

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"winner": next(iter(self.winners), None)}


def shown_name(given: Any) -> str:
    """A name that is too long ends in a checksum of all of it, so that two never read alike."""
    name = sendable("" if given is None else given) or "unnamed"
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 12]}... {zlib.crc32(name.encode()):08x}"


def sendable(given: Any) -> str:
    """JSON can hold half of a UTF-16 pair, which cannot be sent on."""
    return str(given).encode(errors="replace").decode()
