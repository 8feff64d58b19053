"""The dual simplex method on a dense tableau, for small programmes that differ by a row or two.

A tree of cases solves tens of thousands of them. Each begins from a copy of its parent's tableau
and takes a few dozen pivots, which is less work than a general solver needs to get started.

A variable is a jump's count or a fact's surplus, and is never below 0. Each row gives one basic
variable as a constant (column 0) plus multiples of the nonbasic ones, which are 0. Row 0 is the
cost, so it holds the reduced costs; those of the surpluses are the dual values. A nonbasic variable
that is fixed at 0 has no column, which makes the tableau a third as wide.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.jit import inline, kernel, routine

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
# One row each: a kind, a number, and the moves known when it was made.
Variables = NDArray[np.int64]

# The first two kinds are fixed at 0. Those from CUT on are dropped when they are not needed.
CLOSED, EQUATION, COST, COUNT, ASSUMPTION, CUT = range(6)
OPTIMAL, STALLED = -1, -2

_FEASIBLE, _LEAST_PIVOT, _ZERO = 1e-7, 1e-6, 1e-11
_MOST_PIVOTS = 20_000


class Tableau(NamedTuple):
    cells: Floats
    basic: Variables  # of each row
    nonbasic: Variables  # of each column


@inline
def is_jump(kind: int) -> bool:
    return kind in (COUNT, CLOSED)


def empty_tableau(costs: Floats) -> Tableau:
    nonbasic = np.array([(COST, 0, 0), *((COUNT, jump, 0) for jump in range(len(costs)))], np.int64)
    return Tableau(np.append(0.0, costs)[None, :], nonbasic[:1].copy(), nonbasic)


@kernel
def values(cells: Floats, basic: Variables, jumps: int) -> Floats:
    counts = np.zeros(jumps)
    for row in range(len(basic)):
        if basic[row, 0] == COUNT:
            counts[basic[row, 1]] = cells[row, 0]
    return counts


def extended(
    tableau: Tableau,
    is_closed: Flags,
    matrix: NDArray[np.int8],
    least: Floats,
    surpluses: Variables,
) -> Tableau:
    """A copy with jumps closed, and with rows that say `matrix` times the counts >= `least`."""
    return Tableau(*_extended(*tableau, is_closed, matrix, least, surpluses))


@kernel
def take_one(cells: Floats, basic: Variables, nonbasic: Variables, jump: int, cost: float) -> None:
    """From now on, the jump's variable is its count less one."""
    for row in range(len(basic)):
        cells[row, 0] -= basic[row, 0] == COUNT and basic[row, 1] == jump
    for column in range(len(nonbasic)):
        if nonbasic[column, 0] == COUNT and nonbasic[column, 1] == jump:
            for row in range(len(basic)):
                cells[row, 0] += cells[row, column]
    cells[0, 0] -= cost


@kernel
def _extended(
    cells: Floats,
    basic: Variables,
    nonbasic: Variables,
    is_closed: Flags,
    matrix: NDArray[np.int8],
    least: Floats,
    surpluses: Variables,
) -> tuple[Floats, Variables, Variables]:
    columns, width = np.empty(len(nonbasic), np.int64), 0
    new_nonbasic = np.empty((len(nonbasic), 3), np.int64)
    for column in range(len(nonbasic)):
        kind, number = nonbasic[column, 0], nonbasic[column, 1]
        if kind >= COST and not (kind == COUNT and is_closed[number]):
            _copy(nonbasic[column], new_nonbasic[width])
            columns[width], width = column, width + 1
    new = np.empty((len(basic) + len(matrix), width), np.float64)
    new_basic, height = np.empty((len(new), 3), np.int64), 0
    for row in range(len(basic)):
        if basic[row, 0] < CUT or cells[row, 0] < _FEASIBLE:
            _copy(basic[row], new_basic[height])
            if basic[row, 0] == COUNT and is_closed[basic[row, 1]]:
                new_basic[height, 0] = CLOSED
            for column in range(width):
                new[height, column] = cells[row, np.uint64(columns[column])]
            height += 1
    for added in range(len(matrix)):
        coefficients, target = matrix[added], new[height + added]
        _copy(surpluses[added], new_basic[height + added])
        for column in range(width):
            is_count = new_nonbasic[column, 0] == COUNT
            target[column] = coefficients[new_nonbasic[column, 1]] if is_count else 0
        target[0] = -least[added]
        for row in range(height):
            if is_jump(new_basic[row, 0]) and coefficients[new_basic[row, 1]]:
                _add(target, coefficients[new_basic[row, 1]] * 1.0, new[row])
    height += len(matrix)
    return new[:height], new_basic[:height], new_nonbasic[:width]


@kernel
def optimise(cells: Floats, basic: Variables, nonbasic: Variables, most: float) -> int:
    """Returns OPTIMAL, STALLED, 0 once the cost is above `most`, or a row that cannot be met."""
    is_free = np.empty(len(nonbasic), np.float64)
    for column in range(len(nonbasic)):
        is_free[column] = nonbasic[column, 0] > COST
    for _ in range(_MOST_PIVOTS):
        if cells[0, 0] > most:
            return 0
        row = _leaving_row(cells, basic, is_free)
        if row == 0:
            return OPTIMAL
        column = _entering_column(cells[0], cells[row], is_free)
        if column == 0:
            return row
        _pivot(cells, row, column)
        for field in range(3):
            basic[row, field], nonbasic[column, field] = nonbasic[column, field], basic[row, field]
        is_free[column] = nonbasic[column, 0] > COST
    return STALLED


@routine
def _leaving_row(cells: Floats, basic: Variables, is_free: Floats) -> int:
    """The one that is furthest out of bounds for its norm, which is the steepest edge."""
    best, steepest = 0, 0.0
    for row in range(1, len(cells)):
        value = cells[row, 0]
        if value < -_FEASIBLE or (value > _FEASIBLE and basic[row, 0] < COST):
            norm = 1e-9
            for column in range(len(is_free)):
                norm += cells[row, column] * cells[row, column] * is_free[column]
            if value * value > steepest * norm:
                best, steepest = row, value * value / norm
    return best


@routine
def _entering_column(costs: Floats, row: Floats, is_free: Floats) -> int:
    """Harris's ratio test: the largest pivot that leaves no cost noticeably below 0."""
    sign, longest = -1.0 if row[0] > 0 else 1.0, np.inf
    for column in range(len(row)):
        if sign * row[column] * is_free[column] > _LEAST_PIVOT:
            longest = min(longest, (max(costs[column], 0.0) + 1e-8) / (sign * row[column]))
    best, largest = 0, _LEAST_PIVOT
    for column in range(len(row)):
        pivot = sign * row[column] * is_free[column]
        if pivot > largest and costs[column] <= longest * pivot:
            best, largest = column, pivot
    return best


@routine
def _pivot(cells: Floats, row: int, column: int) -> None:
    solved, pivot = cells[row], cells[row, column]
    solved[column] = -1
    for at in range(len(solved)):
        solved[at] = -solved[at] / pivot if abs(solved[at]) > _ZERO else 0.0
    for other in range(len(cells)):
        factor = cells[other, column]
        if other != row and abs(factor) > _ZERO:
            cells[other, column] = 0
            _add(cells[other], factor, solved)


@routine
def _add(target: Floats, factor: float, source: Floats) -> None:
    for at in range(len(target)):
        target[at] += factor * source[at]


@routine
def _copy(source: Variables, target: Variables) -> None:
    for field in range(3):
        target[field] = source[field]
