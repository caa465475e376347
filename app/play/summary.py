"""How a recorded game went, in a few values."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Summary(NamedTuple):
    game: str
    agents: list[str]
    winner: int | None
    """The seat that won. In Code Breaker, 0 for a win."""
    over: bool
    scores: list[int]
    """Each seat's points, or the rows played."""
    number: int | None = None
    """Of the game in its match, from 0."""

    def badness(self, agent: str) -> tuple[bool, int]:
        """Sorts higher the worse that agent did, in the worst of its seats."""
        if self.game == "codebreaker":
            return self.winner is None, self.scores[0]
        seats = [seat for seat, name in enumerate(self.agents) if name == agent]
        return max((seat != self.winner, max(self.scores) - self.scores[seat]) for seat in seats)


def summary_of(record: Mapping[str, Any], last: Any = None) -> Summary:
    """From the game's last position if it has been replayed, and otherwise from what the record states."""
    if record["game"] == "codebreaker":
        won = last.won if last else record["won"]
        names = [_name(record.get("agent"))]
        return Summary("codebreaker", names, 0 if won else None, not last or last.over, [len(record["moves"])])
    points = last.points if last else [int(each) for each in record["points"]]
    winner = next(iter(last.winners), None) if last else record["winner"]
    given = record["agents"] if isinstance(record.get("agents"), list) else []
    names = [_name(given[seat] if seat < len(given) else None) for seat in range(len(points))]
    number = record["number"] if type(record.get("number")) is int else None
    return Summary("davinci", names, winner, winner is not None, points, number)


def _name(given: Any) -> str:
    """JSON can hold half of a UTF-16 pair, which cannot be sent on."""
    return str("" if given is None else given)[:200].encode(errors="replace").decode() or "unnamed"
