"""Reads a few columns of many Parquet files, a batch at a time, and finds rows again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.measures.distribution import Floats
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts
from pipeline.store.reader import read_rows
from pipeline.store.schema import RESULT_SCHEMA

Figures = dict[str, Any]

LISTED = 10  # rows in a table of examples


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

    def by_goal(self, goals: Goals) -> Iterator[tuple[str, "Chunk"]]:
        """The rows under each of the goals' labels; nothing if there is only one goal."""
        for label, rows in goals.by_label(self.batch):
            yield label, Chunk(self.file, self.offsets[rows], self.batch.take(rows))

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


class Leaders:
    """Ranks by one column, then by another, then by who came first. A null score is out."""

    def __init__(self) -> None:
        self._best: list[tuple[float, float, Bookmark]] = []

    def add(self, chunk: Chunk, score: str, tie_break: str) -> None:
        least = self._best[-1][0] if len(self._best) == LISTED else -np.inf
        rivals = chunk.where(chunk.numbers(score) >= least)
        scores, ties = rivals.numbers(score), np.nan_to_num(rivals.numbers(tie_break))
        top = np.lexsort((-ties, -scores))[:LISTED]
        self._best += zip(scores[top], ties[top], rivals.marks(top), strict=True)
        self._best = sorted(self._best, key=lambda leader: leader[:2], reverse=True)[:LISTED]

    @property
    def marks(self) -> list[Bookmark]:
        return [mark for _, _, mark in self._best]
