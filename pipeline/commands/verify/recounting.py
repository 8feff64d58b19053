"""For `verify --optimal`: a dataset's optimal moves and counts of solutions, worked out again."""

import math
import time
from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from pipeline.answers.steps import boards_of, optimal_moves, optimal_moves_along, texts_of
from pipeline.checking.certifying import Certification, CertifyJob, CertifySettings
from pipeline.commands.verify.labels import lists_differ
from pipeline.commands.verify.rows import Mask, is_set, numbers
from pipeline.errors import Fault
from pipeline.execution.job import FrameSource, Job, Output
from pipeline.execution.runtime import Runtime
from pipeline.store.goals import Goals
from pipeline.store.parquet import gathered
from solver.analysis.counting import SolutionGraph
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.results import UNKNOWN, Status
from solver.search.kept import kept_searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

_COLUMNS = {"board", "length", "goal", "optimal_solutions", "optimal_first_moves"}
_STEPS = {"states", "optimal_moves"}
_ROWS_IN_MEMORY = 100_000
_ROWS_AT_ONCE = 1024  # where a table makes each one quick
_OUT_OF_TIME = "its labels were not worked out again within --timeout"


def recount(
    batches: Iterable[pa.RecordBatch],
    goals: Goals,
    with_table: Container[Puzzle],
    skipped: Sequence[Fault],
    settings: CertifySettings,
    progress: bool,
) -> Certification:
    """Every row but the skipped must have passed the other checks, so its length is optimal."""
    result = Certification()
    with Runtime(settings, progress=progress) as runtime:
        tables = {g: runtime.table(g) for g in goals.puzzles if g in with_table or g.has_rules}
        for piece in gathered(_numbered(batches, skipped), _ROWS_IN_MEMORY):
            for goal, at in goals.by_puzzle(rows := pa.concat_tables(piece)):
                job = RecountJob(goal, tables.get(goal), settings.timeout or math.inf)
                result.add_failures(runtime.collect(job, FrameSource(rows.take(at))))
    return result


def _numbered(batches: Iterable[pa.RecordBatch], skipped: Sequence[Fault]) -> Iterator[pa.Table]:
    first, left_out = 0, np.array([each.row for each in skipped], np.int64)
    for batch in batches:
        rows = np.arange(first, first := first + len(batch))
        columns = {name: batch[name] for name in batch.schema.names if name in _COLUMNS | _STEPS}
        yield pa.table(columns | {"row": rows}).filter(~np.isin(rows, left_out))


class RecountJob(Job):
    """Its output is the rows that fail. Only a row without a table has a time limit."""

    schema = CertifyJob.schema

    def __init__(self, goal: Puzzle, table: Table | None, timeout: float) -> None:
        self._goal, self._table, self._timeout = goal, table, timeout
        self.memory = 0 if table else DEFAULT_MEMORY

    def prepare(self) -> None:
        graph = SolutionGraph(self._goal, self._table)
        graph.count(np.array([self._goal.goal_board]), np.array([1]))  # compiles all that it calls

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for batch in rows.combine_chunks().to_batches(_ROWS_AT_ONCE if self._table else 1):
            failures = [
                {"row": row, "is_wrong": message != _OUT_OF_TIME, "message": message}
                for row, message in self._failures(batch)
            ]
            yield Output(len(batch), pa.Table.from_pylist(failures, self.schema))
            if time.monotonic() > start_until:
                return

    def _failures(self, rows: pa.RecordBatch) -> Iterator[tuple[int, str]]:
        if (is_solved := is_set(rows["length"])).any():
            deadline, rows = time.monotonic() + self._timeout, rows.filter(is_solved)
            faults = _of_solved(SolutionGraph(self._goal, self._table, deadline=deadline), rows)
        else:  # a table has been asked already
            faults = {} if self._table else self._of_unsolvable(rows)
        if faults is None:
            faults = {_OUT_OF_TIME: np.ones(len(rows), np.bool_)}
        for message, bad in faults.items():
            yield from ((row, message) for row in rows["row"].filter(bad).to_pylist())

    def _of_unsolvable(self, row: pa.RecordBatch) -> dict[str, Mask] | None:
        with kept_searcher(self._goal, SearchSettings("flow", timeout=self._timeout)) as searcher:
            searched = searcher.solve(boards_of(self._goal, texts_of(self._goal, row["board"])))
        is_solvable = searched.upper_bound != UNKNOWN
        if not is_solvable[0] and searched.status[0] != Status.UNSOLVABLE:
            return None
        return {"it is called unsolvable, but has a solution": is_solvable}


def _of_solved(graph: SolutionGraph, rows: pa.RecordBatch) -> dict[str, Mask] | None:
    """None if a search ran out of time. A null label claims nothing, and costs nothing here."""
    goal, lengths = graph.puzzle, np.asarray(rows["length"], np.int64)
    boards, faults = boards_of(goal, texts_of(goal, rows["board"])), {}
    if (is_stated := is_set(rows["optimal_first_moves"])).any():
        if (moves := optimal_moves(graph, boards, lengths, np.zeros_like(lengths))) is None:
            return None
        wrong = is_stated & lists_differ(rows["optimal_first_moves"], moves)
        faults["optimal_first_moves are not the optimal moves"] = wrong
    if "states" in rows.schema.names:
        states = texts_of(goal, rows["states"].flatten())
        if (moves := optimal_moves_along(graph, states, lengths)) is None:
            return None
        wrong = lists_differ(rows["optimal_moves"].flatten(), moves)
        owners = np.repeat(np.arange(len(rows)), lengths)
        faults["optimal_moves are not the optimal moves"] = np.isin(range(len(rows)), owners[wrong])
    if (is_stated := is_set(rows["optimal_solutions"])).any():
        counts = graph.count(boards, lengths)
        if graph.table is None and time.monotonic() > graph.deadline and counts[0] == UNKNOWN:
            return None
        wrong = is_stated & (numbers(rows["optimal_solutions"]) != counts)
        faults["optimal_solutions is not the number of optimal solutions"] = wrong
    return faults
