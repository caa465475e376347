"""The engine over a batch: the compiled functions that Python calls."""

import numpy as np

from cluegym.envs.codebreaker.core.arrays import Known
from cluegym.envs.codebreaker.core.beliefs import apply_clue, apply_peg, matching_of, nth_secret
from cluegym.envs.codebreaker.core.engine import (
    forfeit,
    is_allowed,
    play,
    random_action,
    start_game,
    write_mask,
)
from cluegym.envs.codebreaker.core.observation import write_observation
from cluegym.envs.codebreaker.rules import pack_row
from cluegym.envs.machinery.compiled import Struct, inlined, kernel
from cluegym.envs.machinery.streams import next_noise

NONE_REFUSED = -1


@inlined
def show(known: Known, game: int, observation: np.ndarray, mask: np.ndarray) -> None:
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
def move(known: Known, hidden: Struct, game: int, action: int) -> float:
    """Plays an action in a live game, or forfeits it if the action is masked. Returns the reward without shaping."""
    setup, board = known.setup[0], known.boards[game]
    if not _is_allowed(known, game, action):
        return forfeit(setup, board)
    board.noise = next_noise(hidden.noise_stream)
    return play(setup, board, known.lookups.packed[hidden.secret], action)


@inlined
def deduce(known: Known, game: int, action: int) -> None:
    """Brings the beliefs up to date with the move just made."""
    board = known.boards[game]
    if board.forfeited:
        return
    if board.placed:
        apply_peg(known.setup[0], known.lookups, board, known.sets[game], action)
    else:
        apply_clue(known.setup[0], known.lookups, board, known.sets[game], board.played - 1, board.last_row)


@kernel
def start_games(known: Known, hidden: np.ndarray, pool: np.ndarray, games: np.ndarray, secrets: np.ndarray) -> None:
    for index in range(len(games)):
        start_game(known.setup[0], known.boards[games[index]], hidden[games[index]], pool, secrets[index])


@kernel
def show_games(
    known: Known, games: np.ndarray, observations: np.ndarray, masks: np.ndarray, start: int, stop: int
) -> None:
    for index in range(start, stop):
        show(known, games[index], observations[index], masks[index])


@kernel
def all_inside(actions: np.ndarray, action_count: int) -> bool:
    """Where this is all that `first_refused` would ask, not having to pass it the games saves 5% at medium."""
    outside = False
    for index in range(len(actions)):
        outside |= np.uint64(actions[index]) >= np.uint64(action_count)  # type: ignore[assignment]
    return not outside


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
        move(known, hidden[games[index]], games[index], actions[index])
        if deduces:
            deduce(known, games[index], actions[index])


@kernel
def deduce_anew(known: Known, games: np.ndarray, start: int, stop: int) -> None:
    """Works out the beliefs of live games from their boards.

    The newest clue goes first, since it tends to leave the fewest secrets. At extreme that saves a fifth of the time.
    """
    setup = known.setup[0]
    for game in games[start:stop]:
        board, sets = known.boards[game], known.sets[game]
        played, placed = board.played, board.placed
        board.survivor_count = board.matching_count = setup.secret_count
        for row in range(played - 1, -1, -1):
            packed = pack_row(board.guesses[row], setup.pegs, setup.colors, setup.max_repeats)
            apply_clue(setup, known.lookups, board, sets, row, packed)
        for slot in range(placed):
            board.placed = slot + 1
            apply_peg(setup, known.lookups, board, sets, board.guesses[played, slot])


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
