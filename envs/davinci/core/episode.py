"""An episode around the engine: dealing, the move log, the three games of a match, and the final rewards."""

import numpy as np

from cluegym.envs.davinci.core.arrays import ASKED, LOG_ACTION, LOG_SEAT, LOG_SLOT, LOG_TILE
from cluegym.envs.davinci.core.engine import guess_parts, is_finished, open_game, play, value_count
from cluegym.envs.davinci.rules import (
    DASH,
    FIRST_GUESS,
    FIRST_REVEAL,
    MATCH_GAMES,
    MAX_PLAYERS,
    NO_SEAT,
    OVER,
    STOP,
)
from cluegym.envs.machinery.bits import popcount
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.machinery.streams import next_below, next_fraction, next_noise, next_word


@inner
def _deal(game: Struct, ledger: Struct, first: int) -> None:
    for color in range(2):
        for count in range(value_count(game)):  # an inside-out Fisher-Yates shuffle
            place = next_below(ledger.deal_stream, count + 1)
            game.pool[color, count] = game.pool[color, place]
            game.pool[color, place] = 2 * (count if count < game.numbers else DASH) + color
        for place in range(value_count(game)):
            ledger.pool[game.number, color, place] = game.pool[color, place]
    ledger.move_count[game.number] = 0
    open_game(game, first)


@inner
def start_episode(game: Struct, ledger: Struct, first: int) -> None:
    """Takes the same number of words from the game's stream each time, so no deal depends on any move."""
    ledger.deal_stream[0] = next_word(ledger.stream)
    ledger.noise_stream[0] = next_word(ledger.stream)
    ledger.noise, ledger.learner = next_noise(ledger.noise_stream), NO_SEAT
    game.number, game.winners, game.forfeiter = 0, 0, NO_SEAT
    for seat in range(MAX_PLAYERS):
        ledger.lots[seat], ledger.baselines[seat] = next_fraction(ledger.stream), ASKED
        game.earlier_points[seat], game.win_rewards[seat] = 0, 0.0
    _deal(game, ledger, first)


@inlined
def is_live(game: Struct, ledger: Struct) -> bool:
    """Whether the episode goes on. A learner's ends when it goes out, except in a match."""
    return game.phase != OVER if ledger.learner == NO_SEAT else not is_finished(game, ledger.learner)


@inner
def _end_game(game: Struct, ledger: Struct) -> None:
    ledger.winner[game.number] = game.winner
    most = 0
    for seat in range(game.players):
        ledger.points[game.number, seat] = game.points[seat]
        most = max(most, game.points[seat] + game.earlier_points[seat])
    if not game.match:
        game.winners, game.win_rewards[game.winner] = 1 << game.winner, 1.0
    elif game.number < MATCH_GAMES - 1:
        for seat in range(game.players):
            game.earlier_points[seat] += game.points[seat]
        game.number += 1
        _deal(game, ledger, np.int64(game.winner))  # type: ignore[arg-type]
    else:
        for seat in range(game.players):
            if game.points[seat] + game.earlier_points[seat] == most:
                game.winners |= 1 << seat
        count = popcount(game.winners)
        if count < game.players:
            for seat in range(game.players):
                game.win_rewards[seat] = 1 / count if game.winners >> seat & 1 else -1 / (game.players - count)


@inner
def make_move(game: Struct, ledger: Struct, action: int) -> None:
    """Plays and logs a legal action, and deals the next game of a match when one ends."""
    tile = game.hand
    if action >= FIRST_GUESS:
        seat, position, _ = guess_parts(game, action)
        tile = game.tiles[seat, position]
    elif action >= FIRST_REVEAL:
        tile = game.tiles[game.mover, action - FIRST_REVEAL]
    elif action < STOP:
        tile = game.pool[action, game.pool_left[action] - 1]
    entry = ledger.log[game.number, ledger.move_count[game.number]]
    ledger.move_count[game.number] += 1
    entry[LOG_SEAT], entry[LOG_ACTION], entry[LOG_TILE] = game.mover, action, tile
    play(game, action)
    entry[LOG_SLOT] = game.entered_at
    ledger.noise = next_noise(ledger.noise_stream)
    if game.phase == OVER:
        _end_game(game, ledger)


@inner
def forfeit(game: Struct) -> None:
    """Ends the episode against the mover. In a match every other seat is still in."""
    game.winners = (1 << game.players) - 1 & ~(1 << game.mover | (0 if game.match else game.out))
    for seat in range(game.players):
        if game.winners >> seat & 1:
            game.win_rewards[seat] = 1 / popcount(game.winners)
    game.win_rewards[game.mover] = -1.0
    game.points[game.mover] = game.earlier_points[game.mover] = 0
    game.phase, game.forfeiter = OVER, game.mover
