"""The decorators that compile with Numba."""

import functools
import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import codegen, compiler, types
from numba.core.typing import templates
from numba.extending import overload_method
from numpy.typing import ArrayLike, DTypeLike, NDArray

from solver.jit.cache import SealedCache

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, and keeps the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    compiled._cache = SealedCache(function)
    return cast(Function, compiled)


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


class _ForLinking(compiler.Compiler):  # type: ignore[misc]
    """Compiles a routine only as far as LLVM's code, for a kernel to link.

    Numba would optimise each routine with all that it calls, and make machine code that nothing
    runs. That repeats the work for every level of calls, and takes several times as long.
    """

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# Without Numba's runtime nothing is allocated, and no array's references are counted.
_BARE = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": _ForLinking,
}


def routine(function: Function) -> Function:
    """Compiles a function for kernels to call. It cannot allocate."""
    # Unless told otherwise, Numba inlines whatever an inlined function calls.
    return _callable_by_kernels(function, forceinline=False)


def inline(function: Function) -> Function:
    """A `routine` that is copied into each of its callers."""
    return _callable_by_kernels(function, forceinline=True)


def _callable_by_kernels(function: Function, forceinline: bool) -> Function:
    """As `register_jitable`, which would compile it again for each kind of caller."""
    compiled = numba.njit(forceinline=forceinline, no_cpython_wrapper=True, **_BARE)(function)
    template = templates.make_overload_template(function, function, {}, False, "never")
    template._get_impl = lambda _, arguments, keywords: (compiled, arguments)
    templates.infer_global(function, types.Function(templates.infer(template)))
    return function


def compiled_methods(protocol: Class) -> Class:
    """Lets kernels call the protocol's methods on any named tuple that has them.

    A kernel is compiled and cached for each class that it is given, which makes this the way to
    write generic code: a function passed as an argument would defeat the disk cache.
    """
    options = {"forceinline": True, **_BARE}
    for name, method in inspect.getmembers(protocol, inspect.isfunction):
        if not name.startswith("_"):
            overload_method(types.BaseNamedTuple, name, jit_options=options)(_finder_of(method))
    return protocol


def _finder_of(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)  # Numba reads the signature
    def find(self: Any, *arguments: Any) -> Any:
        return getattr(self.instance_class, method.__name__, None)

    return find


def read_only(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A kernel's input in one form: Numba compiles again for each layout and writability."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
