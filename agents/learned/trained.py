"""The policies that ship with the package, each named for the recipe that made it. Importing this loads no torch."""

from pathlib import Path

from cluegym.envs.agent import Agent
from cluegym.envs.settings import Settings

VERSION = "2"
FOLDER = Path(__file__).parent / "data"


def shipped_path(recipe: str) -> Path:
    return FOLDER / f"{recipe}.safetensors"


def shipped_recipes() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.safetensors"))


def trained_agent(recipe: str, settings: Settings) -> Agent:
    """The agent `trained`: this recipe's policy, playing the rules of `settings`."""
    from cluegym.agents.learned.network import NetworkAgent
    from cluegym.agents.learned.policy_file import PolicyFile

    policy = PolicyFile.read(shipped_path(recipe))
    agent = NetworkAgent(
        policy.network(policy.settings.replace(**settings.arguments(settings.rule_fields))), "trained", policy.sample
    )
    agent.version = VERSION
    return agent
