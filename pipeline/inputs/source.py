"""The inputs as numbered rows, of which any worker can read any range cheaply."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.inputs.columns import Layout
from pipeline.inputs.discovery import SpooledFile
from pipeline.inputs.files import InputFile, reading
from pipeline.inputs.tables import ParquetInput, RowGroup
from pipeline.store.locations import Location
from pipeline.store.parquet import SAFE_BYTES, SLICE_BYTES, gathered

# A range is read from the start of its row group, so a larger group is first cut into chunks.
MAX_GROUP_ROWS = 2**20
CHUNK_ROWS = 2**17


class FileRowGroup(NamedTuple):
    file: ParquetInput  # without its row groups, of which there may be very many
    row_group: RowGroup


@dataclass(frozen=True)
class InputSlice:
    schema: pa.Schema
    groups: tuple[FileRowGroup, ...]
    skip: int  # rows of the first group
    rows: int

    def read(self) -> pa.Table:
        """The rows in the inputs' schema; only the first ones, if all are too large for a task."""
        tables, skip, wanted, size = [], self.skip, self.rows, 0
        for file, groups in groupby(self.groups, lambda each: each.file):
            with reading(file.location):
                for batch in file.only(*(each.row_group for each in groups)).batches():
                    if skip < len(batch):
                        tables.append(file.layout.conform(batch.slice(skip, wanted), self.schema))
                        wanted, size = wanted - len(tables[-1]), size + tables[-1].nbytes
                    skip = max(skip - len(batch), 0)
                    if not wanted or size >= SLICE_BYTES:
                        return pa.concat_tables(tables)
        if wanted:
            raise UsageError(f"{self.groups[-1].file.location} has changed since the run began")
        return pa.Table.from_batches([], self.schema)


class InputRows:
    def __init__(self, schema: pa.Schema, groups: Iterable[FileRowGroup]) -> None:
        self._schema = schema
        self._groups = [each for each in groups if each.row_group.rows]
        *self.boundaries, self.rows = accumulate(
            (each.row_group.rows for each in self._groups), initial=0
        )

    def slice(self, first: int, end: int) -> InputSlice:
        end = min(end, self.rows)
        if first >= end:
            return InputSlice(self._schema, (), 0, 0)
        start, stop = bisect_right(self.boundaries, first) - 1, bisect_left(self.boundaries, end)
        groups = tuple(self._groups[start:stop])
        return InputSlice(self._schema, groups, first - self.boundaries[start], end - first)


def stage(files: Iterable[InputFile], schema: pa.Schema, folder: Location) -> InputRows:
    """Write what cannot be read by range as Parquet chunks in `folder`."""
    groups: list[FileRowGroup] = []
    coded = [field.name for field in schema if pa.types.is_dictionary(field.type)]

    def copy(tables: Iterable[pa.Table]) -> None:
        for chunk in map(pa.concat_tables, gathered(tables, CHUNK_ROWS)):
            location, sink = folder / f"chunk-{len(groups):08}.parquet", pa.BufferOutputStream()
            pq.write_table(chunk, sink, len(chunk), use_dictionary=coded, write_statistics=False)
            location.write_bytes(sink.getvalue())
            file = ParquetInput(location, Layout.boards_first(schema), None, ())
            groups.append(FileRowGroup(file, RowGroup(0, 0, len(chunk), chunk.nbytes)))

    for file in files:
        if not isinstance(file, ParquetInput) or isinstance(file.location, SpooledFile):
            copy(file.tables(schema))
            continue
        bare = file.only()
        for group in file.row_groups:
            if group.rows > MAX_GROUP_ROWS or group.size > SAFE_BYTES:
                copy(file.only(group).tables(schema))
            else:
                groups.append(FileRowGroup(bare, group))
    return InputRows(schema, groups)
