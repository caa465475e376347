"""Counting the ways of several chains, which must not share a tile. counting.py and states.py explain the words.

A walk goes through the number tiles in order, with a layer for each. One link may turn out to be a dash, which is
skipped. Counting that dash's places together, and not one by one, makes a belief for four with dashes 2.5 times as
fast.

One pass over a layer serves four links of the lane chain. It reads a little past the layer's ends, with a weight of
0, so what lies there must be a number. Each link of another chain has a pass of its own.
"""

from typing import Any

import numpy as np

from cluegym.envs.davinci.core.counting import BLUFF_WEIGHT, LONGEST_MOVE, TARGETS, weight_of
from cluegym.envs.davinci.core.states import lay_out_states, skip_after
from cluegym.envs.davinci.rules import DASH
from cluegym.envs.machinery.bits import lowest_bit, scratch
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.machinery.reals import LANES, in_every_lane, load_reals, pick_lanes, store_reals, sum_lanes

_EVERY_LANE = 2**LANES - 1


@inlined
def _add_reals(layers: np.ndarray, at: int, added: Any) -> None:
    store_reals(layers, at, load_reals(layers, at) + added)


@inlined
def _in_lanes(work: Struct, links: int, pointer: int) -> int:
    """A bit for each of the lane chain's links that is in a set, from this pointer on. It may be a move before 0."""
    return (links & work.lane_links) << LONGEST_MOVE >> (work.lane_start + pointer + LONGEST_MOVE) & _EVERY_LANE


@inlined
def _lane_weights(work: Struct, pointer: int, tile: np.uint64) -> tuple[Any, Any]:
    """For each of those links: of giving it a tile, and of then skipping the link after it."""
    takers, doubters = _in_lanes(work, work.takers[tile], pointer), _in_lanes(work, work.doubters[tile], pointer)
    fills = pick_lanes(doubters, in_every_lane(BLUFF_WEIGHT), in_every_lane(1.0))
    return pick_lanes(takers, fills, in_every_lane(0.0)), load_reals(work.lane_skips, LONGEST_MOVE + pointer)


@inlined
def _link_weights(work: Struct, link: np.uint64, tile: np.uint64) -> tuple[Any, Any]:
    """The same for one link of another chain."""
    fills = weight_of(work, work.link[link], np.int64(tile))  # type: ignore[arg-type]
    return in_every_lane(fills), in_every_lane(work.link_skip[link])


@inlined
def _link_moves(work: Struct, link: np.uint64) -> tuple[int, int]:
    """How far filling a link moves a state, and how far also skipping the next does, if that can be."""
    return work.link_stride[link], work.link_stride[link] * (LONGEST_MOVE if work.link_skip[link] else 0)


@inlined
def _forward_in_lanes(work: Struct, pointer: int, tile: np.uint64, at: int, half: int, size: int) -> None:
    """Begins the next layer of `ways`, with those that leave a tile out or give it to the lane chain."""
    ways, width, end = work.ways, work.width, at + half
    fills, (fills_before, skips) = _lane_weights(work, pointer - 1, tile)[0], _lane_weights(work, pointer - 2, tile)
    while at < end:
        store_reals(ways, at + size, load_reals(ways, at) + fills * load_reals(ways, at - 1))
        if size > half:
            earlier = load_reals(ways, at + half) + fills * load_reals(ways, at + half - 1)
            store_reals(ways, at + size + half, earlier + fills_before * skips * load_reals(ways, at - 2))
        at += width


@inlined
def _forward_by_link(work: Struct, link: np.uint64, tile: np.uint64, layer: int, half: int, size: int) -> None:
    """Adds to the next layer the ways that give a tile to a link of another chain."""
    ways, (fills, skips), (move, long_move) = work.ways, _link_weights(work, link, tile), _link_moves(work, link)
    at, gap = layer + work.link_first[link], work.link_gap[link]
    for _ in range(work.link_runs[link]):
        reached = load_reals(ways, at)
        _add_reals(ways, at + size + move, fills * reached)
        if size > half:
            _add_reals(ways, at + size + half + move, fills * load_reals(ways, at + half))
            _add_reals(ways, at + size + half + long_move, fills * skips * reached)
        at += gap


@inlined
def _note_odds(work: Struct, link: np.uint64, tile: np.uint64, as_tile: float, next_as_dash: float) -> None:
    """Adds the weight of the whole ways that give a tile to a link, and of those among them that skip the next."""
    work.odds[np.uint64(work.link[link]), tile >> np.uint64(1)] += as_tile
    if work.link_skip[link]:
        work.odds[np.uint64(work.link[link + np.uint64(1)]), DASH] += next_as_dash


