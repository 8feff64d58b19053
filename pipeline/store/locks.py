"""One process at a time on an output folder. A dead holder is never an obstacle."""

import fcntl
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path

import filelock

from pipeline.errors import KnightshiftError, Outage, UsageError
from pipeline.store.layout import LOCK
from pipeline.store.locations import Location
from pipeline.store.outages import with_retries
from pipeline.terminal import notify

LEASE_SECONDS = 15.0
RENEW_SECONDS = 2.0
SETTLE_SECONDS = 0.3  # for a rival's write to land, before the lease is read back
CLOCK_SKEW_SECONDS = 300
LOOK_SECONDS = 0.3  # for which a starting process waits, in case `holder` is looking at the lock


def _this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def _name_in(lock: bytes) -> str:
    return lock.decode(errors="replace").partition("\n")[0][:200] or "another process"


def _in_use(folder: Location, lock: bytes) -> UsageError:
    return UsageError(f"{folder} is in use by {_name_in(lock)}; wait for it to end, or stop it")


class FileLock:
    """The operating system lets go of it when the holder dies."""

    def __init__(self, folder: Location) -> None:
        self._path = Path((folder / LOCK).path)
        self._lock = filelock.FileLock(self._path, timeout=LOOK_SECONDS, thread_local=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise _in_use(folder, self._path.read_bytes()) from None
        self._file = self._path.stat()
        with suppress(OSError):  # the name is a courtesy, which a full disk may deny
            self._path.write_text(f"{_this_process()}\n")

    def check(self) -> None:
        if not (self._path.exists() and os.path.samestat(self._file, self._path.stat())):
            raise KnightshiftError(f"{self._path} was removed while this process was at work")

    def release(self) -> None:
        with suppress(OSError, KnightshiftError):
            self.check()
            self._path.unlink()
        self._lock.release()


class Lease:
    """An object that its holder keeps rewriting. One that has stopped changing is free to take."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._place = folder, folder / LOCK
        self._name = f"{_this_process()}\n{uuid.uuid4().hex}\n".encode()
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._lost = False
        with_retries(folder, self._take)
        threading.Thread(target=copy_context().run, args=[self._keep_renewing], daemon=True).start()

    def check(self) -> None:
        """Raise unless the lease is still this process's, as it may not be after a long pause."""
        if self._has_lapsed():
            with_retries(self._folder, self._renew)
        if self._lost:
            raise KnightshiftError(f"another process has taken over {self._folder}")

    def release(self) -> None:
        self._released.set()
        with self._renewing, suppress(OSError, Outage):
            if self._is_ours():
                self._place.remove()

    def _has_lapsed(self) -> bool:
        return time.time() > self._renewed + LEASE_SECONDS / 2

    def _is_ours(self) -> bool:
        return _read_lease(self._place).startswith(self._name)

    def _write(self, *, is_contested: bool) -> None:
        now = time.time()
        self._place.write_bytes(self._name + f"{now:.3f}\n".encode())
        if is_contested:
            time.sleep(SETTLE_SECONDS)
            self._lost = not self._is_ours()
        self._renewed = now

    def _take(self) -> None:
        """An outage starts this again, so that it never passes for a holder's silence."""
        if _may_be_held(self._place) and not self._is_ours():
            notify(
                f"{self._folder} is leased; waiting up to {LEASE_SECONDS:g} s for that to expire."
            )
            if renewal := _next_renewal(self._place, LEASE_SECONDS):
                raise _in_use(self._folder, renewal)
        self._write(is_contested=True)
        if self._lost:
            raise _in_use(self._folder, _read_lease(self._place))

    def _renew(self) -> None:
        """One that has lapsed is renewed too, if nobody has taken it."""
        with self._renewing:
            if self._released.is_set() or self._lost:
                return
            self._lost = not self._is_ours()
            if not self._lost:
                self._write(is_contested=self._has_lapsed())

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError, Outage):  # `check` reports what lasts
                with_retries(self._folder, self._renew)


def _read_lease(place: Location) -> bytes:
    def read() -> bytes:
        with place.filesystem.open_input_stream(place.path) as stream:
            return bytes(stream.read())

    try:
        return with_retries(place, read)
    except FileNotFoundError:
        return b""


def _may_be_held(lease: Location) -> bool:
    written = (lease.info().mtime_ns or 0) / 1e9
    return time.time() < written + LEASE_SECONDS + CLOCK_SKEW_SECONDS


def _next_renewal(lease: Location, seconds: float) -> bytes:
    """Empty if none comes. The clocks of two machines cannot be compared closely, so it watches."""
    first, until = _read_lease(lease), time.monotonic() + seconds
    while first and time.monotonic() < until:
        time.sleep(RENEW_SECONDS / 4)
        if (now := _read_lease(lease)) != first:
            return now
    return b""


def lock(folder: Location) -> FileLock | Lease:
    return Lease(folder) if folder.on_s3 else FileLock(folder)


def holder(folder: Location) -> str | None:
    """The process that is at work on a folder, if any is. This writes nothing."""
    place = folder / LOCK
    if folder.on_s3:
        renewal = _may_be_held(place) and _next_renewal(place, 2.5 * RENEW_SECONDS)
        return _name_in(renewal) if renewal else None
    with suppress(FileNotFoundError), open(place.path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _name_in(file.read(200))
    return None
