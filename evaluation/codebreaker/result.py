"""An agent's result at Code Breaker. The fields are the keys of its JSON."""

from dataclasses import dataclass
from typing import Any

from cluegym.evaluation.results import Result
from cluegym.evaluation.statistics import Interval


@dataclass(kw_only=True)
class CodeBreakerResult(Result):
    """A lost game counts as one row more than the board has, as in the env's reward."""

    exact: bool
    """A deterministic agent played every secret, so there are no intervals."""
    total_rows: int
    mean_rows: float
    mean_rows_interval: Interval | None
    worst_rows: int
    wins_by_rows: dict[int, int]
    losses: int
    regret: float | None
    """Mean rows above the proven optimum. None where there is none, or the secrets were sampled."""
    above_best_known: float | None
    """The same above the best known strategy, where the optimum is unproven."""
    explanation: dict[str, Any] | None = None
