"""Minimum cuts between squares, by augmenting paths. They are the islands of a fractional route."""

import numpy as np
from numpy.typing import NDArray

from solver.jit import kernel, routine
from solver.jit.instructions import first, without_first

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_TOLERANCE = 1e-6


@kernel
def cuts_below(
    capacity: Floats, sources: int, sinks: int, least: float, are_apart: bool
) -> Integers:
    """For each source that cannot send `least` to the sinks, the smallest set that holds it back.

    If they `are_apart`, a source within an earlier set is passed over.
    """
    size = len(capacity)
    cuts, found = np.empty(size, np.int64), 0
    residual, parent = np.empty((size, size)), np.zeros(size, np.int64)
    used, successors = np.zeros(size, np.int64), np.empty(size, np.int64)
    for square in range(size):
        for other in range(size):
            used[square] |= (capacity[square, other] > _TOLERANCE) << other
    while sources & ~sinks:
        source, flow, reached = first(sources & ~sinks), 0.0, 0
        for square in range(size):
            successors[square] = used[square]
            for other in range(size):
                residual[square, other] = capacity[square, other]
        while flow < least:
            reached = _search(successors, parent, source, sinks)
            if not reached & sinks:
                break
            flow += _augment(residual, successors, parent, source, first(reached & sinks))
        if flow < least:
            cuts[found], found = reached, found + 1
            sources &= ~(reached if are_apart else 1 << source)
        else:  # no such set has this square, so later flows may end at it
            sinks |= 1 << source
    return cuts[:found]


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
