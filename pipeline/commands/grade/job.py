"""The job of `grade`: play each answer, find its distances, and judge it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.answers.distances import Distances
from pipeline.answers.playing import Answers, play_answers, play_moves
from pipeline.answers.texts import replies_in, texts_of
from pipeline.answers.totals import manifest_totals, part_totals
from pipeline.answers.verdicts import judged
from pipeline.commands.grade.columns import InputColumns
from pipeline.execution.job import GiveUp, Output, Totals
from pipeline.inputs.decoding import decode_boards, decode_rows
from pipeline.searching.runner import SearchJob, task_timeout
from pipeline.settings.search import Settings
from pipeline.store.locations import Location

_MOST_BYTES = 2**26  # of an input's columns in one task, once they are repeated for each sample


class _Played(NamedTuple):
    """Rows of the input, with one entry for each of their answers."""

    starts: NDArray[np.int64]  # each input row's first answer, and then the number of answers
    given: pa.Table
    answers: Answers
    distances: Distances


class GradeJob(SearchJob):
    def __init__(self, settings: Settings, columns: InputColumns) -> None:
        super().__init__(settings, columns.goals, columns.schema)
        self._columns = columns
        self.task_timeout = task_timeout(settings, columns.searches_a_row)

    def prepare(self) -> None:
        puzzle = self.goals.default
        boards = decode_boards(puzzle, pa.array([puzzle.board_text, ""]))
        Distances(play_moves(boards, pa.array(["", ""])), self.searchers.tables)
        if self._columns.searches and self._columns.lengths is None:  # else there may be no search
            self.searchers.prepare(self.goals)

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        played, done, has_waited = self._play(rows), 0, False
        for settled in played.distances.search(self.searchers, start_until, played.starts[1]):
            until = int(np.searchsorted(played.starts, settled, "right")) - 1
            if until == done:
                has_waited = True
                yield Output(0, note=self.searchers.current)
                continue
            # The rows after a slow one may have been given away, and a table cannot be cut by them.
            for end in sorted({done + 1, until} if has_waited else {until}):
                yield Output(end - done, self._graded(played, done, done := end, first))
            has_waited = False

    def give_up(self, rows: pa.Table, first: int, reason: GiveUp) -> pa.Table:
        """The moves can still be judged, though not against the optimum."""
        return self._graded(self._play(rows), 0, len(rows), first)

    def totals(self, table: pa.Table) -> Totals:
        return part_totals(table)

    def summed(self, totals: Totals, results: Location) -> dict[str, Any]:
        return manifest_totals(totals)

    def _play(self, rows: pa.Table) -> _Played:
        columns, given = self._columns, rows
        if columns.samples:
            starts, given, replies = self._one_row_a_sample(rows)
            ran_out = columns.ran_out(rows[: len(starts) - 1], np.diff(starts).tolist())
        else:
            starts, replies = np.arange(len(rows) + 1), replies_in(columns.moves.of(rows))
            ran_out = columns.ran_out(rows, None)
        boards = decode_rows(self.goals.default, given)
        answers = play_answers(boards, replies, columns.extract, ran_out)
        distances = Distances(answers, self.searchers.tables, columns.labels(given))
        return _Played(starts, given, answers, distances)

    def _one_row_a_sample(self, rows: pa.Table) -> tuple[NDArray[np.int64], pa.Table, pa.Array]:
        """For as many of the rows as stay small, and at least one."""
        moves, lists = self._columns.moves, self._columns.samples_in(rows)
        place = rows.schema.get_field_index(moves.root)
        others = rows if moves.steps else rows.remove_column(place)
        starts = np.cumsum([0, *map(len, lists)])
        starts = starts[: max(2, np.searchsorted(starts * others.nbytes / len(rows), _MOST_BYTES))]
        texts = texts_of(item for items in lists[: len(starts) - 1] for item in items)
        repeated = _taken(others, np.repeat(np.arange(len(starts) - 1), np.diff(starts)))
        if not moves.steps:
            repeated = repeated.add_column(place, moves.root, texts)
        return starts, repeated, texts

    def _graded(self, played: _Played, start: int, end: int, first: int) -> pa.Table:
        """The grades of these rows of `played`, which starts at row `first` of the input."""
        starts = played.starts[start : end + 1]
        span, sizes = slice(starts[0], starts[-1]), np.diff(starts)
        columns = judged(played.answers, played.distances, span) | {
            "row": np.repeat(np.arange(first + start, first + end), sizes),
            "sample": np.arange(span.start, span.stop) - np.repeat(starts[:-1], sizes),
        }
        own = self.schema.names[: len(self.schema) - len(self._columns.passed)]
        passed = played.given[span].select(self._columns.passed).columns
        return pa.table([*map(columns.get, own), *passed], schema=self.schema)


def _taken(rows: pa.Table, positions: NDArray[np.intp]) -> pa.Table:
    try:
        return rows.take(positions)
    except pa.ArrowNotImplementedError:  # as for the string views that Polars gives
        return pa.concat_tables(rows[at : at + 1] for at in positions.tolist()).combine_chunks()
