"""Davinci opponents from whatever a user calls an agent."""

from typing import Any

from cluegym.agents.loading import load_agent
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.opponents import Mixture
from cluegym.envs.davinci.settings import DavinciSettings


def load_opponents(opponents: Any, settings: DavinciSettings) -> Agent | Mixture | list[Agent | Mixture]:
    """One agent for all seats, or a list with one each, leftwards from the learner."""
    loaded: dict[str, Agent] = {}  # one object for each name, so that it moves for all its seats in one call

    def load(opponent: Any) -> Agent | Mixture:
        if isinstance(opponent, str):
            return loaded.get(opponent) or loaded.setdefault(opponent, load_agent(opponent, settings))
        return opponent if isinstance(opponent, Mixture) else load_agent(opponent, settings)

    return [load(each) for each in opponents] if isinstance(opponents, list | tuple) else load(opponents)
