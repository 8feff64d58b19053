"""The loop that runs a schedule's tasks on a pool, and deals with those that fail or overrun."""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

from pipeline.errors import KnightshiftError, ShortOfMemory
from pipeline.execution import planner
from pipeline.execution.planner import Crash, Span
from pipeline.execution.pools import CHECK_SECONDS, Loss, Pool, WorkerMonitor
from pipeline.execution.worker import Task, TaskReport
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.locations import Location
from pipeline.store.manifest import Session

POLL_SECONDS = 0.1
LONGEST_TICK = 5.0  # a longer pause, as after Ctrl-Z, is the driver's and no task's
SHORTEST_GIVE_UP_TIMEOUT = 60.0  # for a task that only writes out a row that was given up
MOST_WARM_UP_CRASHES = 5  # in a row, for each worker
# One look proves nothing: it may fall between a task's end and the start of the next in the queue.
LOOKS_UNTIL_STUCK = 6
PHASES = ("warm_up", "read", "search", "write")


@dataclass
class Attempt:
    number: int
    span: Span
    published_until: int  # rows before this are in a part
    kept_until: int  # rows from this on have been given back
    is_request: bool
    report: TaskReport | None = None  # the latest
    found: Any = None  # the job's latest finding
    deadline: float = math.inf  # on the driver's clock, were there no reading and writing
    submitted: float = field(default_factory=time.time)
    looks_beside_idle_worker: int = 0  # after it had waited long

    @property
    def started(self) -> float | None:
        return self.report.started if self.report else None

    @property
    def done_until(self) -> int:
        return self.report.done_until if self.report else self.span.first

    @property
    def storage_seconds(self) -> float:
        seconds = self.report.seconds if self.report else {}
        return seconds.get("read", 0.0) + seconds.get("write", 0.0)

    @property
    def left(self) -> Span:
        """The rows that it has neither published nor given back."""
        return replace(self.span, first=self.published_until, end=self.kept_until)


class Schedule(Protocol):
    """What is to be done, and what is made of the reports. The driver knows neither."""

    staging: Location | None

    def next_task(self, number: int, workers: int) -> tuple[Span, Task] | None:
        """None if there is nothing for one more worker just now."""

    def put(self, *spans: Span) -> None:
        """Takes back the rows that an attempt has left, with what went wrong."""

    def on_report(self, attempt: Attempt, report: TaskReport) -> None:
        """`attempt.report` is still the one before."""

    def on_end(self, attempt: Attempt, outcome: str) -> None: ...

    def goes_on(self, attempts: Collection[Attempt]) -> bool:
        """Asked several times a second. Attempts that are running at the end are killed."""


class Work(NamedTuple):
    """How tasks are run, and where they are recorded."""

    session: Session
    log: Callable[[dict[str, Any]], None]
    workers: int | None
    task_timeout: float | None
    all_workers_first: bool = False


class AttemptLog:
    """Writes each attempt that ends to the task log and into the session's figures."""

    def __init__(self, work: Work, since: float | None) -> None:
        self._session, self._log = work.session, work.log
        self._nodes: set[str] = set()
        self._working: set[int] = set()
        self._first_start = self._counted = since
        self._earlier_work = work.session.work_seconds
        self._busy: set[int] = set()  # those at work, and those that warm up

    def note_report(self, attempt: Attempt, report: TaskReport) -> None:
        self._busy.add(attempt.number)
        if report.started is not None:
            self._first_start = self._first_start or time.monotonic()
            self._nodes.add(report.node)
            self._working.add(attempt.number)
            self._session.nodes = max(self._session.nodes, len(self._nodes))
            self._session.workers = max(self._session.workers, len(self._working))

    def count_idle(self, workers: int) -> None:
        """Since the last count, or the first task's start."""
        if since := self._counted or self._first_start:
            self._counted = time.monotonic()
            idle = max(workers - len(self._busy), 0)
            self._session.idle_seconds += idle * (self._counted - since)

    def note_warm_up(self, report: TaskReport) -> None:
        seconds = report.seconds.get("warm_up", 0.0)
        self._session.warm_up_seconds = max(self._session.warm_up_seconds, seconds)

    def note_end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        report, rows = attempt.report, attempt.published_until - attempt.span.first
        self._working.discard(attempt.number)
        self._busy.discard(attempt.number)
        self._session.rows += rows
        if self._first_start is not None:
            self._session.work_seconds = self._earlier_work + time.monotonic() - self._first_start
        row = {
            "first_row": attempt.span.first,
            "end_row": attempt.span.end,
            "rows": rows,
            "outcome": outcome,
            "message": message,
            "submitted": attempt.submitted,
            "ended": time.time(),
        }
        if report is not None:
            self.note_warm_up(report)
            row |= {"node": report.node, "host": report.host, "worker": report.worker}
            row |= {"started": report.started, "ended": report.ended or row["ended"]}
            row |= {f"{phase}_seconds": report.seconds.get(phase, 0.0) for phase in PHASES}
        self._log(row)


