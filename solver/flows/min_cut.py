"""The islands of a fractional route: minimum cuts between squares, by augmenting paths."""

import numpy as np
from numpy.typing import NDArray

from solver.jit import kernel, routine
from solver.jit.instructions import first, without_first

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_TOLERANCE = 1e-6
_EMPTY = 2  # as a square's content, beside the two colours


@kernel
def broken_islands(
    jumps: Integers,
    counts: Floats,
    ends: Integers,
    end: int,
    changing: int,
    least: float,
    are_apart: bool,
) -> Integers:
    """For each changing square that cannot send `least` to an empty one, its smallest island.

    A row of `jumps` begins with a colour, a source and a target. `ends` has the contents of the
    board's squares and of the goal's. If they `are_apart`, a square in an earlier one is skipped.
    """
    size, sources, sinks = ends.shape[1], changing, 0
    capacity, residual = np.zeros((size, size)), np.empty((size, size))
    used, successors = np.zeros(size, np.int64), np.empty(size, np.int64)
    for jump in range(len(jumps)):
        inner, outer = jumps[jump, 1 + end], jumps[jump, 2 - end]
        if jumps[jump, 0] == ends[end, inner]:
            capacity[inner, outer] = counts[jump]
            used[inner] |= (counts[jump] > _TOLERANCE) << outer
    for square in range(size):
        sinks |= (ends[end, square] == _EMPTY) << square
    cuts, found = np.empty(size, np.int64), 0
    parent, stale = np.zeros(size, np.int64), -1  # the rows of `residual` that a flow has changed
    while sources & ~sinks:
        source, flow, reached = first(sources & ~sinks), 0.0, 0
        for square in range(size):
            successors[square] = used[square]
            for other in range(size * (stale >> square & 1)):
                residual[square, other] = capacity[square, other]
        stale = 0
        while flow < least:
            reached = _search(successors, parent, source, sinks)
            if not reached & sinks:
                break
            stale |= reached
            flow += _augment(residual, successors, parent, source, first(reached & sinks))
        if flow < least:
            cuts[found], found = reached, found + 1
            sources &= ~(reached if are_apart else 1 << source)
        else:  # no such set has this square, so later flows may end at it
            sinks |= 1 << source
    return cuts[:found]


@kernel
def ways_off(jumps: Integers, ends: Integers, end: int, island: int) -> NDArray[np.bool_]:
    """The jumps by which one of an island's own knights leaves it. A solution has one of them."""
    leaves = np.empty(len(jumps), np.bool_)
    for jump in range(len(jumps)):
        inner, outer = jumps[jump, 1 + end], jumps[jump, 2 - end]
        leaves[jump] = island >> inner & ~island >> outer & (jumps[jump, 0] == ends[end, inner])
    return leaves


@routine
def _search(successors: Integers, parent: Integers, source: int, sinks: int) -> int:
    """The squares reached, which include a sink if any can be."""
    reached = waiting = 1 << source
    while waiting and not reached & sinks:
        square = first(waiting)
        new = successors[square] & ~reached
        reached, waiting = reached | new, without_first(waiting) | new
        while new:
            parent[first(new)], new = square, without_first(new)
    return reached


@routine
def _augment(
    residual: Floats, successors: Integers, parent: Integers, start: int, end: int
) -> float:
    amount, square = 1.0, end
    while square != start:
        amount, square = min(amount, residual[parent[square], square]), parent[square]
    square = end
    while square != start:
        before = parent[square]
        residual[before, square] -= amount
        residual[square, before] += amount
        successors[square] |= 1 << before
        if residual[before, square] <= _TOLERANCE:
            successors[before] &= ~(1 << square)
        square = before
    return amount
