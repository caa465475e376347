"""The agent that plays any allowed action, in either game."""

import numpy as np

from cluegym.envs.agent import Agent, View
from cluegym.envs.machinery.compiled import kernel


class RandomAgent(Agent):
    name = "random"
    deterministic = False

    def act(self, view: View) -> np.ndarray:
        actions = np.empty(len(view), np.int64)
        _pick_allowed(view.masks, view.fractions, actions)
        return actions


@kernel
def _pick_allowed(masks: np.ndarray, fractions: np.ndarray, actions: np.ndarray) -> None:
    for game in range(len(masks)):
        allowed = 0
        for action in range(masks.shape[1]):
            allowed += masks[game, action]
        rank = int(fractions[game] * allowed)
        for action in range(masks.shape[1]):
            rank -= masks[game, action]
            if rank < 0:
                actions[game] = action
                break
