"""The sampler's two jobs: one draws uniform boards, and one searches boards."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.execution.job import GiveUp, Job, Output
from pipeline.sampling.bounds import flow_bounds
from solver.analysis.sampling import random_boards
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.results import UNKNOWN, Status
from solver.search.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

RunJob = Callable[[Job, pa.Table], pa.Table]

DRAWS_A_ROW = 2**14


def board_table(boards: Boards, **columns: NDArray[np.integer] | pa.Array) -> pa.Table:
    """The form in which boards go to a job."""
    return pa.table({"white": boards[:, WHITE], "black": boards[:, BLACK], **columns})


def boards_in(table: pa.Table) -> Boards:
    return np.column_stack([table["white"], table["black"]])


class DrawJob(Job):
    """Draws a seed's uniform boards, and keeps those whose flow bound allows `max_length`.

    A row of its source has the `first` and the `end` of their numbers.
    """

    schema = pa.schema({"white": pa.int64(), "black": pa.int64()})
    max_rows = 64
    unit = "batches of random boards"

    def __init__(self, puzzle: Puzzle, seed: int, max_length: int) -> None:
        self._puzzle, self._seed, self._max_length = puzzle, seed, max_length

    def prepare(self) -> None:
        self.draw(0, 1)

    def draw(self, first: int, end: int) -> Boards:
        boards = random_boards(self._puzzle, self._seed, first, end)
        return boards[flow_bounds(self._puzzle, boards) <= self._max_length]

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for numbers in rows.to_pylist():
            yield Output(1, board_table(self.draw(**numbers)))
            if time.monotonic() > start_until:
                return

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        return self.schema.empty_table()


class SearchJob(Job):
    """Bounds each board's length. A false `start_bound` can make only `lower_bound` false."""

    schema = pa.schema(
        {
            "status": pa.int8(),
            "length": pa.int32(),
            "lower_bound": pa.int32(),
            "upper_bound": pa.int32(),
            "nodes_expanded": pa.int64(),
        }
    )
    memory = DEFAULT_MEMORY
    max_rows = 20_000

    def __init__(
        self, puzzle: Puzzle, max_length: int | None, max_nodes: int, start_bound: int = 0
    ) -> None:
        self.puzzle, self.start_bound = puzzle, start_bound
        self.search = SearchSettings("flow", timeout=0, max_length=max_length, max_nodes=max_nodes)

    def prepare(self) -> None:
        self._searcher = Searcher(self.puzzle, self.search)

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        bounds = np.full(len(rows), self.start_bound, np.int32)
        for results in self._searcher.stream(boards_in(rows), bounds, start_until):
            columns = [getattr(results, name) for name in self.schema.names]
            yield Output(len(results), pa.table(columns, schema=self.schema))

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        values = Status.TIMEOUT, UNKNOWN, self.start_bound, UNKNOWN, 0
        return pa.table([np.full(len(rows), value) for value in values], schema=self.schema)
