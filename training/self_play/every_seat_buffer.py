"""Advantages for games in which the learner takes every seat.

Each seat's moves form a trajectory of their own, just as if the other seats were part of its env. A move's reward is
all that its seat is paid until that seat's next move, and the value that follows it is the one at that next move.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from torch import Tensor

from cluegym.training.learner import LeanRolloutBuffer
from cluegym.training.self_play.every_seat_env import EverySeatEnv, Moves
from cluegym.training.self_play.game_parts import open_games


class EverySeatBuffer(LeanRolloutBuffer):
    def __init__(self, model: MaskablePPO, env: EverySeatEnv, reward_scale: float) -> None:
        spaces, discounts = (env.observation_space, env.action_space), (model.gae_lambda, model.gamma)
        super().__init__(model.n_steps, *spaces, model.device, *discounts, env.num_envs, reward_scale=reward_scale)
        self._policy, self._env, self._copies = model.policy, env, open_games(env.settings, env.num_envs)

    def reset(self) -> None:
        super().reset()
        self._moves: list[Moves] = []

    def add(self, *arguments: Any, **keywords: Any) -> None:
        super().add(*arguments, **keywords)
        self._moves.append(self._env.last_moves)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        """Walks backwards. For each game and seat, it keeps what follows that seat's latest move before this step."""
        rewards, next_values = self._look_ahead()
        next_advantages, games = np.zeros_like(next_values), np.arange(self.n_envs)
        for step, moves in reversed(list(enumerate(self._moves))):
            rewards[moves.ended] = next_values[moves.ended] = next_advantages[moves.ended] = 0
            rewards += moves.rewards
            own = games, moves.movers
            self.rewards[step] = self.reward_scale * rewards[own]
            surprise = self.rewards[step] + self.gamma * next_values[own] - self.values[step]
            self.advantages[step] = surprise + self.gamma * self.gae_lambda * next_advantages[own]
            rewards[own], next_values[own], next_advantages[own] = 0, self.values[step], self.advantages[step]
        self.returns = self.advantages + self.values

    @torch.no_grad()
    def _look_ahead(self) -> tuple[np.ndarray, np.ndarray]:
        """What each seat is paid from the rollout's edge until its next move, and its value there: (games, seats) each.

        The network has learned the values only of seats that are to move, so copies of the games are played on until
        each seat has come to move or has finished. To leave out the moves that still wait for their outcome would be
        biased, because it is mostly a bad move that passes the turn.
        """
        copies = self._copies
        copies.copy_from(self._env.games)
        earned_before, waiting = copies.earned, ~copies.finished
        rewards, next_values = np.zeros(waiting.shape), np.zeros(waiting.shape)
        while len(games := np.flatnonzero(waiting.any(1))):
            view, movers = copies.view(games), copies.movers[games]
            actions, values, _ = self._policy(self.to_torch(view.observations, copy=False), action_masks=view.masks)
            arrived = waiting[games, movers]
            next_values[games[arrived], movers[arrived]] = values.cpu().numpy()[arrived, 0]
            waiting[games, movers] = False
            copies.play(games, actions.cpu().numpy())
            rewards[waiting] = (copies.earned - earned_before)[waiting]
            waiting &= ~copies.finished
        return rewards, next_values
