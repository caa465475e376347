"""The kinds of network, by the names that recipes and policy files use."""

import torch

from cluegym.agents.game_agents import agents_of
from cluegym.agents.learned.network import Network, PlainNetwork
from cluegym.envs.errors import unknown
from cluegym.envs.settings import Settings

KINDS = ("shared", "mlp")


def network_class(kind: str, settings: Settings) -> type[Network]:
    if kind not in KINDS:
        raise unknown("network", kind, KINDS)
    return PlainNetwork if kind == "mlp" else agents_of(settings.game).shared_network(settings)


def kind_of(network: Network) -> str:
    return "mlp" if isinstance(network, PlainNetwork) else "shared"


def network_with(weights: dict[str, torch.Tensor], kind: str, settings: Settings, width: int) -> Network:
    return network_class(kind, settings).with_weights(weights, settings, width)
