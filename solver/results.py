"""What the search says of a batch of boards, one array a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from solver.board.notation import Bytes, Moves, Offsets, format_moves
from solver.board.puzzle import Puzzle
from solver.jit import Record

UNKNOWN = -1


class Status(IntEnum):
    SOLVED = 0
    UNSOLVABLE = 1
    TOO_LONG = 2
    TIMEOUT = 3
    NODE_LIMIT = 4


class Outcome(Record):
    """One board's row, as kernels fill it in."""

    nodes_expanded: int
    nodes_generated: int
    nodes_before_last: int
    seconds: float
    length: Annotated[int, np.int32]
    lower_bound: Annotated[int, np.int32]
    start_bound: Annotated[int, np.int32]
    initial_estimate: Annotated[int, np.int32]
    iterations: Annotated[int, np.int32]
    status: Annotated[int, np.int8]


_COLUMNS = Outcome.dtype.names or ()


@dataclass(frozen=True, eq=False)
class Results:
    """The columns of docs/runs.md, with `UNKNOWN` for null. Moves are offsets into one text."""

    status: NDArray[np.int8]
    length: NDArray[np.int32]
    lower_bound: NDArray[np.int32]
    start_bound: NDArray[np.int32]
    initial_estimate: NDArray[np.int32]
    iterations: NDArray[np.int32]
    nodes_expanded: NDArray[np.int64]
    nodes_generated: NDArray[np.int64]
    nodes_before_last: NDArray[np.int64]
    seconds: NDArray[np.float64]
    move_offsets: Offsets
    move_text: Bytes

    def __len__(self) -> int:
        return len(self.status)

    def moves(self, row: int) -> str:
        start, end = self.move_offsets[row : row + 2]
        return self.move_text[start:end].tobytes().decode()

    @staticmethod
    def of(puzzle: Puzzle, outcomes: NDArray[np.void], moves: Moves) -> "Results":
        columns = {name: outcomes[name].copy() for name in _COLUMNS}
        offsets, text = format_moves(puzzle, moves, columns["length"])
        return Results(**columns, move_offsets=offsets, move_text=text)

    @staticmethod
    def concatenate(pieces: Sequence["Results"]) -> "Results":
        if len(pieces) == 1:
            return pieces[0]
        columns = {
            name: np.concatenate(
                [np.empty(0, Outcome.dtype[name]), *(getattr(p, name) for p in pieces)]
            )
            for name in _COLUMNS
        }
        widths = np.concatenate([[0], *(np.diff(piece.move_offsets) for piece in pieces)])
        text = np.concatenate([np.empty(0, np.uint8), *(piece.move_text for piece in pieces)])
        return Results(**columns, move_offsets=widths.cumsum(), move_text=text)
