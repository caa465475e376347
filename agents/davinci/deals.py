"""Deals that a seat could be facing: drawn evenly from its exact belief, and turned into whole games."""

import numpy as np

from cluegym.envs.davinci.core.baselines import BASELINE_NAMES
from cluegym.envs.davinci.core.beliefs import ELSEWHERE, dash_places, dash_weight
from cluegym.envs.davinci.core.counting import TARGETS, link_chains, walk_forward
from cluegym.envs.davinci.core.engine import seat_after, tile_set
from cluegym.envs.davinci.rules import BLACK, BLACK_DASH, BLACK_TILES, MAX_PLAYERS, MAX_ROW, TILES, WHITE
from cluegym.envs.machinery.bits import lowest_bit, popcount, scratch
from cluegym.envs.machinery.compiled import Struct, inner
from cluegym.envs.machinery.streams import next_below, next_fraction

MAX_DEALS = 1024
STYLES = len(BASELINE_NAMES)

DEALS = np.dtype(
    [
        ("count", np.int64),
        ("hidden_count", np.int64),
        ("spot", np.int64, TILES),  # of each hidden tile, as in `WORK`
        ("tiles", np.int8, (MAX_DEALS, TILES)),  # what each hidden tile is
        ("weight", np.float64, MAX_DEALS),
        ("running_weight", np.float64, MAX_DEALS),
        ("styles", np.float64, (MAX_DEALS, MAX_PLAYERS, STYLES)),  # the odds that a seat guesses like each baseline
    ],
    align=True,
)


@inner
def _write_way(work: Struct, rank: float, tiles: np.ndarray) -> None:
    """Writes the way of this rank among those that `walk_forward` has counted, going back through its layers."""
    size, layer, last_open = work.stride[TARGETS], 0, scratch(TARGETS, np.int64)
    for tile in range(BLACK_DASH):
        layer += size if work.takers[tile] else 0
    for target in range(TARGETS):
        last_open[target] = work.chain_start[target + 1] - 1
    state = size - 1
    for tile in range(BLACK_DASH - 1, -1, -1):
        if work.takers[tile] == 0:
            continue
        layer -= size
        if rank < work.ways[layer + state]:
            continue
        rank -= work.ways[layer + state]
        for target in range(TARGETS):
            link = last_open[target]
            if link >= work.chain_start[target] and work.takers[tile] >> link & 1:
                ways = work.ways[layer + state - work.stride[target]]
                if rank < ways:
                    tiles[work.link[link]] = tile
                    state -= work.stride[target]
                    last_open[target] -= 1
                    break
                rank -= ways


@inner
def draw_deals(game: Struct, work: Struct, samples: int, offset: float, deals: Struct) -> None:
    """Draws deals after the mover's `survey`. It lays all deals along a line, each as long as its odds, and takes
    those that lie at `samples` evenly spaced points.

    A deal that is hit again gains weight, so when few deals are left this lists them all.
    """
    deals.count, deals.hidden_count = 0, work.count
    for hidden in range(work.count):
        deals.spot[hidden], work.doubted[hidden] = work.spot[hidden], 0
    spacing, taken = 0.0, 0
    for is_taking in (False, True):
        passed, blacks = 0.0, dash_places(work, BLACK)
        while blacks:
            black, whites = lowest_bit(blacks), dash_places(work, WHITE)
            blacks &= blacks - 1
            while whites:
                white = lowest_bit(whites)
                whites &= whites - 1
                if not link_chains(work, 1 << black | 1 << white, 0):
                    continue
                ways, weight, last_rank = walk_forward(work)[0], dash_weight(game, game.mover, work, black, white), -1.0
                while is_taking and taken < samples and (taken + offset) * spacing < passed + ways * weight:
                    rank = min(np.floor(((taken + offset) * spacing - passed) / weight), ways - 1)
                    if rank != last_rank:
                        _write_way(work, rank, deals.tiles[deals.count])
                        for hidden in (black, white):
                            if hidden != ELSEWHERE:
                                deals.tiles[deals.count, hidden] = BLACK_DASH + work.color[hidden]
                        deals.weight[deals.count], last_rank = 0.0, rank
                        deals.count += 1
                    deals.weight[deals.count - 1] += 1.0
                    taken += 1
                passed += ways * weight
        spacing = passed / samples


@inner
def fill_rows(game: Struct, deals: Struct, deal: int) -> None:
    """Gives the opponents' hidden tiles in the mover's wiped game the values of one deal."""
    for hidden in range(deals.hidden_count):
        seat, tile = seat_after(game, game.mover, 1 + deals.spot[hidden] // MAX_ROW), deals.tiles[deal, hidden]
        game.tiles[seat, deals.spot[hidden] % MAX_ROW] = tile
        game.held[seat] |= 1 << tile


@inner
def _pick_tile(tiles: int, fraction: float) -> int:
    for _ in range(int(fraction * popcount(tiles))):
        tiles &= tiles - 1
    return lowest_bit(tiles)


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
                tile = 1 << _pick_tile(tiles, next_fraction(stream))
                game.unplaced[seat] |= tile
                game.held[seat] |= tile
                tiles -= tile
        for count in range(game.pool_left[color]):
            place = next_below(stream, count + 1)
            game.pool[color, count] = game.pool[color, place]
            game.pool[color, place] = lowest_bit(tiles)
            tiles &= tiles - 1
