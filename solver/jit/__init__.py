"""All that touches Numba's insides or LLVM."""

from solver.jit.cache import announce_compiling
from solver.jit.decorators import compiled_methods, inline, kernel, read_only, routine
from solver.jit.records import Array, ByColour, ByDirection, BySquare, Record

__all__ = [
    "Array",
    "ByColour",
    "ByDirection",
    "BySquare",
    "Record",
    "announce_compiling",
    "compiled_methods",
    "inline",
    "kernel",
    "read_only",
    "routine",
]
