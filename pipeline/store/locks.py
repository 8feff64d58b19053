"""One process at a time on an output folder. A dead holder is never an obstacle."""

import fcntl
import os
import random
import socket
import threading
import time
import uuid
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import NamedTuple

import filelock

from pipeline.errors import KnightshiftError, Outage, UsageError
from pipeline.store.layout import CLAIM, LOCK, is_lock
from pipeline.store.locations import Location
from pipeline.store.outages import retry_timeout, with_retries
from pipeline.terminal import notify

LEASE_SECONDS = 15.0
RENEW_SECONDS = 2.0
BACKOFF_SECONDS = 0.5  # at most, after two processes have claimed a folder at once
CLOCK_SKEW_SECONDS = 900  # S3 refuses a client whose clock is further off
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


class _LeaseState(NamedTuple):
    heartbeat: bytes  # the process, its token and the time; empty if there is none
    claims: frozenset[str]  # the tokens of other processes
    modified: float  # the latest of their times, by the store's clock


class Lease:
    """A lock on S3, made of plain writes and listings, any of which may be delayed.

    The holder has a claim, the empty object `.lock-TOKEN`, and keeps rewriting a heartbeat,
    `.lock`. A newcomer writes its claim and only then lists the others, so of two that start
    together at least one sees the other, and withdraws. A claim whose heartbeat has stood still for
    LEASE_SECONDS may be deleted. Its holder stops trusting it after half that time, until it has
    written a heartbeat and then found its claim to be the only one.
    """

    def __init__(self, folder: Location) -> None:
        self._folder, self._token = folder, uuid.uuid4().hex
        self._heartbeat, self._claim = folder / LOCK, folder / f"{CLAIM}{self._token}"
        self._evicted: frozenset[str] = frozenset()  # whose last heartbeat may yet arrive
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._lost = False
        self._renewed: float | None = None  # when the last write that counts was sent
        try:
            with_retries(folder, self._take)
        except BaseException:
            with retry_timeout(0):
                self.release()
            raise
        threading.Thread(target=copy_context().run, args=[self._keep_renewing], daemon=True).start()

    def check(self) -> None:
        """Raise unless the lease is still this process's, as it may not be after a long pause."""
        if self._has_lapsed():
            with_retries(self._folder, self._renew)
        if self._lost:
            raise KnightshiftError(f"another process has taken over {self._folder}")

    def release(self) -> None:
        self._released.set()
        if self._renewed is None:
            return
        with self._renewing, suppress(OSError, Outage):
            if not self._lost and self._is_ours():
                self._heartbeat.remove()
            self._claim.remove()

    def _has_lapsed(self) -> bool:
        return time.time() > (self._renewed or 0) + LEASE_SECONDS / 2

    def _is_ours(self) -> bool:
        """Earlier releases make no claim, so they show only in the heartbeat."""
        return _token_in(_read_heartbeat(self._folder)) in {self._token, *self._evicted}

    def _take(self) -> None:
        """An outage starts this again, so that it never passes for a holder's silence."""
        while True:
            expired = self._await_expiry()
            self._renewed = time.time()
            self._claim.touch()
            now = self._state()
            if now.claims <= expired.claims and now.heartbeat == expired.heartbeat:
                break
            self._claim.remove()
            time.sleep(random.uniform(0, BACKOFF_SECONDS))
        self._evicted |= expired.claims
        for token in expired.claims:
            (self._folder / f"{CLAIM}{token}").remove()
        self._beat()
        if self._lost:
            raise _in_use(self._folder, b"")

    def _await_expiry(self) -> _LeaseState:
        """Waits for others' claims to expire. Clocks may differ, so it watches the heartbeat."""
        first, until = self._state(), time.monotonic() + LEASE_SECONDS
        if _is_old(first.modified):
            return first
        notify(f"{self._folder} is leased; waiting up to {LEASE_SECONDS:g} s for that to expire.")
        while (first.heartbeat or first.claims) and time.monotonic() < until:
            time.sleep(RENEW_SECONDS / 4)
            now = self._state()
            if now.heartbeat not in (first.heartbeat, b""):
                raise _in_use(self._folder, now.heartbeat)
            if now.claims - first.claims:
                until = time.monotonic() + LEASE_SECONDS
            first = now
        return first

    def _state(self) -> _LeaseState:
        """The heartbeat and the claims of other processes."""
        files = [file for file in self._folder.children() if is_lock(file.base_name)]
        heartbeat = _read_heartbeat(self._folder)
        own = {self._claim.name}
        if _token_in(heartbeat) == self._token:
            heartbeat, own = b"", {LOCK, *own}
        times = {file.base_name: file.mtime_ns / 1e9 for file in files if file.base_name not in own}
        claims = frozenset(name.removeprefix(CLAIM) for name in times if name != LOCK)
        return _LeaseState(heartbeat, claims, max(times.values(), default=0))

    def _beat(self) -> None:
        sent = time.time()
        self._heartbeat.write_bytes(f"{_this_process()}\n{self._token}\n{sent:.3f}\n".encode())
        if self._has_lapsed():  # asked only now, since that write may have been slow
            names = [file.base_name for file in self._folder.children()]
            self._lost = [name for name in names if name.startswith(CLAIM)] != [self._claim.name]
        self._renewed = sent
        if self._has_lapsed() and not self._lost:
            raise TimeoutError(f"renewing the lease took more than {LEASE_SECONDS / 2:g} s")

    def _renew(self) -> None:
        """Even a lease that has lapsed is renewed, if nobody has taken it."""
        with self._renewing:
            if self._released.is_set() or self._lost:
                return
            self._lost = not self._is_ours()
            if not self._lost:
                self._beat()

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError, Outage):  # `check` reports what lasts
                with_retries(self._folder, self._renew)


def _read_heartbeat(folder: Location) -> bytes:
    def read() -> bytes:
        with folder.filesystem.open_input_stream((folder / LOCK).path) as stream:
            return bytes(stream.read())

    try:
        return with_retries(folder, read)
    except FileNotFoundError:
        return b""


def _token_in(heartbeat: bytes) -> str:
    return heartbeat.decode(errors="replace").partition("\n")[2].partition("\n")[0]


def _is_old(modified: float) -> bool:
    return time.time() > modified + LEASE_SECONDS + CLOCK_SKEW_SECONDS


def _next_heartbeat(folder: Location) -> bytes:
    """Waits for the heartbeat to change. Empty if it does not."""
    if _is_old(((folder / LOCK).info().mtime_ns or 0) / 1e9):
        return b""
    first, until = _read_heartbeat(folder), time.monotonic() + 2.5 * RENEW_SECONDS
    while first and time.monotonic() < until:
        time.sleep(RENEW_SECONDS / 4)
        if (now := _read_heartbeat(folder)) != first:
            return now
    return b""


def lock(folder: Location) -> FileLock | Lease:
    return Lease(folder) if folder.on_s3 else FileLock(folder)


def holder(folder: Location) -> str | None:
    """The process that is at work on a folder, if any is. This writes nothing."""
    if folder.on_s3:
        heartbeat = _next_heartbeat(folder)
        return _name_in(heartbeat) if heartbeat else None
    with suppress(FileNotFoundError), open((folder / LOCK).path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _name_in(file.read(200))
    return None
