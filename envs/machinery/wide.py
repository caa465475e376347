"""A 512-bit value for compiled code, as eight words. An operator on it is one vector instruction, or a few."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cluegym.envs.machinery.vectors import Vector, address_of, repeated

WIDE_WORDS = 8
WIDE_BITS = 64 * WIDE_WORDS
_WIDE = Vector(ir.IntType(64), WIDE_WORDS)
_VECTOR = _WIDE.llvm


def _call(builder: Any, name: str, result: Any, value: Any) -> Any:
    signature = ir.FunctionType(result, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"{name}.v{WIDE_WORDS}i64"), [value])


@intrinsic
def load_wide(typing: Any, words: Any) -> Any:
    """load_wide(words): the first eight uint64 of a contiguous array."""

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
def store_counts(typing: Any, counts: Any, start: Any, value: Any) -> Any:
    """store_counts(counts, start, value): writes its words to `counts[start : start + 8]`, which are int32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = builder.trunc(arguments[2], ir.VectorType(ir.IntType(32), WIDE_WORDS))
        builder.store(narrow, address_of(context, builder, counts, arguments[0], narrow.type, arguments[1]), align=4)
        return context.get_dummy_value()

    return types.none(counts, types.int64, value), build


@intrinsic
def in_every_word(typing: Any, word: Any) -> Any:
    """in_every_word(word): eight copies of a uint64."""
    return _WIDE(types.uint64), lambda context, builder, _, arguments: repeated(builder, arguments[0], WIDE_WORDS)


@intrinsic
def popcounts(typing: Any, value: Any) -> Any:
    """popcounts(value): in each word, the number of its set bits."""
    return _WIDE(value), lambda context, builder, _, arguments: _call(builder, "llvm.ctpop", _VECTOR, arguments[0])


@intrinsic
def sum_words(typing: Any, value: Any) -> Any:
    """sum_words(value): the sum of its words, as an int64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.add", ir.IntType(64), arguments[0])

    return types.int64(value), build


@intrinsic
def filled_words(typing: Any, value: Any) -> Any:
    """filled_words(value): an int64 with a bit set for each word that is not zero."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        filled = builder.icmp_unsigned("!=", arguments[0], _VECTOR(None))
        return builder.zext(builder.bitcast(filled, ir.IntType(WIDE_WORDS)), ir.IntType(64))

    return types.int64(value), build


@intrinsic
def spread_bit(typing: Any, number: Any, bit: Any) -> Any:
    """spread_bit(number, bit): all ones if that bit of the number is set, or else all zeros."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return repeated(builder, builder.neg(builder.and_(builder.lshr(*arguments), ir.IntType(64)(1))), WIDE_WORDS)

    return _WIDE(types.int64, types.int64), build
