"""One try at a task, what may cut it short, and the record that is kept of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple

from pipeline.errors import Outage, ShortOfMemory
from pipeline.execution.tasks import Failure, Task, TaskReport
from pipeline.store.manifest import Session

MOST_CRASHES = 3  # of work that cannot be divided
MOST_FAILURES = 3  # to read or write
MOST_MEMORY_KILLS = 8
PHASES = ("warm_up", "read", "search", "write")

_SHARE_THE_INPUT = (
    "Every node must see the input: put it on a file system that they all mount at the same "
    "path, or on s3:// with credentials on every node."
)


class Crash(NamedTuple):
    node: str
    memory_kills: int = 0  # by its kernel, before the task


@dataclass(frozen=True)
class History:
    """What has gone wrong with a piece of work. A fault that lasts, and is not its own, raises."""

    crashes: tuple[Crash, ...] = ()  # a worker that fell silent at this work counts too
    overruns: int = 0  # of the task timeout
    silences: int = 0
    failures: int = 0
    memory_kills: int = 0
    needs_working_node: bool = False

    def after_crash(
        self, crash: Crash, is_alive: Callable[[str], bool], was_for_memory: Callable[[Crash], bool]
    ) -> "History":
        history, crashes = self, (*self.crashes, crash)
        for _ in filter(was_for_memory, crashes):
            history = history.after_memory_kill()
        # A dying node may take its workers down first.
        own = (each for each in crashes if is_alive(each.node) and not was_for_memory(each))
        return replace(history, crashes=tuple(own))

    def after_memory_kill(self) -> "History":
        """A worker's memory is fixed whatever the board, so no row is to blame."""
        if self.memory_kills + 1 >= MOST_MEMORY_KILLS:
            raise ShortOfMemory(
                "workers keep being killed as their node runs out of memory; "
                "fewer --workers may fit"
            )
        return replace(self, memory_kills=self.memory_kills + 1, needs_working_node=True)

    def after_failure(self, failure: Failure, on_cluster: bool) -> "History":
        """A disk may hiccup. Anything that lasts stops the run, since no row is to blame."""
        if failure.is_transient and self.failures + 1 < MOST_FAILURES:
            return replace(self, failures=self.failures + 1)
        is_unseen = on_cluster and failure.phase == "read" and failure.kind is not Outage
        raise failure.kind(failure.message + (f"\n{_SHARE_THE_INPUT}" if is_unseen else ""))


class Suspicion(Enum):
    """What the work itself may have done."""

    CRASH = auto()
    OVERRUN = auto()


class Setback(NamedTuple):
    """Why an attempt ended before its task did. Its schedule decides what follows."""

    history: History  # with this one in it
    suspicion: Suspicion | None = None
    message: str = ""

    @property
    def crash_message(self) -> str:
        return f"its worker crashed {len(self.history.crashes)} times: {self.message}"


@dataclass(eq=False)
class Attempt:
    """A schedule adds whatever else it needs to know of it."""

    task: Task
    rows: range = range(0)  # that it is about, for the log
    history: History = field(default_factory=History)
    timeout: float | None = None  # without warming up, reading and writing
    rows_written: int = 0
    report: TaskReport | None = None  # the latest
    submitted: float = field(default_factory=time.time)
    report_restarts_timeout: ClassVar[bool] = False

    @property
    def started(self) -> float | None:
        return self.report.started if self.report else None

    def seconds_in(self, *phases: str) -> float:
        seconds = self.report.seconds if self.report else {}
        return sum(seconds.get(phase, 0.0) for phase in phases)


@dataclass(frozen=True)
class Work:
    """How many workers a job gets, and where its attempts are recorded, if anywhere."""

    session: Session = field(default_factory=lambda: Session(started=0))
    log: Callable[[dict[str, Any]], None] = lambda _: None
    workers: int | None = None
    all_workers_first: bool = False


class AttemptLog:
    """Writes each attempt that ends to the task log and into the session's figures."""

    def __init__(self, work: Work, since: float | None = None) -> None:
        """`since` is when these workers ended their last work."""
        self._session, self._log = work.session, work.log
        self._nodes: set[str] = set()
        self._working: set[Attempt] = set()
        self._busy: set[Attempt] = set()  # those at work, and those that warm up
        self._first_start = self._counted = since
        self._earlier_work = work.session.work_seconds
        self._timed = self._confirming = 0.0  # seconds, over all tasks

    def note_report(self, attempt: Attempt, report: TaskReport) -> None:
        self._busy.add(attempt)
        if report.started is not None:
            self._first_start = self._first_start or time.monotonic()
            self._nodes.add(report.node)
            self._working.add(attempt)
            self._session.nodes = max(self._session.nodes, len(self._nodes))
            self._session.workers = max(self._session.workers, len(self._working))

    def count_idle(self, workers: int) -> None:
        """Since the last count, or the first task's start."""
        if since := self._counted or self._first_start:
            self._counted = time.monotonic()
            idle = max(workers - len(self._busy), 0)
            self._session.idle_seconds += idle * (self._counted - since)

    def note_end(self, attempt: Attempt, outcome: str, message: str | None) -> None:
        session, report = self._session, attempt.report
        self._working.discard(attempt)
        self._busy.discard(attempt)
        session.rows += attempt.rows_written
        session.warm_up_seconds = max(session.warm_up_seconds, attempt.seconds_in("warm_up"))
        self._count_work(attempt)
        row = {
            "first_row": attempt.rows.start,
            "end_row": attempt.rows.stop,
            "rows": attempt.rows_written,
            "outcome": outcome,
            "message": message,
            "submitted": attempt.submitted,
            "ended": time.time(),
        }
        if report is not None:
            row |= {"node": report.node, "host": report.host, "worker": report.worker}
            row |= {"started": report.started, "ended": report.ended or row["ended"]}
            row |= {f"{phase}_seconds": attempt.seconds_in(phase) for phase in PHASES}
        self._log(row)

    def _count_work(self, attempt: Attempt) -> None:
        """Confirming is no part of the work, so the clock loses the share that it had."""
        self._timed += attempt.seconds_in("read", "search", "write", "confirm")
        self._confirming += attempt.seconds_in("confirm")
        if self._first_start is not None:
            share = 1 - self._confirming / (self._timed or 1)
            seconds = share * (time.monotonic() - self._first_start)
            self._session.work_seconds = self._earlier_work + seconds
