"""The agents of one evaluation, each with a name of its own and the settings that it plays under."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cluegym.agents import load_agent
from cluegym.agents.naming import unused_name, with_names
from cluegym.envs.agent import Agent
from cluegym.envs.errors import InputError
from cluegym.envs.settings import Settings


@dataclass(frozen=True)
class Entrant:
    name: str
    agent: Agent
    settings: Any

    @property
    def assists(self) -> list[str]:
        return [*self.agent.assists, *(["consistent mask"] if self.settings.mask == "consistent" else [])]

    def identity(self) -> dict[str, Any]:
        """The fields with which every kind of result begins."""
        encoding = self.settings.arguments(self.settings.encoding_fields)
        return {"agent": self.name, "version": self.agent.version, "assists": self.assists, "encoding": encoding}


def entrants_for(agents: Any, settings: Settings, options: Mapping[str, Any]) -> list[Entrant]:
    """Loads one agent, a list of them, or a dict of them by name. A saved policy brings its own encoding."""
    named = with_names(agents)
    if not named:
        raise InputError("Give at least one agent.")
    entrants: list[Entrant] = []
    for name, given in named:
        agent = load_agent(given, settings, name or None)
        for key, value in agent.encoding.items():
            if key in options and options[key] != value:
                raise InputError(
                    f"{name or agent.name} was trained with {key}={value}, so it cannot be scored with "
                    f"{key}={options[key]}. Leave that option out: a saved policy brings its own."
                )
        entrants.append(Entrant(_unused(name or agent.name, entrants), agent, settings.replace(**agent.encoding)))
    return entrants


def as_opponent(agent: Agent, settings: Settings) -> Entrant:
    """As in the env, an opponent plays under the legal mask unless it brings its own."""
    return Entrant(agent.name, agent, settings.replace(mask="legal").replace(**agent.encoding))


def with_control(entrants: list[Entrant]) -> list[Entrant]:
    """Adds a random agent under the consistent mask if any agent has that help, to show what the mask alone does."""
    helped = [entrant for entrant in entrants if entrant.settings.mask == "consistent"]
    if not helped or any(entrant.agent.name == "random" for entrant in helped):
        return entrants
    settings = helped[0].settings
    return [*entrants, Entrant(_unused("random", entrants), load_agent("random", settings), settings)]


def _unused(name: str, entrants: list[Entrant]) -> str:
    return unused_name(name, {entrant.name for entrant in entrants})
