"""What numba lacks, for compiled code only: bit instructions, and arrays that need no allocation."""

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
            memory.align = 64
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        shape = [context.get_constant(types.intp, length.literal_value)]
        data = builder.bitcast(memory, item.as_pointer())
        populate_array(array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(length, dtype), build


@intrinsic
def line(typing: Any, flat: Any, index: Any, length: Any) -> Any:
    """line(flat, index, length): `flat[index * length :][:length]`, unchecked, so that its length is known."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(flat)(context, builder, arguments[0])
        array, data = context.make_array(flat)(context, builder), builder.gep(whole.data, [builder.mul(*arguments[1:])])
        size = whole.itemsize
        populate_array(array, data=data, shape=[arguments[2]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return flat(flat, types.int64, types.int64), build


@intrinsic
def part(typing: Any, flat: Any, place: Any) -> Any:
    """part(observation, place): a view of one part of a flat observation, in the part's shape.

    `place` is the part's field in a `parts.places_type`: its start and then its shape. Unlike a slice and a
    `reshape`, this costs nothing.
    """
    part_type = flat.copy(ndim=place.shape[0] - 1)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(flat)(context, builder, arguments[0])
        numbers = context.make_array(place)(context, builder, arguments[1]).data
        start, *shape = (builder.load(cgutils.gep(builder, numbers, index)) for index in range(place.shape[0]))
        strides = [whole.itemsize]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        array, data = context.make_array(part_type)(context, builder), builder.gep(whole.data, [start])
        populate_array(array, data=data, shape=shape, strides=strides, itemsize=whole.itemsize, meminfo=None)
        return array._getvalue()

    return part_type(flat, place), build
