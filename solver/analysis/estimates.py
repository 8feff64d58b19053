"""A heuristic's values for many boards, without a search."""

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.heuristics import make_heuristic
from solver.heuristics.protocol import Heuristic
from solver.jit import kernel, read_only


def estimates(name: str, puzzle: Puzzle, solvable_boards: Boards) -> NDArray[np.int32]:
    values = np.empty(len(solvable_boards), np.int32)
    _estimate(make_heuristic(name, puzzle, 1), read_only(solvable_boards, np.int64), values)
    return values


@kernel
def _estimate(heuristic: Heuristic, boards: Boards, values: NDArray[np.int32]) -> None:
    for row in range(len(boards)):
        values[row] = heuristic.start(boards[row, WHITE], boards[row, BLACK])
