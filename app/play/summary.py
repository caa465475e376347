"""How a recorded game went, in a few values."""

from typing import Any, NamedTuple


class Summary(NamedTuple):
    game: str
    agents: list[str]
    winner: int | None
    """The seat that won."""
    over: bool
    scores: list[int]
    """Each seat's score in the game's own measure, such as points or rows played."""
    number: int | None = None
    """Of the game in its match, from 0."""


def shown_name(given: Any) -> str:
    """JSON can hold half of a UTF-16 pair, which cannot be sent on."""
    return str("" if given is None else given)[:200].encode(errors="replace").decode() or "unnamed"
