"""What an evaluation finds. The fields are the keys of its JSON."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cluegym.envs.catalog import ENVS, env_id
from cluegym.envs.errors import unknown
from cluegym.envs.system.files import write_atomically
from cluegym.evaluation.display.tables import as_text, stacked
from cluegym.evaluation.judge import Judge, judge_of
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

    @property
    def label(self) -> str:
        """The agent's name, with its version and any help that it had."""
        version = f" v{self.version}" if self.version else ""
        return self.agent + version + (f" [{', '.join(self.assists)}]" if self.assists else "")


@dataclass(kw_only=True)
class Report:
    """The results of `evaluate` or `tournament`. Index it by position or by an agent's name; print it for the table."""

    env: str
    rules: dict[str, Any]
    seed: int
    results: list[Any] = field(default_factory=list)
    opponents: list[str] | None = None
    reference: dict[str, Any] | None = None
    """The best known play, if any: its `total_rows`, `mean_rows` and `lower_bound`, and whether it is `proven`."""

    @property
    def _judge(self) -> Judge:
        return judge_of(ENVS[env_id(self.env)].game)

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
        return stacked(self._judge.tables(self))

    def __str__(self) -> str:
        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        from importlib.metadata import version

        return {"format": FORMAT, "cluegym": version("cluegym"), **asdict(self)}

    def save_json(self, path: str | Path) -> None:
        write_atomically(path, json.dumps(self.to_dict(), indent=2) + "\n")

    def save_plot(self, path: str | Path) -> None:
        """Writes a picture, in the format that the path ends with: .png, .svg or .pdf."""
        from cluegym.evaluation.display.plots import new_picture

        with new_picture(path, 10, max(3.6, 1.4 + 0.4 * len(self))) as figure:
            self._judge.plot(self, figure)
