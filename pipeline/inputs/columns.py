"""Which column a name means, and how files with different columns become one table.

A name may be a path: `doc.board` and `responses.0` reach inside a column.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from pipeline.errors import UsageError
from pipeline.inputs.arrays import (
    as_text,
    board_text,
    holds_boards,
    is_list,
    is_text,
    json_text,
    one_array,
    repeated,
    stored,
    with_whole_characters,
)
from solver.board.spellings import to_ascii

_NAMES_SHOWN = 20
_POSITION = re.compile(r"-?[0-9]{1,9}")

BOARD = "board"
GOAL = "goal"
ROW_GOAL = "__row_goal__"  # the last column of what is read, if the rows differ in their goals
PANDAS_INDEX = "__index_level_"

PartitionValues = tuple[tuple[str, str | None], ...]  # as a folder split=train gives them


class ColumnPath(NamedTuple):
    root: str  # a column of the table
    steps: tuple[str, ...]  # from there: a field, a key, or a position in a list
    type: pa.DataType

    @property
    def name(self) -> str:
        return ".".join([self.root, *self.steps])

    def of(self, table: pa.Table | Mapping[str, pa.Array]) -> pa.Array | pa.ChunkedArray:
        """The values at this path, with null where a row lacks it."""
        return _descend(table[self.root], self.steps)


def name_key(name: str) -> str:
    """What is left of a column's name without letter case and stray spaces."""
    return to_ascii(name).strip().casefold()


def list_names(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_NAMES_SHOWN]) or "none"
    return shown + ", ..." * (len(names) > _NAMES_SHOWN)


def _find_column(names: Sequence[str], wanted: str, place: object) -> int | None:
    """The column of exactly that name, else of that name in another letter case."""
    found = [at for at, name in enumerate(names) if name == wanted] or [
        at for at, name in enumerate(names) if name_key(name) == name_key(wanted)
    ]
    if len(found) > 1:
        rivals = list_names([names[at] for at in found])
        raise UsageError(f"{place} has several columns that could be {wanted!r}: {rivals}")
    return found[0] if found else None


def roots(path: str) -> list[str]:
    """The columns that a path may start in, likeliest first: a name may hold dots too."""
    return [path.rsplit(".", cut)[0] for cut in range(path.count(".") + 1)]


def find_path(schema: pa.Schema, path: str, place: object) -> ColumnPath | None:
    for root in roots(path):
        if (at := _find_column(schema.names, root, place)) is None:
            continue
        field, steps = schema.field(at), tuple(path[len(root) :].split(".")[1:])
        if not steps:
            return ColumnPath(field.name, (), field.type)
        if (inner := _descend(pa.nulls(0, field.type), steps)) is not None:
            return ColumnPath(field.name, steps, inner.type)
    return None


def no_such_column(place: object, path: str, flag: str, others: pa.Schema) -> UsageError:
    return UsageError(
        f"{place} has no column {path!r} for {flag}; "
        f"besides the boards it has {list_names(others.names)}"
    )


def _descend(column: pa.Array | pa.ChunkedArray, steps: Sequence[str]) -> pa.Array | None:
    """The values that these steps lead to, or None if the type has no such part."""
    if not steps:
        return column
    array, step = stored(one_array(column)), steps[0]
    if is_text(array.type):
        return pa.array([_in_json(text, steps) for text in as_text(array).to_pylist()], pa.string())
    if types.is_struct(array.type):
        at = _find_column(array.type.names, step, "a record")
        return None if at is None else _descend(pc.struct_field(array, [at]), steps[1:])
    if types.is_map(array.type) and is_text(array.type.key_type):
        return _descend(
            pc.map_lookup(array, pa.scalar(step, array.type.key_type), "first"), steps[1:]
        )
    if is_list(array.type) and _POSITION.fullmatch(step):
        sizes = pc.list_value_length(array).fill_null(0).to_numpy().astype(np.int64)
        within = int(step) + sizes * (int(step) < 0)
        items = pa.array(sizes.cumsum() - sizes + within, mask=(within < 0) | (within >= sizes))
        inner = _descend(array.flatten(), steps[1:])
        if inner is not None:
            return (as_text(inner) if is_text(inner.type) else inner).take(items)
    return None


def _in_json(text: str | None, steps: Sequence[str]) -> str | None:
    """CSV and JSON Lines keep records as JSON text."""
    try:
        value = reduce(_json_step, steps, json.loads(text or "null"))
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    text = json_text(value)
    return text and with_whole_characters(text)


def _json_step(value: Any, step: str) -> Any:
    if isinstance(value, list):
        return value[int(step)]
    if isinstance(value, dict) and step not in value:
        return {name_key(key): item for key, item in value.items()}[name_key(step)]
    return value[step]


def extra_columns(table: pa.Table) -> list[pa.ChunkedArray]:
    """The columns of an input's table that pass through to the output."""
    return list(table.columns[1 : -1 if table.column_names[-1] == ROW_GOAL else None])


def find_board_column(schema: pa.Schema, wanted: str | None, place: object) -> ColumnPath:
    found = find_path(schema, wanted or BOARD, place)
    own = [field for field in schema if not field.name.startswith(PANDAS_INDEX)]
    if found is None and wanted is None and len(own) == 1:
        found = ColumnPath(own[0].name, (), own[0].type)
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


def _distinct_names(names: Iterable[str]) -> list[str]:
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
    board: ColumnPath
    partition_values: PartitionValues = ()
    named_goal: str | None = None  # by the file's metadata
    goal: ColumnPath | None = None
    goal_kept_as: str | None = None  # the column that gets each row's goal as text, if any does

    @staticmethod
    def of(
        schema: pa.Schema, board_column: str | None, place: object, partition: PartitionValues = ()
    ) -> "Layout":
        """From the columns as they came, some of which may lack a name or share one."""
        own = pa.schema(zip(_distinct_names(schema.names), schema.types, strict=True))
        # Shared names stay for the search, so that two columns called board are refused.
        named = [field if field.name else own.field(at) for at, field in enumerate(schema)]
        if not find_path(pa.schema(named), wanted := board_column or BOARD, place):
            named += [
                (name, pa.string()) for name, _ in partition if name_key(name) == name_key(wanted)
            ]
        return Layout(own, find_board_column(pa.schema(named), board_column, place))

    @staticmethod
    def boards_first(schema: pa.Schema) -> "Layout":
        return Layout(schema, ColumnPath(schema.names[0], (), pa.string()))

    @cached_property
    def full_schema(self) -> pa.Schema:
        added = [name for name in dict(self.partition_values) if name not in self.schema.names]
        return pa.schema([*self.schema, *((name, pa.string()) for name in added)])

    @cached_property
    def extra_schema(self) -> pa.Schema:
        """The columns that pass through. A record does, even if the board or goal is in it."""
        used = [column.root for column in (self.board, self.goal) if column and not column.steps]
        return pa.schema([field for field in self.full_schema if field.name not in used])

    @cached_property
    def extra_keys(self) -> Counter[str]:
        return Counter(map(name_key, self.extra_schema.names))

    def columns(self, batch: pa.Table | pa.RecordBatch) -> dict[str, pa.Array]:
        """The batch's columns by name, with those that the file's partition adds."""
        return {
            **{name: repeated(value, len(batch)) for name, value in self.partition_values},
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
            return repeated(default, rows)
        texts = board_text(self.goal.of(given))
        if default is None:
            return texts
        return pc.if_else(pc.equal(pc.utf8_trim_whitespace(texts), ""), None, texts).fill_null(
            default
        )


BOARDS_ONLY = Layout.boards_first(pa.schema([(BOARD, pa.string())]))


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
