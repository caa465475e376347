"""A 256-bit value for compiled code, with `&`, `|`, `^` and `~`: one vector instruction each where there are any."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cluegym.envs.machinery.vectors import Vector, address_of

WIDE_WORDS = 4
WIDE_BITS = 64 * WIDE_WORDS
_WIDE = Vector(64, WIDE_WORDS)
_VECTOR = _WIDE.llvm
_POPCOUNT = f"llvm.ctpop.v{WIDE_WORDS}i64"


@intrinsic
def load_wide(typing: Any, words: Any) -> Any:
    """load_wide(words): the first four uint64 of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address_of(context, builder, words, arguments[0], _VECTOR), align=8)

    return _WIDE(words), build


@intrinsic
def store_wide(typing: Any, words: Any, value: Any) -> Any:
    """store_wide(words, value): the reverse of `load_wide`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], address_of(context, builder, words, arguments[0], _VECTOR), align=8)
        return context.get_dummy_value()

    return types.none(words, value), build


@intrinsic
def count_wide_into(typing: Any, counters: Any, value: Any) -> Any:
    """count_wide_into(counters, value): adds the set bits of each word to one of four uint64 counters."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, counters, arguments[0], _VECTOR)
        popcount = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), _POPCOUNT)
        counted = builder.add(builder.load(address, align=8), builder.call(popcount, [arguments[1]]))
        builder.store(counted, address, align=8)
        return context.get_dummy_value()

    return types.none(counters, value), build


@intrinsic
def spread_bit(typing: Any, number: Any, bit: Any) -> Any:
    """spread_bit(number, bit): all ones if that bit of the number is set, or else all zeros."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_set = builder.trunc(builder.lshr(*arguments), ir.IntType(1))
        return builder.select(is_set, _VECTOR([-1] * WIDE_WORDS), _VECTOR([0] * WIDE_WORDS))

    return _WIDE(types.int64, types.int64), build
