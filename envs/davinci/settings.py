"""The arguments of the Davinci envs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from cluegym.envs.davinci.core.arrays import SETUP
from cluegym.envs.davinci.core.observation import layout_of
from cluegym.envs.davinci.rules import MAX_PLAYERS, MIN_PLAYERS, describe_action, guess_action
from cluegym.envs.errors import whole_number
from cluegym.envs.parts import Layout
from cluegym.envs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class DavinciSettings(Settings):
    game = "davinci"
    rule_fields = ("players", "dashes", "match")

    players: int = 2
    dashes: bool = False
    match: bool = False
    """Whether an episode is three games, won on points."""
    reward: Literal["win", "points"] = "win"
    seat: int | None = None
    """Where the learner sits. None draws a seat for each episode."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._normalize("players", whole_number("players", self.players, MIN_PLAYERS, MAX_PLAYERS))
        if self.seat is not None:
            self._normalize("seat", whole_number("seat", self.seat, 0, self.players - 1))

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.players, self.observation)

    @cached_property
    def action_count(self) -> int:
        return guess_action(self.players - 1, 0, 0)

    @cached_property
    def setup(self) -> np.ndarray:
        """The encoding, as compiled code reads it."""
        setup = np.zeros(1, SETUP)
        setup["history"], setup["consistent"] = self.observation == "history", self.mask == "consistent"
        for name, place in self.layout.slices.items():
            setup[f"{name}_at"] = place.start
        return setup

    def describe_action(self, action: int) -> str:
        return describe_action(int(action))
