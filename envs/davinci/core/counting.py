"""Counting the ways in which unseen numbers can fill the opponents' hidden positions, with no sampling.

A "chain" is the hidden tiles of one row that are taken to be numbers: they must ascend. Each tile of a chain is a
"link". A way has weight 1, times `BLUFF_WEIGHT` for each tile that is given one of its `doubted` values.
"""

import numpy as np

from cluegym.envs.davinci.rules import BLACK_DASH, DASH, MAX_PLAYERS, NUMBER_TILES, TILES, VALUES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, inner

BLUFF_WEIGHT = 1e-4
TARGETS = MAX_PLAYERS - 1
MAX_STATES = 9 * 9 * 9
"""The most combinations of one pointer into each chain: 24 numbers, spread evenly over three rows."""

# Working memory for one seat's belief. The opponents' hidden tiles are numbered by target, then by position.
WORK = np.dtype(
    [
        ("count", np.int64),
        ("row_start", np.int64, TARGETS + 1),
        ("spot", np.int64, TILES),  # target * 13 + position
        ("color", np.int64, TILES),
        ("fits", np.int64, TILES),  # the tiles that it could be, judged by itself
        ("named", np.int64, TILES),
        ("doubted", np.int64, TILES),
        ("odds", np.float64, (TILES, VALUES)),
        ("choice_count", np.int64),
        ("choices", np.int64, TILES * VALUES + 1),  # the actions among which a baseline picks
        ("chain_start", np.int64, TARGETS + 1),
        ("link", np.int64, TILES),  # which hidden tile
        ("link_fits", np.int64, TILES),
        ("link_row", np.int64, TILES),
        ("stride", np.int64, TARGETS + 1),  # of each chain's pointer in a state's index; last, the number of states
        ("takers", np.int64, BLACK_DASH),  # for each number tile, the links that it fits
        ("weights", np.float64, (TILES, DASH)),
        ("running", np.float64, DASH),
        ("ways", np.float64, (BLACK_DASH + 1) * MAX_STATES),
        ("rest", np.float64, 2 * MAX_STATES),
    ],
    align=True,
)


@inlined
def tiles_above(tile: int) -> int:
    return -2 << tile


@inlined
def _tiles_below_highest(tiles: int) -> int:
    """Copying the highest bit into every lower place leaves all the tiles up to it."""
    tiles |= tiles >> 1
    tiles |= tiles >> 2
    tiles |= tiles >> 4
    tiles |= tiles >> 8
    return (tiles | tiles >> 16) >> 1


@inlined
def weight_of(work: Struct, hidden: int, tile: int) -> float:
    return BLUFF_WEIGHT if work.doubted[hidden] >> tile & 1 else 1.0


@inner
def link_chains(work: Struct, dashes: int) -> bool:
    """Links the hidden tiles outside the set `dashes`. False if some chain cannot ascend."""
    links = 0
    for target in range(TARGETS):
        work.chain_start[target] = links
        allowed = NUMBER_TILES
        for hidden in range(work.row_start[target], work.row_start[target + 1]):
            if dashes >> hidden & 1 == 0:
                fits = work.fits[hidden] & allowed
                if fits == 0:
                    return False
                work.link[links], work.link_fits[links], work.link_row[links] = hidden, fits, target
                allowed = NUMBER_TILES & tiles_above(lowest_bit(fits))
                links += 1
    work.chain_start[TARGETS] = links
    return True


@inner
def _walk_one_chain(work: Struct, scale: float) -> float:
    """`add_ways` when only one row has links. Fixed loops over the values beat loops over those that fit."""
    links, total = work.chain_start[TARGETS], 1.0
    for value in range(DASH):
        work.running[value] = 1.0
    for link in range(links):
        hidden = work.link[link]
        color = work.color[hidden]
        fits, doubted = work.link_fits[link] >> color, work.doubted[hidden] >> color
        for value in range(DASH):
            work.weights[link, value] = (fits >> 2 * value & 1) * (BLUFF_WEIGHT if doubted >> 2 * value & 1 else 1.0)
        # Only a white tile after a black one may have the same number.
        same = 1.0 if link + 1 < links and color < work.color[work.link[link + 1]] else 0.0
        total = 0.0
        for value in range(DASH):
            ways = work.weights[link, value] * work.running[value]
            work.ways[link * DASH + value] = ways
            work.running[value] = total + same * ways
            total += ways
    for value in range(DASH):
        work.running[value] = scale
    for link in range(links - 1, -1, -1):
        hidden = work.link[link]
        same = 1.0 if link > 0 and work.color[work.link[link - 1]] < work.color[hidden] else 0.0
        higher = 0.0
        for value in range(DASH - 1, -1, -1):
            work.odds[hidden, value] += work.ways[link * DASH + value] * work.running[value]
            ways = work.weights[link, value] * work.running[value]
            work.running[value] = higher + same * ways
            higher += ways
    return total * scale


