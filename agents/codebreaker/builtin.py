"""The Code Breaker agents that need no network, by name, weakest first."""

from collections.abc import Callable
from functools import partial

from cluegym.agents.codebreaker.baselines import ConsistentAgent, FirstAgent, OneStepAgent
from cluegym.agents.codebreaker.best import best_agent
from cluegym.agents.codebreaker.one_step import SCALES
from cluegym.agents.random import RandomAgent
from cluegym.envs.agent import Agent
from cluegym.envs.codebreaker.settings import CodeBreakerSettings

BUILT_IN: dict[str, Callable[[CodeBreakerSettings], Agent]] = {
    "random": lambda settings: RandomAgent(),
    "first": lambda settings: FirstAgent(),
    "consistent": lambda settings: ConsistentAgent(),
    **{name: partial(OneStepAgent, name) for name in SCALES},
    "best": best_agent,
}
