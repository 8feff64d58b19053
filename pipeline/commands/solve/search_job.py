"""The job of `solve` and `retry`: search the rows that need it, and pass the rest through."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.result_rows import ANSWER_SCHEMA, replaced
from pipeline.commands.searchers import Positions, Searchers
from pipeline.commands.solve.summary import part_totals
from pipeline.execution.job import Batch, Job, Totals, Verdict
from pipeline.inputs import Decoded, decode_boards
from pipeline.settings.search import estimate_errors
from pipeline.store.schema import RETRIED_STATUSES
from solver.board.puzzle import Puzzle

_OPEN = pa.array([*RETRIED_STATUSES, None])
_KNOWN = ["lower_bound", "upper_bound", "best_moves"]  # what an earlier search has left


class Questions(NamedTuple):
    rows: pa.Table  # with the open ones in the notation, or else invalid
    positions: Positions  # of the open rows
    decoded: Decoded  # one for each position
    known: pa.Table  # likewise


@dataclass
class SolveJob(Job):
    """Reads rows in the results' schema, whose status is null where they were never searched."""

    schema: pa.Schema
    searchers: Searchers
    puzzle: Puzzle  # of the rows that name none
    mixed: bool

    def __post_init__(self) -> None:
        self.memory = self.searchers.memory

    def prepare(self) -> None:
        for goal in self.searchers.tables or ([] if self.mixed else [self.puzzle]):
            self.searchers.of(goal)
        decode_boards(self.puzzle, pa.array([self.puzzle.goal, ""]))  # compiles both its paths

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Batch]:
        table, positions, decoded, known = self._questions(rows)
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
                    yield Batch(0, note=self.searchers.current)
                    continue
                yield Batch(
                    until - done, replaced(table[done:until], positions[searched] - done, new)
                )
                done = until

    def give_up(self, rows: pa.Table, first: int, verdict: Verdict) -> pa.Table:
        table, positions, decoded, known = self._questions(rows)
        for goal, _ in decoded.groups():
            answer = known.to_pylist()[0]
            answer |= {
                "status": verdict.status,
                "lower_bound": answer["lower_bound"] or 0,
                "heuristic": self.searchers.heuristic_for(goal),
                "message": verdict.message if verdict.status == "error" else None,
            }
            table = replaced(table, positions, pa.Table.from_pylist([answer], ANSWER_SCHEMA))
        return table

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def _questions(self, rows: pa.Table) -> Questions:
        positions = np.flatnonzero(pc.is_in(rows["status"], _OPEN))
        asked = rows.select(["board", *_KNOWN, *(["goal"] if self.mixed else [])])
        if len(positions) < len(rows):
            asked = asked.take(positions)
        decoded = decode_boards(self.puzzle, asked["board"], asked["goal"] if self.mixed else None)
        read = {
            "board": decoded.text,
            "status": pc.if_else(decoded.valid, None, "invalid"),
            "message": decoded.message,
        }
        if self.mixed:
            read["goal"] = decoded.goal
        rows = replaced(rows, positions, pa.table(read))
        return Questions(rows, positions, decoded, asked.select(_KNOWN))
