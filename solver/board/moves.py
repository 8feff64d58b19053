"""Making moves on many boards at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import after_move, empties_of, geometry_of
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.jit.decorators import Record, kernel, read_only
from solver.jit.instructions import count, first, without_first


class Successors(NamedTuple):
    boards: Boards
    parents: NDArray[np.int64]  # rising
    moves: Moves


def successors(puzzle: Puzzle, boards: Boards) -> Successors:
    return Successors(*_successors(geometry_of(puzzle), read_only(boards, np.int64)))


@kernel
def _successors(geometry: Record, boards: Boards) -> tuple[Boards, NDArray[np.int64], Moves]:
    most = len(boards) * 8 * count(empties_of(geometry, geometry.goal[WHITE], geometry.goal[BLACK]))
    children = np.empty((most, 2), np.int64)
    parents, moves = np.empty(most, np.int64), np.empty(most, np.uint16)
    size = 0
    for row in range(len(boards)):
        white, black = boards[row, WHITE], boards[row, BLACK]
        targets = empties_of(geometry, white, black)
        while targets:
            sources = geometry.neighbours[first(targets)] & (white | black)
            while sources:
                child = after_move(white, black, first(sources), first(targets))
                children[size, WHITE], children[size, BLACK] = child
                parents[size], moves[size] = row, first(sources) << 6 | first(targets)
                size += 1
                sources = without_first(sources)
            targets = without_first(targets)
    return children[:size], parents[:size], moves[:size]


def as_keys(boards: Boards) -> NDArray[np.bytes_]:
    """One value a board, for NumPy's sorting and set functions."""
    return np.ascontiguousarray(boards).view("S16").reshape(-1)


def nearest_layers(puzzle: Puzzle, widest: int) -> Iterator[Boards]:
    """All boards of length 0, 1, 2, ..., ending with the first layer that is empty or too wide."""
    previous, layer = np.empty((0, 2), np.int64), np.array([puzzle.goal_board])
    yield layer
    while 0 < len(layer) <= widest:
        following = np.setdiff1d(as_keys(successors(puzzle, layer).boards), as_keys(previous))
        previous, layer = layer, following.view(np.int64).reshape(-1, 2)
        yield layer
