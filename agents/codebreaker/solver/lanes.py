"""32 bytes side by side, for compiled code: one lane for each of 32 rows that are weighed at once.

`+`, `-` and `|` work lane by lane and wrap around. Arrays are flat, and offsets are not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_BYTES = ir.VectorType(ir.IntType(8), LANES)
_COUNTERS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _BYTES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    """The address of `arguments[0][arguments[1]]`."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), of.as_pointer())


def _repeated(builder: Any, value: Any, times: int) -> Any:
    vector = ir.VectorType(value.type, times)
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.bitcast(builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), times)(None)), _BYTES)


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
        return _repeated(builder, builder.trunc(arguments[0], ir.IntType(8)), LANES)

    return _LANES(types.int64), build


@intrinsic
def tile_lanes(typing: Any, array: Any, offset: Any) -> Any:
    """tile_lanes(uint32s, offset): that word's four bytes over and over. Unlike `all_lanes` it is a plain load."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.load(_address(context, builder, signature, arguments, ir.IntType(32)))
        return _repeated(builder, word, LANES // 4)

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


def _define(symbol: Any, instruction: str) -> None:
    type_callable(symbol)(lambda context: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(symbol, _LANES, _LANES)(lambda context, builder, _, values: getattr(builder, instruction)(*values))


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.or_, "or_")
