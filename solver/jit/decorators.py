"""The decorators that compile with Numba, and the version that keys what they compile."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, types
from numba.extending import overload_method, register_jitable
from numpy.typing import ArrayLike, DTypeLike, NDArray

from solver.host import cache_folder
from solver.version import SOLVER_VERSION

# One element of a structured array. Compiled code treats it as a pointer to a C struct.
Record: TypeAlias = Any
Records: TypeAlias = Any

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


class _ForgivingCache(caching.FunctionCache):  # type: ignore[misc]
    """A damaged, read-only or full cache costs a compilation and nothing more."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, and keeps the machine code on disk."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # Numba notices edits to a kernel's own file only, so the folder is named for all of them.
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "compiled" / SOLVER_VERSION)
    with contextlib.suppress(RuntimeError, OSError):  # nowhere to write
        compiled._cache = _ForgivingCache(function)
    numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


# Without Numba's runtime nothing is allocated, and no array's references are counted.
_BARE = {"_nrt": False, "error_model": "numpy"}


def routine(function: Function) -> Function:
    """Compiles a function for kernels to call. It cannot allocate."""
    return cast(Function, register_jitable(**_BARE)(function))


def inline(function: Function) -> Function:
    """A `routine` that is copied into each of its callers."""
    return cast(Function, register_jitable(forceinline=True, **_BARE)(function))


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
