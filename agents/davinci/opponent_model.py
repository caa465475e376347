"""Reading the opponents' guesses: a deal is likelier if, holding it, they would have guessed as they did.

Nobody says how an opponent guesses. Each is taken to follow one of the baselines' rules, with slips, and which one
is inferred along with the deal.
"""

import numpy as np

from cluegym.agents.davinci.deals import STYLES, fill_rows
from cluegym.envs.davinci.core.arrays import GAME
from cluegym.envs.davinci.core.baselines import CONSISTENT, EXPERT, GREEDY, RANDOM, TIED, best_odds
from cluegym.envs.davinci.core.beliefs import survey, weigh
from cluegym.envs.davinci.core.engine import play, value_count
from cluegym.envs.davinci.rules import DRAW, FIRST_GUESS, GUESS, NO_TILE, STOP, VALUES
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import Struct, inner

STYLE_PRIORS = (0.03, 0.12, 0.35, 0.5)
"""In the order of the baselines' codes."""
SLIP = 0.08
"""The chance that a guess ignores its style and is picked in proportion to its odds."""
BLUFF = 0.01
"""The chance that it is any legal guess."""


@inner
def rewind(game: Struct) -> None:
    """Takes a game with every tile known back to the end of its opening."""
    game.mover, game.history_length, game.shown, game.out = game.first, 0, 0, 0
    game.hand, game.hand_face_up, game.hand_named = NO_TILE, False, 0
    game.pool_left[0] = game.pool_left[1] = value_count(game)
    for seat in range(game.players):
        length = game.held[seat] = 0
        for position in range(game.length[seat]):
            if game.entered[seat, position] == 0:
                tile = game.tiles[seat, length] = game.tiles[seat, position]
                game.entered[seat, length] = game.wrong[seat, length] = game.named[seat, length] = 0
                game.held[seat] |= 1 << tile
                game.pool_left[tile & 1] -= 1
                length += 1
        game.length[seat], game.hidden[seat] = length, (1 << length) - 1
    game.phase = DRAW if game.pool_left[0] + game.pool_left[1] else GUESS


@inner
def next_drawn(present: Struct, past: Struct) -> int:
    """The tile that the past's mover is about to draw: its next to enter, or else the one now in hand."""
    seat = past.mover
    entry = past.length[seat] + 1 - past.opening_colors[seat, 0] - past.opening_colors[seat, 1]
    for position in range(present.length[seat]):
        if present.entered[seat, position] == entry:
            return np.int64(present.tiles[seat, position])  # type: ignore[return-value]
    return present.hand


@inner
def _chance_among(work: Struct, odds: float, least_odds: float) -> float:
    """The chance of a guess with these odds, if any guess with more than `least_odds` is equally likely."""
    if odds <= least_odds:
        return 0.0
    count = 0
    for hidden in range(work.count):
        for value in range(VALUES):
            count += 1 if work.odds[hidden, value] > least_odds else 0
    return 1 / count


@inner
def _judge_guess(game: Struct, work: Struct, action: int, styles: np.ndarray) -> None:
    """Multiplies each style's weight by its chance of making this guess."""
    has_doubts, hidden, value = survey(game, game.mover, work), 0, (action - FIRST_GUESS) % VALUES
    while work.spot[hidden] != (action - FIRST_GUESS) // VALUES:
        hidden += 1
    weigh(game, game.mover, work, False)
    odds, any_guess = work.odds[hidden, value], 1 / (work.count * value_count(game))
    stray = SLIP * odds / work.count + BLUFF * any_guess
    styles[RANDOM] *= any_guess
    styles[CONSISTENT] *= stray + (1 - SLIP - BLUFF) * _chance_among(work, odds, 0.0)
    chance = _chance_among(work, odds, best_odds(work) * TIED)
    styles[GREEDY] *= stray + (1 - SLIP - BLUFF) * chance
    if has_doubts and odds > 0:
        weigh(game, game.mover, work, True)
        chance = _chance_among(work, work.odds[hidden, value], best_odds(work) * TIED)
    styles[EXPERT] *= stray + (1 - SLIP - BLUFF) * chance


@inner
def read_guesses(views: np.ndarray, work: Struct, deals: Struct) -> None:
    """Replays the game of `views[0]` under each deal, to weigh the deal and fill its `styles`. Weights sum to 1."""
    copies, viewer, total = scratch(2, GAME), views[0].mover, 0.0
    present, past = copies[0], copies[1]
    for deal in range(deals.count):
        copies[0] = views[0]
        fill_rows(present, deals, deal)
        copies[1] = present
        rewind(past)
        styles = deals.styles[deal]
        for seat in range(present.players):
            for style in range(STYLES):
                styles[seat, style] = STYLE_PRIORS[style]
        for move in range(present.history_length):
            action: int = np.int64(present.history[move])  # type: ignore[assignment]
            if action < STOP:
                past.pool[action, past.pool_left[action] - 1] = next_drawn(present, past)
            elif action >= FIRST_GUESS and past.mover != viewer:
                _judge_guess(past, work, action, styles[past.mover])
            play(past, action)
        for seat in range(present.players):
            chance = styles[seat, RANDOM] + styles[seat, CONSISTENT] + styles[seat, GREEDY] + styles[seat, EXPERT]
            deals.weight[deal] *= chance
            for style in range(STYLES):
                styles[seat, style] /= chance
        total += deals.weight[deal]
    running = 0.0
    for deal in range(deals.count):
        deals.weight[deal] /= total
        running += deals.weight[deal]
        deals.running_weight[deal] = running
