"""Which of an input's columns are what, settled once before any row is graded."""

from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.answers import texts
from pipeline.answers.chats import parsed
from pipeline.commands.grade.settings import GradeSettings
from pipeline.errors import UsageError
from pipeline.inputs.arrays import is_text, one_array
from pipeline.inputs.columns import ColumnPath, find_path
from pipeline.inputs.inspection import Inputs
from pipeline.searching.searchers import goals_with_tables
from pipeline.store.grades import GRADE_SCHEMA
from pipeline.store.schema import with_input_columns
from pipeline.terminal import notify

_ROWS_LOOKED_AT = 200
_FINISH_COLUMNS = [f"{word}{gap}reason" for word in ("finish", "stop") for gap in ("_", " ", "")]


class InputColumns:
    def __init__(self, inputs: Inputs, settings: GradeSettings) -> None:
        self.goals, self.extract, self.samples = inputs.goals, settings.extract, settings.samples
        self.moves = moves = inputs.column(str(settings.moves_column), "--moves-column")
        if not texts.holds_moves(moves.type):
            raise UsageError(
                f"{inputs.name}: the column {moves.name!r} is {moves.type}, "
                "but moves are text or a list of texts"
            )
        head = next(inputs.batches(), pa.Table.from_batches([], inputs.schema))[:_ROWS_LOOKED_AT]
        if not self.samples and _is_of_lists(moves.of(head)):
            _refuse_several_answers(inputs, moves)
        self._is_wrapped = texts.is_wrapped(texts.lists_in(moves.of(head)))
        lists = self.samples_in(head) if self.samples else []
        # At most: from its board, and from where each of its answers ends.
        self.searches_a_row = 1 + max(map(len, lists), default=1)
        with_tables = goals_with_tables(settings.search(), self.goals)
        self.searches = any(
            goal not in with_tables and not goal.has_rules for goal in self.goals.puzzles
        )
        self.schema = _schema(inputs, moves if self.samples else None)
        self.passed = inputs.extra_schema.names  # the input's columns, which end the schema
        self.lengths = _lengths(inputs, settings, self.searches)  # believed without a search
        self._finishes = _finish_columns(inputs, settings.finish_column, moves, head)
        self.ran_out(head, list(map(len, lists)) if self.samples else None)  # to refuse early

    def samples_in(self, rows: pa.Table) -> list[list[Any]]:
        lists = texts.lists_in(self.moves.of(rows))
        return list(map(texts.unwrapped, lists)) if self._is_wrapped else lists

    def ran_out(self, rows: pa.Table, samples: list[int] | None) -> NDArray[np.bool_]:
        """For each answer, whether a limit on tokens ended it. A row has so many `samples`."""
        found = np.zeros(len(rows) if samples is None else sum(samples), np.bool_)
        for column in self._finishes:
            reasons = column.of(rows)
            found |= texts.say_ran_out(
                reasons if samples is None else _reason_of_each(column, reasons, samples)
            )
        return found

    def labels(self, rows: pa.Table) -> pa.Array | None:
        """The optimal lengths that the user vouches for."""
        return None if self.lengths is None else one_array(self.lengths.of(rows))

    @property
    def optimum_from(self) -> str:
        if not self.searches:
            return "table"
        return "search" if self.lengths is None else "length column"


def _is_of_lists(column: pa.Array | pa.ChunkedArray) -> bool:
    """Unlike a column of replies, of which some happen to be lists."""
    values = map(parsed, texts.values_in(column.drop_null()))
    return len(column) > column.null_count and all(
        isinstance(value, list | dict) for value in values if value != ""
    )


def _refuse_several_answers(inputs: Inputs, moves: ColumnPath) -> None:
    """Every row is looked at, since lists of one-move answers pass for lists of moves."""
    first = 0
    for batch in inputs.batches():
        replies = texts.replies_in(moves.of(batch))
        if is_text(moves.type) or isinstance(replies, list):  # else they are plainly moves
            for row, reply in enumerate(texts.values_in(moves.of(batch)), first):
                if texts.may_be_several(reply):
                    raise UsageError(
                        f"{inputs.name}: in row {row}, the list in {moves.name!r} may be several "
                        "answers. --samples grades each. If a list is one answer, give it one move "
                        "to an item, or join it into one text."
                    )
        first += len(batch)


def _finish_columns(
    inputs: Inputs, named: str | None, moves: ColumnPath, head: pa.Table
) -> list[ColumnPath]:
    """By default, columns with the usual names, also in the records that hold the reply."""
    if named is not None:
        return [inputs.column(named, "--finish-column")]
    steps = [moves.root, *moves.steps]
    paths = (".".join([*steps[:at], name]) for at in range(len(steps)) for name in _FINISH_COLUMNS)
    found = filter(None, (find_path(inputs.extra_schema, path, inputs.name) for path in paths))
    return [
        column for column in found if not column.steps or column.of(head).null_count < len(head)
    ]


def _reason_of_each(column: ColumnPath, reasons: pa.Array, samples: list[int]) -> pa.Array:
    """A row has a reason for each of its answers, or one for all."""
    lists = list(map(texts.unwrapped, texts.lists_in(reasons)))
    for own, size in zip(lists, samples, strict=True):
        if len(own) not in (1, size):
            raise UsageError(
                f"a row has {size} answer(s), but {len(own)} values of {column.name!r}"
            )
    return texts.texts_of(
        chain.from_iterable(
            own * (size // len(own)) for own, size in zip(lists, samples, strict=True)
        )
    )


def _schema(inputs: Inputs, split: ColumnPath | None) -> pa.Schema:
    own, extra = inputs.goals.own_columns(GRADE_SCHEMA), inputs.extra_schema
    if split and not split.steps:  # each row gets its own answer, and not the whole list again
        extra = extra.set(extra.get_field_index(split.root), pa.field(split.root, pa.string()))
    return with_input_columns(own, extra).with_metadata(inputs.goals.metadata)


def _lengths(inputs: Inputs, settings: GradeSettings, searches: bool) -> ColumnPath | None:
    if settings.length_column is not None:
        return _flat(inputs.column(settings.length_column, "--length-column"), "--length-column")
    # Even a run's own lengths may have been edited, and only a search shows that none is too long.
    if searches and (column := inputs.find("length")):
        notify(
            f"Optimal lengths are searched for. If you trust the column {column.name!r} to hold "
            f"them, --length-column {column.name} saves the search."
        )
    return None


def group_column(inputs: Inputs, path: str) -> str:
    """The path of `--group-by` in the stored grades. The input's columns come first."""
    extra = inputs.extra_schema
    if inputs.find(path) is None and (own := find_path(GRADE_SCHEMA, path, inputs.name)):
        return own.name
    column = _flat(inputs.column(path, "--group-by"), "--group-by")
    stored = with_input_columns(GRADE_SCHEMA, extra).names[len(GRADE_SCHEMA) :]
    return column._replace(root=stored[extra.names.index(column.root)]).name


def _flat(column: ColumnPath, flag: str) -> ColumnPath:
    try:
        pa.nulls(0, column.type).cast(pa.string())
    except pa.ArrowException:
        raise UsageError(
            f"{flag} needs single values, but the column {column.name!r} is {column.type}; "
            f"name a part of it, as in {column.name}.NAME"
        ) from None
    return column
