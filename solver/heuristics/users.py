"""A user's own estimate. The search calls it by its address, so no cache ever holds its code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from solver.board.geometry import Moves, after_move, ends_of
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.heuristics.loading import EstimateError, UserEstimate
from solver.jit import Array, BySquare, Record, inline, kernel, read_only
from solver.jit.instructions import call_address, first, unsigned, without_first
from solver.results import UNKNOWN

NODES_BETWEEN_CLOCKS = 16  # few, since an estimate may take a millisecond
_RAISED = 2**62


class _Fault(Record):
    """The first board on which the estimate raised, or gave more than the highest."""

    is_found: int
    white: int
    black: int


class _Step(Record):
    estimate: int
    after: BySquare  # the estimate once the knight on that square has moved to the target in hand


class UsersHeuristic(NamedTuple):
    address: int
    highest: int
    fault: _Fault
    path: Array[_Step]

    def start(self, white: int, black: int) -> int:
        self.path[0].estimate = _estimate(self, white, black)
        return self.path[0].estimate

    def move(self, depth: int, colour: int, source: int, target: int, slack: int) -> int:
        here, there = self.path[unsigned(depth)], self.path[unsigned(depth + 1)]
        there.estimate = here.after[unsigned(source)]
        return 1 + there.estimate - here.estimate

    def worth_trying(
        self, depth: int, white: int, black: int, sources: int, target: int, slack: int
    ) -> int:
        here, kept = self.path[unsigned(depth)], 0
        while sources:
            source, sources = first(sources), without_first(sources)
            next_white, next_black = after_move(white, black, source, target)
            estimate = _estimate(self, next_white, next_black)
            here.after[unsigned(source)] = estimate
            kept |= (estimate - here.estimate < slack) << source
        return kept


@inline
def _estimate(heuristic: UsersHeuristic, white: int, black: int) -> int:
    """After a fault every board is pruned, so the search soon comes to `check_search`."""
    fault = heuristic.fault
    if not fault.is_found:
        value = call_address(heuristic.address, white, black)
        if value <= heuristic.highest:
            return max(value, 0)
        fault.is_found, fault.white, fault.black = 1, white, black
    return heuristic.highest


def _highest_estimate(puzzle: Puzzle) -> int:
    """Twice what it takes to turn one ring of all the squares halfway round."""
    return puzzle.squares.bit_count() ** 2


@contextmanager
def _bounds_checked() -> Iterator[None]:
    """Unlike the option of `njit`, this reaches the functions that the estimate calls."""
    with global_compiler_lock:
        before, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, 1
        try:
            yield
        finally:
            numba.config.BOUNDSCHECK = before


@lru_cache(maxsize=1024)
def _compiled(estimate: UserEstimate, puzzle: Puzzle) -> tuple[Any, Any]:
    """For Python, which sees its exceptions, and for the search, which sees `_RAISED`."""
    signature = numba.int64(numba.int64, numba.int64)
    with _bounds_checked():
        function = estimate.function_for(puzzle.goal)
        try:
            jitted = numba.njit(signature, nogil=True)(getattr(function, "py_func", function))
        except Exception as error:
            raise EstimateError(
                f"{estimate.name} must return a function estimate(white, black) -> int that Numba "
                f"can compile: {str(error).strip()}"
            ) from None

    def never_raising(white: int, black: int) -> Any:
        try:
            return jitted(white, black)
        except Exception:
            return _RAISED

    return jitted, numba.cfunc(signature)(never_raising)


def make(estimate: UserEstimate, puzzle: Puzzle, depths: int) -> tuple[UsersHeuristic, Any]:
    """The heuristic, and the machine code, which must be kept for as long."""
    code, path = _compiled(estimate, puzzle)[1], _Step.many(depths + 1)
    return UsersHeuristic(code.address, _highest_estimate(puzzle), _Fault.new(), path), code


def fault_finder(
    estimate: UserEstimate, puzzle: Puzzle
) -> Callable[[int, int, int], EstimateError | None]:
    """A function of a board and the length of a solution to it, or UNKNOWN."""
    function, highest = _compiled(estimate, puzzle)[0], _highest_estimate(puzzle)

    def find_fault(white: int, black: int, length: int) -> EstimateError | None:
        try:
            value = function(white, black)
        except Exception as error:
            what, remark = f"raises {type(error).__name__} ({error})", ""
        else:
            what = f"overestimates, so its proofs would be false: it gives {value:,}"
            if value > length != UNKNOWN:
                remark = f", which can be solved in {length} move(s)"
            elif value > highest:
                remark = f", and the limit for this goal is {highest:,}"
            else:
                return None
        return EstimateError.on_board(estimate, what, puzzle.format(white, black) + remark)

    return find_fault


def check_boards(
    estimate: UserEstimate, puzzle: Puzzle, boards: Boards, lengths: NDArray[np.integer]
) -> None:
    """Raises EstimateError if the estimate of a board raises, or is above its length."""
    find_fault = fault_finder(estimate, puzzle)
    for (white, black), length in zip(boards.tolist(), lengths.tolist(), strict=True):
        if fault := find_fault(white, black, length):
            raise fault


def check_search(
    estimate: UserEstimate,
    puzzle: Puzzle,
    heuristic: UsersHeuristic,
    boards: Boards,
    lengths: NDArray[np.int32],
    moves: Moves,
) -> None:
    """Raises EstimateError for a fault that the search met, or one along its solutions.

    A negative length stands for no solution.
    """
    fault = heuristic.fault
    white, black, left = _first_overestimate(heuristic, boards, read_only(lengths, np.int32), moves)
    if fault.is_found:
        white, black, left, fault.is_found = int(fault.white), int(fault.black), UNKNOWN, 0
    elif left == UNKNOWN:
        return
    check_boards(estimate, puzzle, np.array([[white, black]]), np.array([left]))
    raise EstimateError.on_board(estimate, "fails at random", puzzle.format(white, black))


@kernel
def _first_overestimate(
    heuristic: UsersHeuristic, boards: Boards, lengths: NDArray[np.int32], moves: Moves
) -> tuple[int, int, int]:
    taken = 0
    for row in range(len(boards)):
        white, black = boards[row, WHITE], boards[row, BLACK]
        for left in range(lengths[row], -1, -1):
            if _estimate(heuristic, white, black) > left:
                return white, black, left
            if left:
                source, target = ends_of(moves[taken])
                white, black = after_move(white, black, source, target)
                taken += 1
    return 0, 0, UNKNOWN
