"""Result rows as Arrow tables, built a column at a time."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.buffers import one_array, strings
from pipeline.store.schema import RESULT_SCHEMA
from solver.results import UNKNOWN, Results, Status

Columns = Mapping[str, pa.Array]

# What a search fills in; `row`, `board` and the input's own columns stay as they are.
ANSWER_SCHEMA = pa.schema(field for field in RESULT_SCHEMA if field.name not in ("row", "board"))

_STATUS_NAMES = pa.array(status.name.lower() for status in Status)
_NUMBERS = [field.name for field in ANSWER_SCHEMA if field.type != pa.string()]


def _filled_up(columns: Columns, schema: pa.Schema, length: int) -> dict[str, pa.Array]:
    """Columns that are not given are null."""
    return {
        f.name: columns[f.name] if f.name in columns else pa.nulls(length, f.type) for f in schema
    }


def unsearched_rows(inputs: pa.Table, first: int, schema: pa.Schema) -> pa.Table:
    columns = {"row": pa.array(np.arange(first, first + len(inputs))), "board": inputs[0]}
    columns.update(zip(schema.names[len(RESULT_SCHEMA) :], inputs.columns[1:], strict=True))
    return pa.table(_filled_up(columns, schema, len(inputs)), schema)


def answers(results: Results, heuristic: str) -> Columns:
    moves = strings(results.move_offsets, results.move_text)
    columns = {
        "status": _STATUS_NAMES.take(results.status),
        "moves": _with_nulls(moves, results.status != Status.SOLVED),
        "heuristic": pa.repeat(heuristic, len(results)),
    }
    for name in _NUMBERS:
        values = getattr(results, name)
        columns[name] = _with_nulls(pa.array(values), values == UNKNOWN)
    return _filled_up(columns, ANSWER_SCHEMA, len(results))


def one_answer(**known: object) -> Columns:
    return {field.name: pa.array([known.get(field.name)], field.type) for field in ANSWER_SCHEMA}


def replaced(rows: pa.Table, positions: NDArray[np.intp], new: Columns) -> pa.Table:
    """`rows`, with new values at these rising positions."""
    if len(positions) < len(rows):
        mask = np.zeros(len(rows), np.bool_)
        mask[positions] = True
        new = {name: pc.replace_with_mask(one_array(rows[name]), mask, new[name]) for name in new}
    return pa.table(dict(zip(rows.column_names, rows.columns, strict=True), **new), rows.schema)


def _with_nulls(values: pa.Array, is_null: NDArray[np.bool_]) -> pa.Array:
    if not is_null.any():
        return values
    validity = pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    return pa.Array.from_buffers(values.type, len(values), [validity, *values.buffers()[1:]])
