"""One process at a time on an output folder. A dead holder is never an obstacle."""

import fcntl
import os
import socket
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from contextvars import copy_context
from pathlib import Path

from pipeline.errors import KnightshiftError, Outage, UsageError
from pipeline.store.layout import LOCK
from pipeline.store.locations import Location
from pipeline.store.outages import retry_timeout, with_retries
from pipeline.store.s3 import ConditionFailed, S3Object, Unsupported
from pipeline.terminal import notify

LEASE_SECONDS = 15.0
RENEW_SECONDS = 2.0
CLOCK_SKEW_SECONDS = 900  # S3 refuses a client whose clock is further off
LOOK_SECONDS = 0.3  # for which a starting process waits, in case `holder` is looking at the lock
_LONGEST_NAME = 200


def _this_process() -> str:
    return f"process {os.getpid()} on {socket.gethostname()}"


def _name_in(lock: bytes) -> str:
    return lock.decode(errors="replace").partition("\n")[0][:_LONGEST_NAME] or "another process"


def _in_use(folder: Location, lock: bytes) -> UsageError:
    return UsageError(f"{folder} is in use by {_name_in(lock)}; wait for it to end, or stop it")


def _refuse_if_foreign(folder: Location, lock: bytes) -> None:
    if lock.strip(b"\0") and not lock.startswith(b"process "):  # a power cut may leave zeros
        raise UsageError(f"Knightshift did not write {folder / LOCK}, and needs that name")


class FileLock:
    """The operating system lets go of it when the holder dies."""

    def __init__(self, folder: Location) -> None:
        self._folder, self._path = folder, Path((folder / LOCK).path)
        until = time.monotonic() + LOOK_SECONDS
        while not self._take():
            if time.monotonic() > until:
                raise _in_use(folder, self._path.read_bytes())
            time.sleep(LOOK_SECONDS / 10)
        with suppress(OSError):  # the name is a courtesy, which a full disk may deny
            self._file.truncate(0)
            self._file.write(f"{_this_process()}\n".encode())

    def check(self) -> None:
        if not self._is_in_place():
            raise KnightshiftError(f"{self._path} was removed while this process was at work")

    def release(self) -> None:
        with self._file, suppress(OSError):
            if self._is_in_place():
                self._path.unlink()

    def _is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self._path.lstat())
        except OSError:
            return False

    def _take(self) -> bool:
        with ExitStack() as unless_taken:
            self._file = unless_taken.enter_context(open(self._path, "a+b", 0, opener=_no_link))
            self._file.seek(0)
            _refuse_if_foreign(self._folder, self._file.read(_LONGEST_NAME))
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            except OSError as error:
                if not self._path.stat().st_size:  # else a machine that has locks may hold it
                    self._path.unlink()
                raise UsageError(
                    f"{self._folder} is on a file system without file locks (flock: "
                    f"{error.strerror}), where two commands could spoil each other's work. Choose "
                    "an -o on a local disk or on S3, or have it mounted with flock."
                ) from None
            if not self._is_in_place():  # the last holder removed it meanwhile
                return False
            unless_taken.pop_all()
        return True


def _no_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)


