"""The one reader of stored rows. Whichever version wrote them, they come in today's columns."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import KnightshiftError, UsageError
from pipeline.store.locations import Location
from pipeline.store.parquet import goal_in, open_parquet, stream_row_groups
from pipeline.store.parts import list_parts
from pipeline.store.schema import is_added, with_input_columns


class Damaged(UsageError):
    def __init__(self, place: object, cause: str) -> None:
        super().__init__(place, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]} is damaged: {self.cause}"


class StoredRows:
    """A file's rows under the columns `own`, found by name, and then the columns of its input."""

    def __init__(self, location: Location, file: pq.ParquetFile, own: pa.Schema) -> None:
        stored = file.schema_arrow
        self._file, self.goal, self.count = file, goal_in(stored), file.metadata.num_rows
        held = [column.name for column in own if _holds(stored, column)]
        for column in own:
            if column.name not in held and not is_added(column):
                raise Damaged(location, f"it has no column {column.name} of type {column.type}")
        others = pa.schema([column for column in stored if column.name not in held])
        self.schema, self.input_names = with_input_columns(own, others), others.names
        self._stored_names = {name: name for name in held}
        self._stored_names.update(zip(self.schema.names[len(own) :], others.names, strict=True))

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        schema = pa.schema(map(self.schema.field, columns or self.schema.names))
        needed = None if columns is None else sorted({*filter(None, map(self._source, schema))})
        for batch in stream_row_groups(self._file, range(self._file.num_row_groups), needed):
            yield pa.record_batch([self._column(batch, column) for column in schema], schema=schema)

    def _source(self, column: pa.Field) -> str | None:
        """Before there was an `upper_bound`, the only solutions known were the optimal ones."""
        stand_in = "length" if column.name == "upper_bound" else None
        return self._stored_names.get(column.name, stand_in)

    def _column(self, batch: pa.RecordBatch, column: pa.Field) -> pa.Array:
        if source := self._source(column):
            return batch[source]
        if column.name == "goal":
            return pa.repeat(pa.scalar(self.goal, column.type), len(batch))
        return pa.nulls(len(batch), column.type)


def _holds(stored: pa.Schema, column: pa.Field) -> bool:
    at = stored.get_field_index(column.name)
    if at < 0 or stored.field(at).type != column.type:
        return False
    return is_added(stored.field(at)) or not is_added(column)


@contextmanager
def open_rows(location: Location, own: pa.Schema) -> Iterator[StoredRows]:
    """Raises Damaged, there or while the rows are read, for a file that is at fault itself."""
    try:
        with open_parquet(location) as file:
            yield StoredRows(location, file, own)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        if isinstance(error, MemoryError | PermissionError) or "AWS Error" in str(error):
            raise KnightshiftError(f"cannot read {location}: {error}") from None
        raise Damaged(location, str(error).strip().partition("\n")[0]) from None


def read_rows(
    location: Location, own: pa.Schema, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    with open_rows(location, own) as rows:
        yield from rows.batches(columns)


def read_folder(
    folder: Location, own: pa.Schema, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """The rows of all its parts, in order."""
    for part in list_parts(folder):
        yield from read_rows(part.location, own, columns)
