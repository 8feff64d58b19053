"""Which column holds the boards, and how files with different columns become one table."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyarrow import types

from pipeline.errors import UsageError
from pipeline.inputs.cells import board_text, is_text
from solver.board.spellings import to_ascii

BOARD = "board"
_PANDAS_INDEX = "__index_level_"
_NAMES_SHOWN = 20


def name_key(name: str) -> str:
    """What is left of a column's name without letter case and stray spaces."""
    return to_ascii(name).strip().casefold()


def list_names(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_NAMES_SHOWN]) or "none"
    return shown + ", ..." * (len(names) > _NAMES_SHOWN)


def find_column(names: Sequence[str], wanted: str, place: object) -> int | None:
    """The column of exactly that name, else of that name in another letter case."""
    found = [at for at, name in enumerate(names) if name == wanted] or [
        at for at, name in enumerate(names) if name_key(name) == name_key(wanted)
    ]
    if len(found) > 1:
        rivals = list_names([names[at] for at in found])
        raise UsageError(f"{place} has several columns that could be {wanted!r}: {rivals}")
    return found[0] if found else None


def find_board_column(names: Sequence[str], wanted: str | None, place: object) -> int:
    if (found := find_column(names, wanted or BOARD, place)) is not None:
        return found
    own = [at for at, name in enumerate(names) if not name.startswith(_PANDAS_INDEX)]
    if wanted is None and len(own) == 1:
        return own[0]
    raise UsageError(
        f"{place} has no column {wanted or BOARD!r}; its columns are {list_names(names)}. "
        "Name the one with the boards with --board-column."
    )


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
    board: int
    folder_values: tuple[tuple[str, str], ...] = ()  # from folders named like split=train

    @property
    def extra_fields(self) -> list[pa.Field]:
        own = [field for at, field in enumerate(self.schema) if at != self.board]
        added = [name for name, _ in self.folder_values if name not in self.schema.names]
        return own + [pa.field(name, pa.string()) for name in added]

    @cached_property
    def name_keys(self) -> Counter[str]:
        return Counter(map(name_key, self.schema.names))

    def conform(self, batch: pa.Table | pa.RecordBatch, schema: pa.Schema) -> pa.Table:
        """The file's rows under the `schema` that all inputs share, whose first is the board."""
        own = dict(zip(self.schema.names, batch.columns, strict=True))
        columns = [board_text(own.pop(self.schema.names[self.board]))]
        folder_values = dict(self.folder_values)
        shared = dict.fromkeys(schema.names[1:])
        own = {_name_among(shared, name, self): column for name, column in own.items()}
        for field in list(schema)[1:]:
            column = own.get(field.name)
            if column is None:
                column = pa.repeat(
                    pa.scalar(folder_values.get(field.name), pa.string()), len(batch)
                )
            if column.null_count == len(column):
                column = pa.nulls(len(column), field.type)
            columns.append(column if column.type == field.type else column.cast(field.type))
        return pa.Table.from_arrays(columns, schema=schema)


def shared_schema(layouts: Iterable[tuple[object, Layout]]) -> pa.Schema:
    """The board, then every other column of every file, each in a type that holds all of it."""
    kinds: dict[str, pa.DataType] = {}
    for place, layout in layouts:
        for field in layout.extra_fields:
            name = _name_among(kinds, field.name, layout)
            earlier = kinds.get(name, field.type)
            kinds[name] = _common_type(earlier, field.type)
            if kinds[name] is None:
                raise UsageError(
                    f"{place}: the column {field.name!r} is {field.type}, "
                    f"but an earlier file has it as {earlier}"
                )
    board = BOARD
    while board in kinds:
        board = f"_{board}"
    # Several readers cannot open a column that has no type.
    extra = [(name, pa.string() if types.is_null(kind) else kind) for name, kind in kinds.items()]
    return pa.schema([(board, pa.string()), *extra])


def _name_among(shared: Collection[str], name: str, layout: Layout) -> str:
    """One file's `ID` is another's `id`, unless a file has both."""
    if name in shared or layout.name_keys[name_key(name)] > 1:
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
