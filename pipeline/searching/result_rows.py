"""Result rows as Arrow tables, built a column at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import strings
from pipeline.store.schema import RESULT_SCHEMA
from solver.results import STATUS_NAMES, UNKNOWN, Lists, Results, bound_columns
from solver.sharing import by_bound

Columns = Mapping[str, pa.Array | pa.ChunkedArray]

# What a search fills in. The question and the input's own columns stay as they are.
ANSWER_SCHEMA = pa.schema(f for f in RESULT_SCHEMA if f.name not in ("row", "board", "goal"))

_STATUS_NAMES = pa.array(STATUS_NAMES)
_ADDED_UP = ("nodes_expanded", "nodes_generated", "seconds")
_BY_BOUND = pa.schema(
    map(RESULT_SCHEMA.field, ["start_bound", "iterations", "nodes_before_last", "nodes_by_bound"])
)


def table_of(columns: Columns, schema: pa.Schema, length: int) -> pa.Table:
    """Columns that are not given are null, and those that the schema lacks are left out."""
    return pa.Table.from_arrays(
        [columns[f.name] if f.name in columns else pa.nulls(length, f.type) for f in schema],
        schema=schema,
    )


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns, strict=True))


def answers(results: Results, heuristic: str) -> pa.Table:
    columns = {name: _in_arrow(name, column) for name, column in results.columns().items()}
    columns["status"] = _STATUS_NAMES.take(columns["status"])
    columns["heuristic"] = pa.repeat(heuristic, len(results))
    return table_of(columns, ANSWER_SCHEMA, len(results))


def replaced(rows: pa.Table, positions: NDArray[np.intp], new: pa.Table) -> pa.Table:
    """`rows`, with the values of `new` at these rising positions."""
    if len(positions) < len(rows):
        order = np.arange(len(rows))
        order[positions] = len(rows) + np.arange(len(positions))
        new = pa.concat_tables([rows.select(new.column_names), new]).take(order)
    return table_of(columns_of(rows) | columns_of(new), rows.schema, len(rows))


def with_earlier_effort(old: pa.Table, new: pa.Table) -> pa.Table:
    """The two hold the same rows. A search that was given up has no statistics, and adds none."""
    sums = {n: pc.coalesce(pc.add(old[n], new[n]), new[n], old[n]) for n in _ADDED_UP}
    was_given_up = new["nodes_expanded"].is_null()
    for name in "initial_estimate", *_BY_BOUND.names:
        sums[name] = pc.if_else(was_given_up, old[name], new[name])
    both = np.flatnonzero(pc.and_(*(each["nodes_by_bound"].is_valid() for each in (old, new))))
    pairs = (each.select(_BY_BOUND.names).take(both).to_pylist() for each in (old, new))
    merged = []
    for before, now in zip(*pairs, strict=True):
        (nodes := by_bound(before)).update(by_bound(now))
        merged.append(bound_columns(nodes, now["start_bound"]))
    summed = table_of(columns_of(new) | sums, new.schema, len(new))
    return replaced(summed, both, pa.Table.from_pylist(merged, _BY_BOUND))


def without_users_proofs(rows: pa.Table) -> pa.Table:
    """What a user's estimate proved is open again. Its solutions stay, as the best known."""
    by_user = pc.match_substring(rows["heuristic"], ":").fill_null(False)
    positions = np.flatnonzero(by_user)
    old = rows.select(["upper_bound", "moves", "best_moves"]).take(positions)
    kept = {"upper_bound": old[0], "best_moves": pc.coalesce(old[1], old[2])}
    return replaced(rows, positions, table_of(kept, ANSWER_SCHEMA, len(positions)))


def _in_arrow(name: str, column: NDArray[Any] | Lists) -> pa.Array:
    if not isinstance(column, Lists):
        return _with_nulls(pa.array(column), column == UNKNOWN)
    (offsets, values, is_null), kind = column, ANSWER_SCHEMA.field(name).type
    if is_null.all():
        return pa.nulls(len(is_null), kind)
    if kind == pa.string():
        return _with_nulls(strings(offsets, values), is_null)
    return pa.ListArray.from_arrays(offsets, values, kind, mask=pa.array(is_null))


def _with_nulls(values: pa.Array, is_null: NDArray[np.bool_]) -> pa.Array:
    if not is_null.any():
        return values
    validity = pa.py_buffer(np.packbits(~is_null, bitorder="little"))
    return pa.Array.from_buffers(values.type, len(values), [validity, *values.buffers()[1:]])
