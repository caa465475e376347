"""numba's compiler, without the steps that this package's code has no use for.

So compiled code here may use no closure, `with` block, array expression or branch that only some types can take.
"""

import copy
import gc
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, ir_utils, ssa, targetconfig, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from cluegym.envs.machinery.lowering import Lower

_OBJECTS_PER_COLLECTION = 100_000
"""Compiling makes millions of objects. Collecting them at Python's usual rate takes a tenth of the time."""


class Library(codegen.JITCodeLibrary):
    """One function's LLVM code, with that of the `inlined` functions which it calls."""

    def __init__(self, generator: Any, name: str, unrolls: bool = False) -> None:
        super().__init__(generator, name)
        self._unrolls = unrolls
        self.enable_object_caching()
        self.called: dict[str, bytes] = {}
        """By symbol, the machine code of the `inner` functions that it calls, however indirectly."""

    def add_linking_library(self, library: Any) -> None:
        if library.name != "nrt":  # reference counting, which numba links into everything
            super().add_linking_library(library)
            self.called |= getattr(library, "called", {})

    def _optimize_functions(self, module: Any) -> None:
        """numba also sets up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                builder = self._codegen._pass_builder()
                builder.getFunctionPassManager().run(function, builder)

    def _optimize_final_module(self) -> None:
        """One round, since numba's first of two only serves to drop reference counts."""
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_interleaving = tuning.slp_vectorization = False
        tuning.loop_vectorization, tuning.loop_unrolling = True, self._unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _SharedFlags(compiler.Flags):
    """The options of numba's own functions, such as `min`, which would otherwise be compiled for each kind of caller.
    They are compared by identity, since numba compares them for each lookup."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


_SHARED_FLAGS = _SharedFlags()
_SHARED_FLAGS.error_model, _SHARED_FLAGS.nrt, _SHARED_FLAGS.forceinline = "numpy", False, True


@cache
def _remembering(typing: Any) -> Any:
    """numba's typing context, but it works out a call's type once for each set of arguments.

    With `_SharedFlags`, that takes a tenth off the first uses.
    """
    known: dict[Any, Any] = {}

    def resolve(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(each, types.Type) for each in arguments):  # a constant slice has no hash
            return typing.resolve_function_type(function, arguments, keywords)
        if (key := (function, *arguments)) not in known:
            known[key] = typing.resolve_function_type(function, arguments, {})
        return known[key]

    remembering = copy.copy(typing)
    remembering.resolve_function_type = resolve
    return remembering


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(typed_passes.NopythonTypeInference):
    """Three passes of numba's, without the analysis that it repeats after each.

    It also lets a function return a slice of an array, which numba refuses without reference counts.
    """

    _name = "cluegym_typing"

    def run_pass(self, state: Any) -> bool:
        code, typing = ssa.reconstruct_ssa(state.func_ir), _remembering(state.typingctx)
        code._definitions = ir_utils.build_definitions(code.blocks)
        found = typed_passes.type_inference_stage(typing, state.targetctx, code, state.args, None)
        state.func_ir = typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
        state.typemap, state.return_type, state.calltypes = found.typemap, found.return_type, found.calltypes
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "cluegym_lowering"
    lowering_class = Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    _Typing,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class _Passes(PassManager):
    def run(self, state: Any) -> None:
        with targetconfig.ConfigStack().enter(_SHARED_FLAGS):
            super().run(state)


class Pipeline(compiler.CompilerBase):
    """A `pipeline_class` for numba."""

    unrolls = False
    """Most loops here are short. Unrolling those of unknown length takes time and gains nothing."""

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, library or Library(target.codegen(), "kernel", self.unrolls), *arguments)

    def define_pipelines(self) -> list[Any]:
        manager = _Passes("cluegym")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        before = gc.get_threshold()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*before)


class UnrollingPipeline(Pipeline):
    """For a kernel whose loops have constant lengths. It makes the batch at medium 1.15 times as fast."""

    unrolls = True
