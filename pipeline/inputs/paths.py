"""Which column a name means. `doc.board` and `responses.0` reach inside a column."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from pipeline.errors import UsageError
from pipeline.inputs.buffers import one_array
from pipeline.inputs.cells import as_text, is_list, is_text, stored
from solver.board.spellings import to_ascii

_NAMES_SHOWN = 20
_POSITION = re.compile(r"-?[0-9]{1,9}")


class Column(NamedTuple):
    root: str  # a column of the table
    steps: tuple[str, ...]  # from there: a field, a key, or a position in a list
    type: pa.DataType

    @property
    def name(self) -> str:
        return ".".join([self.root, *self.steps])

    def of(self, table: pa.Table | Mapping[str, pa.Array]) -> pa.Array | pa.ChunkedArray:
        """Null where a row lacks it."""
        return _descend(table[self.root], self.steps)


def name_key(name: str) -> str:
    """What is left of a column's name without letter case and stray spaces."""
    return to_ascii(name).strip().casefold()


def list_names(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_NAMES_SHOWN]) or "none"
    return shown + ", ..." * (len(names) > _NAMES_SHOWN)


def find_column(names: Sequence[str], wanted: str, place: object) -> int | None:
    """The column of exactly that name, else of that name in another letter case."""
    found = [at for at, name in enumerate(names) if name == wanted] or [
        at for at, name in enumerate(names) if name_key(name) == name_key(wanted)
    ]
    if len(found) > 1:
        rivals = list_names([names[at] for at in found])
        raise UsageError(f"{place} has several columns that could be {wanted!r}: {rivals}")
    return found[0] if found else None


def roots(path: str) -> list[str]:
    """The columns that a path may start in, likeliest first: a name may hold dots too."""
    return [path.rsplit(".", cut)[0] for cut in range(path.count(".") + 1)]


def find_path(schema: pa.Schema, path: str, place: object) -> Column | None:
    for root in roots(path):
        if (at := find_column(schema.names, root, place)) is None:
            continue
        field, steps = schema.field(at), tuple(path[len(root) :].split(".")[1:])
        if not steps:
            return Column(field.name, (), field.type)
        if (inner := _descend(pa.nulls(0, field.type), steps)) is not None:
            return Column(field.name, steps, inner.type)
    return None


def no_such_column(place: object, path: str, flag: str, others: pa.Schema) -> UsageError:
    return UsageError(
        f"{place} has no column {path!r} for {flag}; "
        f"besides the boards it has {list_names(others.names)}"
    )


def _descend(column: pa.Array | pa.ChunkedArray, steps: Sequence[str]) -> pa.Array | None:
    """None if the type has no such part."""
    if not steps:
        return column
    array, step = stored(one_array(column)), steps[0]
    if is_text(array.type):
        return pa.array([_in_json(text, steps) for text in as_text(array).to_pylist()], pa.string())
    if types.is_struct(array.type):
        at = find_column(array.type.names, step, "a record")
        return None if at is None else _descend(pc.struct_field(array, [at]), steps[1:])
    if types.is_map(array.type) and is_text(array.type.key_type):
        return _descend(
            pc.map_lookup(array, pa.scalar(step, array.type.key_type), "first"), steps[1:]
        )
    if is_list(array.type) and _POSITION.fullmatch(step):
        sizes = pc.list_value_length(array).fill_null(0).to_numpy().astype(np.int64)
        within = int(step) + sizes * (int(step) < 0)
        items = pa.array(sizes.cumsum() - sizes + within, mask=(within < 0) | (within >= sizes))
        inner = _descend(array.flatten(), steps[1:])
        if inner is not None:
            return (as_text(inner) if is_text(inner.type) else inner).take(items)
    return None


def _in_json(text: str | None, steps: Sequence[str]) -> str | None:
    """CSV and JSON Lines keep records as JSON text."""
    try:
        value = reduce(_json_step, steps, json.loads(text or "null"))
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()  # JSON may hold half a character


def _json_step(value: Any, step: str) -> Any:
    if isinstance(value, list):
        return value[int(step)]
    if isinstance(value, dict) and step not in value:
        return {name_key(key): item for key, item in value.items()}[name_key(step)]
    return value[step]
