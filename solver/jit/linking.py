"""Compiles a routine only as far as LLVM's code, for a kernel to link.

Numba would optimise each routine with all that it calls, and make machine code that nothing runs.
That repeats the work for every level of calls, and takes several times as long.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _Unfinished(codegen.JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class ForLinking(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
