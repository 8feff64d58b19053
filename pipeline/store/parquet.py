"""Parquet as a stream, so that no row group has to fit in memory."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import types

from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY

BATCH_ROWS = 65_536
BATCH_BYTES = 16 * 2**20
SLICE_BYTES = 64 * 2**20  # about the most that one task reads
SAFE_BYTES = 128 * 2**20  # a row group up to this size cannot hold a harmful batch
_READ_BUFFER = 2**20
_CAUTIOUS_ROWS = 16  # read at once, where any row may be much wider than the mean
_MOST_READS = 2**14  # of one row group
_FIXED_WIDTH = 8  # bytes, of a number or of a string's offset


@contextmanager
def open_parquet(location: Location, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    """The text columns in `dictionaries` come dictionary-encoded, which suits repeated values."""
    with location.open() as source:
        file = _reader(source, None, ())
        paths = (
            {file.schema.column(at).path for at in range(len(file.schema))} if dictionaries else ()
        )
        if wanted := [name for name in dictionaries if name in paths]:
            file = _reader(source, file.metadata, wanted)
        file.source = source
        yield file


def _reader(
    source: pa.NativeFile, metadata: pq.FileMetaData | None, dictionaries: Sequence[str | int]
) -> pq.ParquetFile:
    return pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=dictionaries,
        buffer_size=_READ_BUFFER,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit="us",  # in nanoseconds, Spark's 9999-12-31 wraps round
    )


def stream_row_groups(
    file: pq.ParquetFile, groups: Sequence[int], columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Batches of about BATCH_BYTES at most, once decoded."""
    for group in groups:  # one by one, since pyarrow keeps what it has read until a call ends
        rows, size = file.metadata.row_group(group).num_rows, _size(file, group, columns)
        at_once = min(max(int(BATCH_BYTES * rows / max(size.known, 1)), 1), BATCH_ROWS)
        if size.most <= SAFE_BYTES:
            yield from file.iter_batches(at_once, [group], columns, use_threads=False)
        else:
            few = min(at_once, max(_CAUTIOUS_ROWS, rows // _MOST_READS))
            batches = file.iter_batches(few, [group], columns, use_threads=False)
            yield from map(pa.concat_batches, gathered(batches, at_once))


def gathered(batches: Iterable[pa.Table], most_rows: int) -> Iterator[list[pa.Table]]:
    """Small tables or record batches, in runs of at most so many rows and BATCH_BYTES."""
    held: list[pa.Table] = []
    rows = size = 0
    for batch in batches:
        if held and (
            rows + len(batch) > most_rows or size + batch.get_total_buffer_size() > BATCH_BYTES
        ):
            yield held
            held, rows, size = [], 0, 0
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
    if held:
        yield held


class _Size(NamedTuple):
    known: int
    most: float  # infinite if an encoding hides part of it


def decoded_size(file: pq.ParquetFile, group: int) -> float:
    """The most bytes that a row group takes in memory. Its stated size counts a value once."""
    return _size(file, group, None).most


def _size(file: pq.ParquetFile, group: int, columns: Sequence[str] | None) -> _Size:
    metadata, size, is_hidden = file.metadata.row_group(group), 0, False
    for at in range(metadata.num_columns):
        chunk = metadata.column(at)
        if columns is not None and not chunk.path_in_schema.startswith(tuple(columns)):
            continue
        stated, longest = chunk.total_uncompressed_size, file.schema.column(at).length
        if chunk.physical_type == "BYTE_ARRAY":
            is_hidden |= "DELTA_BYTE_ARRAY" in chunk.encodings
            longest = stated if any("DICTIONARY" in name for name in chunk.encodings) else 0
            if longest * chunk.num_values > BATCH_BYTES:  # else it is not worth a look
                longest = _longest_entry(file, group, at)
        is_hidden |= longest is None
        size += stated + chunk.num_values * max(longest or 0, _FIXED_WIDTH)
    return _Size(size, math.inf if is_hidden else size)


def _longest_entry(file: pq.ParquetFile, group: int, column: int) -> int | None:
    """Of a column's dictionary, which comes whole with its first value."""
    reader = _reader(file.source, file.metadata, [column]).reader
    for batch in reader.iter_batches(_CAUTIOUS_ROWS, [group], [column], use_threads=False):
        values = batch[0]
        while types.is_nested(values.type):
            values = values.field(0) if types.is_struct(values.type) else values.values
        if not types.is_dictionary(values.type):
            return None  # an extension type
        if len(values.dictionary) or values.null_count:
            return int(pc.max(pc.binary_length(values.dictionary)).as_py() or 0)
    return 0


def goal_in(schema: pa.Schema) -> str | None:
    goal = (schema.metadata or {}).get(GOAL_KEY)
    return None if goal is None else str(goal.decode(errors="replace"))
