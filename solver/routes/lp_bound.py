"""For each jump, a length below which no optimal solution has it: from a linear programme.

The programme is the two flows together, with the rules that can be written as inequalities. Unlike
the planner, it adds up what flaws in different corners must cost, without trying their repairs in
every combination. Its dual values are turned into bounds here, so no proof trusts the solver.
"""

import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry
from solver.board.puzzle import MAX_CELLS
from solver.flows.min_cut import Floats, broken_islands, ways_off
from solver.jit import Array, Record, routine
from solver.jit.vectors import Arcs, leaving, single

Rows = tuple[Floats, Floats]  # a matrix, and the least that each row times the jumps' counts is

_EMPTY = 2  # beside the two colours
_MOST_ROUNDS = 50
_TOLERANCE = 1e-6


class JumpBounds(Record):
    least_length: Annotated[Array[int], np.int32, (2, 8, MAX_CELLS)]  # by colour, direction, tail
    are_known: int


@routine
def ruled_out(jump_bounds: JumpBounds, colour: int, bound: int) -> Arcs:
    jumps = leaving(0)
    for arc in range(8 * MAX_CELLS if jump_bounds.are_known else 0):
        direction, source = arc // MAX_CELLS, arc % MAX_CELLS
        if jump_bounds.least_length[colour, direction, source] > bound:
            jumps |= single(direction, source)
    return jumps


class _Jumps(NamedTuple):
    """One entry a variable of the programme."""

    colour: NDArray[np.intp]
    direction: NDArray[np.intp]
    tail: NDArray[np.intp]
    head: NDArray[np.intp]


def _bits(sets: object) -> NDArray[np.bool_]:
    return np.asarray(np.asarray(sets)[..., None] >> np.arange(MAX_CELLS) & 1, np.bool_)


def _set_of(flags: NDArray[np.bool_]) -> int:
    return int(np.packbits(flags, bitorder="little").view("<i8")[0])


def _contents(white: int, black: int) -> NDArray[np.intp]:
    return np.where(_bits(white), 0, np.where(_bits(black), 1, _EMPTY))


def _highspy() -> Any:
    """It is slow to import, and the other heuristics have no use for it."""
    return import_module("highspy")


def warm_up() -> None:
    """Loads what `solve_lp` needs, so that no board's clock pays for that."""
    _highspy()
    jumps, ends = np.zeros((0, 3), np.int64), np.zeros((2, MAX_CELLS), np.int64)
    broken_islands(jumps, np.zeros(0), ends, 0, 0, 1.0, False)
    ways_off(jumps, ends, 0, 0)


def solve_lp(
    jump_bounds: JumpBounds, geometry: Geometry, white: int, black: int, seconds: float
) -> None:
    """HiGHS fixes its number of threads for each thread that calls it, so this has one of its own.

    The calling program may then use HiGHS with any other number, before or after.
    """
    with ThreadPoolExecutor(1) as thread:
        thread.submit(_solve_lp, jump_bounds, geometry, white, black, seconds).result()


