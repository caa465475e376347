"""One Code Breaker game as plain values, for whatever shows it."""

from dataclasses import dataclass

from cluegym.envs.codebreaker.rules import Rules


@dataclass(frozen=True)
class Position:
    """A blank is None."""

    rules: Rules
    guesses: list[list[int | None]]
    clues: list[tuple[int, int]]
    """Exact and misplaced, for each guess."""
    row: list[int | None]
    """The slots filled so far in the row in progress."""
    over: bool
    won: bool
    forfeited: bool
    secret: list[int] | None
