"""Comparing moves by playing the game out after each, on the same deals and with the same luck."""

import numpy as np

from cluegym.agents.davinci.deals import STYLES, fill_pool, fill_rows
from cluegym.envs.davinci.core.arrays import GAME
from cluegym.envs.davinci.core.baselines import EXPERT, baseline_action
from cluegym.envs.davinci.core.engine import play
from cluegym.envs.davinci.rules import MATCH_GAMES, MAX_PLAYERS, MAX_ROW, OVER
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import Struct, inner
from cluegym.envs.machinery.streams import next_fraction, next_word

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
def _roll_out(game: Struct, work: Struct, action: int, styles: np.ndarray, stream: np.ndarray) -> float:
    viewer = game.mover
    while True:
        was_opening = game.opening
        play(game, action)
        if was_opening and not game.opening:
            game.mover = game.first  # the rows that were built before the viewer's are built after it here
        if game.phase == OVER or (game.out >> viewer & 1 and not game.match):
            return worth_of(game, viewer)
        action = baseline_action(game, work, styles[game.mover], next_fraction(stream))


@inner
def _try_each(
    views: np.ndarray, work: Struct, deals: Struct, fraction: float, stream: np.ndarray, candidates: Struct
) -> None:
    """Rolls every candidate out once, in the deal that lies this far through the weights."""
    deal, beyond = 0, deals.count - 1
    while deal < beyond:
        middle = (deal + beyond) // 2
        deal, beyond = (middle + 1, beyond) if deals.running_weight[middle] <= fraction else (deal, middle)
    copies, styles, luck = scratch(2, GAME), scratch(MAX_PLAYERS, np.int64), scratch(1, np.uint64)
    copies[0] = views[0]
    game = copies[0]
    fill_rows(game, deals, deal)
    fill_pool(game, stream)
    for seat in range(game.players):
        left, style = next_fraction(stream), 0
        while style < STYLES - 1 and left >= deals.styles[deal, seat, style]:
            left -= deals.styles[deal, seat, style]
            style += 1
        styles[seat] = EXPERT if seat == game.mover else style
    seed = next_word(stream)
    for index in range(candidates.count):
        copies[1], luck[0] = game, seed
        candidates.worth[index] += _roll_out(copies[1], work, candidates.action[index], styles, luck)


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
def best_candidate(
    views: np.ndarray, work: Struct, deals: Struct, rollouts: int, stream: np.ndarray, candidates: Struct
) -> int:
    """Successive halving: each round spends an equal share of the rollouts, and drops the worse half."""
    rounds, trials, fraction = 0, 0, next_fraction(stream)
    while 1 << rounds < candidates.count:
        rounds += 1
    for _ in range(rounds):
        for _ in range(max(1, rollouts // (rounds * candidates.count))):
            _try_each(views, work, deals, fraction, stream, candidates)
            trials += 1
            fraction += GOLDEN_RATIO - (1.0 if fraction + GOLDEN_RATIO >= 1 else 0.0)
        for _ in range(candidates.count // 2):
            drop_worst(candidates, trials)
    return candidates.action[0]
