"""The kinds of network, by the names that recipes and policy files use."""

import torch

from cluegym.agents.codebreaker.history_network import HistoryNetwork
from cluegym.agents.codebreaker.network import BeliefNetwork
from cluegym.agents.network import Network, PlainNetwork
from cluegym.envs.errors import InputError, unknown
from cluegym.envs.settings import Settings

KINDS = ("shared", "mlp")


def network_class(kind: str, settings: Settings) -> type[Network]:
    if kind not in KINDS:
        raise unknown("network", kind, KINDS)
    if kind == "mlp":
        return PlainNetwork
    if settings.game == "codebreaker":
        if settings.note()["action_mode"] != "peg":
            raise InputError("The shared network places pegs. For action_mode='row' use network: mlp, or 'MlpPolicy'.")
        return BeliefNetwork if settings.observation == "belief" else HistoryNetwork
    if settings.observation != "belief":
        raise InputError(
            "The shared network reads beliefs. For observation='history' use network: mlp, or 'MlpPolicy'."
        )
    from cluegym.agents.davinci.network import GuessNetwork

    return GuessNetwork


def kind_of(network: Network) -> str:
    return "mlp" if isinstance(network, PlainNetwork) else "shared"


def network_with(weights: dict[str, torch.Tensor], kind: str, settings: Settings, width: int) -> Network:
    """A network with these weights. Building it leaves torch's global generator, which a learner may be using."""
    with torch.random.fork_rng(devices=[]):
        network = network_class(kind, settings)(settings, width)
    network.load_state_dict(weights)
    return network
