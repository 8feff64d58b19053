"""The job of `solve` and `retry`: search the rows that need it, and pass the rest through."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.solve.summary import describe_proofs, part_totals, run_totals
from pipeline.execution.job import GiveUp, Output, Totals
from pipeline.inputs.decoding import Decoded, decode_boards
from pipeline.searching.result_rows import ANSWER_SCHEMA, replaced, table_of, with_earlier_effort
from pipeline.searching.runner import SearchJob
from pipeline.settings.search import estimate_errors
from pipeline.store.goals import Positions
from pipeline.store.locations import Location
from pipeline.store.schema import RETRIED_STATUSES
from solver.board.puzzle import Puzzle
from solver.sharing import Assignment, Finding

_OPEN = pa.array([*RETRIED_STATUSES, None])
_KNOWN = ["lower_bound", "upper_bound", "best_moves"]  # what an earlier search has left
_EFFORT = pa.schema(
    field
    for field in ANSWER_SCHEMA
    if field.name.startswith("nodes_") or field.name in ("start_bound", "iterations", "seconds")
)
_LOOKUPS_A_SECOND = 800_000  # rows that one core reads, solves from the table and writes


class SearchRequest(NamedTuple):
    """One of the longer searches under a time limit."""

    goal: Puzzle
    assignment: Assignment
    seconds: float
    max_nodes: int | None


class OpenRows(NamedTuple):
    rows: pa.Table  # with the open ones in the notation, or else invalid
    positions: Positions  # of the open rows
    decoded: Decoded  # one for each position
    known: pa.Table  # likewise


class SolveJob(SearchJob):
    """Reads rows in the results' schema, whose status is null where they were never searched."""

    # Rows whose half-done searches a retry carries on. A short search would repeat some of them.
    carried_rows: Sequence[int] = ()
    adds_effort = False  # whether a row's statistics keep what its earlier searches cost

    def prepare(self) -> None:
        self.searchers.prepare(self.goals)

    def seconds_for(self, rows: int) -> float | None:
        return rows / _LOOKUPS_A_SECOND if self.table_goals and not self.goals.mixed else None

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        table, positions, decoded, known = self._open_rows(rows, first)
        bounds, moves = known["lower_bound"].to_numpy(), known["best_moves"]
        solutions = None if moves.null_count == len(moves) else moves.to_numpy()
        stream = self.searchers.stream(
            decoded.groups(), decoded.boards, start_until, bounds, solutions
        )
        done = 0
        with estimate_errors():
            for searched, new, settled in stream:
                until = int(positions[settled]) if settled < len(positions) else len(table)
                if until == done:
                    yield Output(0, note=self.searchers.current, found=self.searchers.found)
                    continue
                yield Output(
                    until - done, self._answered(table[done:until], positions[searched] - done, new)
                )
                done = until

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        table, positions, decoded, known = self._open_rows(rows, first)
        answers = known.to_pylist()
        if reason.found is not None and answers:
            answers[0] = _better(answers[0], *reason.found)
        message = reason.message if reason.status == "error" else None
        for goal, its in decoded.groups():
            heuristic = self.searchers.heuristic_for(goal)
            common = {"status": reason.status, "heuristic": heuristic, "message": message}
            new = [answers[at] | common for at in its.tolist()]
            table = self._answered(table, positions[its], pa.Table.from_pylist(new, ANSWER_SCHEMA))
        return table

    def serve(self, request: SearchRequest) -> Iterator[Finding]:
        searcher = self.searchers.of(request.goal)
        searcher.limit(self.search.max_length, request.max_nodes)
        with estimate_errors():
            yield from searcher.work_on(request.assignment, request.seconds)

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def describe(self, totals: Mapping[str, float]) -> str:
        return describe_proofs(totals)

    def summed(self, totals: Totals, results: Location) -> dict[str, Any]:
        return run_totals(totals, results, self.goals)

    def _answered(self, rows: pa.Table, positions: Positions, new: pa.Table) -> pa.Table:
        if self.adds_effort:
            new = with_earlier_effort(rows.take(positions), new)
        return replaced(rows, positions, new)

    def _open_rows(self, rows: pa.Table, first: int) -> OpenRows:
        default, mixed = self.goals.default, self.goals.mixed
        positions = np.flatnonzero(pc.is_in(rows["status"], _OPEN))
        if len(self.carried_rows):
            timeouts = np.flatnonzero(pc.equal(rows["status"], "timeout").fill_null(False))
            carried = timeouts[np.isin(first + timeouts, self.carried_rows)]
            rows = replaced(rows, carried, table_of({}, _EFFORT, len(carried)))
            positions = np.setdiff1d(positions, carried)
        asked = rows.select(["board", *_KNOWN, *(["goal"] if mixed else [])])
        if len(positions) < len(rows):
            asked = asked.take(positions)
        decoded = decode_boards(default, asked["board"], asked["goal"] if mixed else None)
        read = {
            "board": decoded.text,
            "status": pc.if_else(decoded.valid, None, "invalid"),
            "message": decoded.message,
        }
        if mixed:
            read["goal"] = decoded.goal
        rows = replaced(rows, positions, pa.table(read))
        known = asked.select(_KNOWN).set_column(0, _KNOWN[0], asked[_KNOWN[0]].fill_null(0))
        return OpenRows(rows, positions, decoded, known)


def _better(known: dict[str, Any], lower_bound: int, moves: str | None) -> dict[str, Any]:
    """With what a search had found before it was killed."""
    known = known | {"lower_bound": max(known["lower_bound"], lower_bound)}
    if moves and len(moves.split()) < (known["upper_bound"] or math.inf):
        known |= {"upper_bound": len(moves.split()), "best_moves": moves}
    return known
