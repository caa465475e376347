"""Counting the ways of several chains, which must not share a tile. counting.py explains the words.

A walk goes through the number tiles in order. A "state" has a pointer into each chain, which says how many of its
links are filled. One link may turn out to be a dash, which is skipped. Counting that dash's places together, and not
one by one, makes a belief for four with dashes 2.5 times as fast. Taking eight states at a time gains another 1.5.

A vector may reach past the end of `rest` or before the start of `ways`, into the other. Those lanes are dropped.
"""

from typing import Any

import numpy as np

from cluegym.envs.davinci.core.counting import MAX_STATES, TARGETS, weight_of
from cluegym.envs.davinci.rules import BLACK_DASH, DASH, NUMBER_TILES, TILES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.machinery.reals import (
    LANES,
    in_every_lane,
    load_reals,
    store_reals,
    sum_lanes,
    where_equal,
    whole_part,
)

_MIDDLES = np.arange(MAX_STATES) + 0.5
"""The states' indices, moved so that rounding cannot change the whole part of a quotient."""
_NO_POINTER = 0.5
"""Drops every lane. A weight of 0 would not do, since what lies past a layer need not be a number."""
_FIRST, _END, _FIRST_ONWARD, _END_ONWARD = range(4)
"""The range of vectors with states that have a link next, and that of the states which these lead to."""


@inlined
def _tiles_below_highest(tiles: int) -> int:
    """Copying the highest bit into every lower place leaves all the tiles up to it."""
    tiles |= tiles >> 1
    tiles |= tiles >> 2
    tiles |= tiles >> 4
    tiles |= tiles >> 8
    return (tiles | tiles >> 16) >> 1


@inlined
def _skip_after(work: Struct, link: int, target: int) -> float:
    """The weight of skipping the link that follows this one, or 0 at the end of the target's chain."""
    return work.as_dash[np.uint64(link + 1)] if link + 1 < work.chain_start[np.uint64(target + 1)] else 0.0


