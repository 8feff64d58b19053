"""A stream of rows as one table that takes no memory, to be the source of a single job."""

import mmap
import tempfile
from collections.abc import Iterable

import pyarrow as pa


def spooled(tables: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    """It is mapped from a temporary file, which has no name and so cannot be left behind."""
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for table in tables:
                writer.write_table(table)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
