"""Inputs that Arrow describes: Parquet and Arrow files, and lists, dicts and frames in memory."""

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.inputs.arrays import is_list, with_whole_characters
from pipeline.inputs.columns import BOARD, PANDAS_INDEX, Layout, PartitionValues, list_names
from pipeline.inputs.files import InputFile, reading
from pipeline.store.locations import Location
from pipeline.store.parquet import (
    BATCH_BYTES,
    BATCH_ROWS,
    decoded_size,
    goal_in,
    open_parquet,
    stream_row_groups,
)
from solver.board.spellings import spelt

ARROW_FILE = b"ARROW1"  # how it starts; a stream does not

_NOWHERE = Location("the data")  # for messages
_NOT_FOR_ARROW = pa.ArrowException, OverflowError, UnicodeError
_ARRAY_HINT = (
    ". DuckDB writes a null in an array of fixed size so; cast the column to a list, "
    "such as FLOAT[], or leave it out."
)


class RowGroup(NamedTuple):
    number: int
    first: int  # row of the file
    rows: int
    size: float  # bytes when decoded, at most
    deleted: bytes = b""  # a bit for each stored row, set for those that `rows` does not count


@dataclass(frozen=True)
class _TypedInput(InputFile):
    index: range | None  # the layout's last column, which pandas keeps in metadata alone

    def _named(self, columns: list[pa.Array], first: int) -> pa.Table:
        """Columns that start at the row `first`, under the layout's names."""
        if self.index is not None:
            numbers = self.index[first : first + len(columns[0])]
            columns = [*columns, pa.array(np.arange(numbers.start, numbers.stop, numbers.step))]
        return pa.Table.from_arrays(columns, self.layout.schema.names)

    def _sliced(self, table: pa.Table | pa.RecordBatch, first: int) -> Iterator[pa.Table]:
        fitting = BATCH_BYTES * len(table) // max(table.get_total_buffer_size(), 1)
        step = min(max(fitting, 64), BATCH_ROWS)
        for at in range(0, len(table), step):
            yield self._named(table.slice(at, step).columns, first + at)


@dataclass(frozen=True)
class ParquetInput(_TypedInput):
    row_groups: tuple[RowGroup, ...]

    def only(self, *groups: RowGroup) -> Self:
        return replace(self, row_groups=groups)

    def batches(self) -> Iterator[pa.Table]:
        with open_parquet(self.location) as file:
            for number, first, *_ in self.row_groups:
                try:
                    for batch in stream_row_groups(file, [number]):
                        yield self._named(batch.columns, first)
                        first += len(batch)
                except pa.ArrowInvalid:
                    self._name_faulty_column(file, number)
                    raise

    def _name_faulty_column(self, file: pq.ParquetFile, group: int) -> None:
        """Arrow's message does not."""
        for field in file.schema_arrow:
            try:
                deque(stream_row_groups(file, [group], [field.name]), maxlen=0)
            except pa.ArrowInvalid as error:
                hint = _ARRAY_HINT if is_list(field.type) else ""
                raise UsageError(
                    f"{self.location}: the column {field.name!r} cannot be read: {error}{hint}"
                ) from None

    def batches_of(self, name: str) -> Iterator[pa.Table | pa.RecordBatch]:
        with open_parquet(self.location, dictionaries=[name]) as file:
            is_stored = file.schema_arrow.names.count(name) == 1
            numbers = [group.number for group in self.row_groups]
            yield from stream_row_groups(file, numbers, [name]) if is_stored else self.batches()

    def count_rows(self) -> int:
        return sum(group.rows for group in self.row_groups)


def row_groups_of(file: pq.ParquetFile) -> tuple[RowGroup, ...]:
    sizes = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
    return tuple(
        RowGroup(at, end - sizes[at], sizes[at], decoded_size(file, at))
        for at, end in enumerate(accumulate(sizes))
    )


def inspect_parquet(
    location: Location, board_column: str | None, partition: PartitionValues
) -> ParquetInput:
    try:
        with open_parquet(location) as file:
            schema, groups = file.schema_arrow, row_groups_of(file)
    except pa.ArrowNotImplementedError as error:
        if "64 bits" in str(error) and (names := _wide_integers(location)):
            raise UsageError(
                f"{location}: Arrow cannot read the 128-bit integers in {list_names(names)}. "
                "Cast them to text or to 64 bits, or give the frame to solve_table."
            ) from None
        raise
    rows = sum(group.rows for group in groups)
    layout, index = _arrow_layout(schema, rows, board_column, location, partition)
    return ParquetInput(location, layout, index, groups)


def _wide_integers(location: Location) -> list[str]:
    """Polars stores them as 16 bytes. The footer is known even though the file does not open."""
    reader = pq.ParquetReader()
    with location.open() as source, suppress(pa.ArrowNotImplementedError):
        reader.open(source)
    columns = reader.metadata.schema if reader.metadata else ()
    return [each.path for each in columns if (each.length, each.logical_type.type) == (16, "NONE")]


