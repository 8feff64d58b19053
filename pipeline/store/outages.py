"""Riding out a store that has gone away or asks for a slower pace."""

import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from pipeline.errors import Outage
from pipeline.settings.execution import STORAGE_TIMEOUT
from pipeline.terminal import notify

Result = TypeVar("Result")

SHORTEST_PAUSE, LONGEST_PAUSE = 0.2, 10.0
QUIET_SECONDS = 1.0  # a shorter hiccup gets no notice
APART_SECONDS = 60.0  # failures closer than this are one outage

# Arrow gives an S3 error's kind only in its text.
MAY_PASS = re.compile(
    r"AWS Error (NETWORK_CONNECTION|SLOW_DOWN|THROTTLING|SERVICE_UNAVAILABLE|INTERNAL_FAILURE"
    r"|REQUEST_TIMEOUT|UNKNOWN \(HTTP status (408|429|5\d\d)\)).*"
)

_limit = STORAGE_TIMEOUT
_last_failure = float("-inf")
calls: dict[int, str] = {}  # under way, by thread; with the notice of the outage, if there is one


@contextmanager
def patience(seconds: float | None) -> Iterator[None]:
    """In this block each thread tries a failing store for so long, even one that is waiting now."""
    global _limit
    before, _limit = _limit, STORAGE_TIMEOUT if seconds is None else seconds
    try:
        yield
    finally:
        _limit = before


def limit() -> float:
    return _limit


def announce(notice: str) -> None:
    """Once for each outage, however many threads and workers meet it."""
    global _last_failure
    before, _last_failure = _last_failure, time.monotonic()
    if _last_failure > before + APART_SECONDS:
        notify(notice)


def patiently(place: object, request: Callable[[], Result]) -> Result:
    """Repeat `request` until the store answers. Requests inside it are repeated only with it."""
    thread, began = threading.get_ident(), time.monotonic()
    if thread in calls:
        return request()
    calls[thread] = ""
    try:
        while True:
            try:
                return request()
            except OSError as error:
                if not (found := MAY_PASS.search(str(error))):
                    raise
                cause = found[0]
            waited = time.monotonic() - began
            if waited >= _limit:
                raise Outage(
                    f"the store of {place} has been failing for {waited:.0f} s "
                    f"(--storage-timeout): {cause}"
                )
            if waited > QUIET_SECONDS:
                calls[thread] = (
                    f"The store is failing; trying for up to {_limit:g} s. {place}: {cause}"
                )
                announce(calls[thread])
            pause = min(max(waited / 3, SHORTEST_PAUSE), LONGEST_PAUSE) * random.uniform(0.5, 1)
            again = time.monotonic() + pause
            while time.monotonic() < min(again, began + _limit):
                time.sleep(SHORTEST_PAUSE / 4)
    finally:
        del calls[thread]
