"""The job of `grade`: find each board's optimum, and hold the answer against it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.grade.answers import Answers, Optima, graded, read_answers
from pipeline.commands.replay import Outcome
from pipeline.execution.job import Batch, Job, Totals, Verdict
from pipeline.inputs import decode_boards
from solver.board.moves import as_keys
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.results import UNKNOWN
from solver.searcher import Searcher
from solver.settings import SearchSettings


@dataclass
class GradeJob(Job):
    schema: pa.Schema
    puzzle: Puzzle
    search: SearchSettings
    table: Table | None
    moves_column: int
    length_column: int | None

    def __post_init__(self) -> None:
        self.memory = 0 if self.table else self.search.memory
        self._searcher: Searcher | None = None

    def prepare(self) -> None:
        goals = pa.array([self.puzzle.goal, ""])
        read_answers(self.puzzle.goal, decode_boards(self.puzzle, goals), goals)
        if self.table is not None:
            self.table.lengths(np.array([self.puzzle.goal_board]))
        elif self.length_column is None:  # else there may be nothing to search for
            self._searcher = Searcher(self.puzzle, self.search)

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Batch]:
        answers, optima = self._read(rows)
        done = 0
        for until in self._search(answers, optima, start_until):
            settled = slice(done, done := until)
            table = self._rows(rows, answers, optima, settled, first)
            yield Batch(len(table), table)

    def give_up(self, rows: pa.Table, first: int, verdict: Verdict) -> pa.Table:
        """The moves can still be judged, though not against the optimum."""
        return self._rows(rows, *self._read(rows), slice(0, len(rows)), first)

    def totals(self, table: pa.Table) -> Totals:
        groups = table.group_by(["optimal_length", "verdict"], use_threads=False)
        totals: Totals = {"excess_moves": pc.sum(table["excess_moves"]).as_py() or 0}
        for group in groups.aggregate([([], "count_all")]).to_pylist():
            length = "" if group["optimal_length"] is None else group["optimal_length"]
            totals[f"{length}:{group['verdict']}"] = group["count_all"]
        return totals

    def _rows(
        self, given: pa.Table, answers: Answers, optima: Optima, rows: slice, first: int
    ) -> pa.Table:
        columns = [*graded(answers, optima, rows, first), *given[rows].columns[1:]]
        return pa.Table.from_arrays(columns, schema=self.schema)

    def _read(self, rows: pa.Table) -> tuple[Answers, Optima]:
        """The answers, and those optima that take no search."""
        boards = decode_boards(self.puzzle, rows[0])
        answers = read_answers(self.puzzle.goal, boards, rows[self.moves_column])
        lengths = np.full(len(rows), UNKNOWN, np.int32)
        if self.table is not None:
            lengths[boards.valid] = self.table.lengths(boards.boards[boards.valid])
        elif self.length_column is not None:
            labels = _whole_numbers(rows[self.length_column])
            # An answer refutes a label that is longer than it, or of the other parity.
            excess = answers.played.length - labels
            at_goal = answers.played.outcome == Outcome.AT_GOAL
            refuted = at_goal & ((excess < 0) | (excess % 2 > 0))
            lengths = np.where(boards.valid & ~refuted, labels, lengths)
        return answers, Optima(lengths, np.full(len(rows), UNKNOWN, np.int32))

    def _search(self, answers: Answers, optima: Optima, start_until: float) -> Iterator[int]:
        """Fill in `optima`, yielding how many rows from the start are settled."""
        boards, size = answers.boards.boards, len(optima.length)
        open_rows = np.flatnonzero(answers.boards.valid & (optima.length == UNKNOWN))
        if self.table is not None or not len(open_rows):
            yield size
            return
        # Many answers to one board cost one search.
        _, firsts, twins = np.unique(as_keys(boards[open_rows]), True, True)
        originals, to_search = open_rows[firsts[twins]], np.sort(open_rows[firsts])
        self._searcher = self._searcher or Searcher(self.puzzle, self.search)
        for results in self._searcher.stream(boards[to_search], None, start_until):
            searched, to_search = np.split(to_search, [len(results)])
            for column, found in zip(optima, (results.length, results.lower_bound), strict=True):
                column[searched] = found
                column[open_rows] = column[originals]
            yield int(to_search[0]) if len(to_search) else size


def _whole_numbers(column: pa.ChunkedArray) -> NDArray[np.int32]:
    """From numbers or text; UNKNOWN for anything else."""
    digits = pc.extract_regex(column.cast(pa.string()), r"^\s*(?P<whole>\d{1,9})(?:\.0*)?\s*$")
    return np.asarray(pc.struct_field(digits, "whole").cast(pa.int32()).fill_null(UNKNOWN))
