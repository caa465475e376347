"""Counting the ways in which unseen numbers can fill the opponents' hidden positions, with no sampling.

A "chain" is the hidden tiles of one row that are taken to be numbers: they must ascend. Each tile of a chain is a
"link". A way has weight 1, times `BLUFF_WEIGHT` for each tile that is given one of its `doubted` values.

One row is counted link by link. Several rows must not share a tile, so they are counted tile by tile, over "states"
that say how many links of each chain are filled. There one of the links may turn out to be a dash, which is skipped.
Counting that dash's places together, and not one by one, makes a belief for four with dashes 2.5 times as fast.
"""

import numpy as np

from cluegym.envs.davinci.rules import BLACK_DASH, DASH, MAX_PLAYERS, NUMBER_TILES, TILES, VALUES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.machinery.lanes import copy_items

BLUFF_WEIGHT = 1e-4
TARGETS = MAX_PLAYERS - 1
MAX_STATES = 9 * 9 * 9
"""The most combinations of one pointer into each chain: 24 numbers, spread evenly over three rows."""
MAX_LAYER = 2 * MAX_STATES
"""A layer holds a weight for each state. Where a link may be skipped, a second half is for the ways that did so."""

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
        ("as_only_dash", np.float64, TILES),  # the weight of a hidden tile's being the one hidden dash
        ("as_dash", np.float64, TILES),  # the weight of a link's being the dash that may be skipped
        ("stride", np.int64, TARGETS + 1),  # of each chain's pointer in a state's index; last, the number of states
        ("layer_size", np.int64),
        ("unstarted", np.uint64, (TARGETS, MAX_LAYER // 2 + 1)),  # the states with this chain empty, ascending
        ("takers", np.int64, BLACK_DASH),  # for each number tile, the links that it fits
        ("weights", np.float64, (TILES, DASH)),
        ("running", np.float64, DASH),
        ("ways", np.float64, (BLACK_DASH + 1) * MAX_LAYER),
        ("rest", np.float64, 2 * MAX_LAYER),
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


@inlined
def _tiles_above_lowest(tiles: int) -> int:
    """Negating a single bit sets it and all above it. No tiles give none."""
    return -(tiles & -tiles) << 1


@inner
def link_chains(work: Struct, dashes: int, skippable: int) -> bool:
    """Links the hidden tiles outside the set `dashes`. Returns False if some chain cannot ascend, even when it
    skips one of the set `skippable`."""
    links = 0
    for target in range(TARGETS):
        work.chain_start[target] = links
        allowed = if_none_skipped = -1
        for hidden in range(work.row_start[target], work.row_start[target + 1]):
            if dashes >> hidden & 1 == 0:
                fits = work.fits[hidden] & allowed & NUMBER_TILES
                allowed = _tiles_above_lowest(fits) | (if_none_skipped if skippable >> hidden & 1 else 0)
                if_none_skipped = _tiles_above_lowest(fits & if_none_skipped)
                if allowed == 0:
                    return False
                work.link[links], work.link_fits[links], work.link_row[links] = hidden, fits, target
                work.as_dash[links] = 0.0
                links += 1
    work.chain_start[TARGETS] = links
    return True


@inner
def add_ways_of_one_row(work: Struct, scale: float) -> float:
    """Adds to `odds` the weight of the ways that give each link each value, and returns that of all ways, both times
    `scale`. Fixed loops over all values are faster than loops over those that fit."""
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
def _lay_out_states(work: Struct) -> None:
    """Fills `takers`, `stride`, `layer_size` and `unstarted` for the linked chains."""
    for tile in range(BLACK_DASH):
        work.takers[tile] = 0
    states, halves = 1, 1
    for target in range(TARGETS):
        work.stride[target] = states
        states *= work.chain_start[target + 1] - work.chain_start[target] + 1
        allowed = if_none_skipped = NUMBER_TILES
        for link in range(work.chain_start[target + 1] - 1, work.chain_start[target] - 1, -1):
            fits = work.link_fits[link] & allowed
            allowed = _tiles_below_highest(fits) | (if_none_skipped if work.as_dash[link] else 0)
            if_none_skipped = _tiles_below_highest(fits & if_none_skipped)
            halves = 2 if work.as_dash[link] else halves
            while fits:
                work.takers[np.uint64(lowest_bit(fits))] |= 1 << link
                fits &= fits - 1
    work.stride[TARGETS], work.layer_size = states, halves * states
    for target in range(TARGETS):
        stride, span = work.stride[target], work.stride[target + 1]
        count, state, run_end = 0, 0, stride
        while state < halves * states and span > stride:
            work.unstarted[target, np.uint64(count)] = state
            count += 1
            state += 1
            state, run_end = (state + span - stride, run_end + span) if state == run_end else (state, run_end)
        work.unstarted[target, np.uint64(count)] = MAX_LAYER  # ends the list


@inlined
def _carry_forward(work: Struct, target: int, limit: int, source: int, goal: int, weight: float) -> None:
    """Fills one link in all states that have it next: the chain's `unstarted` states below `limit`, plus `source`."""
    for state in work.unstarted[target]:
        if state >= np.uint64(limit):
            break
        work.ways[state + np.uint64(goal)] += weight * work.ways[state + np.uint64(source)]


@inlined
def _carry_back(work: Struct, target: int, limit: int, reached: int, source: int, goal: int, weight: float) -> float:
    """The reverse of `_carry_forward`, in `rest`. Returns the weight of the whole ways that fill the link so."""
    through = 0.0
    for state in work.unstarted[target]:
        if state >= np.uint64(limit):
            break
        onward = weight * work.rest[state + np.uint64(goal)]
        work.rest[state + np.uint64(source)] += onward
        through += onward * work.ways[state + np.uint64(reached)]
    return through


@inlined
def _skip_after(work: Struct, link: int, target: int) -> float:
    """The weight of skipping the link that follows this one, or 0 at the end of the target's chain."""
    return work.as_dash[np.uint64(link + 1)] if link + 1 < work.chain_start[np.uint64(target + 1)] else 0.0


@inner
def walk_forward(work: Struct) -> tuple[float, float]:
    """Fills `ways`, which has a layer for each number tile that fits anywhere, in order, and a last one. A layer holds
    the weight of reaching each state with lower tiles. Returns the weight of all ways with no skip, and with one."""
    _lay_out_states(work)
    ways, states, size, layer = work.ways, work.stride[TARGETS], work.layer_size, 0
    for state in range(size):
        ways[state] = 0.0
    ways[0] = 1.0
    for target in range(TARGETS):
        skip = _skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            ways[states + work.stride[target]] = skip
    for tile in range(BLACK_DASH):
        takers = work.takers[tile]
        if takers == 0:
            continue
        copy_items(ways[layer + size : layer + 2 * size], ways, layer)
        while takers:
            link = lowest_bit(takers)
            takers &= takers - 1
            target, weight = work.link_row[link], weight_of(work, work.link[link], tile)
            stride = work.stride[target]
            source = layer + (link - work.chain_start[target]) * stride
            _carry_forward(work, target, size, source, source + size + stride, weight)
            skip = _skip_after(work, link, target)
            if skip:
                _carry_forward(work, target, states, source, source + size + states + 2 * stride, weight * skip)
        layer += size
    skipped = ways[layer + size - 1] if size > states else 0.0
    return ways[layer + states - 1], skipped


@inner
def walk_backward(work: Struct, without_skip: float) -> None:
    """After `walk_forward`, adds to `odds` the weight of the ways that give each link each value. A way that skips no
    link weighs `without_skip`. `rest` is the weight of filling what a state leaves open with the higher tiles."""
    states, size, rest = work.stride[TARGETS], work.layer_size, work.rest
    layer, higher, here = 0, 0, size
    for tile in range(BLACK_DASH):
        layer += size if work.takers[tile] else 0
    for state in range(size):
        rest[state] = 0.0
    rest[size - 1] = 1.0
    rest[states - 1] = without_skip
    for tile in range(BLACK_DASH - 1, -1, -1):
        takers = work.takers[tile]
        if takers == 0:
            continue
        layer -= size
        copy_items(rest[here : here + size], rest, higher)
        while takers:
            link = lowest_bit(takers)
            takers &= takers - 1
            target, weight = work.link_row[link], weight_of(work, work.link[link], tile)
            stride = work.stride[target]
            at = (link - work.chain_start[target]) * stride
            through = _carry_back(work, target, size, layer + at, here + at, higher + at + stride, weight)
            skip = _skip_after(work, link, target)
            if skip:
                goal = higher + states + at + 2 * stride
                skipping = _carry_back(work, target, states, layer + at, here + at, goal, weight * skip)
                work.odds[work.link[link + 1], DASH] += skipping
                through += skipping
            work.odds[work.link[link], tile >> 1] += through
        higher, here = here, higher
    for target in range(TARGETS):
        skip = _skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            work.odds[work.link[work.chain_start[target]], DASH] += skip * rest[higher + states + work.stride[target]]
