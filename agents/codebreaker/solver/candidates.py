"""Which rows the search tries in a position, and in what order.

A candidate is one number, a rank above a row's code. The candidates of a position are a heap, lowest first.
"""

import numpy as np

from cluegym.agents.codebreaker.solver.lanes import LANES
from cluegym.agents.codebreaker.solver.problem import EXACT, MAX_WIDTH, Search
from cluegym.agents.codebreaker.solver.space import (
    CODE_BITS,
    is_standard_mix,
    is_standard_row,
    read_row,
    row_code,
    spare_absent,
    standardize,
)
from cluegym.agents.codebreaker.solver.weighing import TIE, Scale, fill_tray, set_floors, weigh_mix, weigh_row
from cluegym.envs.codebreaker.rules import MAX_PEGS, clue_count
from cluegym.envs.machinery.bits import scratch
from cluegym.envs.machinery.compiled import inlined, inner

LIGHTEST_POSSIBLE, LIGHTEST, ALL_WITHIN, SHORTLIST = range(4)
"""What `list_rows` is asked for.

The first three weigh a row by the lower bound on its total. They are the lightest row that could be the secret, the
lightest row of all, and every row that may total less than the bound. The shortlist weighs rows by their estimates.
"""

_SHORTLIST_ROOM = MAX_WIDTH + 1


@inlined
def is_stopped(search: Search) -> bool:
    return search.stop[0] or search.control[0].budget < 0


@inlined
def spend(search: Search, secrets: int, passes: int) -> None:
    """Counts work in passes over a set. Unlike time, it is the same on every machine."""
    search.control[0].budget -= (secrets + 20) * passes


@inlined
def least_line(search: Search, rows_left: int) -> np.ndarray:
    return search.least[min(rows_left, len(search.least) - 1)]


@inlined
def _sink(heap: np.ndarray, size: int, place: int, candidate: int) -> None:
    while 2 * place + 1 < size:
        left = 2 * place + 1
        child = left + 1 if left + 1 < size and heap[left + 1] < heap[left] else left
        if heap[child] >= candidate:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = candidate


@inlined
def take_lowest(heap: np.ndarray, size: int) -> int:
    lowest = heap[0]
    _sink(heap, size - 1, 0, heap[size - 1])
    return lowest


@inlined
def _shortlist(codes: np.ndarray, weights: np.ndarray, size: int, width: int, code: int, weight: float) -> int:
    """Keeps the `width` lightest rows in order. Rows of equal weight are mostly twins, so only the first is kept."""
    place = 0
    while place < size and weights[place] < weight - TIE:
        place += 1
    if place < size and weights[place] <= weight + TIE:
        return size
    for later in range(size, place, -1):
        codes[later], weights[later] = codes[later - 1], weights[later - 1]
    codes[place], weights[place] = code, weight
    return min(size + 1, width)


@inlined
def _margin(secrets: int, width: int) -> float:
    """How far estimates tend to be off. A row whose estimate is further behind the best is not worth a search."""
    return np.sqrt(width - 1) * (0.1 * np.sqrt(secrets) + 0.003 * secrets)


@inner
def list_rows(search: Search, secrets: np.ndarray, rows_left: int, kind: int, bound: int) -> int:
    """Writes a position's candidates, and returns their number. The list is cut short if the search is stopped."""
    space, tray, control, frame = search.space, search.tray, search.control[0], search.frames[rows_left]
    listed, count = search.candidates[rows_left], len(secrets)
    row, weights = scratch(MAX_PEGS, np.int8), scratch(_SHORTLIST_ROOM, np.float64)

    absent = fill_tray(space, tray, secrets) * control.any_repeats
    frame.alike = alike = (1 << space.colors) - 1 & ~frame.used & ~absent
    barred = spare_absent(absent) | (absent > 0) << space.colors  # an absent color is as good as a blank
    is_estimate = kind == SHORTLIST and rows_left > 2  # with one row to follow, the lower bound is the total
    scale = Scale(search.estimates if is_estimate else least_line(search, rows_left - 1), False)
    width = control.width if kind == SHORTLIST else 1
    margin = _margin(count, width) - TIE
    limit = np.inf if kind == SHORTLIST else bound - 1.0 - count
    floor = count * scale.costs[1]  # for rows that cannot be the secret; those that can may weigh one group less

    # Step -1 weighs the rows that could be the secret, and each further step a mix of those that cannot.
    size = 0
    for step in range(-1, 0 if kind == LIGHTEST_POSSIBLE or control.possible_only else len(space.mixes)):
        if step == 0:
            set_floors(space, tray, scale, count)
            floor = tray.floors[clue_count(space.pegs)]
        if step < 0:
            found = count
        elif limit < floor or is_stopped(search):
            break
        elif is_standard_mix(space.mixes[step], alike, barred):
            found = weigh_mix(space, tray, scale, count, space.mixes[step], limit)
            spend(search, count, 1 + space.mixes[step].size // LANES)
        else:
            continue
        for place in range(found):
            if step < 0:
                if limit < floor - scale.costs[1] - TIE / 2 or is_stopped(search):
                    break
                if not is_standard_row(space, space.secrets[secrets[place]], alike):
                    continue
                weight = weigh_row(space, tray, scale, count, tray.slots[place], tray.counts[place]) - scale.costs[1]
                spend(search, count, 1)
            else:
                weight = tray.weights[place]
            if weight > limit:
                continue
            if step < 0:
                code = row_code(space, space.secrets[secrets[place]])
            else:
                read_row(space, tray.found[place], row)
                standardize(space, row, alike)
                code = row_code(space, row)
            if kind == ALL_WITHIN:
                listed[size] = int(weight) << CODE_BITS | code
                size += 1
            else:
                size = _shortlist(listed, weights, size, width, code, weight)
                limit = min(weights[0] + margin, weights[size - 1] - TIE if size == width else np.inf)

    if kind == ALL_WITHIN:
        for place in range(size // 2 - 1, -1, -1):
            _sink(listed, size, place, listed[place])
        return size
    while size > 1 and weights[size - 1] > weights[0] + margin:
        size -= 1
    for place in range(size):
        listed[place] |= (place if kind == SHORTLIST else int(weights[place])) << CODE_BITS
    return size


@inlined
def is_exact(search: Search) -> bool:
    return search.control[0].width == EXACT
