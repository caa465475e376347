"""The odds that `search` itself gives each guess. Unlike the exact odds, they heed what the opponents have guessed."""

import numpy as np

from cluegym.agents.davinci.deals import DEALS, MAX_DEALS, draw_deals
from cluegym.agents.davinci.opponent_model import read_guesses
from cluegym.envs.davinci.core.beliefs import survey
from cluegym.envs.davinci.core.counting import WORK
from cluegym.envs.davinci.rules import FIRST_GUESS, VALUES
from cluegym.envs.davinci.view import DavinciView
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import kernel


def search_odds(view: DavinciView) -> np.ndarray:
    """By action, the odds that each guess is right, in a view of one game whose seat is to guess."""
    odds = np.zeros(view.settings.action_count)
    _weigh_guesses(view.states, float(view.fractions[0]), odds)
    return odds


@kernel
def _weigh_guesses(states: np.ndarray, offset: float, odds: np.ndarray) -> None:
    work, deals = scratch(1, WORK)[0], scratch(1, DEALS)[0]
    survey(states[0], states[0].mover, work)
    draw_deals(states[0], work, MAX_DEALS, offset, deals)
    read_guesses(states, work, deals)
    for hidden in range(deals.hidden_count):
        for deal in range(deals.count):
            odds[FIRST_GUESS + deals.spot[hidden] * VALUES + (deals.tiles[deal, hidden] >> 1)] += deals.weight[deal]
