"""Boards that are already in memory: a list, a dict of columns, or any Arrow stream."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD
from pipeline.inputs.files import reading
from pipeline.inputs.parquet import ArrowInput, arrow_layout
from pipeline.store.locations import Location
from pipeline.store.parquet import BATCH_BYTES, BATCH_ROWS
from solver.board.spellings import spelt

_NOWHERE = Location("the data")  # for messages


@dataclass(frozen=True)
class FrameInput(ArrowInput):
    table: pa.Table

    def batches(self) -> Iterator[pa.Table]:
        fitting = BATCH_BYTES * len(self.table) // max(self.table.get_total_buffer_size(), 1)
        step = min(max(fitting, 64), BATCH_ROWS)
        for first in range(0, len(self.table), step):
            yield self._named(self.table.slice(first, step).columns, first)


def frame_input(data: Any, board_column: str | None) -> FrameInput:
    with reading(_NOWHERE):
        table = _as_table(data, board_column or BOARD)
    layout, index = arrow_layout(table.schema, len(table), board_column, _NOWHERE)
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
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):  # a series, or Python's objects
            return pa.table(data)
        data = dict(data.items()) if hasattr(data, "columns") else {board_name: data}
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
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values)
    return pa.array([None if value is None else spelt(value) for value in values], pa.string())
