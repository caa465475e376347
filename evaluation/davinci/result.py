"""An agent's result at Davinci Code. The fields are the keys of its JSON."""

from dataclasses import dataclass
from typing import Any

from cluegym.evaluation.results import Result
from cluegym.evaluation.statistics import Interval


@dataclass(kw_only=True)
class DavinciResult(Result):
    """In the match variant, a "game" is a whole match, and a shared win counts as its share."""

    deals: int
    mean_points: float
    mean_points_interval: Interval | None
    rating: float | None = None
    rating_interval: Interval | None = None
    head_to_head: dict[str, float | None] | None = None
    """For each rival, this agent's share of the wins that went to either of them at the same table."""

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Any:
        is_of_exploit = "exploitability" in stored and cls is not ExploitResult
        return ExploitResult.from_dict(stored) if is_of_exploit else super().from_dict(stored)


@dataclass(kw_only=True)
class ExploitResult(DavinciResult):
    """The responder's result. An exact one rests on no games, so it has no intervals, points or `per_game`."""

    mean_points: float | None  # type: ignore[assignment]
    exact: bool
    """Whether this is the best response. If not, a better responder may win more: the figures are lower bounds."""
    exploitability: float
    """`win_rate` less an even share."""
    exploitability_interval: Interval | None
    win_rate_by_seat: list[float]
    rollouts: int | None
    target: dict[str, Any]
    """The agent that was exploited, in the fields with which its own result would begin."""

    @property
    def target_label(self) -> str:
        return Result(**self.target, games=0, win_rate=0, win_rate_interval=None, seconds_per_move=0).label
