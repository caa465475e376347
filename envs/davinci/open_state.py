"""A game with nothing hidden as one flat array: the PettingZoo env's `state()`."""

import numpy as np

from cluegym.envs.davinci.core.layout import layout_of
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.rules import VALUES
from cluegym.envs.parts import Layout, Part

_ROW_PARTS = ("colors", "face_up", "values", "wrong", "named", "entered")


def open_layout(players: int) -> Layout:
    """The parts of seat 0's "history" observation, but with `unplaced` for every seat, and the order of the pool."""
    return Layout(
        [
            *(part for part in layout_of(players, "history").parts if part.name != "unplaced"),
            Part("unplaced", (players, 2, VALUES), "by seat, color and value, the opening tiles in no row yet"),
            Part("pool_order", (2, VALUES, VALUES), "by color, the value of each tile left, in the order of drawing"),
        ]
    )


def open_state(games: DavinciGames, layout: Layout) -> np.ndarray:
    """Of the first game. Each tile is taken from the observation of the seat that holds it."""
    game, seats = games.states[0], np.arange(games.settings.players)
    seen = games.settings.layout.unpack(games.view(np.zeros_like(seats), seats=seats).observations)
    state = np.zeros(layout.size, np.float32)
    for name, part in layout.unpack(state).items():
        if name in _ROW_PARTS:
            part[:] = seen[name][:, 0]
        elif name == "unplaced":
            part[:] = seen[name]
        elif name == "pool_order":
            for color, left in enumerate(game["pool_left"]):
                part[color, np.arange(left), game["pool"][color, :left][::-1] // 2] = 1
        else:
            part[:] = seen[name][game["mover"] if name.startswith("hand_") else 0]
    return state
