"""Laying out the states that walks.py goes through. counting.py explains the words.

A "state" has a pointer into each chain, which says how many of its links are filled. A "layer" holds a weight for
each state. The pointers of the "lane chain" lie side by side in it, so that a vector holds four of them. No lane is
then spent on a state that a link cannot touch, which makes the batch for four with dashes 1.3 times as fast.
"""

import numpy as np

from cluegym.envs.davinci.core.counting import LONGEST_MOVE, TARGETS
from cluegym.envs.davinci.rules import BLACK_DASH, NUMBER_TILES
from cluegym.envs.machinery.bits import lowest_bit
from cluegym.envs.machinery.compiled import Struct, inlined, inner
from cluegym.envs.machinery.reals import LANES


@inlined
def _tiles_below_highest(tiles: int) -> int:
    """Copying the highest bit into every lower place leaves all the tiles up to it."""
    tiles |= tiles >> 1
    tiles |= tiles >> 2
    tiles |= tiles >> 4
    tiles |= tiles >> 8
    return (tiles | tiles >> 16) >> 1


@inlined
def skip_after(work: Struct, link: int, target: int) -> float:
    """The weight of skipping the link that follows this one, or 0 at the end of the target's chain."""
    return work.as_dash[np.uint64(link + 1)] if link + 1 < work.chain_start[np.uint64(target + 1)] else 0.0


@inlined
def _pointers(work: Struct, target: int) -> int:
    return work.chain_start[np.uint64(target + 1)] - work.chain_start[np.uint64(target)] + 1


@inlined
def _width(work: Struct, target: int) -> int:
    """The room for a chain's pointers, in whole vectors."""
    return (_pointers(work, target) + LANES - 1) & -LANES


@inlined
def _choose_lane_chain(work: Struct) -> int:
    """The one that leaves the smallest share of the lanes unused."""
    chosen = 0
    for target in range(1, TARGETS):
        if _width(work, target) * _pointers(work, chosen) < _width(work, chosen) * _pointers(work, target):
            chosen = target
    return chosen


@inlined
def _describe_links(work: Struct, target: int, other: int) -> None:
    """`other` is the chain that is neither the target's nor the lane chain."""
    allowed = if_none_skipped = NUMBER_TILES
    for place in range(work.chain_start[target + 1] - 1, work.chain_start[target] - 1, -1):
        link = np.uint64(place)
        fits, doubted = work.link_fits[link] & allowed, work.doubted[np.uint64(work.link[link])] & NUMBER_TILES
        allowed = _tiles_below_highest(fits) | (if_none_skipped if work.as_dash[link] else 0)
        if_none_skipped = _tiles_below_highest(fits & if_none_skipped)
        for tile in range(BLACK_DASH):  # a fixed loop is faster than one over those that fit
            work.takers[tile] |= (fits >> tile & 1) << place
        while doubted:
            work.doubters[np.uint64(lowest_bit(doubted))] |= 1 << place
            doubted &= doubted - 1
        work.link_skip[link], work.link_stride[link] = skip_after(work, place, target), work.stride[target]
        work.link_first[link] = (place - work.chain_start[target]) * work.stride[target]
        work.link_runs[link], work.link_gap[link] = _pointers(work, other), work.stride[other]


@inlined
def _describe_lanes(work: Struct, target: int) -> None:
    start, links = work.chain_start[target], _pointers(work, target) - 1
    work.lane_start, work.lane_links = start, ((1 << links) - 1) << start
    for place in range(len(work.lane_skips)):
        work.lane_skips[place] = 0.0
    for pointer in range(links):
        work.lane_skips[LONGEST_MOVE + pointer] = work.link_skip[np.uint64(start + pointer)]


@inner
def lay_out_states(work: Struct) -> None:
    """Works out all that the walks need to know of the linked chains."""
    in_lanes, halves = _choose_lane_chain(work), 1
    near, far, width = (in_lanes + 1) % TARGETS, (in_lanes + 2) % TARGETS, _width(work, in_lanes)
    work.stride[in_lanes], work.stride[near], work.stride[far] = 1, width, width * _pointers(work, near)
    for link in range(work.chain_start[TARGETS]):
        halves = 2 if work.as_dash[link] else halves
    work.width, work.half = width, work.stride[far] * _pointers(work, far)
    work.layer_size, work.last_state = halves * work.half, work.half - width + _pointers(work, in_lanes) - 1
    for tile in range(BLACK_DASH):
        work.takers[tile] = work.doubters[tile] = 0
    for target in range(TARGETS):
        _describe_links(work, target, far if target == near else near)
    _describe_lanes(work, in_lanes)
    steps = 0
    for tile in range(BLACK_DASH):  # a list spares each walk a branch that is hard to predict, and a batch 3%
        work.step_tile[np.uint64(steps)] = tile
        steps += work.takers[tile] != 0
    work.steps = steps