class Driver:
    """Spends O(log n) on each of n tasks. `since` is when these workers ended their last work."""

    def __init__(
        self,
        work: Work,
        settings: ExecutionSettings,
        pool: Pool,
        schedule: Schedule,
        since: float | None = None,
    ) -> None:
        self._work, self._pool, self._schedule = work, pool, schedule
        self._task_timeout = work.task_timeout
        self._monitor = WorkerMonitor(pool, settings, work.workers)
        self._log = AttemptLog(work, since)
        self._numbers = itertools.count()
        self._attempts: dict[int, Attempt] = {}
        self._deadlines: list[tuple[float, int]] = []  # a heap; ended attempts drop out when due
        self._warm_up_crashes = 0
        self._clock, self._next_look, self._ticked = 0.0, 0.0, time.monotonic()

    def run(self) -> None:
        if self._work.all_workers_first:
            for report in self._monitor.warm_up_all(self._schedule.staging, self._numbers):
                self._log.note_warm_up(report)
        try:
            while self._schedule.goes_on(self._attempts.values()):
                self._step()
        finally:
            for attempt in list(self._attempts.values()):
                self._kill(attempt, "abandoned")
                self._schedule.put(attempt.left)

    def _step(self) -> None:
        while len(self._attempts) < self._monitor.tasks_wanted() and self._submit():
            pass
        event = self._pool.next_event(POLL_SECONDS)
        self._tick()
        # A task that was given up for dead may still be heard from. Its rows are another's now.
        if event is not None and (attempt := self._attempts.get(event[0])):
            if isinstance(event[1], Loss):
                self._on_loss(attempt, event[1])
            else:
                self._on_report(attempt, event[1])
        self._kill_overdue()
        self._requeue_if_stuck()
        self._monitor.check_not_starved(each.report for each in self._attempts.values())

    def _requeue_if_stuck(self) -> None:
        """Requeues a task that waits while other nodes idle, as on one that starts no worker."""
        if self._pool.mode != "cluster" or self._clock < self._next_look:
            return
        self._next_look = self._clock + CHECK_SECONDS
        waiting = [attempt for attempt in self._attempts.values() if attempt.report is None]
        if not waiting or not self._monitor.has_idle_worker(len(self._attempts) - len(waiting)):
            return
        for attempt in waiting:
            if self._monitor.has_waited_long(attempt.submitted):
                attempt.looks_beside_idle_worker += 1
        if waiting[0].looks_beside_idle_worker >= LOOKS_UNTIL_STUCK:
            self._kill(waiting[0], "abandoned", "no worker took it up")
            self._schedule.put(replace(waiting[0].left, needs_working_node=True))

    def _tick(self) -> None:
        now = time.monotonic()
        self._clock, self._ticked = self._clock + min(now - self._ticked, LONGEST_TICK), now
        self._log.count_idle(self._monitor.workers())

    def _submit(self) -> bool:
        planned = self._schedule.next_task(next(self._numbers), self._monitor.workers_planned())
        if planned is None:
            return False
        span, task = planned
        is_request = task.request is not None
        self._attempts[task.attempt] = Attempt(task.attempt, span, span.first, span.end, is_request)
        self._pool.submit(task, self._monitor.working_nodes() if span.needs_working_node else ())
        return True

    def _on_report(self, attempt: Attempt, report: TaskReport) -> None:
        self._monitor.note_report(report)
        self._log.note_report(attempt, report)
        if report.started is not None and attempt.started is None:
            self._on_start(attempt)
        self._schedule.on_report(attempt, report)
        attempt.report = report
        if report.found is not None:
            attempt.found = report.found
            if attempt.is_request:  # it may run for long, so each finding restarts its timeout
                attempt.deadline = self._clock + (self._task_timeout or math.inf)
        if report.part is not None:
            attempt.published_until = report.part.end
        if report.kept_until < attempt.kept_until:
            self._schedule.put(Span(report.kept_until, attempt.kept_until))
            attempt.kept_until = report.kept_until
        if failure := report.failure:
            self._end(attempt, "failed", failure.message)
            if not self._move_to_working_node(attempt, failure.message):
                on_cluster = self._pool.mode == "cluster"
                self._schedule.put(*planner.after_failure(attempt.left, failure, on_cluster))
        elif report.ended is not None:
            self._end(attempt, "done")
            if attempt.left.rows:
                self._schedule.put(Span(attempt.published_until, attempt.kept_until))

    def _on_start(self, attempt: Attempt) -> None:
        self._warm_up_crashes = 0
        if self._task_timeout:
            floor = SHORTEST_GIVE_UP_TIMEOUT if attempt.span.give_up else 0
            attempt.deadline = self._clock + max(self._task_timeout, floor)
            heapq.heappush(self._deadlines, (attempt.deadline, attempt.number))

    def _on_loss(self, attempt: Attempt, loss: Loss) -> None:
        self._end(attempt, loss.outcome, loss.message)
        report, left = attempt.report, attempt.left
        if loss.outcome == "node_lost":
            self._schedule.put(left)
        elif loss.was_for_memory:
            self._monitor.forget_node(report.node if report else "")
            self._schedule.put(planner.after_memory_kill(left))
        elif self._move_to_working_node(attempt, loss.message):
            return
        elif loss.outcome == "failed":
            raise KnightshiftError(loss.message)
        elif report is None or attempt.started is None:
            self._on_warm_up_crash(left, loss)
        else:
            crash = Crash(report.node, report.memory_kills)
            checks = self._pool.is_alive, self._monitor.was_for_memory
            self._schedule.put(*planner.after_crash(left, crash, loss.message, *checks))

    def _on_warm_up_crash(self, left: Span, loss: Loss) -> None:
        self._warm_up_crashes += 1
        if self._warm_up_crashes > MOST_WARM_UP_CRASHES * self._monitor.workers():
            raise ShortOfMemory(
                f"workers keep dying before they start on a row ({loss.message}), "
                "most likely for want of memory"
            )
        self._schedule.put(left)

    def _move_to_working_node(self, attempt: Attempt, fault: str) -> bool:
        """A node that cannot start on rows stops the run only if no other serves it."""
        if attempt.started or attempt.span.needs_working_node or not self._monitor.working_nodes():
            return False
        self._monitor.say_once("node", f"A node cannot serve, so others take its rows: {fault}")
        self._schedule.put(replace(attempt.left, needs_working_node=True))
        return True

    def _kill_overdue(self) -> None:
        while self._deadlines and self._deadlines[0][0] < self._clock:
            attempt = self._attempts.get(heapq.heappop(self._deadlines)[1])
            if attempt is None:
                continue
            is_waiting = attempt.report is not None and attempt.report.outage is not None
            due = self._clock + 1 if is_waiting else attempt.deadline + attempt.storage_seconds
            if due > self._clock:  # time spent on storage is not the task's
                heapq.heappush(self._deadlines, (due, attempt.number))
                continue
            self._kill(attempt, "killed")
            left = attempt.left
            was_alone = left.rows <= 1 and left.first == attempt.span.first
            limit = self._task_timeout or math.inf
            self._schedule.put(*planner.after_kill(left, was_alone, limit, attempt.found))

    def _kill(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        self._pool.kill(attempt.number)
        self._end(attempt, outcome, message)

    def _end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        del self._attempts[attempt.number]
        self._schedule.on_end(attempt, outcome)
        self._log.note_end(attempt, outcome, message)
