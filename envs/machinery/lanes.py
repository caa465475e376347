"""Instructions over short runs of an array, which loops compile badly. For compiled code only."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cluegym.envs.machinery.compiled import inlined

RUN = 8
"""Items in one vector instruction."""


def _lanes(context: Any, builder: Any, array_type: Any, array: Any, start: Any, count: int) -> Any:
    """The address of some items of a contiguous array, as one vector."""
    data = builder.gep(context.make_array(array_type)(context, builder, array).data, [start])
    return builder.bitcast(data, ir.VectorType(data.type.pointee, count).as_pointer())


@intrinsic
def _copy_run(typing: Any, target: Any, start: Any, source: Any, source_start: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        items = builder.load(_lanes(context, builder, source, arguments[2], arguments[3], RUN), align=4)
        builder.store(items, _lanes(context, builder, target, arguments[0], arguments[1], RUN), align=4)
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64), build


@inlined
def copy_items(target: np.ndarray, start: int, source: np.ndarray, source_start: int, count: int) -> None:
    """Copies whole runs, so up to `RUN - 1` items too many: both arrays need that room, and the target refilling.

    For a few dozen items that is faster than memcpy.
    """
    for done in range(0, count, RUN):
        _copy_run(target, start + done, source, source_start + done)


@intrinsic
def empty_into(typing: Any, totals: Any, counters: Any) -> Any:
    """empty_into(totals, counters): adds 64 uint8 counters to 64 int32 totals, and zeroes the counters."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = context.get_constant(types.int64, 0)
        wide = _lanes(context, builder, totals, arguments[0], first, 64)
        narrow = _lanes(context, builder, counters, arguments[1], first, 64)
        added = builder.zext(builder.load(narrow, align=1), wide.type.pointee)
        builder.store(builder.add(builder.load(wide, align=4), added), wide, align=4)
        builder.store(narrow.type.pointee([0] * 64), narrow, align=1)
        return context.get_dummy_value()

    return types.none(totals, counters), build


@intrinsic
def _divide_run(typing: Any, shares: Any, start: Any, counts: Any, counts_start: Any, total: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _lanes(context, builder, shares, arguments[0], arguments[1], RUN)
        floats, lane = target.type.pointee, ir.IntType(32)
        dividends = builder.sitofp(
            builder.load(_lanes(context, builder, counts, arguments[2], arguments[3], RUN), align=4), floats
        )
        divisor = builder.insert_element(floats(ir.Undefined), arguments[4], lane(0))
        divisors = builder.shuffle_vector(divisor, divisor, ir.VectorType(lane, RUN)([0] * RUN))
        builder.store(builder.fdiv(dividends, divisors), target, align=4)
        return context.get_dummy_value()

    return types.none(shares, types.int64, counts, types.int64, types.float32), build


@inlined
def divide_into(shares: np.ndarray, start: int, counts: np.ndarray, counts_start: int, count: int, total: int) -> None:
    """int32 counts over a total, as float32 shares. Like `copy_items`, it goes on to the end of a run."""
    for done in range(0, count, RUN):
        _divide_run(shares, start + done, counts, counts_start + done, total)
