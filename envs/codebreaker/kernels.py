"""The engine over a batch: the compiled functions that Python calls."""

import numpy as np

from cluegym.envs.codebreaker.beliefs import matching_of, nth_secret
from cluegym.envs.codebreaker.engine import (
    ANY_SECRET,
    forfeit,
    is_allowed,
    play,
    start_game,
    write_mask,
)
from cluegym.envs.codebreaker.observation import write_observation
from cluegym.envs.codebreaker.shaping import shaping_reward
from cluegym.envs.codebreaker.state import Known
from cluegym.envs.compiled import Record, inlined, kernel

NONE_REFUSED = -1

OUTCOME = np.dtype(
    [
        ("reward", np.float64),
        *((name, np.bool_) for name in ("row_played", "ended", "won", "forfeited")),
        ("exact", np.int64),
        ("misplaced", np.int64),
        ("secret", np.int64),  # an index into the secrets, once the game has ended
        ("score", np.float64),
    ],
    align=True,
)


@inlined
def _show(known: Known, game: int, observation: np.ndarray, mask: np.ndarray) -> None:
    """Writes the observation and the mask, or leaves out the one whose array is empty."""
    setup, board, sets = known.setup[0], known.boards[game], known.sets[game]
    if len(observation):
        write_observation(known, game, observation)
    if len(mask):
        write_mask(setup, known.tables, board, sets, mask)


@inlined
def _is_allowed(known: Known, game: int, action: int) -> bool:
    return is_allowed(known.setup[0], known.tables, known.boards[game], known.sets[game], action)


@inlined
def _report(board: Record, hidden: Record, played_before: int, outcome: Record) -> None:
    if board.played > played_before:
        outcome.row_played = True
        outcome.exact, outcome.misplaced = board.clues[played_before, 0], board.clues[played_before, 1]
    if not board.live:
        outcome.ended, outcome.won, outcome.forfeited, outcome.secret = True, board.won, board.forfeited, hidden.secret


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
        play(known.setup[0], known.tables, known.boards[game], hidden[game], known.sets[game], actions[index])


@kernel
def step_games(
    known: Known,
    hidden: np.ndarray,
    actions: np.ndarray,
    observations: np.ndarray,
    masks: np.ndarray,
    outcomes: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Plays each live game, deals each finished one anew, and shows them. Observations and masks come flattened."""
    setup = known.setup[0]
    size, choices = len(observations) // len(actions), setup.action_count
    for game in range(start, stop):
        board, outcome = known.boards[game], outcomes[game]
        outcome.row_played = outcome.ended = outcome.won = outcome.forfeited = False
        outcome.reward = outcome.score = outcome.exact = outcome.misplaced = outcome.secret = 0
        if board.live:
            played, survivors = board.played, board.survivor_count
            if _is_allowed(known, game, actions[game]):
                score = play(setup, known.tables, board, hidden[game], known.sets[game], actions[game])
            else:
                score = forfeit(setup, board)
            if score:
                outcome.score, outcome.reward = score, score + shaping_reward(setup, board, survivors)
                _report(board, hidden[game], played, outcome)
        else:
            start_game(setup, board, hidden[game], ANY_SECRET)
        _show(known, game, observations[game * size : (game + 1) * size], masks[game * choices : (game + 1) * choices])


@kernel
def pick_matching(known: Known, games: np.ndarray, fractions: np.ndarray, secrets: np.ndarray) -> None:
    """For each game, the matching secret that far through their list, or -1 if none matches."""
    for index in range(len(games)):
        board = known.boards[games[index]]
        matching = matching_of(known.tables, board, known.sets[games[index]])
        secrets[index] = nth_secret(matching, int(fractions[index] * board.matching_count))
