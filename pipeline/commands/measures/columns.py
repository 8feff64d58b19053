"""Reads a few columns of many Parquet files, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.measures.distribution import Floats
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts
from pipeline.store.reader import read_rows
from pipeline.store.schema import RESULT_SCHEMA

Figures = dict[str, Any]


class Bookmark(NamedTuple):
    """Where a row lies."""

    file: Location
    offset: int


class Chunk(NamedTuple):
    file: Location
    offsets: NDArray[np.intp]  # of its rows in the file
    batch: pa.RecordBatch

    def marks(self, positions: NDArray[np.intp] | slice) -> list[Bookmark]:
        return [Bookmark(self.file, offset) for offset in self.offsets[positions].tolist()]

    def where(self, wanted: NDArray[np.bool_]) -> "Chunk":
        if wanted.all():
            return self
        return Chunk(self.file, self.offsets[wanted], self.batch.filter(wanted))

    def by(self, column: str) -> Iterator[tuple[Any, "Chunk"]]:
        """The rows of each value."""
        return ((value, self.where(self.holds(column, value))) for value in self.counts(column))

    def numbers(self, column: str) -> Floats:
        """With NaN for null."""
        return np.asarray(self.batch[column].to_numpy(zero_copy_only=False), np.float64)

    def holds(self, column: str, text: str) -> NDArray[np.bool_]:
        matches = pc.equal(self.batch[column], text).fill_null(False)
        return np.asarray(matches.to_numpy(zero_copy_only=False))

    def counts(self, column: str) -> dict[Any, int]:
        counted = self.batch[column].drop_null().value_counts().to_pylist()
        return {each["values"]: each["counts"] for each in counted}


def stream(
    files: Iterable[Location], columns: Sequence[str], own: pa.Schema = RESULT_SCHEMA
) -> Iterator[Chunk]:
    for location in files:
        offset = 0
        for batch in read_rows(location, own, columns):
            yield Chunk(location, np.arange(offset, offset + len(batch)), batch)
            offset += len(batch)


def fetch(
    marks: Sequence[Bookmark], columns: Sequence[str], own: pa.Schema = RESULT_SCHEMA
) -> list[Figures]:
    """A few rows, in the order asked for. Each file is read once, and no further than needed."""
    rows: dict[Bookmark, Figures] = {}
    for file in {mark.file for mark in marks}:
        offsets = [mark.offset for mark in marks if mark.file == file]
        for chunk in stream([file], columns, own):
            wanted = chunk.where(np.isin(chunk.offsets, offsets))
            rows.update(zip(wanted.marks(slice(None)), wanted.batch.to_pylist(), strict=True))
            if chunk.offsets[-1] >= max(offsets):
                break
    return [rows[mark] for mark in marks]


def result_files(folder: Location) -> list[Location]:
    return [part.location for part in list_parts(folder / layout.RESULTS)]