@inner
def walk_forward(work: Struct) -> float:
    """Fills `ways`: for each number tile that fits anywhere, in order, a layer with the weight of each state before
    it, and a last layer. A state is how many links of each chain are filled. Returns the weight of all ways."""
    for tile in range(BLACK_DASH):
        work.takers[tile] = 0
    states = 1
    for target in range(TARGETS):
        work.stride[target] = states
        states *= work.chain_start[target + 1] - work.chain_start[target] + 1
        allowed = NUMBER_TILES
        for link in range(work.chain_start[target + 1] - 1, work.chain_start[target] - 1, -1):
            fits = work.link_fits[link] & allowed
            allowed = _tiles_below_highest(fits)
            while fits:
                work.takers[lowest_bit(fits)] |= 1 << link
                fits &= fits - 1
    work.stride[TARGETS] = states
    ways, layer = work.ways, 0
    for state in range(states):
        ways[state] = 0.0
    ways[0] = 1.0
    for tile in range(BLACK_DASH):
        takers = work.takers[tile]
        if takers == 0:
            continue
        for state in range(layer, layer + states):
            ways[np.uint64(state + states)] = ways[np.uint64(state)]
        while takers:
            link = lowest_bit(takers)
            takers &= takers - 1
            target, weight = work.link_row[link], weight_of(work, work.link[link], tile)
            stride = work.stride[target]
            run = layer + (link - work.chain_start[target]) * stride
            while run < layer + states:
                state = run
                while state < run + stride:
                    ways[np.uint64(state + states + stride)] += weight * ways[np.uint64(state)]
                    state += 1
                run += work.stride[target + 1]
        layer += states
    return ways[layer + states - 1]


@inner
def _walk_backward(work: Struct, scale: float) -> None:
    """Meets `ways` with `rest`, the weight of filling what a state leaves from the higher tiles."""
    states, ways, rest = work.stride[TARGETS], work.ways, work.rest
    layer, after, before = 0, 0, states
    for tile in range(BLACK_DASH):
        layer += states if work.takers[tile] else 0
    for state in range(states):
        rest[state] = 0.0
    rest[states - 1] = scale
    for tile in range(BLACK_DASH - 1, -1, -1):
        takers = work.takers[tile]
        if takers == 0:
            continue
        layer -= states
        for state in range(states):
            rest[np.uint64(before + state)] = rest[np.uint64(after + state)]
        while takers:
            link = lowest_bit(takers)
            takers &= takers - 1
            target, weight = work.link_row[link], weight_of(work, work.link[link], tile)
            stride, through = work.stride[target], 0.0
            run = (link - work.chain_start[target]) * stride
            while run < states:
                state = run
                while state < run + stride:
                    onward = weight * rest[np.uint64(after + state + stride)]
                    rest[np.uint64(before + state)] += onward
                    through += onward * ways[np.uint64(layer + state)]
                    state += 1
                run += work.stride[target + 1]
            work.odds[work.link[link], tile >> 1] += through
        after, before = before, after


@inner
def add_ways(work: Struct, scale: float) -> float:
    """Adds to `odds` the weight of the ways that give each link each value, and returns that of all; both scaled."""
    links = work.chain_start[TARGETS]
    if links == 0 or work.link_row[0] == work.link_row[links - 1]:
        return _walk_one_chain(work, scale)
    total = walk_forward(work)
    if total > 0:
        _walk_backward(work, scale)
    return total * scale
