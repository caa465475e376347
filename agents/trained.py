"""The agent `trained`: the policies that ship with the package, each named for the recipe that made it."""

from pathlib import Path

from cluegym.agents.network import NetworkAgent
from cluegym.agents.policy_file import PolicyFile
from cluegym.envs.catalog import describe_rules
from cluegym.envs.codebreaker.levels import LEVELS
from cluegym.envs.errors import InputError
from cluegym.envs.settings import Settings

VERSION = "1"
FOLDER = Path(__file__).parent / "data"

_DAVINCI_RECIPES = {
    # (more than two players, dashes). A match is played as three games.
    (False, False): "davinci",
    (False, True): "davinci-advanced",
    (True, False): "davinci-four",
    (True, True): "davinci-three-advanced",
}


def shipped_path(recipe: str) -> Path:
    return FOLDER / f"{recipe}.safetensors"


def recipe_for(settings: Settings) -> str:
    """The recipe whose policy plays these settings."""
    rules = settings.arguments(settings.rule_fields)
    if settings.game == "davinci":
        return _DAVINCI_RECIPES[rules["players"] > 2, rules["dashes"]]
    for level, size in LEVELS.items():
        if rules == size:
            by_history = f"codebreaker-{level}-history"
            has_one = settings.observation == "history" and shipped_path(by_history).exists()
            return by_history if has_one else f"codebreaker-{level}"
    raise InputError(
        f"trained has policies for the levels {', '.join(LEVELS)}, but none for {describe_rules(settings)}. "
        "Train one with `cluegym train`."
    )


def trained_agent(settings: Settings) -> NetworkAgent:
    policy = PolicyFile.read(shipped_path(recipe_for(settings)))
    agent = NetworkAgent(policy.network(policy.settings.replace(**settings.arguments(settings.rule_fields))), "trained")
    agent.version = VERSION
    return agent