def _solve_lp(
    jump_bounds: JumpBounds, geometry: Geometry, white: int, black: int, seconds: float
) -> None:
    """Adds the rows that the cheapest counts break, round after round, for at most `seconds`."""
    deadline = time.monotonic() + seconds
    colour, direction, tail = np.nonzero([_bits(geometry.exits)] * 2)
    jumps = _Jumps(colour, direction, tail, tail + np.asarray(geometry.offset)[direction])
    start, goal = _contents(white, black), _contents(geometry.goal[0], geometry.goal[1])
    has_one_empty = np.sum(_bits(geometry.squares) & (goal == _EMPTY)) == 1
    in_reserve = [_no_turning_back(jumps, goal), _spurs(jumps, start, goal)] * int(has_one_empty)
    highs = _highspy().Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    highs.addVars(len(tail), np.zeros(len(tail)), np.full(len(tail), np.inf))
    highs.changeColsCost(len(tail), np.arange(len(tail)), np.ones(len(tail)))
    matrix, least = new = _conservation(jumps, start, goal)
    least_lengths = np.zeros(len(tail))
    for _ in range(_MOST_ROUNDS):
        if not len(new[1]) or time.monotonic() > deadline:
            break
        _add_rows(highs, *new)
        if highs.run() == _highspy().HighsStatus.kError:
            warnings.warn("HiGHS failed, so this board's proof may take longer", stacklevel=1)
            break
        solution = highs.getSolution()
        if not solution.dual_valid:
            break
        counts, duals = np.array(solution.col_value), np.maximum(solution.row_dual, 0)
        # For any duals, length >= least . duals + reduced costs . counts. Those costs are below 0
        # by rounding alone, and the counts add up to the length.
        reduced = 1 - np.einsum("r,rj", duals, matrix)  # `@` would start threads on every core
        bounds = (least @ duals + reduced) / (1 - min(reduced.min(), 0))
        least_lengths = np.maximum(least_lengths, bounds)
        offered = [(matrix[:0], least[:0]), *in_reserve, *_islands(jumps, start, goal, counts)]
        rows, floors = map(np.concatenate, zip(*offered, strict=True))
        is_broken = np.einsum("rj,j", rows, counts) < floors - _TOLERANCE
        new = rows[is_broken], floors[is_broken]
        matrix, least = np.vstack([matrix, new[0]]), np.append(least, new[1])
    jump_bounds.least_length[colour, direction, tail] = np.ceil(least_lengths - _TOLERANCE)
    jump_bounds.are_known = True


def _add_rows(highs: Any, matrix: Floats, least: Floats) -> None:
    rows, columns = np.nonzero(matrix)
    starts, most = np.searchsorted(rows, np.arange(len(least))), np.full(len(least), np.inf)
    highs.addRows(len(least), least, most, len(rows), starts, columns, matrix[rows, columns])


def _conservation(jumps: _Jumps, start: NDArray[np.intp], goal: NDArray[np.intp]) -> Rows:
    """Each colour leaves a square as often as it must. The rows add up to 0, so all are tight."""
    colour, square = (index.reshape(-1, 1) for index in np.indices((2, MAX_CELLS)))
    matrix = (jumps.colour == colour) * (1.0 * (jumps.tail == square) - (jumps.head == square))
    return matrix, (1.0 * (start[square] == colour) - (goal[square] == colour)).ravel()


def _no_turning_back(jumps: _Jumps, goal: NDArray[np.intp]) -> Rows:
    """Each jump but the last is followed by one to the square that it left, from elsewhere."""
    square, neighbour = jumps.tail[jumps.colour == 0, None], jumps.head[jumps.colour == 0, None]
    arrivals = (jumps.head == square) & (jumps.tail != neighbour)
    departures = (jumps.tail == square) & (jumps.head == neighbour)
    return 1.0 * arrivals - departures, -1.0 * (goal[square] == _EMPTY).ravel()


def _spurs(jumps: _Jumps, start: NDArray[np.intp], goal: NDArray[np.intp]) -> Rows:
    """A square that must change colour uses a neighbour other than any given one."""
    changing = (jumps.colour == start[jumps.tail]) & (jumps.colour == 1 - goal[jumps.tail])
    square, neighbour = jumps.tail[changing, None], jumps.head[changing, None]
    leaves = (jumps.colour == start[square]) & (jumps.tail == square) & (jumps.head != neighbour)
    arrives = (jumps.colour == goal[square]) & (jumps.head == square) & (jumps.tail != neighbour)
    return 1.0 * (leaves | arrives), np.ones(len(square))


def _islands(
    jumps: _Jumps, start: NDArray[np.intp], goal: NDArray[np.intp], counts: Floats
) -> Iterator[Rows]:
    """From either end, a set with a square that must change is left by one of its own knights."""
    table, ends = np.column_stack([jumps.colour, jumps.tail, jumps.head]), np.array([start, goal])
    changing = _set_of(start != goal)
    for end in range(2):
        broken = broken_islands(table, counts, ends, end, changing, 1 - _TOLERANCE, False)
        for island in np.unique(broken):
            yield ways_off(table, ends, end, island)[None].astype(np.float64), np.ones(1)
