"""Shorter LLVM code for indexing arrays and structs, which is most of what this package's functions do.

numba puts the array's description on the stack for each access, and copies a struct as a thousand single bytes.
LLVM takes long to tidy that up: doing without it compiles Davinci and `search` in three quarters of the time.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, lowering
from numba.np.arrayobj import load_item, store_item
from numba.np.numpy_support import as_dtype

_NITEMS, _ITEMSIZE, _DATA, _SHAPE, _STRIDES = range(2, 7)
"""Fields of numba's description of an array."""


def _index_types(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


class Lower(lowering.Lower):
    def _is_plain(self, array: Any, index: Any) -> bool:
        """Whether an access is to an array, by whole numbers, and unchecked."""
        if index is None or self.context.enable_boundscheck or not isinstance(self.typeof(array.name), types.Array):
            return False
        return all(isinstance(each, types.Integer) for each in _index_types(self.typeof(index.name)))

    def _locate(self, array: Any, index: Any) -> tuple[Any, list[Any], list[Any]]:
        """The address that an index leads to, with the shape and strides of the axes that it leaves."""
        builder, whole, kind = self.builder, self.loadvar(array.name), self.typeof(index.name)
        shape, strides = (
            [builder.extract_value(whole, (field, axis)) for axis in range(self.typeof(array.name).ndim)]
            for field in (_SHAPE, _STRIDES)
        )
        given, places = self.loadvar(index.name), []
        for axis, each in enumerate(_index_types(kind)):
            place = builder.extract_value(given, axis) if isinstance(kind, types.BaseTuple) else given
            place = self.context.cast(builder, place, each, types.intp if each.signed else types.uintp)
            if each.signed:
                place = builder.select(cgutils.is_neg_int(builder, place), builder.add(place, shape[axis]), place)
            places.append(place)
        padded = places + [shape[0].type(0)] * (len(shape) - len(places))
        data, layout = builder.extract_value(whole, _DATA), self.typeof(array.name).layout
        address = cgutils.get_item_pointer2(self.context, builder, data, shape, strides, layout, padded)
        return address, shape[len(places) :], strides[len(places) :]

    def _view(self, kind: Any, data: Any, shape: list[Any], strides: list[Any]) -> Any:
        view, count = ir.Constant(self.context.get_value_type(kind), None), shape[0]
        for length in shape[1:]:
            count = self.builder.mul(count, length, flags=["nsw"])
        fields: dict[Any, Any] = {_NITEMS: count, _DATA: data}
        fields[_ITEMSIZE] = count.type(as_dtype(kind.dtype).itemsize)
        for axis in range(len(shape)):
            fields[_SHAPE, axis], fields[_STRIDES, axis] = shape[axis], strides[axis]
        for field, value in fields.items():
            view = self.builder.insert_value(view, value, field)
        return view

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op in ("getitem", "static_getitem"):
            array, index = expression.value, expression.index if expression.op == "getitem" else expression.index_var
            if self._is_plain(array, index):
                address, shape, strides = self._locate(array, index)
                if shape:
                    return self._view(result, address, shape, strides)
                whole = self.typeof(array.name)
                item = load_item(self.context, self.builder, whole, address)
                return self.context.cast(self.builder, item, whole.dtype, result)
        elif expression.op == "getattr" and isinstance(struct := self.typeof(expression.value.name), types.Record):
            field = struct.typeof(expression.attr)
            if isinstance(field, types.NestedArray):
                item, offset = self.context.get_data_type(field.dtype), struct.offset(expression.attr)
                data = cgutils.get_record_member(self.builder, self.loadvar(expression.value.name), offset, item)
                shape, strides = ([cgutils.intp_t(n) for n in each] for each in (field.shape, field.strides))
                return self._view(field, data, shape, strides)
        return super().lower_expr(result, expression)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kind = self.typeof(array.name)
        if not self._is_plain(array, index) or len(_index_types(self.typeof(index.name))) < kind.ndim:
            return super().lower_setitem(array, index, value, signature)
        address = self._locate(array, index)[0]
        item = self.context.cast(self.builder, self.loadvar(value.name), self.typeof(value.name), kind.dtype)
        if isinstance(kind.dtype, types.Record):
            cgutils.raw_memmove(self.builder, address, item, cgutils.intp_t(1), kind.dtype.size)
        else:
            store_item(self.context, self.builder, kind, item, address)
        return None
