"""tasks/: a row for every attempt at a range of rows."""

import time
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY

TASK_SCHEMA = pa.schema(
    {
        "session": pa.int32(),  # position in the manifest's sessions
        "first_row": pa.int64(),
        "end_row": pa.int64(),  # of the range that it was given
        "rows": pa.int64(),  # how many of those it finished
        "node": pa.string(),  # null if it never reached a worker
        "host": pa.string(),
        "worker": pa.int64(),  # the process id on that node
        "outcome": pa.string(),  # done, killed, crashed, node_lost, failed or abandoned
        "message": pa.string(),
        "submitted": pa.float64(),  # Unix time
        "started": pa.float64(),  # after the warm-up; null if it never got that far
        "ended": pa.float64(),
        "warm_up_seconds": pa.float64(),
        "read_seconds": pa.float64(),
        "search_seconds": pa.float64(),
        "write_seconds": pa.float64(),
    }
)

FLUSH_SECONDS = 30
FLUSH_ROWS = 20_000


class TaskLog:
    def __init__(self, folder: Location, session: int, goal: str) -> None:
        self._folder, self._session = folder / layout.TASKS, session
        self._schema = TASK_SCHEMA.with_metadata({GOAL_KEY: goal})
        self._rows: list[dict[str, Any]] = []
        self._files = 0
        self._flushed = time.monotonic()

    def add(self, row: dict[str, Any]) -> None:
        self._rows.append({"session": self._session, **row})
        if len(self._rows) >= FLUSH_ROWS or time.monotonic() > self._flushed + FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(self._rows, self._schema), sink)
        name = f"tasks-{self._session:04}-{self._files:06}.parquet"
        (self._folder / name).write_bytes(sink.getvalue())
        self._rows, self._files, self._flushed = [], self._files + 1, time.monotonic()


def read_tasks(folder: Location) -> pa.Table:
    """Every attempt recorded in an output folder."""
    tables = [
        pq.read_table(file.path, filesystem=folder.filesystem, schema=TASK_SCHEMA)
        for file in (folder / layout.TASKS).children()
        if file.base_name.endswith(".parquet")
    ]
    return pa.concat_tables([TASK_SCHEMA.empty_table(), *tables])
