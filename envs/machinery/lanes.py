"""Instructions over short runs of contiguous arrays, which loops compile badly. For compiled code only."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cluegym.envs.machinery.compiled import inlined
from cluegym.envs.machinery.vectors import address_of, repeated

_LONG_RUN, _SHORT_RUN = 8, 4
_BYTES, _TOTALS = ir.VectorType(ir.IntType(8), 64), ir.VectorType(ir.IntType(32), 64)


@intrinsic(prefer_literal=True)
def _write_run(typing: Any, target: Any, at: Any, source: Any, start: Any, length: Any, divisor: Any) -> Any:
    """Writes `source[start + at:][:length]` to `target[at:]`: as it is, or with a divisor, as float32 shares."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    lanes, divides = length.literal_value, divisor != types.none

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        run, offset = ir.VectorType(context.get_data_type(source.dtype), lanes), builder.add(arguments[1], arguments[3])
        items = builder.load(address_of(context, builder, source, arguments[2], run, offset), align=4)
        if divides:
            dividends = builder.sitofp(items, ir.VectorType(ir.FloatType(), lanes))
            items = builder.fdiv(dividends, repeated(builder, arguments[5], lanes))
        builder.store(items, address_of(context, builder, target, arguments[0], items.type, arguments[1]), align=4)
        return context.get_dummy_value()

    return types.none(target, types.int64, source, types.int64, length, types.float32 if divides else divisor), build


@inlined
def _write_items(target: np.ndarray, source: np.ndarray, start: int, divisor: int | None) -> None:
    """The last run overlaps the one before it, so that it ends where the target does."""
    count = target.size
    if count >= _LONG_RUN:
        for at in range(0, count - _LONG_RUN, _LONG_RUN):
            _write_run(target, at, source, start, _LONG_RUN, divisor)
        _write_run(target, count - _LONG_RUN, source, start, _LONG_RUN, divisor)
    elif count >= _SHORT_RUN:
        _write_run(target, 0, source, start, _SHORT_RUN, divisor)
        _write_run(target, count - _SHORT_RUN, source, start, _SHORT_RUN, divisor)
    else:
        for at in range(count):
            _write_run(target, at, source, start, 1, divisor)


@inlined
def copy_items(target: np.ndarray, source: np.ndarray, start: int) -> None:
    """Fills `target`, of any shape, from `source[start:]`. For a few dozen items this is faster than memcpy."""
    _write_items(target, source, start, None)


@inlined
def divide_into(shares: np.ndarray, counts: np.ndarray, start: int, total: int) -> None:
    """Fills float32 `shares`, of any shape, with the int32 `counts[start:]` over a total."""
    _write_items(shares, counts, start, total)


@intrinsic
def count_bits_into(typing: Any, counters: Any, word: Any) -> Any:
    """count_bits_into(counters, word): adds bit i of a 64-bit word to counters[i], 64 bytes at once."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, counters, arguments[0], _BYTES)
        ones = builder.zext(builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), 64)), _BYTES)
        builder.store(builder.add(builder.load(address, align=1), ones), address, align=1)
        return context.get_dummy_value()

    return types.none(counters, types.uint64), build


@intrinsic
def empty_into(typing: Any, totals: Any, counters: Any) -> Any:
    """empty_into(totals, counters): adds 64 uint8 counters to 64 int32 totals, and zeroes the counters."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = address_of(context, builder, totals, arguments[0], _TOTALS)
        narrow = address_of(context, builder, counters, arguments[1], _BYTES)
        added = builder.zext(builder.load(narrow, align=1), _TOTALS)
        builder.store(builder.add(builder.load(wide, align=4), added), wide, align=4)
        builder.store(_BYTES(None), narrow, align=1)
        return context.get_dummy_value()

    return types.none(totals, counters), build


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """prefetch(array, offset): starts to bring the item at a flat offset into the processor's cache.

    It reads nothing, so the offset may be past the array's end.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, flag = address_of(context, builder, array, arguments[0], ir.IntType(8), arguments[1]), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        for_reading, nearest_cache, as_data = flag(0), flag(3), flag(1)
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, nearest_cache, as_data])
        return context.get_dummy_value()

    return types.none(array, types.int64), build
