"""Behavior cloning: a network learns the moves of `best` on four fifths of the secrets, and is scored on the rest."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import cluegym

ENV = "CodeBreaker-Medium-v0"


def demonstrations() -> list[torch.Tensor]:
    """Every move that `best` makes against the training secrets."""
    with tempfile.TemporaryDirectory() as folder:
        cluegym.evaluate(ENV, "best", secrets="train", record=Path(folder) / "best.jsonl")
        episodes = list(cluegym.transitions(Path(folder) / "best.jsonl"))
    keys = "observations", "masks", "actions"
    return [torch.from_numpy(np.concatenate([episode[key] for episode in episodes])) for key in keys]


def masked_logits(network: nn.Module, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    return network(observations).masked_fill(masks == 0, -torch.inf)


def cloned(observations: torch.Tensor, masks: torch.Tensor, actions: torch.Tensor, updates: int = 800) -> nn.Module:
    torch.manual_seed(0)
    width = 128
    network = nn.Sequential(nn.Linear(observations.shape[1], width), nn.ReLU(), nn.Linear(width, masks.shape[1]))
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-2, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, updates)
    for _ in range(updates):
        batch = torch.randint(len(actions), (256,))
        loss = nn.functional.cross_entropy(masked_logits(network, observations[batch], masks[batch]), actions[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network


class Clone(cluegym.Agent):
    name, assists, deterministic, learned = "clone", ("imitation",), True, True

    def __init__(self, network: nn.Module) -> None:
        self.network = network

    @torch.no_grad()
    def act(self, view) -> np.ndarray:
        return masked_logits(self.network, torch.tensor(view.observations), torch.tensor(view.masks)).argmax(1).numpy()


if __name__ == "__main__":
    clone = Clone(cloned(*demonstrations()))
    for secrets in ("train", "test"):
        print(cluegym.evaluate(ENV, [clone, "best", "consistent"], secrets=secrets))