@inlined
def _vectors_for(states: int) -> int:
    return np.int64(np.uint64(states + LANES - 1) // np.uint64(LANES))  # type: ignore[return-value]


@inlined
def _write_pointers(work: Struct) -> None:
    """The pointers are the digits of a state's index. Past the last state they are negative, and match no link."""
    starts, strides = work.chain_start, work.stride
    second, third, past = in_every_lane(1 / strides[1]), in_every_lane(1 / strides[2]), in_every_lane(1 / strides[3])
    first_base, second_base = in_every_lane(starts[0] - starts[1] - 1), in_every_lane(starts[1] - starts[2] - 1)
    for vector in range(_vectors_for(work.half)):
        at = vector * LANES
        middles = load_reals(_MIDDLES, at)
        above_first, above_second = whole_part(middles * second), whole_part(middles * third)
        unmatched = whole_part(middles * past) * in_every_lane(-2 * TILES)
        store_reals(work.pointers[0], at, whole_part(middles) + above_first * first_base + unmatched)
        store_reals(work.pointers[1], at, above_first + above_second * second_base + unmatched)
        store_reals(work.pointers[2], at, above_second + unmatched)


@inlined
def _describe_links(work: Struct, target: int) -> None:
    allowed = if_none_skipped = NUMBER_TILES
    stride, last_span = work.stride[target], work.stride[TARGETS] - work.stride[target + 1]
    for place in range(work.chain_start[target + 1] - 1, work.chain_start[target] - 1, -1):
        link, pointer = np.uint64(place), place - work.chain_start[target]
        fits = work.link_fits[link] & allowed
        allowed = _tiles_below_highest(fits) | (if_none_skipped if work.as_dash[link] else 0)
        if_none_skipped = _tiles_below_highest(fits & if_none_skipped)
        for tile in range(BLACK_DASH):  # a fixed loop is faster than one over those that fit
            work.takers[tile] |= (fits >> tile & 1) << place
        work.link_skip[link] = _skip_after(work, place, target)
        work.link_stride[link], work.link_pointer[link] = stride, pointer
        work.link_vectors[link, _FIRST] = _vectors_for(pointer * stride + 1) - 1
        work.link_vectors[link, _END] = _vectors_for(last_span + (pointer + 1) * stride)
        work.link_vectors[link, _FIRST_ONWARD] = _vectors_for((pointer + 1) * stride + 1) - 1
        work.link_vectors[link, _END_ONWARD] = _vectors_for(min(last_span + (pointer + 3) * stride, work.half))


@inner
def _lay_out_states(work: Struct) -> None:
    """Works out all that the walks need to know of the linked chains."""
    for tile in range(BLACK_DASH):
        work.takers[tile] = 0
    states, halves = 1, 1
    for target in range(TARGETS):
        work.stride[target] = states
        states *= work.chain_start[target + 1] - work.chain_start[target] + 1
    for link in range(work.chain_start[TARGETS]):
        halves = 2 if work.as_dash[link] else halves
    work.stride[TARGETS], work.half = states, LANES * _vectors_for(states)
    work.layer_size = halves * work.half
    _write_pointers(work)
    for target in range(TARGETS):
        _describe_links(work, target)
    steps = 0
    for tile in range(BLACK_DASH):  # a list spares each walk a branch that is hard to predict, and a batch 3%
        work.step_tile[np.uint64(steps)] = tile
        steps += work.takers[tile] != 0
    work.steps = steps


@inlined
def _copy_layer(layers: np.ndarray, source: int, goal: int, size: int) -> None:
    for vector in range(_vectors_for(size)):
        store_reals(layers, goal + vector * LANES, load_reals(layers, source + vector * LANES))


@inlined
def _add_reals(layers: np.ndarray, at: int, added: Any) -> None:
    store_reals(layers, at, load_reals(layers, at) + added)


@inlined
def _weights(work: Struct, link: np.uint64, tile: int) -> tuple[Any, Any]:
    """Of giving a tile to a link, and of also skipping the link after it."""
    fills = in_every_lane(weight_of(work, work.link[link], tile))
    return fills, fills * in_every_lane(work.link_skip[link])


@inlined
def _carry_forward(work: Struct, link: np.uint64, tile: int, layer: int, half: int, size: int) -> None:
    """Gives a tile to a link in all states that have that link next, from one layer of `ways` into the next."""
    ways, pointers, stride = work.ways, work.pointers[np.uint64(work.link_row[link])], work.link_stride[link]
    (fills, skips), filled = _weights(work, link, tile), in_every_lane(work.link_pointer[link] + 1)
    source, goal = layer - stride, layer + size
    for vector in range(work.link_vectors[link, _FIRST_ONWARD], work.link_vectors[link, _END_ONWARD]):
        at = vector * LANES
        pointer = load_reals(pointers, at)
        _add_reals(ways, goal + at, fills * where_equal(pointer, filled, load_reals(ways, source + at)))
        if size > half:
            earlier = fills * where_equal(pointer, filled, load_reals(ways, source + half + at))
            now = skips * where_equal(pointer, filled + in_every_lane(1.0), load_reals(ways, source - stride + at))
            _add_reals(ways, goal + half + at, earlier + now)


@inlined
def _carry_back(
    work: Struct, link: np.uint64, tile: int, layer: int, here: int, higher: int, half: int, size: int
) -> None:
    """The reverse of `_carry_forward`, in `rest`. Notes the weight of the whole ways that fill the link so."""
    rest, pointers, stride = work.rest, work.pointers[np.uint64(work.link_row[link])], work.link_stride[link]
    (fills, skips), is_next = _weights(work, link, tile), in_every_lane(work.link_pointer[link])
    skips_next = in_every_lane(work.link_pointer[link] if work.link_skip[link] else _NO_POINTER)
    goal, through, skipping = higher + stride, in_every_lane(0.0), in_every_lane(0.0)
    for vector in range(work.link_vectors[link, _FIRST], work.link_vectors[link, _END]):
        at = vector * LANES
        pointer, reached = load_reals(pointers, at), load_reals(work.ways, layer + at)
        onward = fills * where_equal(pointer, is_next, load_reals(rest, goal + at))
        if size > half:
            earlier = fills * where_equal(pointer, is_next, load_reals(rest, goal + half + at))
            now = skips * where_equal(pointer, skips_next, load_reals(rest, goal + half + stride + at))
            _add_reals(rest, here + half + at, earlier)
            onward, skipping = onward + now, skipping + now * reached
            through = through + earlier * load_reals(work.ways, layer + half + at)
        _add_reals(rest, here + at, onward)
        through = through + onward * reached
    work.odds[np.uint64(work.link[link]), np.uint64(tile >> 1)] += sum_lanes(through)
    if work.link_skip[link]:
        work.odds[np.uint64(work.link[link + np.uint64(1)]), DASH] += sum_lanes(skipping)


@inner
def walk_forward(work: Struct) -> tuple[float, float]:
    """Fills `ways`, which has a layer for each step and a last one. A layer holds the weight of reaching each state
    with lower tiles. Returns the weight of all ways with no skip, and with one."""
    _lay_out_states(work)
    ways, last, half, size, layer = work.ways, work.stride[TARGETS] - 1, work.half, work.layer_size, 0
    for state in range(size):
        ways[state] = 0.0
    ways[0] = 1.0
    for target in range(TARGETS):
        skip = _skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            ways[half + work.stride[target]] = skip
    for step in range(work.steps):
        tile = work.step_tile[step]
        takers = work.takers[np.uint64(tile)]
        _copy_layer(ways, layer, layer + size, size)
        while takers:
            _carry_forward(work, np.uint64(lowest_bit(takers)), tile, layer, half, size)
            takers &= takers - 1
        layer += size
    return ways[layer + last], ways[layer + half + last] if size > half else 0.0


@inner
def walk_backward(work: Struct, without_skip: float) -> None:
    """After `walk_forward`, finds the weight of the ways that give each link each value. A way that skips no link
    weighs `without_skip`. `rest` is the weight of filling what a state leaves open with the higher tiles."""
    last, half, size, rest = work.stride[TARGETS] - 1, work.half, work.layer_size, work.rest
    layer, higher, here = work.steps * size, 0, size
    for state in range(size):
        rest[state] = 0.0
    rest[size - half + last] = 1.0
    rest[last] = without_skip
    for step in range(work.steps - 1, -1, -1):
        tile = work.step_tile[step]
        takers = work.takers[np.uint64(tile)]
        layer -= size
        _copy_layer(rest, higher, here, size)
        while takers:
            _carry_back(work, np.uint64(lowest_bit(takers)), tile, layer, here, higher, half, size)
            takers &= takers - 1
        higher, here = here, higher
    for target in range(TARGETS):
        skip = _skip_after(work, work.chain_start[target] - 1, target)
        if skip:
            work.odds[work.link[work.chain_start[target]], DASH] += skip * rest[higher + half + work.stride[target]]
