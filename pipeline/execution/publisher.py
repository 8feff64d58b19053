"""Where the parts of finished rows go: into a folder, or into this process's memory."""

import uuid
from concurrent.futures import Future
from contextlib import nullcontext
from typing import Self

import pyarrow as pa

from pipeline.execution.job import to_ipc
from pipeline.execution.worker import MARKER, StagedPart
from pipeline.store import outages
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder

THREADS = 32


class Publisher:
    """Puts staged parts in place, beside the driver's loop: on S3 each takes a while."""

    def __init__(self, output: OutputFolder, folder: Location) -> None:
        self.staging = output.staging / f"parts-{uuid.uuid4().hex[:12]}"
        self._output, self._folder = output, folder
        self._threads = outages.StoreThreads(THREADS if folder.on_s3 else 1)
        self._error: BaseException | None = None

    def __enter__(self) -> Self:
        (self.staging / MARKER).write_bytes(b"")
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with outages.retry_timeout(0) if kind else nullcontext():
            self._threads.shutdown()
        if kind is None:
            self.check()

    def publish(self, part: StagedPart, first: int) -> None:
        staged, target = self.staging / part.name, self._folder / part_name(first, part.end)
        move = self._threads.submit(self._output.while_held, lambda: staged.publish_as(target))
        move.add_done_callback(self._note_error)

    def check(self) -> None:
        """Raise if a part could not be published."""
        if self._error is not None:
            raise self._error

    def _note_error(self, move: Future[None]) -> None:
        self._error = self._error or move.exception()


class Collector:
    """Has no staging folder, so the parts come with the workers' reports."""

    staging = None

    def __init__(self) -> None:
        self._parts: dict[int, bytes] = {}

    def publish(self, part: StagedPart, first: int) -> None:
        self._parts[first] = part.stream

    def check(self) -> None:
        """Nothing can fail."""

    def add(self, table: pa.Table, first: int) -> None:
        self._parts[first] = to_ipc(table)

    def table(self) -> pa.Table:
        streams = (self._parts[first] for first in sorted(self._parts))
        return pa.concat_tables(pa.ipc.open_stream(stream).read_all() for stream in streams)
