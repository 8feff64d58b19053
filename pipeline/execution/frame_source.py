"""A table in the driver's memory as the source of a job."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

_SLICE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class FrameSource:
    table: pa.Table

    @property
    def rows(self) -> int:
        return len(self.table)

    @property
    def boundaries(self) -> Sequence[int]:
        return ()

    def slice(self, first: int, end: int) -> "FrameSource":
        rows = self.table[first:end]
        return FrameSource(rows[: max(len(rows) * _SLICE_BYTES // max(rows.nbytes, 1), 1)])

    def read(self) -> pa.Table:
        return self.table

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle alone would send the whole of the buffers that a slice points into."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.table.schema) as writer:
            writer.write_table(self.table)
        return _unpickled, (sink.getvalue(),)


def _unpickled(stream: pa.Buffer) -> FrameSource:
    return FrameSource(pa.ipc.open_stream(stream).read_all())
