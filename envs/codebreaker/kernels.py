"""The engine over a batch: the compiled functions that Python calls."""

import numpy as np

from cluegym.envs.bits import lowest_bit
from cluegym.envs.codebreaker.beliefs import matching_of, nth_secret
from cluegym.envs.codebreaker.engine import (
    ANY_SECRET,
    forfeit,
    is_allowed,
    play,
    shaping_reward,
    start_game,
    write_mask,
)
from cluegym.envs.codebreaker.observation import write_observation
from cluegym.envs.codebreaker.rules import MAX_PEGS
from cluegym.envs.codebreaker.state import Known
from cluegym.envs.compiled import Record, inlined, inner, kernel

NONE_REFUSED = -1
PLACED, ROW_PLAYED, ENDED, REFUSED = range(4)

OUTCOME = np.dtype(
    [
        ("reward", np.float64),
        ("score", np.float64),
        ("exact", np.int64),
        ("misplaced", np.int64),
        *((name, np.bool_) for name in ("row_played", "ended", "won", "forfeited")),
        ("secret", np.int8, MAX_PEGS),
    ],
    align=True,
)


@inner
def _show(known: Known, game: int, observation: np.ndarray, mask: np.ndarray) -> None:
    """Writes the observation and the mask, or leaves out the one whose array is empty."""
    setup, board, sets = known.setup[0], known.boards[game], known.sets[game]
    if len(observation):
        write_observation(setup, known.tables, board, sets, observation)
    if len(mask):
        write_mask(setup, known.tables, board, sets, mask)


@inner
def _move(known: Known, hidden: Record, game: int, action: int) -> float:
    setup, board, sets = known.setup[0], known.boards[game], known.sets[game]
    if is_allowed(setup, known.tables, board, sets, action):
        return play(setup, known.tables, board, hidden, sets, action)
    return forfeit(setup, board)


@inner
def _is_masked(known: Known, game: int, action: int) -> bool:
    return not is_allowed(known.setup[0], known.tables, known.boards[game], known.sets[game], action)


@inlined
def _is_refused(known: Known, game: int, action: int) -> bool:
    setup = known.setup[0]
    return not 0 <= action < setup.action_count or (not setup.forfeits and _is_masked(known, game, action))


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
    for index in range(len(games)):
        if _is_refused(known, games[index], actions[index]) if known.boards[games[index]].live else not restart:
            return index
    return NONE_REFUSED


@kernel
def play_games(known: Known, hidden: np.ndarray, games: np.ndarray, actions: np.ndarray, start: int, stop: int) -> None:
    for index in range(start, stop):
        _move(known, hidden[games[index]], games[index], actions[index])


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
    """Plays each live game, deals each finished one anew, and shows them. `outcomes` comes zeroed."""
    setup = known.setup[0]
    for game in range(start, stop):
        board, outcome = known.boards[game], outcomes[game]
        if board.live:
            played, survivors = board.played, board.survivor_count
            outcome.score = _move(known, hidden[game], game, actions[game])
            outcome.reward = outcome.score + shaping_reward(setup, board, survivors)
            if board.played > played:
                outcome.row_played = True
                outcome.exact, outcome.misplaced = board.clues[played, 0], board.clues[played, 1]
            if not board.live:
                outcome.ended, outcome.won, outcome.forfeited = True, board.won, board.forfeited
                slots = known.tables.packed[hidden[game].secret, 0]
                for slot in range(setup.pegs):
                    outcome.secret[slot] = lowest_bit(slots >> np.uint64(slot * setup.colors))
        else:
            start_game(setup, board, hidden[game], ANY_SECRET)
        _show(known, game, observations[game], masks[game])


@kernel
def step_one(
    known: Known, hidden: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray
) -> tuple[int, float, int, int]:
    """Steps the only game of a batch. Returns what happened, the reward, and the clue if a row was played."""
    board = known.boards[0]
    if not board.live or _is_refused(known, np.int64(0), action):
        return REFUSED, 0.0, 0, 0
    played, survivors = board.played, board.survivor_count
    reward = _move(known, hidden[0], np.int64(0), action)
    reward += shaping_reward(known.setup[0], board, survivors)
    _show(known, np.int64(0), observation, mask)
    event = ENDED if not board.live else ROW_PLAYED if board.played > played else PLACED
    return event, reward, np.int64(board.clues[played, 0]), np.int64(board.clues[played, 1])


@kernel
def restart_one(known: Known, hidden: np.ndarray, observation: np.ndarray, mask: np.ndarray) -> None:
    start_game(known.setup[0], known.boards[0], hidden[0], ANY_SECRET)
    _show(known, np.int64(0), observation, mask)


@kernel
def pick_matching(known: Known, games: np.ndarray, fractions: np.ndarray, secrets: np.ndarray) -> None:
    """For each game, the matching secret that far through their list, or -1 if none matches."""
    for index in range(len(games)):
        board = known.boards[games[index]]
        matching = matching_of(known.tables, board, known.sets[games[index]])
        secrets[index] = nth_secret(matching, int(fractions[index] * board.matching_count))
