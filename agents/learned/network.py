"""What every network shares: its interface, the plain one, and the agent that plays one."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cluegym.envs.agent import Agent, View
from cluegym.envs.catalog import describe_rules
from cluegym.envs.errors import InputError
from cluegym.envs.settings import Settings

MASKED_LOGIT = -1e8
TIE_MARGIN = 1e-3
"""Logits this close are tied. Symmetric moves differ by rounding alone, which varies with batch and processor."""


class Network(nn.Module):
    """Maps observations (games, size) to logits (games, actions) and values (games,)."""

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__()
        self.settings = settings
        self.width = width

    @abstractmethod
    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]: ...

    def columns(self, observations: Tensor) -> dict[str, Tensor]:
        """The parts with the games as the last axis, along which sums over colors and slots run far faster."""
        layout, turned = self.settings.layout, observations.T.contiguous()
        return {part.name: turned[layout.slices[part.name]].view(*part.shape, -1) for part in layout.parts}


class Dense(nn.Linear):
    """A linear layer over the first axis, for tensors whose last axis is the games."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True, gain: float = 1.0) -> None:
        super().__init__(inputs, outputs, bias)
        nn.init.normal_(self.weight, std=gain * inputs**-0.5)

    def forward(self, input: Tensor) -> Tensor:
        flat = input.flatten(1)
        output = self.weight @ flat if self.bias is None else torch.addmm(self.bias[:, None], self.weight, flat)
        return output.view(self.out_features, *input.shape[1:])


class PlainNetwork(Network):
    """Two hidden layers for the logits and two for the value. It fits any encoding and shares nothing."""

    def __init__(self, settings: Settings, width: int) -> None:
        super().__init__(settings, width)
        self.actor = self._tower(settings.action_count, 0.01)
        self.critic = self._tower(1, 1.0)

    def _tower(self, outputs: int, gain: float) -> nn.Module:
        inputs, width = self.settings.layout.size, self.width
        return nn.Sequential(
            Dense(inputs, width), nn.ReLU(), Dense(width, width), nn.ReLU(), Dense(width, outputs, gain=gain)
        )

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.actor(observations.T).T, self.critic(observations.T)[0]


def masked(logits: Tensor, masks: Any) -> Tensor:
    if masks is None:
        return logits
    allowed = torch.as_tensor(masks, device=logits.device).bool().reshape(logits.shape)
    return torch.where(allowed, logits, MASKED_LOGIT)


def likeliest(logits: Tensor) -> Tensor:
    """The lowest action among those tied for the highest logit."""
    return (logits >= logits.amax(1, keepdim=True) - TIE_MARGIN).view(torch.uint8).argmax(1)


def sampled(probabilities: Tensor, fractions: Tensor) -> Tensor:
    """The action at each fraction of the cumulative probabilities, so never one of probability zero."""
    cumulative = probabilities.cumsum(1)
    return torch.searchsorted(cumulative, fractions[:, None] * (1 - 1e-6) * cumulative[:, -1:], right=True)[:, 0]


class LearnedAgent(Agent):
    """Plays a learned policy under the mask, on the encoding that it learned on: its likeliest action, or a sample."""

    learned = True

    def __init__(self, settings: Settings, name: str, sample: bool = False) -> None:
        self.settings = settings
        self.name = name
        self.deterministic = not sample
        self.encoding = settings.arguments(settings.encoding_fields)

    @abstractmethod
    def logits(self, observations: Tensor) -> Tensor: ...

    def check(self, settings: Settings) -> None:
        if describe_rules(settings) != describe_rules(self.settings):
            raise InputError(
                f"{self.name} was trained for {describe_rules(self.settings)}, and cannot play "
                f"{describe_rules(settings)}."
            )

    def _masked_logits(self, view: View) -> Tensor:
        self.check(view.settings)
        given = view.settings.arguments(view.settings.encoding_fields)
        if given != self.encoding:
            raise InputError(f"{self.name} was trained with {dict(self.encoding)}, but this env has {given}.")
        with torch.inference_mode():
            logits = self.logits(torch.from_numpy(view.observations)).cpu()
            if logits.isnan().any():
                raise InputError(f"{self.name} gives logits that are not numbers: its training diverged.")
            return masked(logits, view.masks)

    def act(self, view: View) -> np.ndarray:
        logits = self._masked_logits(view)
        if self.deterministic:
            return likeliest(logits).numpy()
        return sampled(logits.softmax(1), torch.from_numpy(view.fractions).float()).numpy()

    def probabilities(self, view: View) -> np.ndarray:
        return self._masked_logits(view).softmax(1).numpy()


class NetworkAgent(LearnedAgent):
    def __init__(self, network: Network, name: str, sample: bool = False) -> None:
        super().__init__(network.settings, name, sample)
        self.network = network

    def logits(self, observations: Tensor) -> Tensor:
        return self.network(observations.to(next(self.network.parameters()).device))[0]
