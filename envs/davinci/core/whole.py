"""A whole episode in one array of bytes, and the kernels by which a `State` plays it."""

import numpy as np

from cluegym.envs.davinci.core.arrays import GAME, LEDGER
from cluegym.envs.davinci.core.engine import is_guessing, is_legal, is_value, plain_actions, seat_after
from cluegym.envs.davinci.core.episode import forfeit, make_move
from cluegym.envs.davinci.core.past import recall
from cluegym.envs.davinci.rules import FIRST_GUESS, MAX_ROW, OVER, VALUES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inner, kernel
from cluegym.envs.state import FORFEIT, REFUSED, TERMINAL

WHOLE = np.dtype([("game", GAME), ("ledger", LEDGER)], align=True)


@inner
def stack_pool(whole: Struct, tile: int) -> None:
    """Swaps a tile of the pool with the one of its color that is drawn next."""
    game, color = whole.game, tile & 1
    top, place = game.pool_left[color] - 1, 0
    while place < top and game.pool[color, place] != tile:
        place += 1
    for pool in (game.pool[color], whole.ledger.pool[game.number, color]):
        pool[place], pool[top] = pool[top], pool[place]


@kernel
def stack_whole(memory: np.ndarray, tile: int) -> None:
    stack_pool(memory.view(WHOLE)[0], tile)


@kernel
def play_whole(memory: np.ndarray, action: int) -> int:
    """As `State._play`."""
    whole = memory.view(WHOLE)[0]
    if action == FORFEIT:
        forfeit(whole.game)
    elif is_legal(whole.game, action):
        make_move(whole.game, whole.ledger, action)
    else:
        return REFUSED
    return TERMINAL if whole.game.phase == OVER else whole.game.mover


@kernel
def list_legal(memory: np.ndarray, actions: np.ndarray) -> int:
    """Writes the actions that the rules allow, and returns their number."""
    game, count = memory.view(WHOLE)[0].game, 0
    plain = plain_actions(game)
    while plain:
        actions[count] = lowest_bit(plain)
        count += 1
        plain &= plain - 1
    for target in range(game.players - 1 if is_guessing(game) else 0):
        positions = np.int64(game.hidden[seat_after(game, game.mover, 1 + target)])
        while positions:
            for value in range(VALUES):
                actions[count] = FIRST_GUESS + (target * MAX_ROW + lowest_bit(positions)) * VALUES + value
                count += is_value(game, value)
            positions &= positions - 1
    return count


@kernel
def recall_whole(memory: np.ndarray, viewer: int, events: np.ndarray) -> int:
    whole = memory.view(WHOLE)[0]
    return recall(whole.game, whole.ledger, viewer, events)
