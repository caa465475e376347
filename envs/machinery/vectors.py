"""The scaffold for vector (SIMD) values in compiled code: their types, and the steps that their intrinsics share."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

_OPERATORS = {
    operator.add: (2, "add", "fadd"),
    operator.sub: (2, "sub", "fsub"),
    operator.mul: (2, "mul", "fmul"),
    operator.and_: (2, "and_", None),
    operator.or_: (2, "or_", None),
    operator.xor: (2, "xor", None),
    operator.invert: (1, "not_", None),
}
"""For each of Python's operators, its number of operands and the method of llvmlite's builder: for integers, and for
floats."""


class Vector(types.Type):
    """numba's type for `lanes` values of an LLVM type, side by side. Operators work on each lane, and integers wrap."""

    def __init__(self, lane: Any, lanes: int) -> None:
        self.llvm = ir.VectorType(lane, lanes)
        super().__init__(name=f"Vector{lanes}x{lane}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def address_of(context: Any, builder: Any, array_type: Any, array: Any, of: Any, offset: Any = None) -> Any:
    """Where a contiguous array starts, or its item at `offset`, as a pointer to the LLVM type `of`. Unchecked."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data if offset is None else builder.gep(data, [offset]), of.as_pointer())


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    """An LLVM vector with one value in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _define(symbol: Any, operands: int, for_integers: str, for_floats: str | None) -> None:
    def method(kind: Any) -> Any:
        return isinstance(kind, Vector) and (for_integers if isinstance(kind.llvm.element, ir.IntType) else for_floats)

    def typer(context: Any) -> Any:
        if operands == 1:
            return lambda value: value if method(value) else None
        return lambda left, right: left if left == right and method(left) else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if method(signature.return_type) == for_floats:
            # A product may be added without being rounded first. That makes Davinci for four with dashes 4% faster.
            return getattr(builder, str(for_floats))(*values, flags=["contract"])
        return getattr(builder, for_integers)(*values)

    type_callable(symbol)(typer)
    lower_builtin(symbol, *[Vector] * operands)(build)


for _symbol, _definition in _OPERATORS.items():
    _define(_symbol, *_definition)
