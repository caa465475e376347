"""The scaffold for vector (SIMD) values in compiled code: their types, and the steps that their intrinsics share."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

_OPERATORS = {
    "add": (operator.add, 2),
    "sub": (operator.sub, 2),
    "and_": (operator.and_, 2),
    "or_": (operator.or_, 2),
    "xor": (operator.xor, 2),
    "not_": (operator.invert, 1),
}
"""For each method of llvmlite's builder, Python's operator and its number of operands."""


class Vector(types.Type):
    """numba's type for `lanes` integers of `bits` bits, side by side. `+ - & | ^ ~` work on each lane and wrap."""

    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        super().__init__(name=f"Vector{bits}x{lanes}")

    @property
    def llvm(self) -> Any:
        return ir.VectorType(ir.IntType(self.bits), self.lanes)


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


def _define(instruction: str, symbol: Any, operands: int) -> None:
    def typer(context: Any) -> Any:
        if operands == 1:
            return lambda value: value if isinstance(value, Vector) else None
        return lambda left, right: left if isinstance(left, Vector) and left == right else None

    type_callable(symbol)(typer)
    lower_builtin(symbol, *[Vector] * operands)(
        lambda context, builder, _, values: getattr(builder, instruction)(*values)
    )


for _instruction, (_symbol, _operands) in _OPERATORS.items():
    _define(_instruction, _symbol, _operands)
