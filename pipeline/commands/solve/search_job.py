"""The job of `solve` and `retry`: search the rows that need it, and pass the rest through."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.solve.rows import answers, one_answer, replaced
from pipeline.commands.solve.summary import part_totals
from pipeline.execution.job import Batch, Job, Totals, Verdict
from pipeline.inputs import decode_boards
from pipeline.store.schema import RETRIED_STATUSES
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table
from solver.searcher import Searcher
from solver.settings import SearchSettings


class Questions(NamedTuple):
    rows: pa.Table  # in the results' schema
    positions: NDArray[np.intp]  # of those to be searched
    boards: Boards  # one for each position
    start_bounds: NDArray[np.int32]


class SolveJob(Job):
    def __init__(
        self, puzzle: Puzzle, settings: SearchSettings, table: Table | None, schema: pa.Schema
    ) -> None:
        self._puzzle, self._settings, self._table = puzzle, settings, table
        self.schema = schema
        self.memory = 0 if table else settings.memory

    def prepare(self) -> None:
        self._searcher = Searcher(self._puzzle, self._settings, self._table)
        decode_boards(self._puzzle, pa.array([self._puzzle.goal, ""]))  # compiles both its paths

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Batch]:
        table, positions, boards, start_bounds = self._questions(rows)
        if not len(positions):
            yield Batch(len(table), table)
            return
        done = searched = 0
        for results in self._searcher.stream(boards, start_bounds, start_until):
            finished = positions[searched : searched + len(results)]
            searched += len(results)
            until = int(positions[searched]) if searched < len(positions) else len(table)
            if until == done:
                yield Batch(0)
                continue
            new = answers(results, self._searcher.heuristic)
            yield Batch(until - done, replaced(table[done:until], finished - done, new))
            done = until

    def give_up(self, rows: pa.Table, first: int, verdict: Verdict) -> pa.Table:
        table, positions, _, start_bounds = self._questions(rows)
        if not len(positions):
            return table
        answer = one_answer(
            status=verdict.status,
            lower_bound=int(start_bounds[0]),
            heuristic=self._searcher.heuristic,
            message=verdict.message if verdict.status == "error" else None,
        )
        return replaced(table, positions, answer)

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def _questions(self, rows: pa.Table) -> Questions:
        is_open = pc.is_in(rows["status"], pa.array([*RETRIED_STATUSES, None]))
        positions, asked = np.flatnonzero(is_open), rows.select(["board", "lower_bound"])
        if len(positions) < len(rows):
            asked = asked.take(positions)
        boards, valid, text, message, *_ = decode_boards(self._puzzle, asked["board"])
        status = pc.if_else(valid, None, "invalid")
        rows = replaced(rows, positions, {"board": text, "status": status, "message": message})
        bounds = asked["lower_bound"].fill_null(0).to_numpy()
        kept = slice(None) if valid.all() else valid
        return Questions(rows, positions[kept], boards[kept], bounds[kept])
