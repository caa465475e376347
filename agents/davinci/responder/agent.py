"""The responder as an agent. Like any other it is handed only its own view; of the target it has only the policy."""

import numpy as np

from cluegym.agents.davinci.deals import MAX_DEALS
from cluegym.agents.davinci.responder.lookahead import choose_moves, stand_in_for
from cluegym.agents.davinci.responder.reading import Reader
from cluegym.agents.davinci.search import MAX_ROLLOUTS
from cluegym.agents.davinci.target import Target
from cluegym.agents.game_agents import agents_of
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.rules import GUESS, GUESS_OR_STOP, OPENING_DRAW
from cluegym.envs.davinci.view import DavinciView
from cluegym.envs.errors import whole_number
from cluegym.envs.machinery.threads import run_split

DEFAULT_ROLLOUTS = 1000
PLAIN_SAMPLES = 400
_GAMES_AT_ONCE = 64
"""Each takes up to 3 MB while its deals are weighed."""


class Responder(Agent):
    """With no rollouts it is the plain responder, which names the likeliest tile over 400 deals, never stops, and
    otherwise moves as `trained-v1` does. Rollouts let it stop, bluff, and choose its draws, places and reveals."""

    name = "responder"
    version = "1"
    deterministic = False

    def __init__(self, target: Target, rollouts: int | None = None) -> None:
        """`rollouts` is the budget for a guess. Any other move gets half."""
        self.rollouts = DEFAULT_ROLLOUTS if rollouts is None else whole_number("rollouts", rollouts, 0, MAX_ROLLOUTS)
        self.assists = ("opponent's policy", *["search"] * bool(self.rollouts))
        self._habit = agents_of("davinci").built_in["trained-v1"](target.settings)
        self.encoding = self._habit.encoding
        self._reader, self._stand_in = Reader(target), stand_in_for(target).cumsum()

    def act(self, view: DavinciView) -> np.ndarray:
        states, actions = view.states, np.zeros(len(view), np.int64)
        is_guess = np.isin(states["phase"], (GUESS, GUESS_OR_STOP))
        if len(others := np.flatnonzero(~is_guess)):
            parts = (each.take(others) for each in (states, view.seats, view.noise, view.episodes))
            actions[others] = self._habit.act(DavinciView(view.settings, *parts))
        # The habit has learned how to open the full game, but not a small one.
        is_open_choice = ~states["opening"] | ((states["phase"] == OPENING_DRAW) & view.settings.is_small)
        is_weighed = is_guess | (bool(self.rollouts) & is_open_choice & (view.masks.sum(1) > 1))
        weighed = np.flatnonzero(is_weighed & ~view.finished & (view.seats == states["mover"]))
        for first in range(0, len(weighed), _GAMES_AT_ONCE):
            games = weighed[first : first + _GAMES_AT_ONCE]
            actions[games] = self._choose(states.take(games), view.noise[games, None].copy(), actions[games])
        return actions

    def _choose(self, states: np.ndarray, streams: np.ndarray, actions: np.ndarray) -> np.ndarray:
        deals, is_complete = self._reader.weighed_deals(states, streams, MAX_DEALS if self.rollouts else PLAIN_SAMPLES)
        arguments = states, deals, is_complete, self._stand_in, self.rollouts, streams, actions
        run_split(choose_moves, len(states), 1 if self.rollouts else _GAMES_AT_ONCE, *arguments)
        return actions
