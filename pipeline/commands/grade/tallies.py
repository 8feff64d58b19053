"""Stored grades, counted board by board."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.grade.cells import values_as_text
from pipeline.commands.grade.schema import GRADE_SCHEMA
from pipeline.inputs.arrays import one_array, string_buffers
from pipeline.inputs.columns import find_path
from pipeline.store.layout import RESULTS
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts
from pipeline.store.reader import open_rows

_READ = ["goal", "board", "verdict", "optimal_length", "answer_length", "score"]
_WEIGHTS = np.random.default_rng(0).integers(2**63, size=40) | 1


class AnswerTally(NamedTuple):
    """Boards that are alike in all but their scores. The counts are those of each one."""

    goal: str
    group: str | None
    length: int | None
    answers: int
    solved: int
    optimal: int
    boards: int
    score: float | None  # summed over the boards' answers
    score_squared: float | None  # the squares of the boards' sums, summed


def read_answers(folder: Location, group_path: str | None) -> pa.Table:
    """A few bytes for each answer that was judged."""
    tables = [_answers(GRADE_SCHEMA.empty_table(), None), *_read(folder, group_path)]
    return pa.concat_tables(tables).unify_dictionaries()


def _read(folder: Location, path: str | None) -> Iterator[pa.Table]:
    for part in list_parts(folder / RESULTS):
        with open_rows(part.location, GRADE_SCHEMA) as stored:
            column = find_path(stored.schema, path, part.location) if path else None
            for batch in stored.batches([*{*_READ, column.root}] if column else _READ):
                rows = pa.table(batch)
                yield _answers(rows, column.of(rows) if column else None)


def _answers(rows: pa.Table, groups: pa.Array | None) -> pa.Table:
    verdict = rows["verdict"]
    is_optimal, is_valid = pc.equal(verdict, "optimal"), pc.not_equal(verdict, "invalid")
    # An unproven claim that there is no solution has no length.
    at_goal = pc.is_in(verdict, pa.array(["suboptimal", "unproven"]))
    groups = pa.nulls(len(rows)) if groups is None else groups
    columns = {
        "goal": rows["goal"].dictionary_encode(),
        "group": values_as_text(groups).fill_null("null").dictionary_encode(),
        "length": rows["optimal_length"],
        "board": _fingerprints(pc.if_else(is_valid, rows["board"], "")),
        "solved": pc.or_(is_optimal, pc.and_(at_goal, rows["answer_length"].is_valid())),
        "optimal": is_optimal,
        "score": rows["score"],
    }
    return pa.table(columns).filter(is_valid)


def _fingerprints(boards: pa.ChunkedArray) -> NDArray[np.int64]:
    """A random sum of the text's four-byte words; the padding counts for nothing."""
    words = (pc.max(pc.binary_length(boards)).as_py() or 0) // 4 + 1
    padded = string_buffers(one_array(pc.ascii_rpad(boards, 4 * words, "\0")))[1]
    sums: NDArray[np.int64] = padded.view(np.uint32).reshape(-1, words) @ _WEIGHTS[:words]
    return sums


def tally_boards(answers: pa.Table, by_group: bool) -> list[AnswerTally]:
    keys = answers["board"].to_numpy() + answers["length"].fill_null(-1).to_numpy() * _WEIGHTS[-1]
    names = ["goal", "group"] if by_group else ["goal"]
    for name, weight in zip(names, _WEIGHTS[-3:-1], strict=False):
        keys += one_array(answers[name]).indices.to_numpy() * weight
    _, firsts, board_of, sizes = np.unique(keys, True, True, True)
    boards = answers.select([*names, "length"]).take(firsts).append_column("answers", [sizes])
    for name in "solved", "optimal":
        sums = np.bincount(board_of[answers[name].to_numpy()], minlength=len(firsts))
        boards = boards.append_column(name, [sums])
    alike = boards.column_names
    # The first release's grades have no score.
    scores = np.bincount(board_of, answers["score"].to_numpy(), len(firsts))
    for name, values in ("score", scores), ("squared", scores**2):
        boards = boards.append_column(name, pa.array(values, mask=np.isnan(values)))
    totals = [([], "count_all"), ("score", "sum"), ("squared", "sum")]
    fields = ["goal", "group", "length", "answers", "solved", "optimal"]
    return [
        AnswerTally._make(map(row.get, [*fields, "count_all", "score_sum", "squared_sum"]))
        for row in boards.group_by(alike, use_threads=False).aggregate(totals).to_pylist()
    ]
