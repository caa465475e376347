"""What each game gives the text layer: its rules and positions in words, and how its moves are read and graded."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from cluegym.envs.catalog import game_named
from cluegym.envs.state import State

PROMPT_VERSION = 1
"""Scores depend on the prompts, so any change in what a model is told needs a new version."""


class Move(NamedTuple):
    """A legal move that was read from a reply."""

    actions: list[int]
    """The env's actions that play it. A row of pegs may take several."""
    consistent: bool | None = None
    """Whether the guess could have been right, by all that the seat knew. None for a move that is no guess."""


class Regret(NamedTuple):
    rows: float
    """What a move gives away on average, against the best known play."""
    exact: bool


class Wording(ABC):
    """Each method reads only what one seat knows of the state: the seat that is given, or else the mover."""

    @abstractmethod
    def rules(self, settings: Any, seat: int) -> str:
        """The rules, and the form of a move."""

    @abstractmethod
    def position(self, state: State, seat: int) -> str:
        """The position, and either what the seat is to do now or how its game ended."""

    @abstractmethod
    def odds(self, state: State) -> str:
        """The mover's exact odds for what is hidden, or nothing if they are of no use for this move."""

    @abstractmethod
    def read(self, state: State, text: str) -> Move:
        """The move that the text between the tags stands for. If it is no legal move, an `InputError` says why."""

    @abstractmethod
    def place_in_records(self, state: State) -> tuple[int, int | None]:
        """Which of the episode's records the next move goes to, and its index in that record's `moves`, if any."""

    def why_no_regret(self, settings: Any) -> str | None:
        """The reason why `regret` cannot be asked for under these settings, if there is one."""
        return "This game has no known best play."

    def regret(self, state: State, move: Move | None) -> Regret:
        """The grade of a move that is about to be played. None stands for a forfeit."""
        raise NotImplementedError


def wording_of(game: str) -> Wording:
    return game_named(game).load("agents.{game}.wording:WORDING")


def percent(chance: float) -> str:
    """A chance that is neither 0 nor 1 is never rounded to them."""
    shown = f"{chance:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(shown, shown) if 0 < chance < 1 - 1e-12 else shown
