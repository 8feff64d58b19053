"""For `verify --optimal`: a dataset's labels that need a search, worked out again."""

import math
import time
from collections.abc import Container, Iterator, Sequence

import numpy as np
import pyarrow as pa

from pipeline.answers.steps import boards_of, optimal_moves, optimal_moves_along, texts_of
from pipeline.checking.certifying import CertifySettings, CheckJob, Failures
from pipeline.checking.spooling import spooled
from pipeline.commands.verify.files import Files
from pipeline.commands.verify.labels import lists_differ
from pipeline.commands.verify.rows import Mask, differs, is_set, numbers
from pipeline.errors import Fault
from pipeline.execution.job import FrameSource, Output
from pipeline.execution.runtime import Runtime
from pipeline.store.manifest import Manifest
from solver.analysis.counting import SolutionGraph
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.results import UNKNOWN, Status
from solver.search.kept import kept_searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings
from solver.version import SEARCH_VERSION

_COLUMNS = {
    "board",
    "length",
    "optimal_solutions",
    "optimal_first_moves",
    "states",
    "optimal_moves",
}
_EFFORT = {"search_effort", "canonical"}
_ROWS_AT_ONCE = 1024  # where a table makes each one quick
_EFFORTS_AT_ONCE = 32
_OUT_OF_TIME = "its labels were not worked out again within --timeout"


def recount(
    files: Files,
    manifest: Manifest,
    with_table: Container[Puzzle],
    skipped: Sequence[Fault],
    settings: CertifySettings,
    progress: bool,
) -> Failures:
    """Every row but the skipped must have passed the other checks, so its length is optimal."""
    names = set(_COLUMNS)
    # Another version's search expands other nodes.
    if "search_effort" in files.schema.names and manifest.search_version == SEARCH_VERSION:
        names |= _EFFORT
    schema = pa.schema([*(f for f in files.schema if f.name in names), ("row", pa.int64())])
    failures, goals = Failures(), files.goals.puzzles
    with Runtime(settings, progress=progress) as runtime:
        tables = {
            goal: runtime.table(goal) for goal in goals if goal in with_table or goal.has_rules
        }
        for goal in goals:
            if len(rows := spooled(_solved_rows(files, goal, schema, skipped), schema)):
                job = RecountJob(
                    goal, tables.get(goal), settings.timeout or math.inf, names > _COLUMNS
                )
                failures.add(runtime.collect(job, FrameSource(rows)))
    return failures


def _solved_rows(
    files: Files, goal: Puzzle, schema: pa.Schema, skipped: Sequence[Fault]
) -> Iterator[pa.Table]:
    first, left_out = 0, np.array([each.row for each in skipped], np.int64)
    for batch in files.batches([*schema.names[:-1], "goal"]):
        rows = np.arange(first, first := first + len(batch))
        wanted = (
            is_set(batch["length"]) & ~differs(batch["goal"], goal.goal) & ~np.isin(rows, left_out)
        )
        yield pa.table([*batch.columns[:-1], rows], schema=schema).filter(wanted)


class RecountJob(CheckJob):
    """Only a row without a table has a time limit."""

    def __init__(self, goal: Puzzle, table: Table | None, timeout: float, effort: bool) -> None:
        self._goal, self._table, self._timeout, self._effort = goal, table, timeout, effort
        self.memory = 0 if table and not effort else DEFAULT_MEMORY

    def prepare(self) -> None:
        graph = SolutionGraph(self._goal, self._table)
        boards, lengths = np.array([self._goal.goal_board]), np.array([1])
        graph.count(boards, lengths)  # these two compile all that they call
        graph.optimal_moves(boards, lengths)

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        at_once = 1 if not self._table else _EFFORTS_AT_ONCE if self._effort else _ROWS_AT_ONCE
        for batch in rows.combine_chunks().to_batches(at_once):
            failures = [
                {"row": row, "is_wrong": message != _OUT_OF_TIME, "message": message}
                for message, bad in self._faults(batch).items()
                for row in batch["row"].filter(bad).to_pylist()
            ]
            yield Output(len(batch), pa.Table.from_pylist(failures, self.schema))
            if time.monotonic() > start_until:
                return

    def _faults(self, rows: pa.RecordBatch) -> dict[str, Mask]:
        graph = SolutionGraph(self._goal, self._table, deadline=time.monotonic() + self._timeout)
        if (faults := _of_solved(graph, rows)) is None:
            return {_OUT_OF_TIME: np.ones(len(rows), np.bool_)}
        return faults | self._of_effort(rows) if self._effort else faults

    def _of_effort(self, rows: pa.RecordBatch) -> dict[str, Mask]:
        is_stated = is_set(rows["search_effort"])
        boards = boards_of(self._goal, texts_of(self._goal, rows["canonical"]))[is_stated]
        late, wrong = np.zeros((2, len(rows)), np.bool_)
        if len(boards):
            with kept_searcher(
                self._goal, SearchSettings("flow", timeout=self._timeout)
            ) as searcher:
                searched = searcher.solve(boards)
            late[is_stated] = searched.status != Status.SOLVED
            wrong[is_stated] = searched.nodes_expanded != numbers(rows["search_effort"])[is_stated]
        return {_OUT_OF_TIME: late, "search_effort is not what the search expands": wrong & ~late}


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
