"""How `search` plays under one set of rules: a responder to opponents whose policy it must work out."""

import numpy as np
import torch

from cluegym.agents.davinci.networks.reading import ReadingNetwork
from cluegym.agents.davinci.responder.agent import DealWeigher
from cluegym.agents.game_agents import agents_of
from cluegym.agents.learned.network import NetworkAgent, masked
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.core.baselines import BASELINE_NAMES
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.rules import FIRST_GUESS, MAX_ROW, VALUES
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.davinci.view import DavinciView

_SAMPLES = 400
_SLIP = 0.15
"""The chance that an opponent leaves its model for one move, and plays as `trained` would."""
_SHARPNESS = 3
_POLICY_WEIGHT = 0.01
"""A move starts ahead by this times the log of the chance that the network gives it."""
_LEAST_CHANCE = 1e-4
_LEARNED_STAND_IN = (0.0, 0.0, 0.4, 0.6)
"""In rollouts, `greedy` and `expert` play for a learned model in these shares."""


class _Models:
    """The four baselines, `trained`, and a sharper `trained` for the policies that play their likeliest move."""

    priors = np.array([0.02, 0.05, 0.13, 0.2, 0.4, 0.2])
    stand_ins = np.vstack([np.eye(len(BASELINE_NAMES)), _LEARNED_STAND_IN, _LEARNED_STAND_IN])
    has_memory = False

    def __init__(self, trained: Agent, settings: DavinciSettings) -> None:
        self._agents = [*map(Baseline, BASELINE_NAMES), trained]
        self._settings = settings.replace(**trained.encoding)

    def chances_of(self, states: np.ndarray, actions: np.ndarray, episodes: np.ndarray | None) -> np.ndarray:
        unused = np.zeros(len(states), np.int64)
        view = DavinciView(self._settings, states, states["mover"].copy(), unused.astype(np.uint64), unused)
        policies = [np.asarray(agent.probabilities(view)) for agent in self._agents]
        sharper = policies[-1] ** _SHARPNESS
        policies.append(sharper / sharper.sum(1, keepdims=True))
        chances = np.stack([policy[np.arange(len(states)), actions] for policy in policies], 1)
        return (1 - _SLIP) * chances + _SLIP * chances[:, [len(BASELINE_NAMES)]]


class Searcher(DealWeigher):
    habit: NetworkAgent

    def __init__(self, settings: DavinciSettings, rollouts: int) -> None:
        trained = agents_of("davinci").built_in["trained"](settings)
        super().__init__(_Models(trained, settings), _Models.stand_ins, trained, rollouts, min(rollouts, _SAMPLES))

    def odds(self, view: DavinciView) -> np.ndarray:
        deals = self.reader.weighed_deals(view.states.copy(), view.noise[:, None].copy(), self.samples).deals
        return _odds_over(deals, view.settings.action_count)

    def _head_starts(self, view: DavinciView, deals: np.ndarray, habits: np.ndarray) -> np.ndarray:
        """Rollouts cannot tell what a move gives away to an opponent who reads, and the network has learned that.
        It is asked with the odds over the weighed deals in the place of its own reading."""
        network, odds = self.habit.network, _odds_over(deals, view.settings.action_count)[:, FIRST_GUESS:]
        assert isinstance(network, ReadingNetwork)
        odds = odds.reshape(len(view), -1, MAX_ROW, VALUES).astype(np.float32)
        with self.habit.inference():
            logits, _ = network(torch.from_numpy(view.observations), torch.from_numpy(odds))
            return _POLICY_WEIGHT * np.log(masked(logits, view.masks).double().softmax(1).numpy() + _LEAST_CHANCE)


def _odds_over(all_deals: np.ndarray, action_count: int) -> np.ndarray:
    """For each game's `DEALS`, the odds that each action is a right guess."""
    odds = np.zeros((len(all_deals), action_count))
    for line, deals in zip(odds, all_deals, strict=True):
        count, hidden = deals["count"], deals["hidden_count"]
        guesses = FIRST_GUESS + deals["spot"][:hidden] * VALUES + deals["tiles"][:count, :hidden] // 2
        line += np.bincount(guesses.ravel(), deals["weight"][:count].repeat(hidden), action_count)
        line /= deals["weight"][:count].sum()
    return odds
