"""The four baselines. They are compiled beside the engine, so that a batch plays them without returning to Python."""

from cluegym.envs.davinci.core.beliefs import survey, weigh
from cluegym.envs.davinci.core.engine import is_guessing, plain_actions, value_count
from cluegym.envs.davinci.rules import (
    BLACK,
    DRAW,
    FIRST_GUESS,
    GUESS_OR_STOP,
    OPENING_DRAW,
    STOP,
    VALUES,
    WHITE,
)
from cluegym.envs.machinery.bits import lowest_bit, popcount
from cluegym.envs.machinery.compiled import Struct, inlined, inner

BASELINE_NAMES = ("random", "consistent", "greedy", "expert")
RANDOM, CONSISTENT, GREEDY, EXPERT = range(len(BASELINE_NAMES))

TIED = 1 - 1e-9
"""Odds within this ratio are equal but for rounding."""


@inlined
def pick_bit(options: int, fraction: float) -> int:
    for _ in range(int(fraction * popcount(options))):
        options &= options - 1
    return lowest_bit(options)


@inner
def _expert_lead_of_black(game: Struct) -> int:
    """Above zero to draw black, below to draw white."""
    if game.phase == OPENING_DRAW:
        return game.opening_colors[game.mover, WHITE] - game.opening_colors[game.mover, BLACK]
    lead = 0
    for seat in range(game.players):
        if seat != game.mover:
            for position in range(game.length[seat]):
                lead += (game.hidden[seat] >> position & 1) * (1 - 2 * (game.tiles[seat, position] & 1))
    return lead


@inner
def pick_guess(work: Struct, least_odds: float, may_stop: bool, fraction: float) -> int:
    """One of the guesses with more than these odds, or the stop, all equally likely."""
    count = 1 if may_stop else 0
    for hidden in range(work.count):
        for value in range(VALUES):
            count += 1 if work.odds[hidden, value] > least_odds else 0
    left = int(fraction * count)
    for hidden in range(work.count):
        for value in range(VALUES):
            left -= 1 if work.odds[hidden, value] > least_odds else 0
            if left < 0:
                return FIRST_GUESS + work.spot[hidden] * VALUES + value
    return STOP


@inner
def best_odds(work: Struct) -> float:
    best = 0.0
    for hidden in range(work.count):
        row_best = 0.0  # apart from `best`, so that the rows' maxima are found side by side
        for value in range(VALUES):
            row_best = work.odds[hidden, value] if work.odds[hidden, value] > row_best else row_best
        best = max(best, row_best)
    return best


@inner
def baseline_action(game: Struct, work: Struct, baseline: int, fraction: float) -> int:
    """The mover's action, from what it knows and one random fraction."""
    if not is_guessing(game):
        options = plain_actions(game)
        if baseline == EXPERT and (game.phase == OPENING_DRAW or game.phase == DRAW) and popcount(options) == 2:
            lead = _expert_lead_of_black(game)
            if lead:
                return BLACK if lead > 0 else WHITE
        return pick_bit(options, fraction)
    survey(game, game.mover, work)
    may_stop = game.phase == GUESS_OR_STOP
    if baseline == RANDOM:
        guesses = work.count * value_count(game)
        choice = int(fraction * (guesses + may_stop))
        if choice == guesses:
            return STOP
        return FIRST_GUESS + work.spot[choice // value_count(game)] * VALUES + choice % value_count(game)
    weigh(game, game.mover, work, baseline == EXPERT)
    least_odds = 0.0 if baseline == CONSISTENT else best_odds(work) * TIED
    return pick_guess(work, least_odds, may_stop and baseline == CONSISTENT, fraction)
