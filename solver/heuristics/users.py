"""A user's own estimate. The search calls it by its address, so no cache ever holds its code."""

from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import after_move, ends_of
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.heuristics.loading import EstimateError, UserEstimate
from solver.jit import Array, BySquare, Record, inline, kernel, read_only
from solver.jit.instructions import call_address, first, unsigned, without_first

_HIGHEST = 2**15  # with 0, bounds the depth that the search's stacks must hold


class _Step(Record):
    estimate: int
    after: BySquare  # the estimate once the knight on that square has moved to the target in hand


class UsersHeuristic(NamedTuple):
    address: int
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
    return min(max(call_address(heuristic.address, white, black), 0), _HIGHEST)


@lru_cache(maxsize=1024)
def _compiled(estimate: UserEstimate, puzzle: Puzzle) -> tuple[Any, Any]:
    """For Python, which sees its exceptions, and for the search."""
    function = estimate.function_for(puzzle.goal)
    signature = numba.int64(numba.int64, numba.int64)
    try:
        jitted = numba.njit(signature)(getattr(function, "py_func", function))
        return jitted, numba.cfunc(signature)(lambda white, black: jitted(white, black))
    except Exception as error:
        raise EstimateError(
            f"{estimate.name} must return a function estimate(white, black) -> int that Numba "
            f"can compile: {str(error).strip()}"
        ) from None


def make(estimate: UserEstimate, puzzle: Puzzle, depths: int) -> tuple[UsersHeuristic, Any]:
    """The heuristic, and the machine code, which must be kept for as long."""
    code = _compiled(estimate, puzzle)[1]
    return UsersHeuristic(code.address, _Step.many(depths + 1)), code


def check_boards(
    estimate: UserEstimate, puzzle: Puzzle, boards: Boards, lengths: NDArray[np.integer]
) -> None:
    """Raises EstimateError if the estimate of a board is above the moves that solve it."""
    function = _compiled(estimate, puzzle)[0]
    for board, length in zip(boards.tolist(), lengths.tolist(), strict=True):
        try:
            value = function(*board)
        except Exception as error:
            fault = f"raises {type(error).__name__} ({error})"
        else:
            if value <= length:
                continue
            fault = f"overestimates, so its proofs would be false: it gives {value}"
        raise EstimateError(
            f"the heuristic {estimate.name} {fault} for the board {puzzle.format(*board)}, "
            f"which can be solved in {length} move(s)"
        )


def check_solutions(
    estimate: UserEstimate, puzzle: Puzzle, boards: Boards, lengths: NDArray[np.int32], moves: Moves
) -> None:
    """`check_boards` for every board on the way. A negative length stands for no solution."""
    heuristic = make(estimate, puzzle, 0)[0]
    white, black, left = _first_overestimate(heuristic, boards, read_only(lengths, np.int32), moves)
    if left >= 0:
        check_boards(estimate, puzzle, np.array([[white, black]]), np.array([left]))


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
    return 0, 0, -1
