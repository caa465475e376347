"""The engine over a batch: the compiled functions that Python calls."""

from typing import NamedTuple

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.core.beliefs import MATCHING, SURVIVORS, apply_clue, apply_peg, matching_of, nth_secret
from cluegym.envs.codebreaker.core.engine import (
    ANY_SECRET,
    final_score,
    forfeit,
    is_allowed,
    play,
    random_action,
    start_game,
    write_mask,
)
from cluegym.envs.codebreaker.core.observation import write_observation
from cluegym.envs.codebreaker.core.shaping import EXPECTED, INFORMATION, expected_gain, information_gain
from cluegym.envs.codebreaker.rules import MAX_PEGS, pack_row
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, kernel
from cluegym.envs.machinery.lanes import prefetch
from cluegym.envs.machinery.streams import next_noise

NONE_REFUSED = -1
_AHEAD = 3
"""How many games ahead a step fetches."""

ROW_PLAYED, ENDED, WON, FORFEITED = range(4)
SHAPED, UNSHAPED, FINAL_SCORE = range(3)


class Outcomes(NamedTuple):
    """What a step did. All but `secrets` have the games as their last axis, so each line can be handed out as it is."""

    flags: np.ndarray
    """Whether ROW_PLAYED, ENDED, WON and FORFEITED."""
    clues: np.ndarray
    """Exact, and misplaced."""
    rewards: np.ndarray
    """The SHAPED and the UNSHAPED reward, and an ended game's FINAL_SCORE."""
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
def _move(known: Known, hidden: Struct, game: int, action: int) -> float:
    """Plays an action in a live game, or forfeits it if the action is masked. Returns the reward without shaping."""
    setup, board = known.setup[0], known.boards[game]
    if not _is_allowed(known, game, action):
        return forfeit(setup, board)
    board.noise = next_noise(hidden.noise_stream)
    return play(setup, board, known.lookups.packed[hidden.secret], action)


@inlined
def _deduce(known: Known, game: int, action: int) -> None:
    """Brings the beliefs up to date with the move just made."""
    board = known.boards[game]
    if board.forfeited:
        return
    if board.placed:
        apply_peg(known.setup[0], known.lookups, board, known.sets[game], action)
    else:
        apply_clue(known.lookups, board, known.sets[game])


@inlined
def _report(known: Known, hidden: Struct, game: int, outcomes: Outcomes) -> None:
    """For a step that played a row or forfeited."""
    setup, board, flags = known.setup[0], known.boards[game], outcomes.flags
    if not board.forfeited:
        clue = board.clues[board.played - 1]
        flags[ROW_PLAYED, game], outcomes.clues[0, game], outcomes.clues[1, game] = True, clue[0], clue[1]
    if not board.live:
        flags[ENDED, game], flags[WON, game], flags[FORFEITED, game] = True, board.won, board.forfeited
        outcomes.rewards[FINAL_SCORE, game] = final_score(setup, board)
        slots = known.lookups.packed[hidden.secret, 0]
        for slot in range(setup.pegs):
            outcomes.secrets[game, slot] = lowest_bit(slots >> np.uint64(slot * setup.colors))


@inlined
def _fetch_ahead(known: Known, game: int) -> None:
    """A batch outgrows the processor's cache, so a step would wait for each game's arrays."""
    board = known.boards[game]
    prefetch(known.boards, game + _AHEAD)
    prefetch(board.guesses, board.played * MAX_PEGS)
    prefetch(board.clues, 0)
    for kind in SURVIVORS, MATCHING:
        prefetch(known.sets[game, kind], 0)
        prefetch(known.sets[game, kind], 1)
    for value in range(0, known.summaries.shape[1], 16):
        prefetch(known.summaries[game], value)


@inlined
def _clear(lines: np.ndarray, start: int, stop: int) -> None:
    for line in range(len(lines)):
        for game in range(np.uint64(start), np.uint64(stop)):
            lines[line, game] = 0


@kernel
def start_games(known: Known, hidden: np.ndarray, pool: np.ndarray, games: np.ndarray, secrets: np.ndarray) -> None:
    for index in range(len(games)):
        start_game(known.setup[0], known.boards[games[index]], hidden[games[index]], pool, secrets[index])


