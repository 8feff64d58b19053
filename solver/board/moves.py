"""Making moves on many boards at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, after_move, empties_of, ends_of, geometry_of, list_moves
from solver.board.movement import movement_of, successors_by_rules
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.jit import kernel, read_only
from solver.jit.instructions import count


class Successors(NamedTuple):
    boards: Boards
    parents: NDArray[np.int64]  # rising
    moves: Moves


def successors(puzzle: Puzzle, boards: Boards) -> Successors:
    """With turns, the boards that this returns belong to `puzzle.after(1)`."""
    boards = read_only(boards, np.int64)
    if puzzle.has_rules:
        return Successors(*successors_by_rules(movement_of(puzzle), boards))
    return Successors(*_successors(geometry_of(puzzle), boards))


@kernel
def _successors(geometry: Geometry, boards: Boards) -> tuple[Boards, NDArray[np.int64], Moves]:
    most = len(boards) * 8 * count(empties_of(geometry, geometry.goal[WHITE], geometry.goal[BLACK]))
    children = np.empty((most, 2), np.int64)
    parents, moves = np.empty(most, np.int64), np.empty(most, np.uint16)
    size = 0
    for row in range(len(boards)):
        white, black = boards[row, WHITE], boards[row, BLACK]
        for _ in range(list_moves(geometry, white, black, moves[size:])):
            source, target = ends_of(moves[size])
            children[size, WHITE], children[size, BLACK] = after_move(white, black, source, target)
            parents[size] = row
            size += 1
    return children[:size], parents[:size], moves[:size]


def as_keys(boards: Boards) -> NDArray[np.bytes_]:
    """One value a board, for NumPy's sorting and set functions."""
    return np.ascontiguousarray(boards).view("S16").reshape(-1)


def nearest_layers(puzzle: Puzzle, widest: int) -> Iterator[Boards]:
    """All boards of length 0, 1, 2, ..., ending with the first layer that is empty or too wide."""
    puzzle.require_knights("a search without a table")
    previous, layer = np.empty((0, 2), np.int64), np.array([puzzle.goal_board])
    yield layer
    while 0 < len(layer) <= widest:
        following = np.setdiff1d(as_keys(successors(puzzle, layer).boards), as_keys(previous))
        previous, layer = layer, following.view(np.int64).reshape(-1, 2)
        yield layer
