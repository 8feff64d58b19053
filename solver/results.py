"""What the search says of a batch of boards, one array a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from solver.board.geometry import Moves
from solver.board.notation import Bytes, Offsets, format_moves
from solver.board.puzzle import Puzzle
from solver.jit import Record

UNKNOWN = -1


class Status(IntEnum):
    SOLVED = 0
    UNSOLVABLE = 1
    TOO_LONG = 2
    TIMEOUT = 3
    NODE_LIMIT = 4


class SearchOutcome(Record):
    """One board's row, as kernels fill it in."""

    nodes_expanded: int
    nodes_generated: int
    nodes_before_last: int
    seconds: float
    length: Annotated[int, np.int32]
    lower_bound: Annotated[int, np.int32]
    upper_bound: Annotated[int, np.int32]
    start_bound: Annotated[int, np.int32]
    initial_estimate: Annotated[int, np.int32]
    iterations: Annotated[int, np.int32]
    status: Annotated[int, np.int8]


_COLUMNS = SearchOutcome.dtype.names or ()
STATUS_NAMES = tuple(status.name.lower() for status in Status)


class Lists(NamedTuple):
    """A column of lists, as Arrow holds them. A list of bytes is a text."""

    offsets: Offsets
    values: NDArray[Any]
    is_null: NDArray[np.bool_]

    def at(self, row: int) -> Any:
        if self.is_null[row]:
            return None
        values = self.values[self.offsets[row] : self.offsets[row + 1]]
        return values.tobytes().decode() if values.dtype == np.uint8 else values.tolist()


