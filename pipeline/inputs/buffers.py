"""Arrow strings as the plain arrays that compiled code takes, and back, without copying text."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def one_array(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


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
