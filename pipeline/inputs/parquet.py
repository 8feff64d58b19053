"""Parquet input, read as a stream so that no row group has to fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.cells import holds_boards
from pipeline.inputs.columns import Layout, distinct_names, find_board_column
from pipeline.inputs.files import InputFile
from pipeline.store.locations import Location
from pipeline.store.parquet import goal_in, open_parquet, stream_row_groups

__all__ = ["goal_in", "open_parquet", "stream_row_groups"]  # until all import them from the store

MAGIC = b"PAR1"


class RowGroup(NamedTuple):
    number: int
    rows: int
    size: int  # bytes, uncompressed


@dataclass(frozen=True)
class ParquetInput(InputFile):
    goal: str | None
    row_groups: tuple[RowGroup, ...]

    def batches(self) -> Iterator[pa.RecordBatch]:
        with open_parquet(self.location) as file:
            yield from stream_row_groups(file, [group.number for group in self.row_groups])


def inspect_parquet(location: Location, board_column: str | None) -> ParquetInput:
    with open_parquet(location) as file:
        schema, metadata = file.schema_arrow, file.metadata
    board = find_board_column(schema.names, board_column, location)
    if not holds_boards(schema.types[board]):
        raise UsageError(
            f"{location}: the column {schema.names[board]!r} is {schema.types[board]}, "
            "but a board is text, a list of rows or a list of squares"
        )
    groups = enumerate(map(metadata.row_group, range(metadata.num_row_groups)))
    return ParquetInput(
        location,
        Layout(pa.schema(zip(distinct_names(schema.names), schema.types, strict=True)), board),
        goal_in(schema),
        tuple(RowGroup(at, group.num_rows, group.total_byte_size) for at, group in groups),
    )
