"""What `solve` returns, and its file."""

import dataclasses
import gzip
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cluegym.agents.codebreaker.solver.stages import Solver
from cluegym.agents.codebreaker.solver.strategy import Strategy, plant, total_rows
from cluegym.agents.codebreaker.solver.tree import new_tree
from cluegym.agents.codebreaker.strategy_agent import StrategyAgent
from cluegym.envs.agent import Agent
from cluegym.envs.codebreaker.rules import Rules, plain_row
from cluegym.envs.errors import InputError, whole_number
from cluegym.envs.system.files import write_atomically

_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A strategy for every secret of one size, and how much better any other could be."""

    rules: Rules
    guesses: str
    """The rows that it was chosen from: "all", "full" or "secrets". The lower bound holds for those."""
    mask: str
    width: int | None
    wins_by_rows: dict[int, int]
    lower_bound: int
    strategy: tuple[int, ...] = field(repr=False)
    stopped: Literal[None, "time limit", "interrupt"] = None
    """Why the search ended early, if it did."""

    @property
    def losses(self) -> int:
        return self.rules.secret_count - sum(self.wins_by_rows.values())

    @property
    def total_rows(self) -> int:
        """Over all secrets. As in the env, a loss counts as one more than the rows."""
        return total_rows(self.rules, self.wins_by_rows)

    @property
    def mean_rows(self) -> float:
        return self.total_rows / self.rules.secret_count

    @property
    def worst_rows(self) -> int:
        return self.rules.rows + 1 if self.losses else max(self.wins_by_rows)

    @property
    def proven(self) -> bool:
        return self.total_rows == self.lower_bound

    @property
    def first_row(self) -> list[int | None]:
        """A blank is None."""
        return plain_row(self.rules, self.rules.row_of(self.strategy[0]) if self.strategy else self.rules.secrets[0])

    def agent(self, name: str = "solved") -> Agent:
        """An agent that plays the strategy."""
        return StrategyAgent(self.rules, strategy_of(self), name)

    def to_dict(self) -> dict[str, Any]:
        """As one result of the harness. The regret is against the best strategy with the same `guesses` and `mask`."""
        return {
            "agent": "solved",
            "games": self.rules.secret_count,
            "win_rate": 1 - self.losses / self.rules.secret_count,
            "regret": 0.0 if self.proven else None,
            **{
                name: getattr(self, name) for name in ("total_rows", "mean_rows", "worst_rows", "lower_bound", "proven")
            },
            **{name: getattr(self, name) for name in ("wins_by_rows", "losses", "first_row", "guesses", "mask")},
            "width": self.width,
            "stopped": self.stopped,
        }

    @property
    def command(self) -> str:
        """The command line that runs its search to the end."""
        options = dataclasses.asdict(self.rules) | ({} if self.mask == "legal" else {"mask": self.mask})
        words = ["cluegym solve CodeBreaker-v0", *(f"--option {name}={value}" for name, value in options.items())]
        width = [f"--width {self.width}"] if self.width else []
        return " ".join([*words, f"--guesses {self.guesses}", *width, "--time-limit inf"])

    def save(self, path: str | Path) -> None:
        """Writes it as JSON, compressed if the name ends in `.gz`."""
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        content = {"format": _FORMAT, "game": "codebreaker", "command": self.command, **fields}
        text = json.dumps(content | {"rules": dataclasses.asdict(self.rules)}, separators=(",", ":")).encode() + b"\n"
        write_atomically(path, gzip.compress(text, mtime=0) if Path(path).suffix == ".gz" else text)

    @classmethod
    def load(cls, path: str | Path) -> "Solution":
        """Reads a saved one, and checks its wins by playing it out."""
        solution = read_solution(path)
        try:
            if plant(new_tree(solution.rules), strategy_of(solution)) != solution.wins_by_rows:
                raise InputError("it does not win as it says")
        except InputError as error:
            raise InputError(f"{path} is a damaged strategy: {error}.") from None
        return solution


def read_solution(path: str | Path) -> Solution:
    """`Solution.load` without playing it out, which needs compiled code."""
    try:
        stored = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        content = json.loads(gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored)
        if (content["format"], content["game"]) != (_FORMAT, "codebreaker"):
            raise ValueError
        rules = Rules(**content["rules"])
        highest = (rules.colors + 1) ** rules.pegs - 2
        strategy = tuple(content["strategy"])
        if not all(type(code) is int and 0 <= code <= highest for code in strategy):
            raise ValueError
        return Solution(
            rules=rules,
            wins_by_rows={int(rows): wins for rows, wins in content["wins_by_rows"].items()},
            lower_bound=whole_number("lower_bound", content["lower_bound"], 1),
            strategy=strategy,
            **{name: content[name] for name in ("guesses", "mask", "width", "stopped")},
        )
    except (ValueError, KeyError, TypeError, AttributeError, OSError, EOFError, zlib.error):
        raise InputError(f"{path} is damaged, or is not a strategy that this version's `solve` saved.") from None


def solution_of(solver: Solver, stopped: Any = None) -> Solution:
    """What a solver has found so far."""
    return Solution(
        **{name: getattr(solver, name) for name in ("rules", "guesses", "mask", "width", "lower_bound")},
        wins_by_rows=solver.best.wins_by_rows,
        strategy=solver.best.codes,
        stopped=stopped,
    )


def strategy_of(solution: Solution) -> Strategy:
    return Strategy(solution.rules, solution.strategy, solution.mask == "consistent")
