"""What the executor needs to know about a piece of work."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from pipeline.errors import KnightshiftError
from pipeline.store.parquet import SLICE_BYTES

Totals = dict[str, float]  # counts and sums, which add up across parts

WORKER_MEMORY = 256  # MiB for a worker's code and rows, besides what its job asks for


class Slice(Protocol):
    """Small and picklable; read on a worker."""

    def read(self) -> Any:
        """A table may hold only the first rows, one at least; the rest are asked for again."""


class Source(Protocol):
    """Numbered rows. It stays in the driver."""

    @property
    def rows(self) -> int: ...

    @property
    def boundaries(self) -> Sequence[int]:
        """The sorted rows at which a slice is cheap to start."""

    def slice(self, first: int, end: int) -> Slice: ...


@dataclass(frozen=True)
class Numbers:
    """The source of a job that reads nothing: a slice of it is a `range`."""

    rows: int
    first: int = 0
    boundaries: Sequence[int] = ()

    def slice(self, first: int, end: int) -> "Numbers":
        return Numbers(end - first, self.first + first)

    def read(self) -> range:
        return range(self.first, self.first + self.rows)


@dataclass(frozen=True)
class FrameSource:
    """A table in the driver's memory."""

    table: pa.Table
    boundaries: Sequence[int] = ()

    @property
    def rows(self) -> int:
        return len(self.table)

    def slice(self, first: int, end: int) -> "FrameSource":
        rows = self.table[first:end]
        return FrameSource(rows[: max(len(rows) * SLICE_BYTES // max(rows.nbytes, 1), 1)])

    def read(self) -> pa.Table:
        return self.table

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle alone would send the whole of the buffers that a slice points into."""
        return _unpickled, (to_ipc(self.table),)


def _unpickled(stream: bytes) -> FrameSource:
    return FrameSource(pa.ipc.open_stream(stream).read_all())


def to_ipc(table: pa.Table) -> bytes:
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


class Output(NamedTuple):
    """The output for the next `rows` rows of the source. The table may have any length."""

    rows: int
    table: pa.Table | None = None
    note: str = ""  # about the row in hand, for the progress line
    found: Any = None  # about the same row, for `give_up` if the task is killed


class GiveUp(NamedTuple):
    """Why a row was given up."""

    status: str  # timeout or error
    message: str
    found: Any = None  # the last that a killed task said of it


class Job:
    """Turns rows of a source into rows of Parquet. It is pickled, and sent once to each worker.

    Large NumPy arrays in it, such as the exact table, are shared by all workers of a node. A task
    whose worker dies or falls silent is run again, so it must have no effect but its output.
    """

    schema: pa.Schema
    unit = "boards"  # what the progress line calls the rows
    memory: int = 0  # MiB that a worker needs besides its code
    max_rows: int = 250_000  # in one slice, and so in one part
    fixed_parts: bool = False  # every part has max_rows, whatever the clock and the workers

    def prepare(self) -> None:
        """Compile and allocate. Called once in each worker, and counted against no row."""

    def work(self, rows: Any, first: int, start_until: float) -> Iterator[Output]:
        """The output for what a slice read, in order; `first` is the number of its first row.

        A job whose rows may be slow starts none but the first once `time.monotonic()` has passed
        `start_until`; the rest go to another task. While a row takes long it yields `Output(0)`
        several times a second, so that the rows before and after it need not wait.
        """
        raise NotImplementedError

    def give_up(self, rows: Any, first: int, reason: GiveUp) -> pa.Table:
        """The output for rows that overran a timeout or kept crashing their worker."""
        raise KnightshiftError(f"row {first}: {reason.message}")

    def serve(self, request: Any) -> Iterator[Any]:
        """For a task that writes no rows: yields findings for the driver, several times a second.

        Each replaces the one before, so the driver is sent only some of them, and the last.
        """
        raise NotImplementedError

    def confirm_seconds(self) -> float:
        """All that it has spent on checking its own results, which is not timed as work."""
        return 0.0

    def totals(self, table: pa.Table) -> Totals:
        return {}

    def describe(self, totals: Mapping[str, float]) -> str:
        """The totals so far, for the progress line."""
        return ""
