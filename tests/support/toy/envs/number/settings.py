from dataclasses import dataclass
from functools import cached_property

from cluegym.envs.parts import Layout, Part
from cluegym.envs.settings import Settings


@dataclass(frozen=True, kw_only=True)
class NumberSettings(Settings):
    game = "number"
    rule_fields = ("numbers",)

    numbers: int = 8

    @cached_property
    def layout(self):
        return Layout([Part("possible", (self.numbers,), "1 for each number that it could be")])

    @property
    def action_count(self):
        return self.numbers

    def describe_action(self, action):
        return str(action)
