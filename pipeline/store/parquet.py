"""Parquet as a stream, so that no row group has to fit in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY

BATCH_ROWS = 65_536
BATCH_BYTES = 16 * 2**20
_READ_BUFFER = 2**20


@contextmanager
def open_parquet(location: Location) -> Iterator[pq.ParquetFile]:
    with location.open() as file:
        yield pq.ParquetFile(
            file, buffer_size=_READ_BUFFER, pre_buffer=False, page_checksum_verification=True
        )


def stream_row_groups(
    file: pq.ParquetFile, groups: Sequence[int], columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    for group in groups:  # one by one, since pyarrow keeps what it has read until a call ends
        metadata = file.metadata.row_group(group)
        fitting = BATCH_BYTES * metadata.num_rows // max(metadata.total_byte_size, 1)
        batch_rows = min(max(fitting, 1), BATCH_ROWS)
        yield from file.iter_batches(batch_rows, [group], columns, use_threads=False)


def goal_in(schema: pa.Schema) -> str | None:
    goal = (schema.metadata or {}).get(GOAL_KEY)
    return None if goal is None else str(goal.decode(errors="replace"))
