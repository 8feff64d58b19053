"""Arrow columns as text, and that text as the plain arrays that compiled code takes."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

from solver.board.spellings import NUMBERED_SQUARES

_STRING_TYPES = pa.string(), pa.large_string(), pa.string_view()
_BYTES_TYPES = pa.binary(), pa.large_binary(), pa.binary_view()
_LIST_TYPES = (
    pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
)


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def value_counts(column: pa.Array | pa.ChunkedArray) -> dict[Any, int]:
    """Without nulls, in the order in which the values first appear."""
    values, counts = pc.value_counts(column.drop_null()).flatten()
    return dict(zip(values.to_pylist(), counts.to_pylist(), strict=True))


def string_buffers(column: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Offsets from 0, and the bytes they point into. Both are writable, as kernels expect."""
    _, offset_buffer, data_buffer = column.buffers()
    if not len(column):
        return np.zeros(1, np.int64), np.zeros(0, np.uint8)
    offsets = np.frombuffer(offset_buffer, np.int32, len(column) + 1, 4 * column.offset)
    data = np.frombuffer(data_buffer or b"", np.uint8)[offsets[0] : offsets[-1]]
    return np.subtract(offsets, offsets[0], dtype=np.int64), np.require(data, requirements="W")


def strings(offsets: NDArray[np.integer], data: NDArray[np.uint8]) -> pa.Array:
    return pa.StringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    )


def row_strings(rows: NDArray[np.uint8]) -> pa.Array:
    """A string from each row of a matrix."""
    return strings(np.arange(len(rows) + 1) * rows.shape[1], rows.reshape(-1))


def repeated(text: str | None, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(text, pa.string()), rows)


def json_text(value: object) -> str | None:
    """Text and null as they are, and any other value as JSON."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def with_whole_characters(value: Any) -> Any:
    """Text, or lists of it, with U+FFFD for half an emoji, as a limit on tokens leaves it."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return list(map(with_whole_characters, value)) if isinstance(value, list) else value


def is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if types.is_dictionary(kind) else kind
    return kind in _STRING_TYPES or types.is_null(kind) or is_bytes(kind)


def is_bytes(kind: pa.DataType) -> bool:
    return kind in _BYTES_TYPES or types.is_fixed_size_binary(kind)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LIST_TYPES) and not types.is_map(kind)  # MapType is a ListType


def holds_the_same(one: pa.DataType, other: pa.DataType) -> bool:
    """Whether the types differ only in how Arrow lays them out, as string and large_string do."""
    return bool(_plain(one) == _plain(other))


def _plain(kind: pa.DataType) -> pa.DataType:
    if kind in _STRING_TYPES:
        return pa.string()
    if kind in _BYTES_TYPES:
        return pa.binary()
    if types.is_list(kind) or types.is_large_list(kind):
        return pa.list_(kind.value_field.with_type(_plain(kind.value_type)))
    if types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type)) for field in kind])
    return kind


def holds_boards(kind: pa.DataType) -> bool:
    kind = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
    if not is_list(kind):
        return is_text(kind)
    item = kind.value_type.value_type if is_list(kind.value_type) else kind.value_type
    return bool(is_text(item) or types.is_integer(item) or types.is_floating(item))


def stored(array: pa.Array) -> pa.Array:
    """A tensor, say, as the list that holds it."""
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def board_text(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    array = stored(one_array(column))
    if not is_list(array.type):
        return as_text(array)
    text = _joined(array)
    if text.null_count == array.null_count:
        return text
    # A list with something else in it is written out, for the message and the results.
    unread = pc.and_(text.is_null(), array.is_valid())
    spelt = [json.dumps(items, default=repr) for items in array.filter(unread).to_pylist()]
    return pc.replace_with_mask(text, unread, pa.array(spelt, pa.string()))


def as_text(array: pa.Array) -> pa.Array:
    """Any kind of string or bytes as valid text; bytes that are not UTF-8 are spelt out."""
    if types.is_dictionary(array.type):
        return as_text(array.dictionary).take(array.indices)
    raw = array.cast(pa.binary())  # Parquet does not check that strings are UTF-8
    try:
        return raw.cast(pa.string())
    except pa.ArrowInvalid:
        texts = [item and item.decode(errors="backslashreplace") for item in raw.to_pylist()]
        return pa.array(texts, pa.string())


def _joined(lists: pa.Array) -> pa.Array:
    """Null for a list that holds anything but squares or rows."""
    items = lists.flatten()
    sizes = pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    if is_list(items.type) or is_text(items.type):
        parts = _joined(items) if is_list(items.type) else as_text(items)
        rows = pa.ListArray.from_arrays(offsets, parts)
        run_together = pc.binary_join(rows, "")
        are_squares = pc.equal(pc.utf8_length(run_together), sizes)
        text = pc.if_else(are_squares, run_together, pc.binary_join(rows, "/"))
        return pc.if_else(lists.is_valid(), text, None)
    numbers = items.to_numpy(zero_copy_only=False)
    symbols = np.zeros(len(numbers), np.uint8)
    for number, symbol in NUMBERED_SQUARES.items():
        symbols += (numbers == number) * np.uint8(ord(symbol))
    readable = lists.is_valid().to_numpy(zero_copy_only=False)
    readable[np.searchsorted(offsets, np.flatnonzero(symbols == 0), "right") - 1] = False
    return pc.if_else(readable, strings(offsets, symbols), None)
