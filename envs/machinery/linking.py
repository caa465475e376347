"""A compiler for functions that only other compiled code calls.

numba optimizes every function together with all that it calls, and turns it into machine code, although only the
kernel's copy ever runs. Leaving both steps to the kernel cut the time to compile Code Breaker by 40%.
"""

import copy
from typing import Any

from numba.core import codegen, compiler


class LinkedOnly(compiler.Compiler):
    """A `pipeline_class` for numba. Python must not call a function that is compiled with it."""

    def __init__(self, typing: Any, target: Any, library: Any, *arguments: Any) -> None:
        super().__init__(typing, target, library or _LinkedLibrary(target.codegen(), "linked"), *arguments)


class _LinkedLibrary(codegen.JITCodeLibrary):
    """Holds a function's LLVM code for its callers, and gives none of it to the machine."""

    def __init__(self, generator: Any, name: str) -> None:
        generator = copy.copy(generator)
        generator.set_env = lambda name, environment: None  # it would write to an address in the machine code
        super().__init__(generator, name)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
