"""A seat's events in words: its information state as a string."""

from functools import lru_cache

import numpy as np

from cluegym.envs.davinci.core import past
from cluegym.envs.davinci.display.position import value_name
from cluegym.envs.davinci.rules import FIRST_REVEAL, NO_SLOT, NO_TILE, guess_of, tile_name


def past_text(events: np.ndarray, viewer: int, players: int) -> str:
    words = events.view(np.int64).tolist()  # an event as one number, which is quick to look up
    return "\n".join([f"as seat {viewer}", *[_line(word, players) for word in words if word]])


@lru_cache(maxsize=2**15)
def _line(word: int, players: int) -> str:
    kind, seat, tile, slot, action, row = np.array(word, np.int64).view(past.EVENT).item()
    colors = " ".join("BW"[row >> position & 1] for position in range(row.bit_length() - 1))
    entering = "" if slot == NO_SLOT else f", and its tile enters at {slot}"
    match kind:
        case past.OPENS | past.DRAWS:
            deed = f"draws {tile_name(tile)}" + (f", and shows {colors}" if colors else "")
        case past.BUILDS:
            deed = "places a tile unseen" if tile == NO_TILE else f"places {tile_name(tile)} at {slot}"
        case past.SHOWS_ROW:
            deed = f"shows {colors}"
        case past.HITS | past.MISSES:
            target, position, value = guess_of(action)
            deed = f"guesses {value_name(value)} at position {position} of seat {(seat + 1 + target) % players}: "
            turned_up = "" if tile == NO_TILE else f", turns up {tile_name(tile)}"
            deed += "right" if kind == past.HITS else f"wrong{turned_up}{entering}"
        case past.STOPS:
            deed = f"stops{entering}"
        case past.PLACES:
            deed = f"places its tile at {slot}"
        case past.REVEALS:
            deed = f"reveals {tile_name(tile)} at position {action - FIRST_REVEAL}"
        case past.WINS:
            deed = f"wins, with hidden numbers: {action}"
        case _:
            deed = "forfeits"
    return f"seat {seat} {deed}"
