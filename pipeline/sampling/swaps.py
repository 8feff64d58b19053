"""Proposals for Metropolis steps: other boards that are likely to have the same length."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from pipeline.sampling.bounds import Floats, Integers, components, flow_bounds
from pipeline.sampling.predictor import Predictor
from solver.board.geometry import geometry_of
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle, members

# The width of a band in moves, and the swaps tried. A better guess deserves a longer trust.
_BY_FLOW, _BY_PREDICTOR = (3, 12), (1, 48)


def swapped(
    puzzle: Puzzle, boards: Boards, predictor: Predictor | None, random: Generator
) -> Boards:
    """Each board after some swaps of two squares' contents. The way back is exactly as likely.

    A swap is kept only if the predicted length, or else the flow bound, stays in a band that was
    placed at random. That takes microseconds, so one search judges many swaps.
    """
    width, tries = _BY_PREDICTOR if predictor else _BY_FLOW
    offsets = random.random(len(boards))

    def bands_of(boards: Boards) -> Floats:
        flows = flow_bounds(puzzle, boards)
        guesses = predictor.lengths(boards, flows) if predictor else flows
        return np.asarray(2 * np.floor(guesses / width + offsets) + flows % 2)  # and the parity

    bands = bands_of(boards)
    for _ in range(tries):
        tried = _swap_once(puzzle, boards, random)
        boards = np.where((bands_of(tried) == bands)[:, np.newaxis], tried, boards)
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
