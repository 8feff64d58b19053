"""One process at a time on an output folder. A dead holder is never an obstacle."""

import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import filelock

from pipeline.errors import KnightshiftError, UsageError
from pipeline.store.layout import LOCK
from pipeline.store.locations import Location
from pipeline.terminal import notify

LEASE_SECONDS = 15.0
RENEW_SECONDS = 2.0
SETTLE_SECONDS = 0.3  # for a rival's write to land, before the lease is read back
CLOCK_SKEW_SECONDS = 300


def _this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def _in_use(folder: Location, holder: bytes) -> UsageError:
    name = holder.decode(errors="replace").partition("\n")[0][:200] or "another process"
    return UsageError(f"{folder} is in use by {name}; wait for it to end, or stop it")


class FileLock:
    """The operating system lets go of it when the holder dies."""

    def __init__(self, folder: Location) -> None:
        self._path = Path((folder / LOCK).path)
        self._lock = filelock.FileLock(self._path, timeout=0, thread_local=False)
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
        self._wait_until_free()
        self._write()
        time.sleep(SETTLE_SECONDS)
        if not (holder := self._read()).startswith(self._name):
            raise _in_use(folder, holder)
        threading.Thread(target=self._keep_renewing, daemon=True).start()

    def check(self) -> None:
        """Raise unless the lease is still this process's, as it may not be after a long pause."""
        if time.time() > self._renewed + LEASE_SECONDS / 2:
            self._renew()
        if self._lost:
            raise KnightshiftError(f"another process has taken over {self._folder}")

    def release(self) -> None:
        with self._renewing, suppress(OSError):
            self._released.set()
            if self._read().startswith(self._name):
                self._place.remove()

    def _read(self) -> bytes:
        try:
            # A stream is one request, so it cannot straddle a renewal.
            with self._place.filesystem.open_input_stream(self._place.path) as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            return b""

    def _write(self) -> None:
        now = time.time()
        self._place.write_bytes(self._name + f"{now:.3f}\n".encode())
        self._renewed = now

    def _wait_until_free(self) -> None:
        """Watch for a renewal, since the clocks of two machines cannot be compared closely."""
        holder = self._read()
        written = (self._place.info().mtime_ns or 0) / 1e9
        if not holder or time.time() > written + LEASE_SECONDS + CLOCK_SKEW_SECONDS:
            return
        notify(f"{self._folder} is leased; waiting up to {LEASE_SECONDS:g} s for that to expire.")
        expiry = time.monotonic() + LEASE_SECONDS
        while time.monotonic() < expiry:
            time.sleep(RENEW_SECONDS / 4)
            if not (now := self._read()):
                return
            if now != holder:
                raise _in_use(self._folder, now)

    def _renew(self) -> None:
        with self._renewing:
            if self._released.is_set() or self._lost:
                return
            self._lost = not self._read().startswith(self._name)
            if not self._lost:
                self._write()

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError):  # `check` reports an outage that lasts
                self._renew()


def lock(folder: Location) -> FileLock | Lease:
    return Lease(folder) if folder.on_s3 else FileLock(folder)
