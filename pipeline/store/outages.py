"""Retries for a store that has gone away or asks for a slower pace."""

import random
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from pipeline.errors import Outage
from pipeline.settings.execution import STORAGE_TIMEOUT
from pipeline.terminal import notify

Result = TypeVar("Result")

SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
QUIET_SECONDS = 1.0  # a shorter hiccup gets no notice
APART_SECONDS = 60.0  # failures closer than this are one outage

# Arrow gives an S3 error's kind only in its text, in one of three forms.
_TRANSIENT = re.compile(
    # A code that the AWS SDK knows, or else the status
    r"AWS Error (NETWORK_CONNECTION|SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE"
    r"|REQUEST_TIMEOUT|UNKNOWN \(HTTP status (408|429|5\d\d)\)).*"
    # Another code, which comes with the status 400 or 409
    r"|AWS Error .* ExceptionName: (OperationAborted|ConditionalRequestConflict|RequestTimeout"
    r"|IncompleteBody|BadDigest|RequestLimitExceeded|Throttling"
    r"|KMS\.(Throttling|KMSInternal|DependencyTimeout)).*"
    # One key of a bulk delete, of which only the message is left
    r"|key '.*': (?i:.*(internal ?error|try again|request rate|slow ?down|unavailable|timeout)).*"
)


@dataclass
class _Retries:
    timeout: float = STORAGE_TIMEOUT  # seconds, for each request
    notice: str = ""  # of the outage that a request is waiting out now


# Context variables, so that commands on different threads of one program keep their own.
_retries: ContextVar[_Retries] = ContextVar("retries")
_is_retrying = ContextVar("is_retrying", default=False)
_last_failure = float("-inf")


@contextmanager
def retry_timeout(seconds: float) -> Iterator[None]:
    """In this block a failing request is retried for so long, also by its `StoreThreads`."""
    token = _retries.set(_Retries(seconds))
    try:
        yield
    finally:
        _retries.reset(token)


def current_timeout() -> float:
    return _retries.get(_Retries()).timeout


class StoreThreads(ThreadPoolExecutor):
    """Threads that retry for as long as the code that made them."""

    def __init__(self, count: int) -> None:
        self._retries = _Retries(current_timeout())
        super().__init__(count, initializer=_retries.set, initargs=(self._retries,))

    @property
    def outage(self) -> str:
        """The notice of the outage that one of them is waiting out, if there is one."""
        return self._retries.notice

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes the caller's timeout: under `retry_timeout(0)`, retries give up at once."""
        self._retries.timeout = current_timeout()
        super().shutdown(wait, cancel_futures=cancel_futures)

    def close(self, *, at_once: bool) -> None:
        """Waits for their work. After a failure or Ctrl-C, nobody waits out an outage."""
        with retry_timeout(0 if at_once else current_timeout()):
            self.shutdown()


def announce(notice: str) -> None:
    """Once for each outage, however many threads and workers meet it."""
    global _last_failure
    before, _last_failure = _last_failure, time.monotonic()
    if _last_failure > before + APART_SECONDS:
        notify(notice)


def transient_cause(error: OSError) -> str | None:
    """What the store said, if the same request may succeed later."""
    if isinstance(error, TimeoutError):
        return str(error)
    found = _TRANSIENT.search(str(error))
    return found[0] if found else None


def with_retries(place: object, request: Callable[[], Result]) -> Result:
    """Repeat `request` until the store answers. Requests inside it are repeated only with it."""
    if _is_retrying.get():
        return request()
    retries, began = _retries.get(_Retries()), time.monotonic()
    token = _is_retrying.set(True)
    try:
        while True:
            try:
                return request()
            except OSError as error:
                if not (cause := transient_cause(error)):
                    raise
            _back_off(retries, began, place, cause)
    finally:
        _is_retrying.reset(token)
        retries.notice = ""


def _back_off(retries: _Retries, began: float, place: object, cause: str) -> None:
    waited = time.monotonic() - began
    if waited >= retries.timeout:
        raise Outage(
            f"the store of {place} has been failing for {waited:.0f} s (--storage-timeout): {cause}"
        )
    if waited > QUIET_SECONDS:
        notice = f"The store is failing; trying for up to {retries.timeout:g} s. {place}: {cause}"
        retries.notice = notice
        announce(notice)
    pause = min(max(waited / 3, SHORTEST_PAUSE), LONGEST_PAUSE) * random.uniform(0.5, 1)
    again = time.monotonic() + pause
    while time.monotonic() < min(again, began + retries.timeout):  # which `shutdown` may lower
        time.sleep(SHORTEST_PAUSE / 4)
