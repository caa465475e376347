"""The moves that are worth playing out, and what a played-out game is worth."""

import numpy as np

from cluegym.envs.davinci.rules import FIRST_GUESS, MATCH_GAMES, MAX_ROW, STOP, VALUES
from cluegym.envs.machinery.compiled import Struct, inner

MOST_GUESSES = 6
LEAST_SHARE = 0.6
"""A guess is tried only if its odds are at least this share of the likeliest guess's."""
ODDS_HEAD_START = 0.3
"""Rollouts are noisy, so a guess starts ahead by this times its odds."""
GOLDEN_RATIO = 0.6180339887498949
"""Steps of this size around a circle cover it evenly however many are taken."""
SWING = 15.0
"""The lead in points, for each game still to play, that is taken to win three matches in four."""

CANDIDATES = np.dtype(
    [
        ("count", np.int64),
        ("action", np.int64, MAX_ROW),
        ("head_start", np.float64, MAX_ROW),  # added to its mean worth: what is known of it before any rollout
        ("worth", np.float64, MAX_ROW),  # summed over the rollouts
    ],
    align=True,
)


@inner
def worth_of(game: Struct, viewer: int) -> float:
    """A finished game's worth from 0 to 1: the win, or in a match the lead over the best rival."""
    if not game.match:
        return 1.0 if game.winner == viewer else 0.0
    rival = 0
    for seat in range(game.players):
        if seat != viewer:
            rival = max(rival, game.points[seat] + game.earlier_points[seat])
    lead = game.points[viewer] + game.earlier_points[viewer] - rival
    return 0.5 + 0.5 * lead / (abs(lead) + 1 + SWING * (MATCH_GAMES - 1 - game.number))


@inner
def drop_worst(candidates: Struct, trials: int) -> None:
    worst, least = 0, np.inf
    for index in range(candidates.count):
        score = candidates.worth[index] / trials + candidates.head_start[index]
        if score <= least:
            worst, least = index, score
    candidates.count -= 1
    for index in range(worst, candidates.count):
        candidates.action[index], candidates.worth[index] = candidates.action[index + 1], candidates.worth[index + 1]
        candidates.head_start[index] = candidates.head_start[index + 1]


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
