"""Self-play on the multi-agent Davinci env with RLlib's PPO and action masks. See docs/ray.md for what to install.

python examples/rllib_davinci.py [--iterations N] [--steps N] [--players N] [--games N]
"""

import argparse
import warnings
from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import Tensor, nn

import cluegym
from cluegym.envs import davinci_v0
from cluegym.evaluation.ray_session import ray_session

FIRST_GUESS = 29
MASKED_LOGIT = -1e8


def make_env(arguments: dict[str, Any]) -> PettingZooEnv:
    # A masked move would stop the run instead of forfeiting a game.
    return PettingZooEnv(davinci_v0.env(**arguments, on_illegal="raise"))


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """Scores every guess from its exact odds with the same few weights, and the other moves from the whole view."""

    def setup(self) -> None:
        env = davinci_v0.env(**self.model_config["env"])
        self.layout = env.settings.layout
        self.body = nn.Sequential(nn.Linear(self.layout.size, 32), nn.Tanh())
        self.plain_moves, self.value = nn.Linear(32, FIRST_GUESS), nn.Linear(32, 1)
        self.guesses = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 1))

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        summary = self.body(seen["observation"])
        odds = self.layout.unpack(seen["observation"])["belief"].flatten(1)  # in the order of the guess actions
        logits = torch.cat([self.plain_moves(summary), self.guesses(odds[..., None])[..., 0]], 1)
        values = self.value(summary)[:, 0]
        masked = torch.where(seen["action_mask"].bool(), logits, MASKED_LOGIT)
        return {Columns.ACTION_DIST_INPUTS: masked, Columns.EMBEDDINGS: values}

    def compute_values(self, batch: dict[str, Any], embeddings: Tensor | None = None) -> Tensor:
        return self._forward(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings


class ModuleAgent(cluegym.Agent):
    """Lets the harness score the module. It samples its moves, as it does in training."""

    name = "rllib"

    def __init__(self, module: MaskedModule) -> None:
        self.module = module

    def act(self, view: Any) -> np.ndarray:
        seen = {"observation": torch.from_numpy(view.observations), "action_mask": torch.from_numpy(view.masks)}
        logits = self.module.forward_inference({Columns.OBS: seen})[Columns.ACTION_DIST_INPUTS]
        return torch.distributions.Categorical(logits=logits).sample().numpy()


def configure(arguments: dict[str, Any], steps: int) -> PPOConfig:
    register_env("davinci", make_env)
    return (
        PPOConfig()
        # RLlib's check of an env plays a move without looking at the mask.
        .environment("davinci", env_config=arguments, disable_env_checking=True)
        # One policy plays every seat: observations and actions are relative to the seat.
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule, model_config={"env": arguments}))
        # Raise num_env_runners to play on more cores.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .training(
            train_batch_size_per_learner=steps,
            minibatch_size=min(steps, 128),
            num_epochs=2,
            lr=5e-3,
            gamma=1.0,
            lambda_=0.8,
            use_kl_loss=False,
            grad_clip=0.5,
        )
        .debugging(seed=0, log_level="ERROR", log_sys_usage=False)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Train Davinci Code by self-play on RLlib.")
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("--steps", type=int, default=2048, help="moves in an iteration")
    parser.add_argument("--players", type=int, choices=(2, 3, 4), default=2)
    parser.add_argument("--games", type=int, default=1000, help="games in the evaluations before and after")
    given = parser.parse_args()
    arguments = {"players": given.players}
    warnings.simplefilter("ignore", DeprecationWarning)  # RLlib's, about its own insides

    with ray_session():  # like ray.init(), but on 127.0.0.1 alone
        algorithm = configure(arguments, given.steps).build_algo()
        agent = ModuleAgent(algorithm.get_module("shared"))

        def score(when: str) -> None:
            for opponent in ("random", "consistent"):
                options = arguments | {"opponents": opponent}
                result = cluegym.evaluate("Davinci-v0", agent, games=given.games, options=options)[0]
                low, high = result.win_rate_interval
                print(f"{when}: wins {result.win_rate:.1%} ({low:.1%} to {high:.1%}) against {opponent}")

        score("Before")
        for _ in range(given.iterations):
            played = algorithm.train()["env_runners"]
            moves, length = played["num_env_steps_sampled_lifetime"], played.get("episode_len_mean", float("nan"))
            print(f"{moves:7,.0f} moves, {length:.1f} a game", flush=True)
        score("After")
        algorithm.stop()


if __name__ == "__main__":
    main()
