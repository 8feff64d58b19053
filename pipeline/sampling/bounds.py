"""What can be said of boards' lengths without a search."""

import numpy as np
from numpy.typing import NDArray

from solver.analysis.estimates import estimates
from solver.analysis.sampling import random_boards
from solver.board.geometry import geometry_of
from solver.board.puzzle import Boards, Puzzle

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

NO_BOUND = 2**30  # the length of an unsolvable board, and the upper bound until there is one


def components(puzzle: Puzzle) -> Integers:
    """The sets of squares that jumps connect. No knight ever leaves its own."""
    sets = np.unique(np.asarray(geometry_of(puzzle).component))
    return np.asarray(sets[sets != 0])


def flow_bounds(puzzle: Puzzle, boards: Boards) -> Integers:
    """NO_BOUND where a component has other knights than the goal has there."""
    goal, fits = np.array(puzzle.goal_board), np.ones(len(boards), np.bool_)
    for component in components(puzzle):
        knights, wanted = ((each & component).view(np.uint64) for each in (boards, goal))
        fits &= (np.bitwise_count(knights) == np.bitwise_count(wanted)).all(axis=1)
    bounds = np.full(len(boards), NO_BOUND)
    bounds[fits] = estimates("flow", puzzle, boards[fits])
    return bounds


def typical_flow(puzzle: Puzzle) -> int:
    """The median bound of uniform boards, which is a little below the commonest length."""
    bounds = flow_bounds(puzzle, random_boards(puzzle, 0, 0, 256))
    return int(np.median(bounds[bounds < NO_BOUND])) if bounds.min() < NO_BOUND else NO_BOUND
