"""A 256-bit value for compiled code, with `&`, `|`, `^` and `~`: one vector instruction each where there are any."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDE_WORDS = 4
WIDE_BITS = 64 * WIDE_WORDS
_VECTOR = ir.VectorType(ir.IntType(64), WIDE_WORDS)
_POPCOUNT = f"llvm.ctpop.v{WIDE_WORDS}i64"


class _WideType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Wide")


_WIDE = _WideType()


@register_model(_WideType)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, wide_type: Any) -> None:
        super().__init__(manager, wide_type, _VECTOR)


def _address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(array_type)(context, builder, array).data, _VECTOR.as_pointer())


@intrinsic
def load_wide(typing: Any, words: Any) -> Any:
    """load_wide(words): the first four uint64 of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, words, arguments[0]), align=8)

    return _WIDE(words), build


@intrinsic
def store_wide(typing: Any, words: Any, value: Any) -> Any:
    """store_wide(words, value): the reverse of `load_wide`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], _address(context, builder, words, arguments[0]), align=8)
        return context.get_dummy_value()

    return types.none(words, value), build


@intrinsic
def count_wide_into(typing: Any, counters: Any, value: Any) -> Any:
    """count_wide_into(counters, value): adds the set bits of each word to one of four uint64 counters."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, counters, arguments[0])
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


def _define(symbol: Any, operands: int, instruction: str) -> None:
    def typer(context: Any) -> Any:
        if operands == 1:
            return lambda value: _WIDE if value == _WIDE else None
        return lambda left, right: _WIDE if left == right == _WIDE else None

    type_callable(symbol)(typer)
    lower_builtin(symbol, *[_WIDE] * operands)(
        lambda context, builder, _, values: getattr(builder, instruction)(*values)
    )


_define(operator.and_, 2, "and_")
_define(operator.or_, 2, "or_")
_define(operator.xor, 2, "xor")
_define(operator.invert, 1, "not_")
