"""An agent's result at Davinci Code. The fields are the keys of its JSON."""

from dataclasses import dataclass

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
