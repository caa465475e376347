"""Ways to set up and play Davinci games in tests."""

import numpy as np
import pytest
from davinci_reference import Game, every_tile

from cluegym.envs.agent import Agent
from cluegym.envs.davinci.games import DavinciGames
from cluegym.envs.davinci.opponents import Baseline
from cluegym.envs.davinci.settings import DavinciSettings

BLACK, WHITE, STOP = 0, 1, 2
SINGLE_GAMES = [{"players": players, "dashes": dashes} for players in (2, 3, 4) for dashes in (False, True)]
VARIANTS = SINGLE_GAMES + [{"players": players, "dashes": players != 3, "match": True} for players in (2, 3, 4)]
SMALL_GAMES = [
    dict(zip(("players", "dashes", "numbers", "opening_tiles"), rules, strict=True))
    for rules in [
        (2, False, 2, 1),  # the smallest
        (2, False, 3, 2),
        (2, True, 3, 4),  # the opening empties the pool
        (2, True, 10, 1),  # the most clue tiles
        (3, True, 4, 2),
        (4, False, 5, 1),
        (4, True, 12, 2),  # the most tiles in the opponents' rows
    ]
]


def label(rules):
    return "-".join(name if value is True else str(value) for name, value in rules.items() if value)


each_single_game = pytest.mark.parametrize("rules", SINGLE_GAMES, ids=label)
each_small_game = pytest.mark.parametrize("rules", SMALL_GAMES, ids=label)
each_size = pytest.mark.parametrize("rules", SINGLE_GAMES + SMALL_GAMES, ids=label)
each_variant = pytest.mark.parametrize("rules", VARIANTS, ids=label)


def place(slot):
    return 3 + slot


def reveal(position):
    return 16 + position


def guess(position, value, target=0):
    return 29 + (target * 13 + position) * 13 + value


def pool_starting(names, dashes=False):
    """A pool that gives these tiles first, and then each color ascending."""
    return list(dict.fromkeys([*names, *every_tile(dashes)]))


def shuffled_pool(random, rules):
    tiles = every_tile(rules["dashes"], rules.get("numbers", 12))
    return random.sample(tiles, len(tiles))


def opening(*hands, then="", dashes=False):
    """The pool and the actions that deal these hands by seat, such as "B1 W4 B7 W10", and later the tiles `then`."""
    names = [name for turn in zip(*(hand.split() for hand in hands), strict=True) for name in turn]
    return pool_starting(names + then.split(), dashes), ["BW".index(name[0]) for name in names]


def dealt(size=1, seed=0, **arguments):
    games = DavinciGames(DavinciSettings(**arguments), size)
    games.seed(seed)
    games.start()
    return games


def played_out(names, size, seed=0, **arguments):
    games = dealt(size, seed, players=len(names), **arguments)
    games.play_out([Baseline(name) for name in names])
    return games


def side_by_side(rules, pool, first=0):
    """The engine and the reference at the start of the same game."""
    games = dealt(**rules)
    games.start(pool=pool, first=first)
    return games, Game(**rules, pool=pool, first=first)


def lively_action(game, random, accuracy):
    """A legal action in a reference game. Guesses peek with this accuracy, so that every phase comes up."""
    guesses = {action: each for action, each in game.guesses().items() if action in game.legal}
    if STOP in game.legal and random.random() < 0.3:
        return STOP
    if guesses and random.random() < accuracy:
        return random.choice([action for action, (_, tile, value) in guesses.items() if tile.value == value])
    return random.choice(sorted(game.legal))


def any_allowed(mask, random):
    return random.choice(np.flatnonzero(mask).tolist())


class Asked(Agent):
    """Plays as a baseline, but through Python, and keeps the views that it was handed."""

    def __init__(self, name="greedy", **encoding):
        self.name, self.encoding, self.views = f"asked {name}", encoding, []
        self._baseline = Baseline(name)

    def act(self, view):
        self.views.append(view)
        return self._baseline.act(view)
