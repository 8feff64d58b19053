"""Boards as the arrays that a model reads."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from solver.board.notation import parse_boards
from solver.board.puzzle import BLACK, WHITE, BoardError, Boards, Puzzle
from solver.board.spellings import Spelling, read_board, read_goal
from solver.jit import kernel
from solver.jit.instructions import unsigned

# For each value of a byte, its eight bits as eight bytes.
_SPREAD = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


def encode(boards: Iterable[Spelling], goal: Spelling = "classic") -> NDArray[np.int8]:
    """Of shape (boards, rows, columns): 0 is white, 1 black, 2 an empty square and 3 a hole.

    A BoardError names the first board that does not fit the goal.
    """
    if isinstance(boards, str):
        raise BoardError("encode takes many boards; put a single one in a list")
    puzzle = read_goal(goal)
    given = boards.to_pylist() if hasattr(boards, "to_pylist") else list(boards)  # Arrow's
    texts = [each.encode(errors="replace") if isinstance(each, str) else b"" for each in given]
    offsets = np.cumsum([0, *map(len, texts)])
    parsed, is_strict = parse_boards(puzzle, offsets, np.frombuffer(b"".join(texts), np.uint8))
    for row in np.flatnonzero(~is_strict):
        try:
            parsed[row] = read_board(puzzle, given[row])
        except BoardError as error:
            raise BoardError(f"board {row} (counted from 0): {error}") from None
    return as_grids(puzzle, parsed)


def as_grids(puzzle: Puzzle, boards: Boards) -> NDArray[np.int8]:
    return _grids(puzzle.squares, puzzle.rows, puzzle.columns, boards)


@kernel
def _grids(squares: int, rows: int, columns: int, boards: Boards) -> NDArray[np.int8]:
    size = rows * columns
    cells, words = np.empty((len(boards), size), np.int8), np.empty(8, np.int64)
    codes = words.view(np.int8)
    for row in range(len(boards)):
        # The two bits of each cell's code, worked out for eight cells at a time.
        high, low = ~(boards[row, WHITE] | boards[row, BLACK]), boards[row, BLACK] | ~squares
        for at in range((size + 7) // 8):
            words[at] = 2 * _SPREAD[high >> 8 * at & 255] + _SPREAD[low >> 8 * at & 255]
        for cell in range(size):
            cells[unsigned(row), unsigned(cell)] = codes[unsigned(cell)]
    return cells.reshape(len(boards), rows, columns)
