"""Machine instructions that numba does not expose, for compiled code only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array


@intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """popcount(word): the number of set bits, as an int64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, builder.ctpop(arguments[0]), word, types.int64)

    return types.int64(word), build


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """lowest_bit(word): the index of the lowest set bit of a word that is not zero, as an int64."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, builder.cttz(arguments[0], cgutils.true_bit), word, types.int64)

    return types.int64(word), build


@intrinsic(prefer_literal=True)
def scratch(typing: Any, length: Any, dtype: Any) -> Any:
    """scratch(length, dtype): an uninitialised 1-d array of constant length, on the calling function's stack."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        with builder.goto_entry_block():
            memory = builder.alloca(ir.ArrayType(item, length.literal_value))
            memory.align = 32
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        shape = [context.get_constant(types.intp, length.literal_value)]
        data = builder.bitcast(memory, item.as_pointer())
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(length, dtype), build


@intrinsic
def count_bits_into(typing: Any, counters: Any, word: Any) -> Any:
    """count_bits_into(counters, word): adds bit i of a 64-bit word to counters[i], 64 bytes at once."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(8), 64)
        address = builder.bitcast(context.make_array(counters)(context, builder, arguments[0]).data, lanes.as_pointer())
        ones = builder.zext(builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), 64)), lanes)
        builder.store(builder.add(builder.load(address, align=1), ones), address, align=1)
        return context.get_dummy_value()

    return types.none(counters, types.uint64), build
