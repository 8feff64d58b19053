"""Proposals for Metropolis steps: other boards that are likely to have the same length."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pipeline.sampling.bounds import Integers, components, flow_bounds
from solver.board.geometry import geometry_of
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle, members

_TRIES = np.array([2, 4, 8, 16])  # few suit the longest boards, and many the rest


def swapped(puzzle: Puzzle, boards: Boards, random: Generator) -> Boards:
    """Each board after some swaps of two squares' contents. The way back is exactly as likely.

    A swap is kept only if the flow bound stays among two values, one of which it began with.
    That takes microseconds, and predicts the length well, so one search judges many swaps.
    """
    flows = flow_bounds(puzzle, boards)
    other_flows = flows + 2 * below(3, len(boards), random) - 2
    boards, tries = boards.copy(), _TRIES[below(len(_TRIES), len(boards), random)]
    for done in range(_TRIES.max()):
        rows = np.flatnonzero(tries > done)
        tried = _swap_once(puzzle, boards[rows], random)
        found = flow_bounds(puzzle, tried)
        is_kept = (found == flows[rows]) | (found == other_flows[rows])
        boards[rows[is_kept]] = tried[is_kept]
    return boards


def _swap_once(puzzle: Puzzle, boards: Boards, random: Generator) -> Boards:
    """Any square in which knights can move, and another of its component that differs from it."""
    empty = puzzle.squares & ~np.bitwise_or(*puzzle.goal_board)
    movable = np.array(members(sum(each for each in components(puzzle).tolist() if each & empty)))
    cells = movable[below(len(movable), len(boards), random)]
    # All ones for the colour that stands on the square, so that ^ marks the squares that differ.
    differing = boards ^ -(boards >> cells[:, np.newaxis] & 1)
    others = (differing[:, WHITE] | differing[:, BLACK]) & geometry_of(puzzle).component[cells]
    skipped = below(np.bitwise_count(others.view(np.uint64)), len(boards), random)
    for done in range(skipped.max(initial=0)):
        others &= others - (skipped > done)
    other = others & -others  # none, in a component with no knights
    both = (1 << cells | other)[:, np.newaxis]
    return np.where(differing & other[:, np.newaxis], boards ^ both, boards)


def below(limits: ArrayLike, size: int, random: Generator) -> Integers:
    """As `random.integers`, which another NumPy may change. `random.random` is only the bits."""
    return np.asarray(random.random(size) * np.asarray(limits), np.int64)
