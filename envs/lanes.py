"""Instructions over short runs of an array, which loops compile badly. For compiled code only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def copy_items(typing: Any, target: Any, start: Any, source: Any, source_start: Any, count: Any) -> Any:
    """copy_items(target, start, source, source_start, count): memcpy between contiguous arrays of one type.

    For a few dozen items it is several times faster than a loop, which is vectorized for long ones.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        to = builder.gep(context.make_array(target)(context, builder, arguments[0]).data, [arguments[1]])
        origin = builder.gep(context.make_array(source)(context, builder, arguments[2]).data, [arguments[3]])
        cgutils.raw_memcpy(builder, to, origin, arguments[4], context.get_abi_sizeof(to.type.pointee))
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64, types.int64), build


def _lanes(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """The address of an array's first 64 items, as one vector."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, ir.VectorType(data.type.pointee, 64).as_pointer())


@intrinsic
def empty_into(typing: Any, totals: Any, counters: Any) -> Any:
    """empty_into(totals, counters): adds 64 uint8 counters to 64 int32 totals, and zeroes the counters."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide, narrow = _lanes(context, builder, totals, arguments[0]), _lanes(context, builder, counters, arguments[1])
        added = builder.zext(builder.load(narrow, align=1), wide.type.pointee)
        builder.store(builder.add(builder.load(wide, align=4), added), wide, align=4)
        builder.store(narrow.type.pointee([0] * 64), narrow, align=1)
        return context.get_dummy_value()

    return types.none(totals, counters), build


@intrinsic
def divide_into(typing: Any, shares: Any, counts: Any, total: Any) -> Any:
    """divide_into(shares, counts, total): 64 int32 counts over a total, as 64 float32 shares."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target = _lanes(context, builder, shares, arguments[0])
        floats, lane = target.type.pointee, ir.IntType(32)
        dividends = builder.sitofp(builder.load(_lanes(context, builder, counts, arguments[1]), align=4), floats)
        divisor = builder.insert_element(floats(ir.Undefined), arguments[2], lane(0))
        divisors = builder.shuffle_vector(divisor, divisor, ir.VectorType(lane, 64)([0] * 64))
        builder.store(builder.fdiv(dividends, divisors), target, align=4)
        return context.get_dummy_value()

    return types.none(shares, counts, types.float32), build
