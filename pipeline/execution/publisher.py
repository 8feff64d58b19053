"""Moves staged parts into place, beside the driver's loop: on S3 each move takes a while."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from pipeline.execution.shard import MARKER
from pipeline.store.locations import Location
from pipeline.store.parts import part_name

THREADS = 32


class Publisher:
    def __init__(self, staging: Location, folder: Location, check_lock: Callable[[], None]) -> None:
        self.staging = staging
        self._folder, self._check_lock = folder, check_lock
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
        self._check_lock()
        (self.staging / staged).move_to(self._folder / part_name(first, end))

    def _note_error(self, move: Future[None]) -> None:
        self._error = self._error or move.exception()
