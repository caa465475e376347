"""The built-in Davinci agents by name, weakest first."""

from collections.abc import Callable

from cluegym.agents.davinci.search import SearchAgent
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.settings import DavinciSettings

BUILT_IN: dict[str, Callable[[DavinciSettings], Agent]] = {
    "random": lambda settings: Baseline("random"),
    "consistent": lambda settings: Baseline("consistent"),
    "greedy": lambda settings: Baseline("greedy"),
    "expert": lambda settings: Baseline("expert"),
    "search": lambda settings: SearchAgent(),
}
