"""Which column holds the boards, and how files with different columns become one table."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from pipeline.errors import UsageError
from pipeline.inputs.cells import board_text, holds_boards, is_text
from pipeline.inputs.paths import Column, find_path, list_names, name_key

BOARD = "board"
GOAL = "goal"
ROW_GOAL = "__row_goal__"  # the last column of what is read, if the rows differ in their goals
PANDAS_INDEX = "__index_level_"

FolderValues = tuple[tuple[str, str | None], ...]  # from folders named like split=train


def extra_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """Those of an input's table that pass through."""
    return list(table.columns[1 : -1 if table.column_names[-1] == ROW_GOAL else None])


def find_board_column(schema: pa.Schema, wanted: str | None, place: object) -> Column:
    found = find_path(schema, wanted or BOARD, place)
    own = [field for field in schema if not field.name.startswith(PANDAS_INDEX)]
    if found is None and wanted is None and len(own) == 1:
        found = Column(own[0].name, (), own[0].type)
    if found is None:
        raise UsageError(
            f"{place} has no column {wanted or BOARD!r}; its columns are "
            f"{list_names(schema.names)}. Name the one with the boards with --board-column."
        )
    if not holds_boards(found.type):
        raise UsageError(
            f"{place}: the column {found.name!r} is {found.type}, "
            "but a board is text, a list of rows or a list of squares"
        )
    return found


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name for every column: `column_3` where there is none, `id_2` for a second `id`."""
    taken: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given or f"column_{position}"
        while name in taken:
            name = f"{name}_{position}"
        taken[name] = None
    return list(taken)


@dataclass(frozen=True)
class Layout:
    """The columns of one file."""

    schema: pa.Schema  # with distinct names
    board: Column
    folder_values: FolderValues = ()
    named_goal: str | None = None  # by the file's metadata
    goal: Column | None = None
    goal_kept_as: str | None = None  # the column that gets each row's goal as text, if any does

    @staticmethod
    def boards_first(schema: pa.Schema) -> "Layout":
        return Layout(schema, Column(schema.names[0], (), pa.string()))

    @cached_property
    def full_schema(self) -> pa.Schema:
        added = [name for name in dict(self.folder_values) if name not in self.schema.names]
        return pa.schema([*self.schema, *((name, pa.string()) for name in added)])

    @cached_property
    def extra_schema(self) -> pa.Schema:
        """A record passes through even if the board or the goal is taken from it."""
        used = [column.root for column in (self.board, self.goal) if column and not column.steps]
        return pa.schema([field for field in self.full_schema if field.name not in used])

    @cached_property
    def extra_keys(self) -> Counter[str]:
        return Counter(map(name_key, self.extra_schema.names))

    def columns(self, batch: pa.Table | pa.RecordBatch) -> dict[str, pa.Array]:
        """The batch's, and those that folders give."""
        return {
            **{name: _repeated(value, len(batch)) for name, value in self.folder_values},
            **dict(zip(batch.column_names, batch.columns, strict=True)),
        }

    def conform(self, batch: pa.Table | pa.RecordBatch, schema: pa.Schema) -> pa.Table:
        """The file's rows under the `schema` that all inputs share, whose first is the board."""
        given = self.columns(batch)
        columns = [board_text(self.board.of(given))]
        shared = dict.fromkeys(schema.names[1:])
        own = {_name_among(shared, name, self): given[name] for name in self.extra_schema.names}
        if self.goal_kept_as:
            own[self.goal_kept_as] = self._goals(given, len(batch))
        for field in list(schema)[1:]:
            column = own.get(field.name)
            if column is None or (column.type != field.type and column.null_count == len(column)):
                column = pa.nulls(len(batch), field.type)
            columns.append(column if column.type == field.type else column.cast(field.type))
        return pa.Table.from_arrays(columns, schema=schema)

    def _goals(self, given: dict[str, pa.Array], rows: int) -> pa.Array:
        default = self.named_goal if self.goal_kept_as == ROW_GOAL else None
        if self.goal is None:
            return _repeated(default, rows)
        texts = board_text(self.goal.of(given))
        if default is None:
            return texts
        return pc.if_else(pc.equal(pc.utf8_trim_whitespace(texts), ""), None, texts).fill_null(
            default
        )


BOARDS_ONLY = Layout.boards_first(pa.schema([(BOARD, pa.string())]))


def _repeated(text: str | None, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), rows)


def shared_schema(layouts: Iterable[tuple[object, Layout]]) -> pa.Schema:
    """The board, then every other column of every file, each in a type that holds all of it."""
    kinds: dict[str, pa.DataType] = {}
    goals: dict[str, pa.DataType] = {}
    for place, layout in layouts:
        goals = {layout.goal_kept_as: pa.string()} if layout.goal_kept_as else {}
        for field in layout.extra_schema:
            name = _name_among(kinds, field.name, layout)
            earlier = kinds.get(name, field.type)
            kinds[name] = _common_type(earlier, field.type)
            if kinds[name] is None:
                raise UsageError(
                    f"{place}: the column {field.name!r} is {field.type}, "
                    f"but an earlier file has it as {earlier}"
                )
    kinds |= goals
    board = BOARD
    while board in kinds:
        board = f"_{board}"
    # Several readers cannot open a column that has no type.
    extra = [(name, pa.string() if types.is_null(kind) else kind) for name, kind in kinds.items()]
    return pa.schema([(board, pa.string()), *extra])


def _name_among(shared: Collection[str], name: str, layout: Layout) -> str:
    """One file's `ID` is another's `id`, unless a file has both."""
    if name in shared or layout.extra_keys[name_key(name)] > 1:
        return name
    return next((other for other in shared if name_key(other) == name_key(name)), name)


def _common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    if one == other:
        return one
    pair = [kind.value_type if types.is_dictionary(kind) else kind for kind in (one, other)]
    try:
        schemas = [pa.schema([("column", kind)]) for kind in pair]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        is_simple = all(is_text(kind) or not types.is_nested(kind) for kind in pair)
        return pa.string() if is_simple else None
