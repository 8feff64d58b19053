"""tasks/: a row for every attempt at a range of rows."""

import time
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import Outage
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.outages import StoreThreads
from pipeline.store.parts import GOAL_KEY
from pipeline.terminal import notify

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
    """It is written beside the work, which it never holds up or ends."""

    def __init__(self, folder: Location, session: int, goal: str) -> None:
        self._folder, self._session = folder / layout.TASKS, session
        self._schema = TASK_SCHEMA.with_metadata({GOAL_KEY: goal})
        self._rows: list[dict[str, Any]] = []
        self._files, self._has_gaps = 0, False
        self._writer = StoreThreads(1)
        self._flushed = time.monotonic()

    def add(self, row: dict[str, Any]) -> None:
        self._rows.append({"session": self._session, **row})
        if len(self._rows) >= FLUSH_ROWS or time.monotonic() > self._flushed + FLUSH_SECONDS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.shutdown()

    def _flush(self) -> None:
        if not self._rows:
            return
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_pylist(self._rows, self._schema), sink)
        name = layout.task_log_name(self._session, self._files)
        self._writer.submit(self._write, self._folder / name, sink.getvalue())
        self._rows, self._files, self._flushed = [], self._files + 1, time.monotonic()

    def _write(self, file: Location, data: pa.Buffer) -> None:
        try:
            file.write_bytes(data)
        except (OSError, Outage) as error:
            if not self._has_gaps:
                notify(f"The task log will have gaps, which touch no result: {error}")
            self._has_gaps = True


def read_tasks(folder: Location) -> pa.Table:
    """Every attempt recorded in an output folder."""
    tasks = folder / layout.TASKS
    tables = [
        pq.read_table(pa.BufferReader((tasks / file.base_name).read_bytes()), schema=TASK_SCHEMA)
        for file in tasks.children()
        if layout.TASK_LOG_NAME.fullmatch(file.base_name)
    ]
    return pa.concat_tables([TASK_SCHEMA.empty_table(), *tables])
