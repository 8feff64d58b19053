"""The puzzle and its search. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from solver.board.puzzle import BoardError

if TYPE_CHECKING:
    from solver.api import Solution, legal_moves, play, solutions, solve
    from solver.guided.encoding import encode

__all__ = ["BoardError", "Solution", "encode", "legal_moves", "play", "solutions", "solve"]


def __getattr__(name: str) -> Any:
    """Numba takes a while to import, and `--help` has no use for it."""
    if name in __all__:
        module = "solver.guided.encoding" if name == "encode" else "solver.api"
        return getattr(import_module(module), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
