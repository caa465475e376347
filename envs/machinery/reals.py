"""Four float64 side by side, for compiled code. No index is checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cluegym.envs.machinery.vectors import Vector, address_of, repeated

LANES = 4
_REALS = Vector(ir.DoubleType(), LANES)
_VECTOR = _REALS.llvm


@intrinsic
def in_every_lane(typing: Any, number: Any) -> Any:
    """in_every_lane(number): four copies of a float."""
    return _REALS(types.float64), lambda context, builder, _, arguments: repeated(builder, arguments[0], LANES)


@intrinsic
def load_reals(typing: Any, array: Any, start: Any) -> Any:
    """load_reals(array, start): `array[start : start + 4]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address_of(context, builder, array, arguments[0], _VECTOR, arguments[1]), align=8)

    return _REALS(array, types.int64), build


@intrinsic
def store_reals(typing: Any, array: Any, start: Any, value: Any) -> Any:
    """store_reals(array, start, value): the reverse of `load_reals`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], address_of(context, builder, array, arguments[0], _VECTOR, arguments[1]), align=8)
        return context.get_dummy_value()

    return types.none(array, types.int64, _REALS), build


@intrinsic
def pick_lanes(typing: Any, bits: Any, if_set: Any, if_clear: Any) -> Any:
    """pick_lanes(bits, if_set, if_clear): lane i comes from the one of the two that bit i of an integer names."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        picks = builder.bitcast(builder.trunc(arguments[0], ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES))
        return builder.select(picks, *arguments[1:])

    return _REALS(types.int64, _REALS, _REALS), build


@intrinsic
def sum_lanes(typing: Any, value: Any) -> Any:
    """sum_lanes(value): the sum of its lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = arguments[0]
        for half in 2, 1:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(first, first + half))) for first in (0, half))
            total = builder.fadd(*[builder.shuffle_vector(total, total, each) for each in picks])
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(_REALS), build
