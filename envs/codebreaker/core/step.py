"""The step of the Gymnasium envs: one kernel that plays, rewards, deals anew and shows."""

from functools import cache
from typing import NamedTuple

import numpy as np

from cluegym.envs.codebreaker.core.arrays import SETUP, Known
from cluegym.envs.codebreaker.core.beliefs import MATCHING, SURVIVORS
from cluegym.envs.codebreaker.core.engine import ANY_SECRET, final_score, start_game
from cluegym.envs.codebreaker.core.kernels import deduce, move, show
from cluegym.envs.codebreaker.core.shaping import EXPECTED, INFORMATION, expected_gain, information_gain
from cluegym.envs.codebreaker.rules import MAX_PEGS
from cluegym.envs.machinery.bits import line, lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, kernel_with_constants
from cluegym.envs.machinery.direct import Direct
from cluegym.envs.machinery.lanes import prefetch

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
def _fetch_ahead(known: Known, hidden: np.ndarray, game: int) -> None:
    """A batch outgrows the processor's cache, so a step would wait for each game's arrays."""
    board = known.boards[game]
    prefetch(known.boards, game + _AHEAD)
    prefetch(board.guesses, board.played * MAX_PEGS)
    prefetch(board.clues, 0)
    prefetch(known.lookups.packed, 2 * hidden[game].secret)
    for kind in SURVIVORS, MATCHING:
        prefetch(known.sets[game, kind], 0)
        prefetch(known.sets[game, kind], 1)
    for value in range(0, known.summaries.shape[1], 16):
        prefetch(known.summaries[game], value)


@inlined
def _clear(rows: np.ndarray, start: int, stop: int) -> None:
    for row in range(len(rows)):
        for game in range(np.uint64(start), np.uint64(stop)):
            rows[row, game] = 0


@cache
def step_kernel(setup_bytes: bytes) -> Direct:
    """The step for any setup if given no bytes, or else for the one setup that they hold, which is then compiled in.

    That makes the batch 1.5 times as fast at easy, 1.4 times at medium, and 7 to 8% faster at hard and extreme.
    """
    fixed = np.frombuffer(setup_bytes, SETUP)

    def step_games(
        given: Known,
        hidden: np.ndarray,
        pool: np.ndarray,
        shaping: tuple[int, float],
        actions: np.ndarray,
        observations: np.ndarray,
        masks: np.ndarray,
        outcomes: Outcomes,
        start: int,
        stop: int,
    ) -> None:
        """Plays each live game, deals each finished one anew, and shows them. Observations and masks come flattened."""
        known = Known(fixed if len(fixed) else given.setup, given.lookups, given.boards, given.sets, given.summaries)
        setup, (kind, scale) = known.setup[0], shaping
        _clear(outcomes.flags, start, stop)
        _clear(outcomes.clues, start, stop)
        _clear(outcomes.rewards, start, stop)
        for game in range(np.uint64(start), np.uint64(stop)):  # unsigned, so no index is checked for being negative
            if setup.chunks > 1:
                _fetch_ahead(known, hidden, min(np.int64(game) + _AHEAD, stop - 1))  # type: ignore[arg-type]
            else:  # the rest stays in the cache, and fetching it too costs 3% at medium
                prefetch(known.boards, np.int64(game) + 2 * _AHEAD)
            board = known.boards[game]
            if board.live:
                survivors, gain = board.survivor_count, 0.0
                reward = move(known, hidden[game], game, actions[game])
                if reward and kind == EXPECTED:
                    gain = expected_gain(setup, known.lookups, board, known.sets[game])
                deduce(known, game, actions[game])
                if reward:
                    if kind == INFORMATION:
                        gain = information_gain(board, survivors)
                    outcomes.rewards[SHAPED, game] = reward + scale * gain
                    outcomes.rewards[UNSHAPED, game] = reward
                    _report(known, hidden[game], game, outcomes)
            else:
                start_game(setup, board, hidden[game], pool, ANY_SECRET)
            show(known, game, line(observations, game, setup.observation_size), line(masks, game, setup.action_count))

    return Direct(kernel_with_constants(step_games, setup_bytes))