@inlined
def _back_in_lanes(
    work: Struct, pointer: int, tile: np.uint64, layer: int, here: int, higher: int, half: int, size: int
) -> None:
    """The reverse of `_forward_in_lanes`, in `rest`."""
    rest, (fills, skips), width, at = work.rest, _lane_weights(work, pointer, tile), work.width, 0
    unskipped = skipped = skipping = in_every_lane(0.0)
    while at < half:
        reached, onward = load_reals(work.ways, layer + at), load_reals(rest, higher + at + 1)
        if size > half:
            earlier, now = load_reals(rest, higher + half + at + 1), load_reals(rest, higher + half + at + 2)
            store_reals(rest, here + half + at, load_reals(rest, higher + half + at) + fills * earlier)
            onward, skipping = onward + skips * now, skipping + now * reached
            skipped = skipped + earlier * load_reals(work.ways, layer + half + at)
        store_reals(rest, here + at, load_reals(rest, higher + at) + fills * onward)
        unskipped, at = unskipped + onward * reached, at + width
    as_tile, next_as_dash = scratch(LANES, np.float64), scratch(LANES, np.float64)
    store_reals(as_tile, 0, fills * (unskipped + skipped))
    store_reals(next_as_dash, 0, fills * skips * skipping)
    takers = _in_lanes(work, work.takers[tile], pointer)
    while takers:
        lane = np.uint64(lowest_bit(takers))
        _note_odds(work, np.uint64(work.lane_start + pointer) + lane, tile, as_tile[lane], next_as_dash[lane])
        takers &= takers - 1


@inlined
def _back_by_link(
    work: Struct, link: np.uint64, tile: np.uint64, layer: int, here: int, higher: int, half: int, size: int
) -> None:
    """The reverse of `_forward_by_link`, in `rest`."""
    rest, (fills, skips), (move, long_move) = work.rest, _link_weights(work, link, tile), _link_moves(work, link)
    at, gap = work.link_first[link], work.link_gap[link]
    unskipped = skipped = skipping = in_every_lane(0.0)
    for _ in range(work.link_runs[link]):
        reached, onward = load_reals(work.ways, layer + at), load_reals(rest, higher + at + move)
        if size > half:
            earlier, now = load_reals(rest, higher + half + at + move), load_reals(rest, higher + half + at + long_move)
            _add_reals(rest, here + half + at, fills * earlier)
            onward, skipping = onward + skips * now, skipping + now * reached
            skipped = skipped + earlier * load_reals(work.ways, layer + half + at)
        _add_reals(rest, here + at, fills * onward)
        unskipped, at = unskipped + onward * reached, at + gap
    _note_odds(work, link, tile, sum_lanes(fills * (unskipped + skipped)), sum_lanes(fills * skips * skipping))


@inner
def walk_forward(work: Struct) -> tuple[float, float]:
    """Fills `ways`, which has a layer for each step and a last one. A layer holds the weight of reaching each state
    with lower tiles. Returns the weight of all ways with no skip, and with one."""
    lay_out_states(work)
    ways, last, half, size, layer = work.ways, work.last_state, work.half, work.layer_size, 0
    store_reals(work.before_ways, 0, in_every_lane(0.0))
    for state in range(size):
        ways[state] = 0.0
    ways[0] = 1.0
    for target in range(TARGETS):
        skip = skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            ways[half + work.stride[target]] = skip
    for step in range(work.steps):
        tile = np.uint64(work.step_tile[step])
        for pointer in range(0, work.width, LANES):
            _forward_in_lanes(work, pointer, tile, layer + pointer, half, size)
            takers = work.takers[tile] & ~work.lane_links
            while takers:
                _forward_by_link(work, np.uint64(lowest_bit(takers)), tile, layer + pointer, half, size)
                takers &= takers - 1
        layer += size
    return ways[layer + last], ways[layer + half + last] if size > half else 0.0


@inner
def walk_backward(work: Struct, without_skip: float) -> None:
    """After `walk_forward`, finds the weight of the ways that give each link each value. A way that skips no link
    weighs `without_skip`. `rest` is the weight of filling what a state leaves open with the higher tiles."""
    last, half, size, rest = work.last_state, work.half, work.layer_size, work.rest
    layer, higher, here = work.steps * size, 0, size + LANES
    for state in range(size + LANES):
        rest[state] = 0.0
    store_reals(rest, here + size, in_every_lane(0.0))
    rest[size - half + last] = 1.0
    rest[last] = without_skip
    for step in range(work.steps - 1, -1, -1):
        tile = np.uint64(work.step_tile[step])
        layer -= size
        for pointer in range(0, work.width, LANES):
            _back_in_lanes(work, pointer, tile, layer + pointer, here + pointer, higher + pointer, half, size)
            takers = work.takers[tile] & ~work.lane_links
            while takers:
                link = np.uint64(lowest_bit(takers))
                _back_by_link(work, link, tile, layer + pointer, here + pointer, higher + pointer, half, size)
                takers &= takers - 1
        higher, here = here, higher
    for target in range(TARGETS):
        skip = skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            work.odds[work.link[work.chain_start[target]], DASH] += skip * rest[higher + half + work.stride[target]]
