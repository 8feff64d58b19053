"""The job of `solve` and `retry`: search the rows that need it, and pass the rest through."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.result_rows import ANSWER_SCHEMA, replaced
from pipeline.commands.runner import SearchJob
from pipeline.commands.solve.summary import part_totals, run_totals
from pipeline.execution.job import GiveUp, Output, Totals
from pipeline.inputs import Decoded, decode_boards
from pipeline.settings.search import estimate_errors
from pipeline.store.goals import Positions
from pipeline.store.locations import Location
from pipeline.store.schema import RETRIED_STATUSES

_OPEN = pa.array([*RETRIED_STATUSES, None])
_KNOWN = ["lower_bound", "upper_bound", "best_moves"]  # what an earlier search has left
_LOOKUPS_A_SECOND = 800_000  # rows that one core reads, solves from the table and writes


class OpenRows(NamedTuple):
    rows: pa.Table  # with the open ones in the notation, or else invalid
    positions: Positions  # of the open rows
    decoded: Decoded  # one for each position
    known: pa.Table  # likewise


class SolveJob(SearchJob):
    """Reads rows in the results' schema, whose status is null where they were never searched."""

    def prepare(self) -> None:
        default = self.goals.default
        for goal in self.searchers.tables or ([] if self.goals.mixed else [default]):
            self.searchers.of(goal)
        decode_boards(default, pa.array([default.goal, ""]))  # compiles both its paths

    def seconds_for(self, rows: int) -> float | None:
        return rows / _LOOKUPS_A_SECOND if self.table_goals and not self.goals.mixed else None

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        table, positions, decoded, known = self._open_rows(rows)
        bounds, moves = known["lower_bound"].fill_null(0).to_numpy(), known["best_moves"]
        solutions = None if moves.null_count == len(moves) else moves.to_numpy()
        stream = self.searchers.stream(
            decoded.groups(), decoded.boards, start_until, bounds, solutions
        )
        done = 0
        with estimate_errors():
            for searched, new, settled in stream:
                until = int(positions[settled]) if settled < len(positions) else len(table)
                if until == done:
                    yield Output(0, note=self.searchers.current)
                    continue
                yield Output(
                    until - done, replaced(table[done:until], positions[searched] - done, new)
                )
                done = until

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        table, positions, decoded, known = self._open_rows(rows)
        for goal, _ in decoded.groups():
            answer = known.to_pylist()[0]
            answer |= {
                "status": reason.status,
                "lower_bound": answer["lower_bound"] or 0,
                "heuristic": self.searchers.heuristic_for(goal),
                "message": reason.message if reason.status == "error" else None,
            }
            table = replaced(table, positions, pa.Table.from_pylist([answer], ANSWER_SCHEMA))
        return table

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def summed(self, totals: Totals, results: Location) -> dict[str, Any]:
        return run_totals(totals, results, self.goals)

    def _open_rows(self, rows: pa.Table) -> OpenRows:
        default, mixed = self.goals.default, self.goals.mixed
        positions = np.flatnonzero(pc.is_in(rows["status"], _OPEN))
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
        return OpenRows(rows, positions, decoded, asked.select(_KNOWN))
