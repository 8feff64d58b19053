"""Compiled code on disk: one file an entry, which proves what it is before it is run.

Numba's own cache numbers its files through an index, so a failed write or a second process can
pair a signature with another's machine code.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, serialize

from solver.host import atomic_write, cache_folder
from solver.version import SOLVER_VERSION, source_hash

_TOOLS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_SEAL_BYTES = hashlib.sha256().digest_size

_listeners: list[Callable[[str], None]] = []


def announce_compiling(notify: Callable[[str], None]) -> None:
    """Has `notify` told, once, before the next kernel that is not in the cache is compiled."""
    _listeners[:] = [notify]


def _seal(identity: bytes, code: bytes) -> bytes:
    return hashlib.sha256(identity + code).digest()


class SealedCache(caching.NullCache):  # type: ignore[misc]
    """A damaged, misplaced or unwritable entry costs a compilation and nothing more."""

    def __init__(self, function: Callable[..., Any]) -> None:
        source = Path(inspect.getfile(function))  # may lie outside the solver
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._source = source_hash(source.parent, source.name)
        self._folder = cache_folder() / "compiled" / SOLVER_VERSION

    def _entry(self, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        """The file, and all that decides the machine code in it."""
        target = codegen.magic_tuple(), str(numba.config.OPT), numba.config.BOUNDSCHECK
        identity = repr((self._name, self._source, SOLVER_VERSION, str(signature), _TOOLS, target))
        name = hashlib.sha256(identity.encode()).hexdigest()[:24]
        return self._folder / f"{self._name}-{name}", identity.encode()

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        path, identity = self._entry(signature, context.codegen())
        with suppress(OSError):
            data = path.read_bytes()
            if data[:_SEAL_BYTES] == _seal(identity, code := data[_SEAL_BYTES:]):
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        if _listeners:
            _listeners.pop()("Compiling for this machine; later commands will not wait for it.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path, identity = self._entry(signature, compiled.codegen)
        code = serialize.dumps(compiled._reduce())
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(_seal(identity, code) + code)
