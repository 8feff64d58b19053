"""The columns of RUN/results, and how any output's columns grow and take in an input's."""

import pyarrow as pa

STATUSES = ("solved", "unsolvable", "too_long", "timeout", "node_limit", "invalid", "error")
RETRIED_STATUSES = ("timeout", "node_limit", "too_long", "error")
OPEN_STATUSES = ("timeout", "node_limit")  # the budget ran out
GIVEN_UP_STATUSES = (*OPEN_STATUSES, "error")

_ADDED = {b"knightshift": b"added"}


def added(name: str, kind: pa.DataType) -> pa.Field:
    """A column that the first release lacks. Its mark tells it from an old input's of that name."""
    return pa.field(name, kind, metadata=_ADDED)


def is_added(column: pa.Field) -> bool:
    return bool(_ADDED.items() <= (column.metadata or {}).items())


RESULT_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),
        ("board", pa.string()),
        ("status", pa.string()),
        ("length", pa.int32()),
        ("moves", pa.string()),
        ("lower_bound", pa.int32()),
        ("start_bound", pa.int32()),
        ("heuristic", pa.string()),
        ("initial_estimate", pa.int32()),
        ("iterations", pa.int32()),
        ("nodes_expanded", pa.int64()),
        ("nodes_generated", pa.int64()),
        ("nodes_before_last", pa.int64()),
        ("seconds", pa.float64()),
        ("message", pa.string()),
        added("upper_bound", pa.int32()),
        added("best_moves", pa.string()),
        added("nodes_by_bound", pa.list_(pa.field("element", pa.int64()))),  # Parquet's name
        added("goal", pa.string()),
    ]
)


def with_input_columns(own: pa.Schema, extra: pa.Schema) -> pa.Schema:
    """`own`, then `extra`; a name that is taken, in any letter case, gains `input_` until free."""
    taken = {name.casefold() for name in own.names}
    reserved = {name.casefold() for name in extra.names}  # a column with a free name keeps it
    columns = list(own)
    for column in extra:
        name = column.name
        while name.casefold() in taken or (name != column.name and name.casefold() in reserved):
            name = f"input_{name}"
        taken.add(name.casefold())
        columns.append(column.with_name(name).remove_metadata())
    return pa.schema(columns, own.metadata)
