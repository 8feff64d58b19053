"""Arrow tables as CSV and JSON Lines, a column at a time."""

import binascii
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, types

from pipeline.inputs.arrays import (
    as_text,
    is_bytes,
    is_text,
    one_array,
    stored,
    string_buffers,
    strings,
)

# Spreadsheets look past leading spaces, and some take the full-width signs too.
_FORMULA = r"^([\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
_NEEDS_ESCAPE = r'["\\\x00-\x1f]'


def csv_header(names: Sequence[str]) -> bytes:
    return csv_rows(pa.table([[name] for name in names], names))


def csv_rows(table: pa.Table) -> bytes:
    """Text that a spreadsheet would run as a formula gains a leading apostrophe."""
    columns = [_plain(column) for column in table.columns]
    guarded = [_guarded(column) if is_text(column.type) else column for column in columns]
    sink = pa.BufferOutputStream()
    csv.write_csv(
        pa.table(guarded, table.column_names), sink, csv.WriteOptions(include_header=False)
    )
    return bytes(sink.getvalue())


def json_lines(table: pa.Table) -> bytes:
    values = [_json(column).fill_null("null") for column in table.columns]
    return string_buffers(_join(_objects(table.column_names, values), "\n"))[1].tobytes()


def _guarded(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, _join("'", text), text)


def _unwrapped(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Without the dictionary or the extension type that it came in."""
    array = one_array(column)
    if types.is_dictionary(array.type):
        return _unwrapped(array.dictionary).take(array.indices)
    if array.type == pa.uuid():
        return pa.array([value and str(value) for value in array.to_pylist()], pa.string())
    return array.cast(pa.int8()).cast(pa.bool_()) if array.type == pa.bool8() else stored(array)


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Numbers and booleans as they are, and all else as text."""
    array = _unwrapped(column)
    if is_bytes(array.type):
        return _hexadecimal(array.cast(pa.binary()))
    if is_text(array.type):
        return as_text(array)
    if types.is_nested(array.type):
        return _json(array)
    if types.is_timestamp(array.type) and array.type.tz:
        return _zoned(array)
    return array.cast(pa.string()) if types.is_temporal(array.type) else array


def _zoned(times: pa.Array) -> pa.Array:
    utc = times.cast(pa.timestamp(times.type.unit)).cast(pa.string())
    try:
        local = times.cast(pa.string())
    except pa.ArrowInvalid:  # a zone that this machine does not know
        local = _join(utc, "Z")
    # Past the year 32767 the first gives "<value out of range: N>", but the second wraps round.
    return pc.if_else(pc.starts_with(utc, "<"), utc, local)


def _hexadecimal(array: pa.Array) -> pa.Array:
    offsets, data = string_buffers(array)
    digits = np.frombuffer(binascii.hexlify(data.data), np.uint8)
    return pc.if_else(array.is_valid(), strings(2 * offsets, digits), None)


def _json(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Null where the value is. Python's own types could not hold every date and time."""
    array = _unwrapped(column)
    if types.is_nested(array.type):
        return pc.if_else(array.is_valid(), _json_of_nested(array), None)
    array = _plain(array)
    if types.is_floating(array.type):
        array = array.cast(pa.float32()) if types.is_float16(array.type) else array
        text = pc.if_else(pc.is_finite(array), array, None).cast(pa.string())
        is_whole = pc.utf8_is_digit(pc.utf8_ltrim(text, "-"))
        return pc.if_else(is_whole, _join(text, ".0"), text)
    if not is_text(array.type):
        return array.cast(pa.string())
    if pc.any(pc.match_substring_regex(array, _NEEDS_ESCAPE)).as_py():
        return pa.array([text if text is None else _quoted(text) for text in array.to_pylist()])
    return _join('"', array, '"')


def _json_of_nested(array: pa.Array) -> pa.Array:
    if types.is_struct(array.type):
        return _objects(array.type.names, list(map(_inner_json, array.flatten())))
    if types.is_map(array.type):  # as pairs, since a key need not be text
        array = array.cast(pa.list_(array.type.field(0)))
        keys, values = map(_inner_json, array.flatten().flatten())
        items = _join("[", keys, ",", values, "]")
    else:
        items = _inner_json(array.flatten())
    ends = np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy())
    lists = pa.ListArray.from_arrays(np.append(0, ends).astype(np.int32), items)
    return _join("[", pc.binary_join(lists, ","), "]")


def _inner_json(array: pa.Array) -> pa.Array:
    exact = array.cast(pa.string()) if types.is_decimal(array.type) else array
    return _json(exact).fill_null("null")


def _objects(names: Sequence[str], values: Sequence[pa.Array]) -> pa.Array:
    parts: list[Any] = []
    for name, column in zip(names, values, strict=True):
        parts += [("," if parts else "{") + _quoted(name) + ":", column]
    return _join(*parts, "}")


def _join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()
