"""The registry of heuristics: each name is a module here, loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

from solver.board.puzzle import Puzzle

if TYPE_CHECKING:
    from solver.heuristics.protocol import Heuristic

EXACT = "exact"
ESTIMATES = ("flow", "distance", "misplaced")


def make_heuristic(name: str, puzzle: Puzzle, depths: int) -> "Heuristic":
    heuristic: Heuristic = import_module(f"{__name__}.{name}").make(puzzle, depths)
    return heuristic
