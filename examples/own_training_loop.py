"""Your own training loop on the native batch: a masked actor-critic, with one update for each step."""

import gymnasium
import numpy as np
import torch
from torch import nn

import cluegym

ENV, GAMES, STEPS = "CodeBreaker-Easy-v0", 512, 1500

torch.manual_seed(0)
envs = gymnasium.make_vec(ENV, GAMES, autoreset_mode="SameStep", shaping="information", shaping_scale=0.3)
size, actions = envs.single_observation_space.shape[0], int(envs.single_action_space.n)
network = nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, actions + 1))  # the logits, and the value
optimizer = torch.optim.Adam(network.parameters(), 0.003)


def policy_and_value(observations: np.ndarray, masks: np.ndarray):
    outputs = network(torch.from_numpy(observations))
    logits = outputs[..., :-1].masked_fill(torch.from_numpy(masks == 0), -1e8)
    return torch.distributions.Categorical(logits=logits), outputs[..., -1]


observations, infos = envs.reset(seed=0)
for _ in range(STEPS):
    policy, value = policy_and_value(observations, infos["action_mask"])
    moves = policy.sample()
    observations, rewards, ended, _, infos = envs.step(moves.numpy())
    later = policy_and_value(observations, infos["action_mask"])[1].detach()
    advantage = torch.from_numpy(rewards).float() + 0.95 * later * torch.from_numpy(~ended) - value
    loss = advantage**2 - advantage.detach() * policy.log_prob(moves) - 0.05 * policy.entropy()
    optimizer.zero_grad()
    loss.mean().backward()
    optimizer.step()


def learner(observation: np.ndarray, action_mask: np.ndarray) -> int:
    return int(policy_and_value(observation, action_mask)[0].mode)


print(cluegym.evaluate(ENV, [learner, "entropy"]))
