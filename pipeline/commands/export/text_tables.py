"""Arrow tables as CSV and JSON Lines, a column at a time."""

from collections.abc import Sequence
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv, types

from pipeline.inputs.buffers import one_array, string_buffers
from pipeline.inputs.cells import as_text, is_text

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
    parts: list[Any] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        parts += [("," if parts else "{") + _dumps(name) + ":", _json(column).fill_null("null")]
    return string_buffers(pc.binary_join_element_wise(*parts, "}\n", ""))[1].tobytes()


def _guarded(text: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(risky).as_py():
        return text
    risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def _is_structured(kind: pa.DataType) -> bool:
    return bool(types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType))


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Numbers and booleans as they are, and all else as text."""
    array = one_array(column)
    if is_text(array.type):
        return as_text(array)
    if types.is_dictionary(array.type):
        return _plain(array.dictionary_decode())
    if _is_structured(array.type):
        return _dumped(array)
    return array.cast(pa.string()) if types.is_temporal(array.type) else array


def _json(column: pa.ChunkedArray) -> pa.Array:
    array = _plain(column)
    if _is_structured(column.type):
        return array
    if types.is_floating(array.type):
        array = array.cast(pa.float32()) if types.is_float16(array.type) else array
        text = pc.if_else(pc.is_finite(array), array, None).cast(pa.string())
        is_whole = pc.utf8_is_digit(pc.utf8_ltrim(text, "-"))
        return pc.if_else(is_whole, pc.binary_join_element_wise(text, ".0", ""), text)
    if not is_text(array.type):
        return array.cast(pa.string())
    if pc.any(pc.match_substring_regex(array, _NEEDS_ESCAPE)).as_py():
        return _dumped(array)
    return pc.binary_join_element_wise('"', array, '"', "")


def _dumped(array: pa.Array) -> pa.Array:
    values = array.to_pylist()
    return pa.array([None if value is None else _dumps(value) for value in values], pa.string())


def _dumps(value: Any) -> str:
    """NaN and the infinities, which JSON lacks, become null."""
    return msgspec.json.encode(value, enc_hook=str).decode()
