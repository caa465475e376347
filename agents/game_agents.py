"""What each game gives the agents' layer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cluegym.envs.agent import Agent
from cluegym.envs.catalog import game_named


@dataclass(frozen=True)
class GameAgents:
    built_in: Mapping[str, Callable[[Any], Agent]]
    """What makes each built-in agent from an env's settings, by name, weakest first."""
    shared_network: Callable[[Any], type[Any]]
    """Gives the game's own `Network` class for these settings, or raises `InputError` if it has none."""
    deep_network: Callable[[Any], type[Any]] | None = None
    """The same for `network: deep`, if the game has such a network."""
    solver: str | None = None
    """The module behind `cluegym.solve`, if there is one. It has `solve`, and `describe` for a result's lines of text.
    What `solve` hands to `progress` has a method `bar`, which gives a label, the parts done and the parts in all."""


def agents_of(game: str) -> GameAgents:
    return game_named(game).load("agents.{game}.builtin:AGENTS")


def first_release(trained: Callable[[Any], Agent]) -> Callable[[Any], Agent]:
    """Makes `trained-v1` from what loads the first release's policies. It has no version, since it never changes."""

    def load(settings: Any) -> Agent:
        agent = trained(settings)
        agent.name, agent.version = "trained-v1", None
        return agent

    return load
