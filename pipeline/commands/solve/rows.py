"""Result rows as Arrow tables, built a column at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.inputs import Decoded
from pipeline.inputs.buffers import strings
from pipeline.store.schema import RESULT_SCHEMA
from solver.results import UNKNOWN, Results, Status

Columns = Mapping[str, pa.Array | pa.ChunkedArray]

# What a search fills in; `row`, `board` and the input's own columns stay as they are.
ANSWER_SCHEMA = pa.schema(list(RESULT_SCHEMA)[2:])

_STATUS_NAMES = [status.name.lower() for status in Status]
_NUMBERS = [field for field in ANSWER_SCHEMA if field.type != pa.string()]


def _table(columns: Columns, schema: pa.Schema, length: int) -> pa.Table:
    """Columns that are not given are null."""
    return pa.table(
        [columns[f.name] if f.name in columns else pa.nulls(length, f.type) for f in schema],
        schema=schema,
    )


def unsearched_rows(inputs: pa.Table, decoded: Decoded, first: int, schema: pa.Schema) -> pa.Table:
    """Input rows as result rows: `invalid`, or else with a null status."""
    columns = {
        "row": pa.array(np.arange(first, first + len(inputs))),
        "board": decoded.text,
        **dict(zip(schema.names[len(RESULT_SCHEMA) :], inputs.columns[1:], strict=True)),
    }
    if not decoded.valid.all():
        status = _with_nulls(pa.repeat("invalid", len(inputs)), decoded.valid)
        columns |= {"status": status, "message": decoded.message}
    return _table(columns, schema, len(inputs))


def answers(results: Results, heuristic: str) -> pa.Table:
    moves = strings(results.move_offsets, results.move_text)
    columns = {
        "status": pa.array(_STATUS_NAMES).take(results.status),
        "moves": _with_nulls(moves, results.status != Status.SOLVED),
        "heuristic": pa.repeat(heuristic, len(results)),
    }
    for field in _NUMBERS:
        values = getattr(results, field.name)
        columns[field.name] = _with_nulls(pa.array(values, field.type), values == UNKNOWN)
    return _table(columns, ANSWER_SCHEMA, len(results))


def one_answer(**known: Any) -> pa.Table:
    return pa.Table.from_pylist([known], ANSWER_SCHEMA)


def answered(rows: pa.Table, positions: NDArray[np.intp], new: pa.Table) -> pa.Table:
    """`rows`, with the new answers in place of the old at these positions."""
    if len(positions) < len(rows):
        old = rows.select(ANSWER_SCHEMA.names).cast(ANSWER_SCHEMA)
        order = np.arange(len(rows))
        order[positions] = len(rows) + np.arange(len(positions))
        new = pa.concat_tables([old, new]).take(order)
    own, extra = rows.columns[:2], rows.columns[len(RESULT_SCHEMA) :]
    return pa.table([*own, *new.columns, *extra], schema=rows.schema)


def _with_nulls(values: pa.Array, is_null: NDArray[np.bool_]) -> pa.Array:
    if not is_null.any():
        return values
    validity = pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    return pa.Array.from_buffers(values.type, len(values), [validity, *values.buffers()[1:]])
