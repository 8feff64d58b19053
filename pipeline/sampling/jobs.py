"""The sampler's two jobs: one draws uniform boards, and one searches boards."""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from pipeline.execution.job import GiveUp, Job, Output
from solver.analysis.sampling import random_boards
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.results import UNKNOWN, Status
from solver.search.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

RunJob = Callable[[Job, pa.Table], pa.Table]
Chances = Callable[[Boards], ArrayLike]

_DRAWS_A_ROW, _MOST_ROWS_HERE = 2**14, 4


def board_table(boards: Boards, **columns: NDArray[np.integer] | pa.Array) -> pa.Table:
    """The form in which boards go to a job."""
    return pa.table({"white": boards[:, WHITE], "black": boards[:, BLACK], **columns})


def boards_in(table: pa.Table) -> Boards:
    return np.column_stack([table["white"], table["black"]])


class DrawJob(Job):
    """Draws a seed's uniform boards, and keeps each with its chance.

    A row of its source has the `first` and the `end` of their numbers.
    """

    schema = pa.schema({"white": pa.int64(), "black": pa.int64(), "chance": pa.float64()})
    max_rows = 256
    unit = "batches of random boards"

    def __init__(self, puzzle: Puzzle, seed: int, chances: Chances) -> None:
        self._puzzle, self._seed, self._chances = puzzle, seed, chances

    def draw(self, numbers: range, run: RunJob) -> pa.Table:
        """Here, if that is over before a job would have begun."""
        firsts = np.arange(numbers.start, numbers.stop, _DRAWS_A_ROW)
        rows = pa.table({"first": firsts, "end": np.minimum(firsts + _DRAWS_A_ROW, numbers.stop)})
        if len(rows) > _MOST_ROWS_HERE:
            return run(self, rows)
        return pa.concat_tables(self._kept(**row) for row in rows.to_pylist())

    def prepare(self) -> None:
        self._kept(0, 1)

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for row in rows.to_pylist():
            yield Output(1, self._kept(**row))
            if time.monotonic() > start_until:
                return

    def _kept(self, first: int, end: int) -> pa.Table:
        boards = random_boards(self._puzzle, self._seed, first, end)
        chances = np.asarray(self._chances(boards), np.float64)
        is_kept = np.random.default_rng([self._seed, first]).random(len(boards)) < chances
        return board_table(boards[is_kept], chance=pa.array(chances[is_kept]))

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        if reason.status == "timeout":
            return self.schema.empty_table()
        return super().give_up(rows, first, reason)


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
