"""Functions that only other compiled code calls.

numba would compile such a function again for each kind of caller and in each process, and turn it into machine code
as a part of every kernel above it. Here an `inner` function becomes machine code once, is cached like a kernel, and
is called by its symbol. With pipeline.py, that cuts the waits of the first uses by two fifths.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils, compiler, typing
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from cluegym.envs.machinery.cache import Entries, load_machine_code
from cluegym.envs.machinery.pipeline import Library, Pipeline


class _Callee(NamedTuple):
    symbol: str
    result_type: Any
    called: dict[str, bytes]
    """The machine code that a caller needs, as `Library.called`."""
    pasted: Library | None = None


class _Unloaded(Library):
    """numba gives none of it to the machine."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pasted(_Unloaded):
    """It is optimized as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass


def _lowered(function: Callable[..., Any], arguments: tuple[Any, ...], kind: type[Library]) -> Any:
    flags, contexts = compiler.Flags(), (cpu_target.typing_context, cpu_target.target_context)
    flags.error_model, flags.forceinline = "numpy", kind is _Pasted
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    library = kind(cpu_target.target_context.codegen(), function.__name__)
    compiled = compiler.compile_extra(*contexts, function, arguments, None, flags, {}, library, Pipeline)
    library.finalize()
    return compiled


def _to_paste(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Callee:
    compiled = _lowered(function, arguments, _Pasted)
    return _Callee(compiled.fndesc.mangled_name, compiled.signature.return_type, {}, compiled.library)


def _to_call(function: Callable[..., Any], arguments: tuple[Any, ...], entries: Entries) -> _Callee:
    generator = cpu_target.target_context.codegen()
    symbol = entries.name(arguments, generator)  # numba's own differs from one process to the next
    if (stored := entries.read(symbol)) is None:
        compiled = _lowered(function, arguments, _Unloaded)
        module = compiled.library._final_module
        module.get_function(compiled.fndesc.mangled_name).name = symbol
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != symbol:
                value.linkage = llvm.Linkage.internal
        stored = compiled.signature.return_type, compiled.library.called | {symbol: generator._tm.emit_object(module)}
        entries.write(symbol, stored)
    callee = _Callee(symbol, *stored)
    load_machine_code(callee.called, generator)
    return callee


def register(function: Callable[..., Any], pasted: bool) -> None:
    """Lets compiled code call a function, which is then compiled once for each set of argument types."""
    entries = None if pasted else Entries(function)
    callees: dict[tuple[Any, ...], _Callee] = {}

    def typer(*given: Any) -> Any:
        arguments = tuple(map(types.unliteral, given))
        if arguments not in callees:
            callees[arguments] = _to_call(function, arguments, entries) if entries else _to_paste(function, arguments)
        return typing.signature(callees[arguments].result_type, *arguments)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee, convention = callees[signature.args], context.call_conv
        context.active_code_library.called |= callee.called
        if callee.pasted:
            context.active_code_library.add_linking_library(callee.pasted)
        shape = convention.get_function_type(callee.result_type, signature.args)
        declared = cgutils.get_or_insert_function(builder.module, shape, callee.symbol)
        status, result = convention.call_function(builder, declared, callee.result_type, signature.args, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda context: typer)
    lower_builtin(function, types.VarArg(types.Any))(call)
