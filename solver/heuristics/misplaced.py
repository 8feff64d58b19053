"""The contest heuristic: each knight on a square that the goal fills otherwise must move."""

from typing import NamedTuple

from solver.board.geometry import Geometry, geometry_of
from solver.board.puzzle import BLACK, WHITE, Puzzle
from solver.jit.instructions import count, unsigned


class Misplaced(NamedTuple):
    geometry: Geometry

    def start(self, white: int, black: int) -> int:
        goal = self.geometry.goal
        return count(white & ~goal[WHITE] | black & ~goal[BLACK])

    def move(self, depth: int, colour: int, source: int, target: int, slack: int) -> int:
        home = self.geometry.goal[unsigned(colour)]
        return 1 + (home >> source & 1) - (home >> target & 1)

    def worth_trying(
        self, depth: int, white: int, black: int, sources: int, target: int, slack: int
    ) -> int:
        goal = self.geometry.goal
        strays = white & ~goal[WHITE] | black & ~goal[BLACK]
        # Negating a bit gives a mask of all squares or of none.
        welcome = white & -(goal[WHITE] >> target & 1) | black & -(goal[BLACK] >> target & 1)
        # A move costs 2, less one if the knight was astray, less one if it lands at home.
        return sources & (strays & welcome | (strays | welcome) & -(slack > 0) | -(slack > 1))


def make(puzzle: Puzzle, depths: int) -> Misplaced:
    return Misplaced(geometry_of(puzzle))
