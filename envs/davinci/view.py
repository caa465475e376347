"""What a Davinci agent is handed."""

from functools import cached_property

import numpy as np

from cluegym.envs.agent import View
from cluegym.envs.davinci.core import kernels
from cluegym.envs.davinci.rules import BLACK, MAX_ROW, OVER, VALUES, WHITE
from cluegym.envs.davinci.settings import DavinciSettings
from cluegym.envs.machinery.memory import empty_observations
from cluegym.envs.machinery.threads import run_split


def thread_grain(settings: DavinciSettings) -> int:
    """The fewest games that are worth a thread: a belief's cost grows with the players and the dashes."""
    return 256 // (settings.players - 1) // (4 if settings.dashes else 1)


def show(
    settings: DavinciSettings, states: np.ndarray, seats: np.ndarray, *widths: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The seats' observations, masks and flat beliefs, of these three widths. A width of 0 leaves that one out."""
    count = len(states)
    observations, masks = empty_observations(count, widths[0]), np.empty((count, widths[1]), np.int8)
    outputs = observations, masks, np.zeros((count, widths[2]))
    run_split(kernels.show_games, count, thread_grain(settings), settings.setup, states, seats, *outputs)
    return outputs


def offer_first_move(masks: np.ndarray, finished: np.ndarray) -> None:
    """Gives finished games the mask of a new game's first move."""
    masks[finished.nonzero()[0], BLACK : WHITE + 1] = 1


class DavinciView(View):
    """A copy of some games from which all that the seats cannot know is wiped. It stays valid when they move on."""

    settings: DavinciSettings
    seats: np.ndarray
    """Whose view each game is."""
    states: np.ndarray
    """The wiped `GAME` structs."""

    def __init__(self, settings: DavinciSettings, states: np.ndarray, seats: np.ndarray, noise: np.ndarray) -> None:
        """Takes over the arrays, and wipes `states` in place."""
        self.settings, self.states, self.seats, self.noise = settings, states, seats, noise
        kernels.wipe_games(states, seats)

    @cached_property
    def observations(self) -> np.ndarray:
        return show(self.settings, self.states, self.seats, self.settings.layout.size, 0, 0)[0]

    @cached_property
    def masks(self) -> np.ndarray:
        masks = show(self.settings, self.states, self.seats, 0, self.settings.action_count, 0)[1]
        offer_first_move(masks, self.finished)
        return masks

    @cached_property
    def beliefs(self) -> np.ndarray:
        """float64, shape (games, players - 1, 13, 13): the odds that each guess is right."""
        targets = self.settings.players - 1
        beliefs = show(self.settings, self.states, self.seats, 0, 0, targets * MAX_ROW * VALUES)[2]
        return beliefs.reshape(len(self), targets, MAX_ROW, VALUES)

    @cached_property
    def finished(self) -> np.ndarray:
        """Where the seat has no more moves: the episode is over, or it is out of a single game."""
        is_out = (self.states["out"] >> self.seats & 1).astype(np.bool_)
        return (self.states["phase"] == OVER) | (is_out & ~self.states["match"])
