"""What the readers of all formats share."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import Layout
from pipeline.inputs.textfiles import Block, Line, numbered, read_blocks
from pipeline.store.locations import Location

SAMPLE_ROWS = 1000


@contextmanager
def reading(location: object) -> Iterator[None]:
    """Report whatever goes wrong with an input as that input's fault."""
    try:
        yield
    except (OSError, pa.ArrowException, UnicodeError, RecursionError) as error:
        if isinstance(error, MemoryError):
            raise
        raise UsageError(f"{location} cannot be read: {error}") from None


def text_blocks(location: Location) -> Generator[Block, None, None]:
    with location.open() as file:
        yield from read_blocks(file, location)


def text_head(location: Location) -> list[Line]:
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