def _arrow_layout(
    schema: pa.Schema,
    rows: int,
    board_column: str | None,
    place: object,
    partition: PartitionValues = (),
) -> tuple[Layout, range | None]:
    layout = Layout.of(schema, board_column, place, partition)
    name, index = _range_index(schema, rows)
    own = layout.schema if index is None else layout.schema.append(pa.field(name, pa.int64()))
    return replace(layout, schema=own, named_goal=goal_in(schema)), index


def _range_index(schema: pa.Schema, rows: int) -> tuple[str, range | None]:
    """None for pandas' default index, and for metadata that has outlived its rows."""
    with suppress(LookupError, TypeError, ValueError):
        [index] = json.loads(schema.metadata[b"pandas"])["index_columns"]
        name = f"{PANDAS_INDEX}0__" if index["name"] is None else str(index["name"])
        numbers = range(index["start"], index["stop"], index["step"])
        is_default = index["name"] is None and numbers == range(rows)
        if len(numbers) == rows and not is_default and name not in schema.names:
            return name, numbers
    return "", None


@dataclass(frozen=True)
class ArrowInput(_TypedInput):
    """An Arrow file or stream, which is also what Feather and `save_to_disk` write."""

    def batches(self) -> Iterator[pa.Table]:
        first = 0
        with _open_arrow(self.location) as (_, batches):
            for batch in batches:
                yield from self._sliced(batch, first)
                first += len(batch)


@contextmanager
def _open_arrow(location: Location) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
    """A local file is mapped, since one record batch may be all of it."""
    with location.open() if location.on_s3 else pa.memory_map(location.path) as file:
        is_stream = file.read(len(ARROW_FILE)) != ARROW_FILE
        file.seek(0)
        if is_stream:
            stream = pa.ipc.open_stream(file)
            yield stream.schema, iter(stream)
        else:
            reader = pa.ipc.open_file(file)
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))


def inspect_arrow(
    location: Location, board_column: str | None, partition: PartitionValues
) -> ArrowInput:
    rows = 0
    with _open_arrow(location) as (schema, batches):
        for batch in batches:
            batch.validate(full=True)  # Arrow trusts a file's offsets, and would crash on bad ones
            rows += len(batch)
    pq.write_table(pa.Table.from_batches([], schema), pa.MockOutputStream())  # as staging will
    return ArrowInput(location, *_arrow_layout(schema, rows, board_column, location, partition))


@dataclass(frozen=True)
class FrameInput(_TypedInput):
    table: pa.Table

    def batches(self) -> Iterator[pa.Table]:
        return self._sliced(self.table, 0)


def frame_input(data: Any, board_column: str | None) -> FrameInput:
    with reading(_NOWHERE):
        table = _as_table(data, board_column or BOARD)
    layout, index = _arrow_layout(table.schema, len(table), board_column, _NOWHERE)
    return FrameInput(_NOWHERE, layout, index, table)


def is_frame(data: object) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "__arrow_c_stream__")


def _as_table(data: Any, board_name: str) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    if isinstance(data, str | bytes | os.PathLike) or not (
        is_frame(data) or isinstance(data, Iterable)
    ):
        raise UsageError(
            "the data must be a list of boards, a dict of columns or a table, not "
            f"{repr(data)[:100]}. Files are read by solve and grade; one board by solver.solve."
        )
    if hasattr(data, "__arrow_c_stream__"):
        with suppress(*_NOT_FOR_ARROW):  # a series, or values that Arrow has no type for
            return pa.table(data)
        is_series = not hasattr(data, "columns")
        data = {board_name: data} if is_series else {name: data[name] for name in data.columns}
    if not isinstance(data, Mapping):
        rows = data if isinstance(data, np.ndarray | pa.Array) else list(data)
        if len(rows) and all(isinstance(row, Mapping) for row in rows):
            data = {key: [row.get(key) for row in rows] for key in dict.fromkeys(chain(*rows))}
        else:
            data = {board_name: rows}
    return pa.table({str(name): _as_column(name, data[name]) for name in data})


def _as_column(name: object, values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise UsageError(f"the column {name!r} must be a list, with a value for each row")
    if isinstance(values, np.ndarray) and values.ndim > 1:
        items = _as_column(name, values.reshape(len(values) * values.shape[1], *values.shape[2:]))
        return pa.FixedSizeListArray.from_arrays(items, values.shape[1])
    # Arrow would take a text among lists for a list of characters, or the other way round.
    if (
        not isinstance(values, list)
        or len({isinstance(v, str) for v in values if v is not None}) < 2
    ):
        with suppress(*_NOT_FOR_ARROW):
            return pa.array(values)
    texts = [None if value is None else spelt(value) for value in values]
    return pa.array(with_whole_characters(texts), pa.string())
