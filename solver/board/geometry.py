"""What compiled code needs to know of a puzzle, computed once."""

from functools import lru_cache

import numpy as np

from solver.board.puzzle import BLACK, JUMPS, MAX_CELLS, WHITE, Puzzle, members, signed
from solver.jit.decorators import Record, inline
from solver.jit.instructions import count, first

GEOMETRY = np.dtype(
    [
        ("squares", np.int64),
        ("dark", np.int64),
        ("goal", np.int64, 2),
        ("neighbours", np.int64, MAX_CELLS),  # the squares one jump away
        ("component", np.int64, MAX_CELLS),  # the squares any number of jumps away
        ("exits", np.int64, 8),  # the squares from which a jump in each direction exists
        ("offset", np.int64, 8),  # what that jump adds to the cell's number
    ]
)


@lru_cache(maxsize=64)
def geometry_of(puzzle: Puzzle) -> Record:
    geometry = np.zeros(1, GEOMETRY).view(np.recarray)[0]
    geometry.squares, geometry.goal = puzzle.squares, puzzle.goal_board
    geometry.offset = [down * puzzle.columns + right for down, right in JUMPS]
    for cell in members(puzzle.squares):
        geometry.dark |= signed(sum(divmod(cell, puzzle.columns)) % 2 << cell)
        for direction in range(len(JUMPS)):
            if (target := puzzle.landing(cell, direction)) is not None:
                geometry.exits[direction] |= signed(1 << cell)
                geometry.neighbours[cell] |= signed(1 << target)
    for cell in members(puzzle.squares):
        geometry.component[cell] = rings(geometry, signed(1 << cell), puzzle.squares)[-1]
    return geometry


def rings(geometry: Record, start: int, within: int) -> list[int]:
    """The squares at most 0, 1, 2, ... jumps from `start`, until the set stops growing."""
    reached = [start]
    while True:
        wider = reached[-1]
        for cell in members(wider):
            wider |= int(geometry.neighbours[cell]) & within
        if wider == reached[-1]:
            return reached
        reached.append(wider)


@inline
def empties_of(geometry: Record, white: int, black: int) -> int:
    squares: int = geometry.squares
    return squares & ~(white | black)


@inline
def is_goal(geometry: Record, white: int, black: int) -> bool:
    return bool(white == geometry.goal[WHITE] and black == geometry.goal[BLACK])


@inline
def after_move(white: int, black: int, source: int, target: int) -> tuple[int, int]:
    both_ends = 1 << source | 1 << target
    # Multiplying by the colour's bit moves the right set without a branch.
    return white ^ (white >> source & 1) * both_ends, black ^ (black >> source & 1) * both_ends


@inline
def length_parity(geometry: Record, white: int, black: int) -> int:
    """Each move changes by one the number of knights on dark squares."""
    return count((white ^ black ^ geometry.goal[WHITE] ^ geometry.goal[BLACK]) & geometry.dark) & 1


@inline
def components_match(geometry: Record, white: int, black: int) -> bool:
    """Knights never leave their component, and never move in one without an empty square."""
    rest = geometry.squares
    while rest:
        component = geometry.component[first(rest)]
        rest &= ~component
        for colour, knights in enumerate((white, black)):
            wanted = geometry.goal[colour] & component
            if count(knights & component) != count(wanted):
                return False
            if not empties_of(geometry, white, black) & component and wanted & ~knights:
                return False
    return True
