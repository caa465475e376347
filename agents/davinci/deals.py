"""Deals that a seat could be facing: drawn evenly from its exact belief, and turned into whole games."""

import numpy as np

from cluegym.envs.davinci.core.engine import seat_after, tile_set
from cluegym.envs.davinci.core.sampling import ANY_COUNT, LINE, line_up, locate, pick_member, write_deal
from cluegym.envs.davinci.rules import BLACK_TILES, MAX_ROW, TILES
from cluegym.envs.machinery.bits import lowest_bit, scratch
from cluegym.envs.machinery.compiled import Struct, inner
from cluegym.envs.machinery.streams import next_below, next_fraction

MAX_DEALS = 1024

DEALS = np.dtype(
    [
        ("count", np.int64),
        ("hidden_count", np.int64),
        ("spot", np.int64, TILES),  # of each hidden tile, as in `WORK`
        ("tiles", np.int8, (MAX_DEALS, TILES)),  # what each hidden tile is
        ("weight", np.float64, MAX_DEALS),
        ("running_weight", np.float64, MAX_DEALS),
    ],
    align=True,
)


@inner
def draw_deals(game: Struct, work: Struct, samples: int, offset: float, deals: Struct) -> None:
    """After the mover's `survey`, takes the deals that lie at `samples` evenly spaced points of their line.

    A deal that is hit again gains weight, so when few deals are left this lists them all.
    """
    deals.count, deals.hidden_count = 0, work.count
    for hidden in range(work.count):
        deals.spot[hidden] = work.spot[hidden]
    line, last = scratch(1, LINE)[0], (-1, -1.0)
    line_up(game, game.mover, work, ANY_COUNT, line)
    spacing = line.start[line.count] / samples
    for taken in range(samples):
        found = locate(line, (taken + offset) * spacing)
        if found != last:
            write_deal(work, line, found[0], found[1], deals.tiles[deals.count])
            deals.weight[deals.count], last = 0.0, found
            deals.count += 1
        deals.weight[deals.count - 1] += 1.0


@inner
def fill_rows(game: Struct, deals: Struct, deal: int) -> None:
    """Gives the opponents' hidden tiles in the mover's wiped game the values of one deal."""
    for hidden in range(deals.hidden_count):
        seat, tile = seat_after(game, game.mover, 1 + deals.spot[hidden] // MAX_ROW), deals.tiles[deal, hidden]
        game.tiles[seat, deals.spot[hidden] % MAX_ROW] = tile
        game.held[seat] |= 1 << tile


@inner
def fill_pool(game: Struct, stream: np.ndarray) -> None:
    """Shuffles the tiles left after `fill_rows` into the pool, and into the rows that are still being built."""
    left = tile_set(game)
    for seat in range(game.players):
        left &= ~game.held[seat]
    for color in range(2):
        tiles = left & BLACK_TILES << color
        for seat in range(game.players):
            for _ in range(game.opening_colors[seat, color] if game.opening and seat != game.mover else 0):
                tile = 1 << pick_member(tiles, next_fraction(stream))
                game.unplaced[seat] |= tile
                game.held[seat] |= tile
                tiles -= tile
        for count in range(game.pool_left[color]):
            place = next_below(stream, count + 1)
            game.pool[color, count] = game.pool[color, place]
            game.pool[color, place] = lowest_bit(tiles)
            tiles &= tiles - 1
