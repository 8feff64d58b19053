"""What the readers of all formats share."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Protocol, Self, TypeVar

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import ColumnPath, Layout
from pipeline.inputs.textfiles import TextBlock, TextLine, numbered, read_blocks, read_text
from pipeline.store.locations import Location
from pipeline.store.outages import StoreThreads

SAMPLE_ROWS = 1000
_S3_THREADS = 16  # each file costs a few round trips


class _Located(Protocol):
    @property
    def location(self) -> Location: ...


_File = TypeVar("_File", bound=_Located)
_Result = TypeVar("_Result")


def for_each(work: Callable[[_File], _Result], files: Sequence[_File]) -> Iterator[_Result]:
    if not any(file.location.on_s3 for file in files):
        yield from map(work, files)
        return
    pool = StoreThreads(_S3_THREADS)
    try:
        yield from pool.map(work, files)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def reading(location: object) -> Iterator[None]:
    """Report whatever goes wrong with an input as that input's fault."""
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError, RecursionError) as error:
        if isinstance(error, MemoryError):
            raise
        raise UsageError(f"{location} cannot be read: {error}") from None


def suffix(location: Location) -> str:
    """The file's extension, looking through that of its compression."""
    _, dot, extension = re.sub(r"\.(gz|bz2|xz|zst)$", "", location.name.lower()).rpartition(".")
    return extension if dot else ""


def text_blocks(location: Location) -> Generator[TextBlock, None, None]:
    with location.open() as file:
        yield from read_blocks(file, location)


def text_start(location: Location) -> str:
    """The first characters, even of a line that is longer than the limit."""
    with location.open() as file:
        return next(read_text(file, location), "")


def text_head(location: Location) -> list[TextLine]:
    """The first lines, by which a file's format is judged."""
    with closing(text_blocks(location)) as blocks:
        return list(islice(numbered(islice(blocks, 2)), SAMPLE_ROWS))


@dataclass(frozen=True)
class InputFile:
    location: Location
    layout: Layout

    def batches(self) -> Iterator[pa.Table | pa.RecordBatch]:
        """All rows in the file's own columns, a bounded number at a time."""
        raise NotImplementedError

    def tables(self, schema: pa.Schema) -> Iterator[pa.Table]:
        with reading(self.location):
            for batch in self.batches():
                if len(batch):
                    yield self.layout.conform(batch, schema)

    def with_layout(self, **changes: Any) -> Self:
        return replace(self, layout=replace(self.layout, **changes))

    def batches_of(self, name: str) -> Iterator[pa.Table | pa.RecordBatch]:
        """Like `batches`, but only this column is sure to be there."""
        return self.batches()

    def values(self, column: ColumnPath) -> Iterator[pa.Array | pa.ChunkedArray]:
        with reading(self.location):
            for batch in filter(len, self.batches_of(column.root)):
                yield column.of(self.layout.columns(batch))

    def has(self, column: ColumnPath) -> bool:
        """Whether the column exists. A path into JSON text does only if some row has it."""
        return not column.steps or holds_any(self.values(column))

    def beyond_bytes(self) -> dict[str, str]:
        """Hashes of whatever decides the rows besides the file's own bytes."""
        return {}

    def count_rows(self) -> int:
        with reading(self.location):
            return sum(map(len, self.batches()))


def holds_any(batches: Iterable[pa.Array | pa.ChunkedArray]) -> bool:
    return any(values.null_count < len(values) for values in batches)
