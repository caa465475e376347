"""The `search` agent: it draws deals from its own belief, reads the opponents' guesses, and rolls moves out."""

import numpy as np

from cluegym.agents.davinci.deals import DEALS, MAX_DEALS, draw_deals
from cluegym.agents.davinci.opponent_model import read_guesses
from cluegym.agents.davinci.rollouts import CANDIDATES, best_candidate
from cluegym.envs.agent import Agent
from cluegym.envs.davinci.core.baselines import EXPERT, TIED, baseline_action, best_odds, list_guesses, pick_choice
from cluegym.envs.davinci.core.beliefs import survey, weigh
from cluegym.envs.davinci.core.counting import WORK
from cluegym.envs.davinci.core.engine import is_guessing, plain_actions
from cluegym.envs.davinci.rules import DRAW, FIRST_GUESS, GUESS_OR_STOP, OPENING_DRAW, STOP, VALUES
from cluegym.envs.davinci.view import DavinciView
from cluegym.envs.errors import whole_number
from cluegym.envs.machinery.bits import lowest_bit, popcount, scratch
from cluegym.envs.machinery.compiled import Struct, inner, kernel
from cluegym.envs.machinery.streams import next_fraction
from cluegym.envs.machinery.threads import run_split

MAX_ROLLOUTS = 1_000_000
DEFAULT_ROLLOUTS = {
    (2, False): 2000,
    (3, False): 1000,
    (4, False): 500,
    (2, True): 1500,
    (3, True): 300,
    (4, True): 100,
}
"""By the number of players and whether there are dashes, since both make a rollout slower."""

MOST_GUESSES = 6
LEAST_SHARE = 0.6
"""A guess is tried only if its odds are at least this share of the likeliest guess's."""
ODDS_HEAD_START, HABIT_HEAD_START = 0.3, 0.03
"""Rollouts are noisy, so some moves start ahead: a guess by the first figure times its odds, and the color that
`expert` would draw by the second."""


class SearchAgent(Agent):
    name = "search"
    version = "1"
    assists = ("search",)
    deterministic = False

    def __init__(self, rollouts: int | None = None) -> None:
        """`rollouts` is the budget for a guess; a draw or a placement gets half. None suits it to the variant."""
        self.rollouts = None if rollouts is None else whole_number("rollouts", rollouts, 1, MAX_ROLLOUTS)

    def act(self, view: DavinciView) -> np.ndarray:
        states = view.states
        actions, is_idle = np.zeros(len(states), np.int64), view.finished | (view.seats != states["mover"])
        rollouts = self.rollouts or DEFAULT_ROLLOUTS[view.settings.players, view.settings.dashes]
        run_split(_search_games, len(states), 1, states, is_idle, view.noise, rollouts, actions)
        return actions


@inner
def add_candidate(candidates: Struct, action: int, head_start: float) -> None:
    index = candidates.count
    candidates.action[index], candidates.head_start[index], candidates.worth[index] = action, head_start, 0.0
    candidates.count += 1


@inner
def add_guesses(work: Struct, deals: Struct, may_stop: bool, candidates: Struct) -> None:
    """The guesses that are likeliest over the weighed deals, and the stop."""
    for hidden in range(deals.hidden_count):
        for value in range(VALUES):
            work.odds[hidden, value] = 0.0
        for deal in range(deals.count):
            work.odds[hidden, deals.tiles[deal, hidden] >> 1] += deals.weight[deal]
    top = 0.0
    while candidates.count < MOST_GUESSES:
        best_hidden, best_value, odds = 0, 0, 0.0
        for hidden in range(deals.hidden_count):
            for value in range(VALUES):
                if work.odds[hidden, value] > odds:
                    best_hidden, best_value, odds = hidden, value, work.odds[hidden, value]
        top = max(top, odds)
        if odds < LEAST_SHARE * top:
            break
        work.odds[best_hidden, best_value] = 0.0
        add_candidate(
            candidates, FIRST_GUESS + deals.spot[best_hidden] * VALUES + best_value, ODDS_HEAD_START * (odds - top)
        )
    if may_stop:
        add_candidate(candidates, STOP, 0.0)


@inner
def _search(views: np.ndarray, work: Struct, deals: Struct, rollouts: int, stream: np.ndarray) -> int:
    """The action in `views[0]`: an array, since compiled code can copy a struct only out of one."""
    game, candidates = views[0], scratch(1, CANDIDATES)[0]
    options, habit = plain_actions(game), baseline_action(game, work, EXPERT, next_fraction(stream))
    if game.phase == OPENING_DRAW or (popcount(options) == 1 and not is_guessing(game)):
        return habit
    survey(game, game.mover, work)
    if is_guessing(game):
        weigh(game, game.mover, work, False)
        if best_odds(work) > TIED:  # a sure guess risks nothing
            list_guesses(work, TIED, False)
            return pick_choice(work, next_fraction(stream))
    draw_deals(game, work, min(rollouts // 2 + 1, MAX_DEALS), next_fraction(stream), deals)
    read_guesses(views, work, deals)
    candidates.count = 0
    if is_guessing(game):
        add_guesses(work, deals, game.phase == GUESS_OR_STOP, candidates)
    else:
        while options:
            action = lowest_bit(options)
            options &= options - 1
            add_candidate(candidates, action, HABIT_HEAD_START if game.phase == DRAW and action == habit else 0.0)
        rollouts //= 2
    return best_candidate(views, work, deals, rollouts, stream, candidates)


@kernel
def _search_games(
    states: np.ndarray,
    is_idle: np.ndarray,
    noise: np.ndarray,
    rollouts: int,
    actions: np.ndarray,
    start: int,
    stop: int,
) -> None:
    work, deals, stream = scratch(1, WORK)[0], scratch(1, DEALS)[0], scratch(1, np.uint64)
    for index in range(start, stop):
        if not is_idle[index]:
            stream[0] = noise[index]
            actions[index] = _search(states[index : index + 1], work, deals, rollouts, stream)
