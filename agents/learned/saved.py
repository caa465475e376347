"""Agents from a user's runs and Stable-Baselines3 models."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cluegym.agents.learned.network import LearnedAgent, NetworkAgent
from cluegym.agents.learned.policy_file import PolicyFile, policy_path
from cluegym.envs.agent import Agent
from cluegym.envs.catalog import settings_of_space
from cluegym.envs.errors import InputError
from cluegym.envs.settings import SPACE_NOTE, Settings


class ModelAgent(LearnedAgent):
    """Any Stable-Baselines3 policy over discrete actions. It plays under the mask even if it learned without."""

    def __init__(self, policy: Any, settings: Settings, name: str) -> None:
        super().__init__(settings, name)
        self.policy = policy

    def logits(self, observations: Tensor) -> Tensor:
        observations = observations.to(self.policy.device)
        self.policy.set_training_mode(False)
        if hasattr(self.policy, "network"):
            return self.policy.network(observations)[0]
        if hasattr(self.policy, "q_net"):
            return self.policy.q_net(observations)
        return self.policy.get_distribution(observations).distribution.logits


def model_agent(model: Any, settings: Settings, name: str) -> Agent:
    policy = getattr(model, "policy", model)
    if hasattr(model.observation_space, SPACE_NOTE):
        own = settings_of_space(model.observation_space)
    elif (model.observation_space.shape, getattr(model.action_space, "n", None)) == (
        (settings.layout.size,),
        settings.action_count,
    ):
        own = settings
    else:
        raise InputError(
            f"{name} takes {model.observation_space} and plays {model.action_space}, but this env has "
            f"{settings.layout.size} observed values and {settings.action_count} actions."
        )
    agent = ModelAgent(policy, own, name)
    agent.check(settings)
    return agent


def load_saved(path: Path, settings: Settings, name: str) -> Agent:
    """The agent in a run folder, a policy file or a Stable-Baselines3 `.zip`. Only the last is unpickled."""
    if path.suffix.lower() == ".zip":
        return model_agent(_load_zipped_policy(path), settings, name)
    agent = NetworkAgent(PolicyFile.read(policy_path(path)).network(), name)
    agent.check(settings)
    return agent


def _load_zipped_policy(path: Path) -> Any:
    """The policy alone: `MaskablePPO.load` would reseed the global generators and allocate a rollout buffer."""
    from stable_baselines3.common.save_util import load_from_zip_file

    try:
        with torch.random.fork_rng(devices=[]):
            data, parameters, _ = load_from_zip_file(path, device="cpu")
            if data is None:
                raise ValueError("it has no data")
            arguments = data["observation_space"], data["action_space"], lambda _: 0.0
            policy = data["policy_class"](*arguments, **data["policy_kwargs"])
            policy.load_state_dict(parameters["policy"])
    except Exception as error:
        raise InputError(
            f"{path} is cut short, damaged or not a Stable-Baselines3 model ({type(error).__name__}: {error})."
        ) from error
    return policy
