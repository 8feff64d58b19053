"""What passes between the driver and a worker: a task, and the reports on it."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.errors import KnightshiftError
from pipeline.execution.job import GiveUp, Slice, Totals
from pipeline.store.locations import Location

REPORT_GROWTH = 3
REPORTS_A_SECOND = 20  # from all the workers together


def report_interval(workers: int, shortest: float = 1.0) -> float:
    return max(shortest, workers / REPORTS_A_SECOND)


class TimeSlice(NamedTuple):
    """In seconds from the start of a task's search."""

    start_for: float  # after this no row is started, and the unstarted ones are given back
    hold_for: float  # after this finished rows are written, even if a slow one is still running


class RowRange(NamedTuple):
    """For `Job.work`. Each slice is read, worked on and written before the next."""

    first: int
    end: int
    slices: dict[int, Slice]  # by their ends
    time_slice: TimeSlice
    give_up: GiveUp | None = None  # if the one row is to be given up, not tried


class Request(NamedTuple):
    """For `Job.serve`."""

    content: Any
    first_report: float = math.inf  # seconds; the waits then grow to the task's `report_every`


@dataclass(frozen=True)
class Task:
    attempt: int
    order: RowRange | Request | None  # None asks only for a warm-up
    report_every: float  # seconds
    staging: Location | None = None  # without one, parts are sent to the driver

    @property
    def heartbeat(self) -> float:
        """A worker that has had nothing to report for so many seconds says that it is alive."""
        return max(self.report_every, 1.0)


class StagedPart(NamedTuple):
    name: str
    end: int  # it starts where the task's last part ended
    totals: Totals
    stream: bytes = b""  # its rows as Arrow IPC, if there is no staging folder


class Failure(NamedTuple):
    phase: str
    message: str
    kind: type[KnightshiftError] = KnightshiftError
    is_transient: bool = False


@dataclass
class TaskReport:
    """The driver gets one whenever there is news."""

    node: str
    host: str
    worker: int
    memory_kills: int = 0  # by the node's kernel, before this task
    started: float | None = None  # Unix time; None during the warm-up
    ended: float | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by phase
    found: Any = None  # the job's latest finding
    compiling: str = ""  # the notice that it is compiling
    outage: str | None = None  # while it waits for S3: "", or the notice of an outage
    failure: Failure | None = None
    # Of a range of rows:
    done_until: int = 0  # rows before this are finished, though maybe not yet written
    kept_until: int = 0  # rows from this on are given back
    note: str = ""  # about the row in hand
    parts: tuple[StagedPart, ...] = ()  # written since the last report
