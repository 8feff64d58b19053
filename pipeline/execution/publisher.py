"""Moves staged parts into place, beside the driver's loop: on S3 each move takes a while."""

import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from pipeline.execution.shard import MARKER
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder

THREADS = 32


class Publisher:
    def __init__(self, output: OutputFolder, folder: Location) -> None:
        self.staging = output.staging / f"parts-{uuid.uuid4().hex[:12]}"
        self._folder, self._lock = folder, output.lock
        self._threads = ThreadPoolExecutor(THREADS if folder.on_s3 else 1)
        self._error: BaseException | None = None

    def __enter__(self) -> Self:
        (self.staging / MARKER).write_bytes(b"")
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._threads.shutdown()
        if kind is None:
            self.check()

    def publish(self, staged: str, first: int, end: int) -> None:
        self._threads.submit(self._move, staged, first, end).add_done_callback(self._note_error)

    def check(self) -> None:
        """Raise if a part could not be published."""
        if self._error is not None:
            raise self._error

    def _move(self, staged: str, first: int, end: int) -> None:
        self._lock.check()
        (self.staging / staged).move_to(self._folder / part_name(first, end))

    def _note_error(self, move: Future[None]) -> None:
        self._error = self._error or move.exception()
