"""Who a learner plays: the recipe's fixed opponents, and a pool of its own past checkpoints."""

from typing import Any

from torch import Tensor

from cluegym.agents import load_agent
from cluegym.agents.learned.kinds import network_with
from cluegym.agents.learned.network import Network, NetworkAgent
from cluegym.envs.catalog import GAMES
from cluegym.envs.settings import Settings
from cluegym.training.recipe import Recipe

_PREFIX = "pool."


class OpponentPool:
    def __init__(self, recipe: Recipe, settings: Settings) -> None:
        self._recipe = recipe
        self._mixture_class = GAMES[settings.game].load("envs.{game}.opponents:Mixture")
        loaded = {name: load_agent(name, settings) for name in recipe.opponents}
        self.fixed = [loaded[name] for name in recipe.opponents]
        self.past: dict[int, NetworkAgent] = {}
        """By the step at which each was taken. They sample their moves, so that the learner meets varied play."""

    def add(self, steps: int, like: Network, weights: dict[str, Tensor]) -> None:
        network = network_with(weights, like.kind, like.settings, like.width).requires_grad_(False)
        self.past[steps] = NetworkAgent(network, f"checkpoint at step {steps}", sample=True)
        self.past = dict(sorted(self.past.items())[-self._recipe.pool_size :])

    def mixture(self) -> Any:
        share = self._recipe.self_play if self.past else 0.0
        weights = [(1 - share) / len(self.fixed)] * len(self.fixed) + [share / len(self.past) for _ in self.past]
        return self._mixture_class([*self.fixed, *self.past.values()], weights)

    def tensors(self) -> dict[str, Tensor]:
        """The pool, to be saved in the one file of a checkpoint."""
        return {
            f"{_PREFIX}{steps}.{name}": weight
            for steps, agent in self.past.items()
            for name, weight in agent.network.state_dict().items()
        }

    def restore(self, tensors: dict[str, Tensor], like: Network) -> None:
        for steps in {name.split(".")[1] for name in tensors if name.startswith(_PREFIX)}:
            self.add(int(steps), like, {name: tensors[f"{_PREFIX}{steps}.{name}"] for name in like.state_dict()})
