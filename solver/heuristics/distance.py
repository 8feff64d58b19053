"""Each knight must jump at least to the nearest goal square of its colour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import geometry_of, rings
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE, Puzzle, members


class Distance(NamedTuple):
    jumps: NDArray[np.int64]  # by colour and cell

    def start(self, white: int, black: int) -> int:
        total = 0
        for cell in range(MAX_CELLS):
            total += (white >> cell & 1) * self.jumps[WHITE, cell]
            total += (black >> cell & 1) * self.jumps[BLACK, cell]
        return total

    def move(self, depth: int, colour: int, source: int, target: int, slack: int) -> int:
        change: int = self.jumps[colour, target] - self.jumps[colour, source]
        return 1 + change

    def worth_trying(
        self, depth: int, white: int, black: int, sources: int, target: int, slack: int
    ) -> int:
        return sources


def make(puzzle: Puzzle, depths: int) -> Distance:
    jumps = np.zeros((2, MAX_CELLS), np.int64)
    for colour, home in enumerate(puzzle.goal_board):
        reach = rings(geometry_of(puzzle), home, puzzle.squares)
        for ring in reach:
            jumps[colour, members(reach[-1] & ~ring)] += 1
    return Distance(jumps)
