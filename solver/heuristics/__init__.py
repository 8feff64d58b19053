"""The registry of heuristics: each name is a module here, loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

from solver.board.puzzle import Puzzle
from solver.heuristics.loading import EstimateError, UserEstimate, load_estimate

if TYPE_CHECKING:
    from solver.heuristics.protocol import Heuristic

__all__ = ["ESTIMATES", "EXACT", "EstimateError", "UserEstimate", "load_estimate", "make_heuristic"]

EXACT = "exact"
ESTIMATES = ("flow", "distance", "misplaced")


def make_heuristic(name: str, puzzle: Puzzle, depths: int) -> "Heuristic":
    if name not in ESTIMATES:
        raise ValueError(f"the heuristic {name} has not been loaded")
    heuristic: Heuristic = import_module(f"{__name__}.{name}").make(puzzle, depths)
    return heuristic