@dataclass(frozen=True, eq=False)
class Results:
    """The columns of docs/runs.md, with `UNKNOWN` for null.

    Lists are held as Arrow holds them. The moves are the best solution known, optimal or not.
    """

    status: NDArray[np.int8]
    length: NDArray[np.int32]
    lower_bound: NDArray[np.int32]
    upper_bound: NDArray[np.int32]
    start_bound: NDArray[np.int32]
    initial_estimate: NDArray[np.int32]
    iterations: NDArray[np.int32]
    nodes_expanded: NDArray[np.int64]
    nodes_generated: NDArray[np.int64]
    nodes_before_last: NDArray[np.int64]
    seconds: NDArray[np.float64]
    move_offsets: Offsets
    move_text: Bytes
    bound_nodes: NDArray[np.int64] | None  # `nodes_by_bound`, end to end; None under exact

    def __len__(self) -> int:
        return len(self.status)

    def moves(self, row: int) -> str:
        start, end = self.move_offsets[row : row + 2]
        return self.move_text[start:end].tobytes().decode()

    def __getitem__(self, rows: slice) -> "Results":
        first, end, _ = rows.indices(len(self))
        offsets, nodes = self.move_offsets[first : end + 1], self.bound_nodes
        if nodes is not None:
            nodes = nodes[self.iterations[:first].sum() : self.iterations[:end].sum()]
        return Results(
            **{name: getattr(self, name)[first:end] for name in _COLUMNS},
            move_offsets=offsets - offsets[0],
            move_text=self.move_text[offsets[0] : offsets[-1]],
            bound_nodes=nodes,
        )

    @property
    def bound_offsets(self) -> Offsets:
        return _offsets(self.iterations)

    def columns(self) -> dict[str, NDArray[Any] | Lists]:
        """Those of a run. Every row, in Python or in Arrow, is made from these."""
        is_solved = self.status == Status.SOLVED.value
        is_bare = self.upper_bound == UNKNOWN  # even if solved, by moves that the caller holds
        columns: dict[str, NDArray[Any] | Lists] = {name: getattr(self, name) for name in _COLUMNS}
        columns["moves"] = Lists(self.move_offsets, self.move_text, is_bare | ~is_solved)
        columns["best_moves"] = Lists(self.move_offsets, self.move_text, is_bare | is_solved)
        if self.bound_nodes is not None:
            never = np.zeros(len(self), np.bool_)
            columns["nodes_by_bound"] = Lists(self.bound_offsets, self.bound_nodes, never)
        return columns

    def row(self, row: int) -> dict[str, Any]:
        """As a run has it, with None for null."""
        values: dict[str, Any] = {"nodes_by_bound": None}
        for name, column in self.columns().items():
            value = column.at(row) if isinstance(column, Lists) else column.item(row)
            values[name] = None if value == UNKNOWN else value
        return values | {"status": STATUS_NAMES[values["status"]]}

    def or_known(self, solutions: Sequence[Sequence[str] | None]) -> "Results":
        """With these solutions wherever the search found none. Any that it found is shorter."""
        known = np.array(
            [UNKNOWN if moves is None else len(moves) for moves in solutions], np.int32
        )
        is_kept = (self.upper_bound == UNKNOWN) & (known != UNKNOWN)
        is_proven = is_kept & (known == self.lower_bound)
        texts = [
            " ".join(moves or ()) if is_kept[row] else self.moves(row)
            for row, moves in enumerate(solutions)
        ]
        return replace(
            self,
            status=np.where(is_proven, np.int8(Status.SOLVED), self.status),
            length=np.where(is_proven, known, self.length),
            upper_bound=np.where(is_kept, known, self.upper_bound),
            move_offsets=_offsets(list(map(len, texts))),
            move_text=np.frombuffer("".join(texts).encode(), np.uint8),
        )

    @staticmethod
    def of(
        puzzle: Puzzle,
        outcomes: NDArray[np.void],
        moves: Moves,
        iteration_nodes: NDArray[np.int64] | None,
    ) -> "Results":
        columns = {name: np.array(np.asarray(outcomes)[name]) for name in _COLUMNS}
        offsets, text = format_moves(puzzle, moves, columns["upper_bound"])
        nodes = None if iteration_nodes is None else iteration_nodes.copy()
        return Results(**columns, move_offsets=offsets, move_text=text, bound_nodes=nodes)

    @staticmethod
    def of_one(
        status: Status,
        lower_bound: int | None,
        moves: str | None,
        nodes_by_bound: Mapping[int, int],
        **others: float | None,
    ) -> "Results":
        """A board that many searches have worked on. `others` are the remaining columns."""
        values = others | bound_columns(nodes_by_bound, lower_bound)
        nodes = np.array(values["nodes_by_bound"], np.int64)
        upper_bound = None if moves is None else len(moves.split())
        values |= {
            "status": status,
            "length": upper_bound if status == Status.SOLVED else None,
            "lower_bound": lower_bound,
            "upper_bound": upper_bound,
            "nodes_expanded": nodes.sum(),
        }
        outcome = tuple(UNKNOWN if values[name] is None else values[name] for name in _COLUMNS)
        outcomes = np.array([outcome], SearchOutcome.dtype)
        text = np.frombuffer((moves or "").encode(), np.uint8)
        return Results(
            **{name: outcomes[name] for name in _COLUMNS},
            move_offsets=np.array([0, len(text)]),
            move_text=text,
            bound_nodes=nodes,
        )

    @staticmethod
    def concatenate(pieces: Sequence["Results"]) -> "Results":
        if len(pieces) == 1:
            return pieces[0]

        def joined(name: str, dtype: DTypeLike) -> NDArray[Any]:
            return np.concatenate([np.empty(0, dtype), *(getattr(each, name) for each in pieces)])

        widths = [np.diff(each.move_offsets) for each in pieces]
        is_exact = any(each.bound_nodes is None for each in pieces)
        return Results(
            **{name: joined(name, SearchOutcome.dtype[name]) for name in _COLUMNS},
            move_offsets=np.concatenate([[0], *widths]).cumsum(),
            move_text=joined("move_text", np.uint8),
            bound_nodes=None if is_exact else joined("bound_nodes", np.int64),
        )


def bound_columns(nodes_by_bound: Mapping[int, int], start_bound: int | None) -> dict[str, Any]:
    """A row's columns for the nodes spent on each bound. `start_bound` counts if none was tried."""
    start = min(nodes_by_bound, default=start_bound)
    bounds = range(start or 0, max(nodes_by_bound, default=-1) + 1, 2)
    nodes = [nodes_by_bound.get(bound, 0) for bound in bounds]
    return {
        "start_bound": start,
        "iterations": len(nodes),
        "nodes_before_last": sum(nodes[:-1]),
        "nodes_by_bound": nodes,
    }


def _offsets(sizes: ArrayLike) -> Offsets:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
