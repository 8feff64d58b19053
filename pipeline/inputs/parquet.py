"""Parquet input, and the layout of any table that Arrow describes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.inputs.columns import PANDAS_INDEX, Layout, distinct_names, find_board_column
from pipeline.inputs.files import InputFile
from pipeline.store.locations import Location
from pipeline.store.parquet import decoded_size, goal_in, open_parquet, stream_row_groups


class RowGroup(NamedTuple):
    number: int
    first: int  # row of the file
    rows: int
    size: float  # bytes when decoded, at most


@dataclass(frozen=True)
class ArrowInput(InputFile):
    index: range | None  # the layout's last column, which pandas keeps in metadata alone

    def _named(self, columns: list[pa.Array], first: int) -> pa.Table:
        """Columns that start at the row `first`, under the layout's names."""
        if self.index is not None:
            numbers = self.index[first : first + len(columns[0])]
            columns = [*columns, pa.array(np.arange(numbers.start, numbers.stop, numbers.step))]
        return pa.Table.from_arrays(columns, self.layout.schema.names)


@dataclass(frozen=True)
class ParquetInput(ArrowInput):
    row_groups: tuple[RowGroup, ...]

    def only(self, *groups: RowGroup) -> "ParquetInput":
        return replace(self, row_groups=groups)

    def batches(self) -> Iterator[pa.Table]:
        with open_parquet(self.location) as file:
            for number, first, _, _ in self.row_groups:
                for batch in stream_row_groups(file, [number]):
                    yield self._named(batch.columns, first)
                    first += len(batch)

    def batches_of(self, name: str) -> Iterator[pa.Table | pa.RecordBatch]:
        with open_parquet(self.location, dictionaries=[name]) as file:
            is_stored = file.schema_arrow.names.count(name) == 1
            numbers = [group.number for group in self.row_groups]
            yield from stream_row_groups(file, numbers, [name]) if is_stored else self.batches()

    def count_rows(self) -> int:
        return sum(group.rows for group in self.row_groups)


def inspect_parquet(location: Location, board_column: str | None) -> ParquetInput:
    with open_parquet(location) as file:
        sizes = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
        layout, index = arrow_layout(file.schema_arrow, sum(sizes), board_column, location)
        groups = tuple(
            RowGroup(at, end - sizes[at], sizes[at], decoded_size(file, at))
            for at, end in enumerate(accumulate(sizes))
        )
    return ParquetInput(location, layout, index, groups)


def arrow_layout(
    schema: pa.Schema, rows: int, board_column: str | None, place: object
) -> tuple[Layout, range | None]:
    own = pa.schema(zip(distinct_names(schema.names), schema.types, strict=True))
    # Under the names as they came, so that two columns called board are refused.
    board = find_board_column(schema if all(schema.names) else own, board_column, place)
    name, index = _range_index(schema, rows)
    if index is not None:
        own = own.append(pa.field(name, pa.int64()))
    return Layout(own, board, named_goal=goal_in(schema)), index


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
