"""What an evaluation finds. The fields are the keys of its JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cluegym.envs.errors import unknown
from cluegym.envs.system.files import write_atomically
from cluegym.evaluation.statistics import Interval

FORMAT = 1


@dataclass(kw_only=True)
class Result:
    agent: str
    version: str | None
    assists: list[str]
    """The help behind this score: a mask, search."""
    encoding: dict[str, Any]
    games: int
    win_rate: float
    win_rate_interval: Interval | None
    seconds_per_move: float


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


@dataclass(kw_only=True)
class Report:
    """The results of `evaluate` or `tournament`. Index it by position or by an agent's name; print it for the table."""

    env: str
    rules: dict[str, Any]
    seed: int
    results: list[Any] = field(default_factory=list)
    opponents: list[str] | None = None
    reference: dict[str, Any] | None = None
    """Code Breaker's best known `total_rows` and `mean_rows`, its `lower_bound`, and whether it is `proven`."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, key: int | str) -> Any:
        if isinstance(key, int):
            return self.results[key]
        by_name = {result.agent: result for result in self.results}
        if key not in by_name:
            raise unknown("agent", key, by_name)
        return by_name[key]

    def __rich__(self) -> Any:
        from cluegym.evaluation.display.tables import report_tables

        return report_tables(self)

    def __str__(self) -> str:
        from cluegym.evaluation.display.tables import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        from importlib.metadata import version

        return {"format": FORMAT, "cluegym": version("cluegym"), **asdict(self)}

    def save_json(self, path: str | Path) -> None:
        write_atomically(path, json.dumps(self.to_dict(), indent=2) + "\n")

    def save_plot(self, path: str | Path) -> None:
        """Writes a picture, in the format that the path ends with: .png, .svg or .pdf."""
        from cluegym.evaluation.display.plots import plot_report

        plot_report(self, path)