class Lease:
    """A lock on S3: the object `.lock`, which its holder keeps rewriting.

    Each write names the version that it replaces, so of two that compete the store takes one. A
    lease that has stood still for LEASE_SECONDS may be taken. Its holder stops trusting it after
    half that time, until it has renewed it.
    """

    def __init__(self, folder: Location) -> None:
        self._folder, self._path, self._token = folder, (folder / LOCK).path, uuid.uuid4().hex
        self._etag: str | None = None
        self._renewing = threading.Lock()
        self._released = threading.Event()
        self._rival: bytes | None = None  # the lock that was found in place of this one
        self._renewed = 0.0  # when the last write that counts was sent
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
        if self._rival is not None:
            raise KnightshiftError(f"another process has taken over {self._folder}")

    def release(self) -> None:
        def remove() -> None:
            if (found := _read(self._folder)) and self._is_ours(found):
                self._folder.bucket.remove_if({self._path: found.etag})

        self._released.set()
        with self._renewing, suppress(OSError, Outage):
            with_retries(self._folder, remove)

    def _has_lapsed(self) -> bool:
        return time.time() > self._renewed + LEASE_SECONDS / 2

    def _is_ours(self, found: S3Object) -> bool:
        return self._token.encode() in found.data

    def _take(self) -> None:
        """An outage starts this again, so that it never passes for a holder's silence."""
        found = _read(self._folder)
        if found and not (self._is_ours(found) or _is_old(found)):
            _refuse_if_foreign(self._folder, found.data)
            notify(
                f"{self._folder} is leased; waiting up to {LEASE_SECONDS:g} s for that to expire."
            )
            if (now := _watch(self._folder, found, LEASE_SECONDS)) and now != found:
                raise _in_use(self._folder, now.data)
            found = now
        self._etag = found.etag if found else None
        try:
            self._renew()
            if self._rival is not None:
                raise _in_use(self._folder, self._rival)
            self._require_conditions_heeded()
        except Unsupported as error:
            raise UsageError(
                f"the store of {self._folder} lacks conditional writes ({error}), so two commands "
                "could spoil each other's work. Upgrade it, or choose an -o on a disk and copy "
                "the finished folder there."
            ) from None

    def _require_conditions_heeded(self) -> None:
        """Some stores pass over headers that they do not know."""
        for header, wrong in {"If-None-Match": None, "If-Match": f'"{"0" * 32}"'}.items():
            with suppress(ConditionFailed):
                self._folder.bucket.put_if(self._path, self._text(), wrong)
                raise Unsupported(f"it ignores {header}")

    def _text(self) -> bytes:
        return f"{_this_process()}\n{self._token}\n{time.time():.6f}\n".encode()

    def _renew(self) -> None:
        """Even a lease that has lapsed is renewed, if nobody has taken it."""
        with self._renewing:
            if self._released.is_set() or self._rival is not None:
                return
            sent = time.time()
            try:
                self._etag = self._folder.bucket.put_if(self._path, self._text(), self._etag)
            except ConditionFailed:
                if (found := _read(self._folder)) and self._is_ours(found):
                    self._etag = found.etag
                    raise TimeoutError("the reply to a renewal of the lease was lost") from None
                self._rival = found.data if found else b""
                return
            self._renewed = sent
            if self._has_lapsed():
                raise TimeoutError(f"renewing the lease took more than {LEASE_SECONDS / 2:g} s")

    def _keep_renewing(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(OSError, Outage):  # `check` reports what lasts
                with_retries(self._folder, self._renew)


def _read(folder: Location) -> S3Object | None:
    return with_retries(folder, lambda: folder.bucket.get((folder / LOCK).path))


def _is_old(lease: S3Object) -> bool:
    return time.time() > lease.modified + LEASE_SECONDS + CLOCK_SKEW_SECONDS


def _watch(folder: Location, lease: S3Object, seconds: float) -> S3Object | None:
    """The lease as soon as it changes, or after so long. Clocks may differ, so none is asked."""
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(RENEW_SECONDS / 4)
        if (now := _read(folder)) != lease:
            return now
    return lease


def lock(folder: Location) -> FileLock | Lease:
    return Lease(folder) if folder.on_s3 else FileLock(folder)


def holder(folder: Location) -> str | None:
    """The process that is at work on a folder, if any is. This writes nothing."""
    if folder.on_s3:
        if (found := _read(folder)) and not _is_old(found):
            now = _watch(folder, found, 2.5 * RENEW_SECONDS)
            return _name_in(now.data) if now and now != found else None
        return None
    with suppress(OSError), open((folder / LOCK).path, "rb") as file:  # or there are no locks
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _name_in(file.read(_LONGEST_NAME))
    return None
