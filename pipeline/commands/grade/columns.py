"""Which of an input's columns are what, settled once before any row is graded."""

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.answers import texts
from pipeline.commands.grade.settings import GradeSettings
from pipeline.errors import UsageError
from pipeline.inputs.arrays import one_array
from pipeline.inputs.columns import ColumnPath, find_path
from pipeline.inputs.inspection import Inputs
from pipeline.searching.searchers import goals_with_tables
from pipeline.store.grades import GRADE_SCHEMA
from pipeline.store.schema import with_input_columns
from pipeline.terminal import notify

_ROWS_LOOKED_AT = 200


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
        lists = texts.lists_in(moves.of(head))
        self.is_wrapped = texts.is_wrapped(lists)  # each list of samples lies in a list of one
        if self.is_wrapped:
            lists = list(map(texts.unwrapped, lists))
        if not settings.samples and any(map(texts.looks_like_samples, lists)):
            notify(
                f"The column {moves.name!r} seems to hold several answers in a row. They are "
                "joined into one; --samples grades each."
            )
        # At most: from its board, and from where each of its answers ends.
        self.searches_a_row = 1 + (max(map(len, lists), default=1) if self.samples else 1)
        with_tables = goals_with_tables(settings.search(), self.goals)
        self.searches = any(
            goal not in with_tables and not goal.has_rules for goal in self.goals.puzzles
        )
        self.schema = _schema(inputs, moves if self.samples else None)
        self.passed = inputs.extra_schema.names  # the input's columns, which end the schema
        self.lengths = _lengths(inputs, settings, self.searches)  # trusted without a search
        is_own_run = inputs.own_lengths and not settings.length_column and inputs.find("status")
        self._heuristics = inputs.find("heuristic") if is_own_run else None

    def labels(self, rows: pa.Table) -> pa.Array | None:
        """The optimal lengths that the input gives for these rows."""
        if self.lengths is None:
            return None
        labels = self.lengths.of(rows)
        if self._heuristics is not None:  # a user's MODULE:FUNCTION may overestimate
            labels = pc.if_else(pc.match_substring(self._heuristics.of(rows), ":"), None, labels)
        return one_array(labels)

    @property
    def optimum_from(self) -> str:
        if not self.searches:
            return "table"
        return "search" if self.lengths is None else "length column"


def _schema(inputs: Inputs, split: ColumnPath | None) -> pa.Schema:
    own, extra = inputs.goals.own_columns(GRADE_SCHEMA), inputs.extra_schema
    if split and not split.steps:  # each row gets its own answer, and not the whole list again
        extra = extra.set(extra.get_field_index(split.root), pa.field(split.root, pa.string()))
    return with_input_columns(own, extra).with_metadata(inputs.goals.metadata)


def _lengths(inputs: Inputs, settings: GradeSettings, searches: bool) -> ColumnPath | None:
    if settings.length_column is not None:
        return _flat(inputs.column(settings.length_column, "--length-column"), "--length-column")
    if inputs.own_lengths:
        return inputs.find("length")
    if searches and (column := inputs.find("length")):
        notify(
            f"The column {column.name!r} is not Knightshift's own, so optimal lengths are searched "
            f"for. If it holds them, --length-column {column.name} saves the search."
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
