"""The engine over a batch: the compiled functions that Python calls."""

from typing import NamedTuple

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.core.beliefs import matching_of, nth_secret
from cluegym.envs.codebreaker.core.engine import (
    ANY_SECRET,
    forfeit,
    is_allowed,
    play,
    start_game,
    write_mask,
)
from cluegym.envs.codebreaker.core.observation import write_observation
from cluegym.envs.codebreaker.core.shaping import shaping_reward
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, kernel

NONE_REFUSED = -1

ROW_PLAYED, ENDED, WON, FORFEITED = range(4)


class Outcomes(NamedTuple):
    """What a step did. All but `secrets` have the games as their last axis, so each line can be handed out as it is."""

    flags: np.ndarray
    """Whether ROW_PLAYED, ENDED, WON and FORFEITED."""
    clues: np.ndarray
    """Exact, and misplaced."""
    rewards: np.ndarray
    """With shaping, and without."""
    secrets: np.ndarray
    """Shape (games, pegs). Only those of ended games are written."""


@inlined
def _show(known: Known, game: int, observation: np.ndarray, mask: np.ndarray) -> None:
    """Writes the observation and the mask, or leaves out the one whose array is empty."""
    setup, board, sets = known.setup[0], known.boards[game], known.sets[game]
    if len(observation):
        write_observation(known, game, observation)
    if len(mask):
        write_mask(setup, known.lookups, board, sets, mask)


@inlined
def _is_allowed(known: Known, game: int, action: int) -> bool:
    return is_allowed(known.setup[0], known.lookups, known.boards[game], known.sets[game], action)


@inlined
def _report(known: Known, hidden: Struct, game: int, played_before: int, outcomes: Outcomes) -> None:
    setup, board, flags = known.setup[0], known.boards[game], outcomes.flags
    if board.played > played_before:
        flags[ROW_PLAYED, game] = True
        outcomes.clues[0, game], outcomes.clues[1, game] = board.clues[played_before, 0], board.clues[played_before, 1]
    if not board.live:
        flags[ENDED, game], flags[WON, game], flags[FORFEITED, game] = True, board.won, board.forfeited
        slots = known.lookups.packed[hidden.secret, 0]
        for slot in range(setup.pegs):
            outcomes.secrets[game, slot] = lowest_bit(slots >> np.uint64(slot * setup.colors))


@inlined
def _clear(lines: np.ndarray, start: int, stop: int) -> None:
    for line in range(len(lines)):
        for game in range(np.uint64(start), np.uint64(stop)):
            lines[line, game] = 0


@kernel
def start_games(known: Known, hidden: np.ndarray, games: np.ndarray, secrets: np.ndarray) -> None:
    for index in range(len(games)):
        start_game(known.setup[0], known.boards[games[index]], hidden[games[index]], secrets[index])


@kernel
def show_games(
    known: Known, games: np.ndarray, observations: np.ndarray, masks: np.ndarray, start: int, stop: int
) -> None:
    for index in range(start, stop):
        _show(known, games[index], observations[index], masks[index])


@kernel
def first_refused(known: Known, games: np.ndarray, actions: np.ndarray, restart: bool) -> int:
    """The index of the first action that must raise an error."""
    setup = known.setup[0]
    for index in range(len(games)):
        game, action = games[index], actions[index]
        if 0 <= action < setup.action_count and setup.forfeits and restart:
            continue  # without a look at the board, which is not in the processor's cache yet
        if not known.boards[game].live:
            if not restart:
                return index
        elif not 0 <= action < setup.action_count or not (setup.forfeits or _is_allowed(known, game, action)):
            return index
    return NONE_REFUSED


@kernel
def play_games(known: Known, hidden: np.ndarray, games: np.ndarray, actions: np.ndarray, start: int, stop: int) -> None:
    for index in range(start, stop):
        game = games[index]
        play(known.setup[0], known.lookups, known.boards[game], hidden[game], known.sets[game], actions[index])


@kernel
def step_games(
    known: Known,
    hidden: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    outcomes: Outcomes,
    start: int,
    stop: int,
) -> None:
    """Plays each live game, deals each finished one anew, and shows them. Observations and masks come flattened."""
    setup = known.setup[0]
    size, choices = np.uint64(len(observations) // len(actions)), np.uint64(setup.action_count)
    _clear(outcomes.flags, start, stop)
    _clear(outcomes.clues, start, stop)
    _clear(outcomes.rewards, start, stop)
    for game in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that no index is checked for being negative
        board = known.boards[game]
        if board.live:
            played, survivors = board.played, board.survivor_count
            if _is_allowed(known, game, actions[game]):
                score = play(setup, known.lookups, board, hidden[game], known.sets[game], actions[game])
            else:
                score = forfeit(setup, board)
            if score:
                outcomes.rewards[0, game] = score + shaping_reward(setup, board, survivors)
                outcomes.rewards[1, game] = score
                _report(known, hidden[game], game, played, outcomes)
        else:
            start_game(setup, board, hidden[game], ANY_SECRET)
        after = game + np.uint64(1)
        _show(known, game, observations[game * size : after * size], masks[game * choices : after * choices])


@kernel
def pick_matching(known: Known, games: np.ndarray, fractions: np.ndarray, secrets: np.ndarray) -> None:
    """For each game, the matching secret that far through their list, or -1 if none matches."""
    for index in range(len(games)):
        board = known.boards[games[index]]
        matching = matching_of(known.lookups, board, known.sets[games[index]])
        secrets[index] = nth_secret(matching, int(fractions[index] * board.matching_count))
