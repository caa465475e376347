"""Picking whole deals out of a seat's exact belief. A "deal" gives a value to each hidden tile of a `survey`.

All deals stand in one line, each as long as its weight, so a uniform point on the line is an exact draw. The line has
a "stretch" for each pair of places that the two dashes can have.
"""

import numpy as np

from cluegym.envs.davinci.core.beliefs import ELSEWHERE, dash_places, dash_weight
from cluegym.envs.davinci.core.counting import TARGETS, link_chains
from cluegym.envs.davinci.core.walks import walk_forward
from cluegym.envs.davinci.rules import BLACK, BLACK_DASH, VALUES, WHITE
from cluegym.envs.machinery.bits import lowest_bit, popcount, scratch
from cluegym.envs.machinery.compiled import Struct, inner

ANY_COUNT = -1
_MAX_STRETCHES = (VALUES + 1) ** 2

LINE = np.dtype(
    [
        ("count", np.int64),  # of the stretches
        ("walked", np.int64),  # the stretch whose ways `WORK` holds
        ("black", np.int64, _MAX_STRETCHES),  # which hidden tile is the black dash, or `ELSEWHERE`
        ("white", np.int64, _MAX_STRETCHES),
        ("ways", np.float64, _MAX_STRETCHES),  # the number of its deals
        ("weight", np.float64, _MAX_STRETCHES),  # of each of them
        ("start", np.float64, _MAX_STRETCHES + 1),  # `start[count]` is the length of the line
    ],
    align=True,
)


@inner
def line_up(game: Struct, viewer: int, work: Struct, hidden_numbers: int, line: Struct) -> None:
    """After a `survey`, lines up the deals in which this many hidden tiles are numbers, or `ANY_COUNT`."""
    for hidden in range(work.count):
        work.doubted[hidden] = 0
    line.count, line.walked, line.start[0] = 0, -1, 0.0
    blacks = dash_places(work, BLACK)
    while blacks:
        black, whites = lowest_bit(blacks), dash_places(work, WHITE)
        blacks &= blacks - 1
        while whites:
            white = lowest_bit(whites)
            whites &= whites - 1
            numbers = work.count - (black != ELSEWHERE) - (white != ELSEWHERE)
            if hidden_numbers in (ANY_COUNT, numbers) and link_chains(work, 1 << black | 1 << white, 0):
                at, ways, weight = line.count, walk_forward(work)[0], dash_weight(game, viewer, work, black, white)
                line.black[at], line.white[at], line.ways[at], line.weight[at] = black, white, ways, weight
                line.start[at + 1] = line.start[at] + ways * weight
                line.count += ways > 0


@inner
def locate(line: Struct, point: float) -> tuple[int, float]:
    """The stretch at a point of the line, and the rank in it of the deal there."""
    stretch = 0
    while stretch < line.count - 1 and point >= line.start[stretch + 1]:
        stretch += 1
    return stretch, min(np.floor((point - line.start[stretch]) / line.weight[stretch]), line.ways[stretch] - 1)


@inner
def _write_way(work: Struct, rank: float, tiles: np.ndarray) -> None:
    """Writes the way of this rank among those that `walk_forward` has counted, going back through its layers."""
    last_open = scratch(TARGETS, np.int64)
    for target in range(TARGETS):
        last_open[target] = work.chain_start[target + 1] - 1
    state = work.last_state
    for step in range(work.steps - 1, -1, -1):
        tile, layer = work.step_tile[step], step * work.layer_size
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
def write_deal(work: Struct, line: Struct, stretch: int, rank: float, tiles: np.ndarray) -> None:
    """Writes what each hidden tile is in the deal that `locate` found."""
    black, white = line.black[stretch], line.white[stretch]
    if line.walked != stretch:
        link_chains(work, 1 << black | 1 << white, 0)
        walk_forward(work)
        line.walked = stretch
    _write_way(work, rank, tiles)
    for hidden in (black, white):
        if hidden != ELSEWHERE:
            tiles[hidden] = BLACK_DASH + work.color[hidden]


@inner
def pick_member(members: int, fraction: float) -> int:
    """The member that far through a set."""
    for _ in range(int(fraction * popcount(members))):
        members &= members - 1
    return lowest_bit(members)