@kernel
def show_games(
    known: Known, games: np.ndarray, observations: np.ndarray, masks: np.ndarray, start: int, stop: int
) -> None:
    for index in range(start, stop):
        _show(known, games[index], observations[index], masks[index])


@kernel
def first_refused(known: Known, games: np.ndarray, actions: np.ndarray, finished_too: bool, masked_too: bool) -> int:
    """The index of the first action that is outside the space, or if asked for, in a finished game or masked."""
    setup = known.setup[0]
    for index in range(len(games)):
        game, action = games[index], actions[index]
        is_inside = 0 <= action < setup.action_count
        if is_inside and not (finished_too or masked_too):
            continue  # without a look at the board, which is not in the processor's cache yet
        if not known.boards[game].live:
            if finished_too:
                return index
        elif not is_inside or (masked_too and not _is_allowed(known, game, action)):
            return index
    return NONE_REFUSED


@kernel
def replace_masked(
    known: Known, hidden: np.ndarray, games: np.ndarray, actions: np.ndarray, replaced: np.ndarray
) -> None:
    """Puts a random allowed action in the place of each masked one. The draw does not change the secrets to come."""
    for index in range(len(games)):
        game = games[index]
        replaced[index] = known.boards[game].live and not _is_allowed(known, game, actions[index])
        if replaced[index]:
            stream = hidden[game].noise_stream
            actions[index] = random_action(known.setup[0], known.lookups, known.boards[game], known.sets[game], stream)


@kernel
def play_games(
    known: Known, hidden: np.ndarray, games: np.ndarray, actions: np.ndarray, deduces: bool, start: int, stop: int
) -> None:
    for index in range(start, stop):
        _move(known, hidden[games[index]], games[index], actions[index])
        if deduces:
            _deduce(known, games[index], actions[index])


@kernel
def deduce_anew(known: Known, games: np.ndarray, start: int, stop: int) -> None:
    """Works out the beliefs of live games from their boards."""
    setup = known.setup[0]
    for game in games[start:stop]:
        board, sets = known.boards[game], known.sets[game]
        played, placed = board.played, board.placed
        board.survivor_count = board.matching_count = setup.secret_count
        for row in range(played):
            packed = pack_row(board.guesses[row], setup.pegs, setup.colors, setup.max_repeats)
            board.played, (board.last_row[0], board.last_row[1]) = row + 1, packed
            apply_clue(known.lookups, board, sets)
        for slot in range(placed):
            board.placed = slot + 1
            apply_peg(setup, known.lookups, board, sets, board.guesses[played, slot])


@kernel
def step_games(
    known: Known,
    hidden: np.ndarray,
    pool: np.ndarray,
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
        if len(known.lookups.everything) > 1:
            _fetch_ahead(known, min(np.int64(game) + _AHEAD, stop - 1))  # type: ignore[arg-type]
        else:  # the rest stays in the cache, and fetching it too costs 3% at medium
            prefetch(known.boards, np.int64(game) + 2 * _AHEAD)
        board = known.boards[game]
        if board.live:
            survivors, shaping = board.survivor_count, 0.0
            reward = _move(known, hidden[game], game, actions[game])
            if reward and setup.shaping == EXPECTED:
                shaping = expected_gain(setup, known.lookups, board, known.sets[game])
            _deduce(known, game, actions[game])
            if reward:
                if setup.shaping == INFORMATION:
                    shaping = information_gain(board, survivors)
                outcomes.rewards[SHAPED, game] = reward + setup.shaping_scale * shaping
                outcomes.rewards[UNSHAPED, game] = reward
                _report(known, hidden[game], game, outcomes)
        else:
            start_game(setup, board, hidden[game], pool, ANY_SECRET)
        after = game + np.uint64(1)
        _show(known, game, observations[game * size : after * size], masks[game * choices : after * choices])


@kernel
def pick_matching(known: Known, games: np.ndarray, fractions: np.ndarray, secrets: np.ndarray) -> bool:
    """For each game, the matching secret that far through their list, or -1 if none matches.

    Returns whether every fraction was one.
    """
    for index in range(len(games)):
        if not 0 <= fractions[index] < 1:
            return False
        board = known.boards[games[index]]
        matching = matching_of(known.lookups, board, known.sets[games[index]])
        secrets[index] = nth_secret(matching, int(fractions[index] * board.matching_count))
    return True
