"""A table's Parquet file in the table's present columns, without its deleted rows."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import types

from pipeline.errors import UsageError
from pipeline.inputs.arrays import holds_the_same, is_list
from pipeline.inputs.columns import Layout
from pipeline.inputs.lakes.snapshot import TableColumns, TableFile, unpacked
from pipeline.inputs.tables import ParquetInput, RowGroup, row_groups_of
from pipeline.store.locations import Location
from pipeline.store.parquet import goal_in, open_parquet, stream_row_groups

_FILE_ID = b"PARQUET:field_id"
_DROPPED = "\0"  # starts the name of a field that the table no longer has


class _Column(NamedTuple):
    name: str
    type: pa.DataType
    stored: pa.Field | None  # its name in the file, with its records' fields under today's names
    constant: Any = None

    def of(self, batch: pa.RecordBatch) -> pa.Array:
        if self.stored is None:
            return pa.repeat(pa.scalar(self.constant, self.type), len(batch))
        values = batch[self.stored.name]
        values = values if values.type == self.stored.type else values.view(self.stored.type)
        return values.cast(self.type)  # which matches the fields of records by name


@dataclass(frozen=True)
class LakeInput(ParquetInput):
    columns: tuple[_Column, ...]
    changes: dict[str, str]

    def batches(self) -> Iterator[pa.Table]:
        return self._read(self.columns)

    def batches_of(self, name: str) -> Iterator[pa.Table]:
        return self._read([each for each in self.columns if each.name == name] or self.columns)

    def beyond_bytes(self) -> dict[str, str]:
        return self.changes

    def _read(self, columns: Sequence[_Column]) -> Iterator[pa.Table]:
        stored = [column.stored.name for column in columns if column.stored]
        with open_parquet(self.location) as file:
            for group in self.row_groups:
                rows, first = file.metadata.row_group(group.number).num_rows, 0
                deleted = unpacked(group.deleted, rows)
                for batch in stream_row_groups(file, [group.number], stored):
                    table = pa.table({column.name: column.of(batch) for column in columns})
                    gone, first = deleted[first : first + len(batch)], first + len(batch)
                    yield table.filter(~gone) if gone.any() else table


def inspect_table_file(location: Location, file: TableFile, board_column: str | None) -> LakeInput:
    try:
        with open_parquet(location) as parquet:
            stored, groups = parquet.schema_arrow, row_groups_of(parquet)
    except FileNotFoundError:
        raise UsageError(f"{location} is missing, but its table lists it") from None
    columns = [_column(field, stored, file) for field in file.columns.schema]
    # As in a folder of plain files, the columns that this one lacks come after its partition's.
    columns.sort(key=lambda column: not column.stored and column.name not in file.constants)
    schema = pa.schema((column.name, column.type) for column in columns)
    layout = replace(Layout.of(schema, board_column, location), named_goal=goal_in(stored))
    sources = {column.name: column.stored and column.stored.name for column in columns}
    moved = {
        name: source
        for name, source in sources.items()
        if source != (name if name in stored.names else None)
    }
    changes = {"deleted": file.deleted, "renamed": repr(moved).encode() if moved else b""}
    digests = {name: hashlib.sha256(data).hexdigest() for name, data in changes.items() if data}
    return LakeInput(location, layout, None, _without(file.deleted, groups), (*columns,), digests)


def _without(deleted: bytes, groups: tuple[RowGroup, ...]) -> tuple[RowGroup, ...]:
    if not deleted:
        return groups
    rows = unpacked(deleted, sum(group.rows for group in groups))
    parts = (rows[group.first : group.first + group.rows] for group in groups)
    return tuple(
        group._replace(rows=group.rows - int(gone.sum()), deleted=np.packbits(gone).tobytes())
        for group, gone in zip(groups, parts, strict=True)
    )


def _column(wanted: pa.Field, stored: pa.Schema, file: TableFile) -> _Column:
    source = _source(wanted, list(stored), file.columns)
    if source is None:
        return _Column(wanted.name, wanted.type, None, file.constants.get(wanted.name))
    renamed = _renamed(source.type, wanted.type, file.columns)
    kind = renamed if holds_the_same(renamed, wanted.type) else wanted.type
    return _Column(wanted.name, kind, pa.field(source.name, renamed))


def _source(wanted: pa.Field, stored: list[pa.Field], table: TableColumns) -> pa.Field | None:
    number = (wanted.metadata or {}).get(table.id_key, b"")
    by_id = {(field.metadata or {}).get(_FILE_ID): field for field in stored}
    if table.by_id and any(by_id):
        return by_id.get(number)
    names = [name.casefold() for name in table.stored_names.get(number, [wanted.name])]
    return next((field for field in stored if field.name.casefold() in names), None)


def _renamed(stored: pa.DataType, wanted: pa.DataType, table: TableColumns) -> pa.DataType:
    """The file's type, with the fields of its records under the names that they have now."""

    def inner(field: pa.Field, like: pa.Field) -> pa.Field:
        return field.with_type(_renamed(field.type, like.type, table))

    if types.is_struct(stored) and types.is_struct(wanted):
        sources = ((_source(field, list(stored), table), field) for field in wanted)
        now = {old.name: inner(old, new).with_name(new.name) for old, new in sources if old}
        return pa.struct(now.get(old.name, old.with_name(_DROPPED + old.name)) for old in stored)
    if types.is_map(stored) and types.is_map(wanted):
        key = inner(stored.key_field, wanted.key_field)
        return pa.map_(key, inner(stored.item_field, wanted.item_field))
    if (types.is_list(stored) or types.is_large_list(stored)) and is_list(wanted):
        of_items = pa.list_ if types.is_list(stored) else pa.large_list
        return of_items(inner(stored.value_field, wanted.value_field))
    return stored
