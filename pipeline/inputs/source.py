"""The inputs as numbered rows, of which any worker can read any range cheaply."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.inputs.columns import Layout
from pipeline.inputs.files import InputFile, reading
from pipeline.inputs.parquet import ParquetInput
from pipeline.store.locations import Location
from pipeline.store.parquet import BATCH_BYTES, open_parquet, stream_row_groups

# A range is read from the start of its row group, so a larger group is first cut into chunks.
MAX_GROUP_ROWS = 2**20
MAX_GROUP_BYTES = 128 * 2**20
CHUNK_ROWS = 2**17


class Piece(NamedTuple):
    """One row group."""

    location: Location
    layout: Layout
    group: int
    rows: int


@dataclass(frozen=True)
class InputSlice:
    schema: pa.Schema
    pieces: tuple[Piece, ...]
    skip: int  # rows of the first piece
    rows: int

    def read(self) -> pa.Table:
        """Column 0 is the board as text; the inputs' other columns follow."""
        tables, skip, wanted = [], self.skip, self.rows
        for (location, layout), pieces in groupby(self.pieces, lambda piece: piece[:2]):
            with reading(location), open_parquet(location) as file:
                for batch in stream_row_groups(file, [piece.group for piece in pieces]):
                    if skip < len(batch):
                        tables.append(layout.conform(batch.slice(skip, wanted), self.schema))
                        wanted -= len(tables[-1])
                    skip = max(skip - len(batch), 0)
                    if not wanted:
                        break
        if wanted:
            raise UsageError(f"{self.pieces[-1].location} has changed since the run began")
        return pa.concat_tables(tables) if tables else self.schema.empty_table()


class InputRows:
    def __init__(self, schema: pa.Schema, pieces: Iterable[Piece]) -> None:
        self._schema = schema
        self._pieces = [piece for piece in pieces if piece.rows]
        *self.boundaries, self.rows = accumulate((piece.rows for piece in self._pieces), initial=0)

    def slice(self, first: int, end: int) -> InputSlice:
        end = min(end, self.rows)
        if first >= end:
            return InputSlice(self._schema, (), 0, 0)
        start, stop = bisect_right(self.boundaries, first) - 1, bisect_left(self.boundaries, end)
        pieces = tuple(self._pieces[start:stop])
        return InputSlice(self._schema, pieces, first - self.boundaries[start], end - first)


def stage(files: Iterable[InputFile], schema: pa.Schema, folder: Location) -> InputRows:
    """Write what cannot be read by range as Parquet chunks in `folder`."""
    pieces: list[Piece] = []

    def copy(tables: Iterable[pa.Table]) -> None:
        for chunk in _chunks(tables):
            location, sink = folder / f"chunk-{len(pieces):08}.parquet", pa.BufferOutputStream()
            pq.write_table(chunk, sink, len(chunk), use_dictionary=False, write_statistics=False)
            location.write_bytes(sink.getvalue())
            pieces.append(Piece(location, Layout(schema, 0), 0, len(chunk)))

    for file in files:
        if not isinstance(file, ParquetInput):
            copy(file.tables(schema))
            continue
        for number, rows, size in file.row_groups:
            if rows > MAX_GROUP_ROWS or size > MAX_GROUP_BYTES:
                copy(replace(file, row_groups=(file.row_groups[number],)).tables(schema))
            else:
                pieces.append(Piece(file.location, file.layout, number, rows))
    return InputRows(schema, pieces)


def _chunks(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        held.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows >= CHUNK_ROWS or size >= BATCH_BYTES:
            yield pa.concat_tables(held)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.concat_tables(held)
