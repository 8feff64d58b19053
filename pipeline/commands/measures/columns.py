"""Reads a few columns of many Parquet files, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pipeline.commands.measures.distribution import Floats
from pipeline.errors import UsageError
from pipeline.inputs.parquet import open_parquet, stream_row_groups
from pipeline.store.locations import Location


class Place(NamedTuple):
    """Where a row lies."""

    file: Location
    offset: int


class Chunk(NamedTuple):
    start: Place
    batch: pa.RecordBatch

    def place(self, index: int) -> Place:
        return Place(self.start.file, self.start.offset + int(index))

    def numbers(self, column: str) -> Floats:
        """With NaN for null."""
        return np.asarray(self.batch[column].to_numpy(zero_copy_only=False), np.float64)

    def holds(self, column: str, text: str) -> NDArray[np.bool_]:
        matches = pc.equal(self.batch[column], text).fill_null(False)
        return np.asarray(matches.to_numpy(zero_copy_only=False))

    def counts(self, column: str) -> dict[Any, int]:
        counted = self.batch[column].drop_null().value_counts().to_pylist()
        return {each["values"]: each["counts"] for each in counted}


@contextmanager
def _opened(location: Location, columns: Sequence[str]) -> Iterator[pq.ParquetFile]:
    try:
        with open_parquet(location) as file:
            if missing := [name for name in columns if name not in file.schema_arrow.names]:
                raise UsageError(f"{location} is damaged: it has no column {missing[0]}")
            yield file
    except (pa.ArrowException, OSError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot read {location}: {cause}") from None


def column_names(location: Location) -> list[str]:
    with _opened(location, ()) as file:
        return list(file.schema_arrow.names)


def stream(files: Iterable[Location], columns: Sequence[str]) -> Iterator[Chunk]:
    for location in files:
        with _opened(location, columns) as file:
            offset = 0
            for batch in stream_row_groups(file, range(file.num_row_groups), columns):
                yield Chunk(Place(location, offset), batch)
                offset += len(batch)


def fetch(places: Sequence[Place], columns: Sequence[str]) -> list[dict[str, Any]]:
    """A few rows, in the order asked for. Each file is read once, and no further than needed."""
    rows: dict[Place, dict[str, Any]] = {}
    for file in {place.file for place in places}:
        wanted = {place.offset for place in places if place.file == file}
        for (_, first), batch in stream([file], columns):
            for offset in [each for each in wanted if each < first + len(batch)]:
                rows[Place(file, offset)] = batch.slice(offset - first, 1).to_pylist()[0]
                wanted.remove(offset)
            if not wanted:
                break
    return [rows[place] for place in places]
