"""Parquet input, read as a stream so that no row group has to fit in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UsageError
from pipeline.inputs.cells import holds_boards
from pipeline.inputs.columns import Layout, distinct_names, find_board_column
from pipeline.inputs.files import InputFile
from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY

MAGIC = b"PAR1"

BATCH_ROWS = 65_536
BATCH_BYTES = 16 * 2**20
_READ_BUFFER = 2**20


class RowGroup(NamedTuple):
    rows: int
    size: int  # bytes, uncompressed


@contextmanager
def open_parquet(location: Location) -> Iterator[pq.ParquetFile]:
    with location.open() as file:
        yield pq.ParquetFile(
            file, buffer_size=_READ_BUFFER, pre_buffer=False, page_checksum_verification=True
        )


def stream_row_groups(
    file: pq.ParquetFile, groups: Sequence[int], columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    for group in groups:  # one by one, since pyarrow keeps what it has read until a call ends
        metadata = file.metadata.row_group(group)
        fitting = BATCH_BYTES * metadata.num_rows // max(metadata.total_byte_size, 1)
        batch_rows = min(max(fitting, 1), BATCH_ROWS)
        yield from file.iter_batches(batch_rows, [group], columns, use_threads=False)


def goal_in(schema: pa.Schema) -> str | None:
    goal = (schema.metadata or {}).get(GOAL_KEY)
    return None if goal is None else str(goal.decode(errors="replace"))


@dataclass(frozen=True)
class ParquetInput(InputFile):
    goal: str | None
    row_groups: tuple[RowGroup, ...]

    def batches(self, groups: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
        with open_parquet(self.location) as file:
            yield from stream_row_groups(
                file, range(len(self.row_groups)) if groups is None else groups
            )


def inspect_parquet(location: Location, board_column: str | None) -> ParquetInput:
    with open_parquet(location) as file:
        schema, metadata = file.schema_arrow, file.metadata
    board = find_board_column(schema.names, board_column, location)
    if not holds_boards(schema.types[board]):
        raise UsageError(
            f"{location}: the column {schema.names[board]!r} is {schema.types[board]}, "
            "but a board is text, a list of rows or a list of squares"
        )
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return ParquetInput(
        location,
        Layout(pa.schema(zip(distinct_names(schema.names), schema.types, strict=True)), board),
        goal_in(schema),
        tuple(RowGroup(group.num_rows, group.total_byte_size) for group in groups),
    )
