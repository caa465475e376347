"""32 bytes side by side, for compiled code: one lane for each of 32 rows that are weighed at once.

`+`, `-` and `|` work lane by lane and wrap around. Arrays are flat, and offsets are not checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cluegym.envs.machinery.vectors import Vector, address_of, repeated

LANES = 32
_LANES = Vector(ir.IntType(8), LANES)
_BYTES = _LANES.llvm
_COUNTERS = ir.VectorType(ir.IntType(32), LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    """The address of `arguments[0][arguments[1]]`."""
    return address_of(context, builder, signature.args[0], arguments[0], of, arguments[1])


@intrinsic
def load_lanes(typing: Any, array: Any, offset: Any) -> Any:
    """load_lanes(bytes, offset)"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, _BYTES), align=1)

    return _LANES(array, types.int64), build


@intrinsic
def store_lanes(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """store_lanes(bytes, offset, lanes)"""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments, _BYTES), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, lanes), build


@intrinsic
def all_lanes(typing: Any, number: Any) -> Any:
    """all_lanes(number): its lowest byte in every lane."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, builder.trunc(arguments[0], ir.IntType(8)), LANES)

    return _LANES(types.int64), build


@intrinsic
def tile_lanes(typing: Any, array: Any, offset: Any) -> Any:
    """tile_lanes(uint32s, offset): that word's four bytes over and over. Unlike `all_lanes` it is a plain load."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.load(_address(context, builder, signature, arguments, ir.IntType(32)))
        return builder.bitcast(repeated(builder, word, LANES // 4), _BYTES)

    return _LANES(array, types.int64), build


@intrinsic
def equal_lanes(typing: Any, left: Any, right: Any) -> Any:
    """equal_lanes(left, right): 1 where they are equal, 0 elsewhere."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.icmp_unsigned("==", *arguments), _BYTES)

    return _LANES(left, right), build


@intrinsic
def lanes_at_most(typing: Any, lanes: Any, limits: Any) -> Any:
    """lanes_at_most(lanes, limits): an int64 with a bit set for each lane that is within its limit."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned("<=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes, limits), build


@intrinsic
def widen_into(typing: Any, array: Any, offset: Any, lanes: Any, add: Any) -> Any:
    """widen_into(int32s, offset, lanes, add): stores the lanes in 32 counters, or adds them to those."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _COUNTERS)
        before = builder.select(arguments[3], builder.load(address, align=4), _COUNTERS(None))
        builder.store(builder.add(before, builder.zext(arguments[2], _COUNTERS)), address, align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, lanes, types.boolean), build
