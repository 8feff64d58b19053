"""The loop that hands out tasks. It holds only ranges and totals, and a task costs it O(log n)."""

import heapq
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pipeline.errors import KnightshiftError, ShortOfMemory
from pipeline.execution.job import Job, Source, Totals
from pipeline.execution.monitor import CHECK_SECONDS, WorkerMonitor
from pipeline.execution.planner import (
    Crash,
    RangePlanner,
    Span,
    Trial,
    after_crash,
    after_failure,
    after_kill,
    after_memory_kill,
)
from pipeline.execution.pools import Loss, Pool
from pipeline.execution.publisher import Collector, Publisher
from pipeline.execution.worker import Task, TaskReport
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.manifest import Session
from pipeline.terminal.progress import progress_bar

POLL_SECONDS = 0.1
LONGEST_TICK = 5.0  # a longer pause, as after Ctrl-Z, is the driver's and no task's
SHORTEST_CHORE_TIMEOUT = 60.0  # for a task that only writes out a row that was given up
MOST_WARM_UP_CRASHES = 5  # in a row, for each worker
PHASES = ("warm_up", "read", "search", "write")


@dataclass
class Attempt:
    number: int
    span: Span
    published_until: int
    kept_until: int
    report: TaskReport | None = None  # the latest
    deadline: float = math.inf  # on the driver's clock, were there no reading and writing
    submitted: float = field(default_factory=time.time)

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
        """The rows that it still answers for."""
        return replace(self.span, first=self.published_until, end=self.kept_until)


class AttemptLog:
    """Writes each attempt that ends to the task log and into the session's figures."""

    def __init__(self, session: Session, log: Callable[[dict[str, Any]], None]) -> None:
        self._session, self._log = session, log
        self._nodes: set[str] = set()
        self._working: set[int] = set()
        self._first_start: float | None = None
        self._earlier_work = session.work_seconds

    def note_start(self, attempt: Attempt, report: TaskReport) -> None:
        self._first_start = self._first_start or time.monotonic()
        self._nodes.add(report.node)
        self._working.add(attempt.number)
        self._session.nodes = max(self._session.nodes, len(self._nodes))
        self._session.workers = max(self._session.workers, len(self._working))

    def note_warm_up(self, report: TaskReport) -> None:
        seconds = report.seconds.get("warm_up", 0.0)
        self._session.warm_up_seconds = max(self._session.warm_up_seconds, seconds)

    def note_end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        report, rows = attempt.report, attempt.published_until - attempt.span.first
        self._working.discard(attempt.number)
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


class Work(NamedTuple):
    """A job on its rows, as `Runtime.fill` takes them."""

    job: Job
    source: Source
    session: Session
    log: Callable[[dict[str, Any]], None]
    workers: int | None
    task_timeout: float | None
    all_workers_first: bool = False
    seconds: float | None = None


class Driver:
    def __init__(
        self,
        work: Work,
        settings: ExecutionSettings,
        pool: Pool,
        planner: RangePlanner,
        publisher: Publisher | Collector,
        trial: Trial | None,
    ) -> None:
        self._pool, self._planner, self._publisher, self._trial = pool, planner, publisher, trial
        self._work, self._source, self._task_timeout = work, work.source, work.task_timeout
        self._monitor = WorkerMonitor(pool, settings, work.workers)
        self._log = AttemptLog(work.session, work.log)
        self._numbers = itertools.count()
        self._attempts: dict[int, Attempt] = {}
        self._deadlines: list[tuple[float, int]] = []  # a heap; ended attempts drop out when due
        self._totals = Counter[str]()
        self._rows_done = self._source.rows - self._planner.waiting_rows
        self._warm_up_crashes = 0
        self._note = ""
        self._is_outgrown = False
        self._clock, self._next_look, self._ticked = 0.0, 0.0, time.monotonic()

    def run(self, progress: bool) -> Totals:
        """Publish one part for each of the planner's rows, and return the totals of those parts.

        A trial that is outgrown leaves the rest of the rows with the planner.
        """
        if self._work.all_workers_first:
            for report in self._monitor.assemble(self._publisher.staging, self._numbers):
                self._log.note_warm_up(report)
        try:
            with progress_bar(self._rows_done, self._source.rows, shown=progress) as show:
                while (self._planner or self._attempts) and not self._is_outgrown:
                    self._step()
                    show(self._rows_done, self._note)
        finally:
            for attempt in list(self._attempts.values()):
                self._pool.kill(attempt.number)
                self._end(attempt, "abandoned")
                self._planner.put(attempt.left)
        return dict(self._totals)

    def _step(self) -> None:
        while self._planner and len(self._attempts) < self._monitor.tasks_wanted():
            self._submit()
        event = self._pool.next_event(POLL_SECONDS)
        self._tick()
        # A task that was given up for dead may still be heard from. Its rows are another's now.
        if event is not None and (attempt := self._attempts.get(event[0])):
            if isinstance(event[1], Loss):
                self._on_loss(attempt, event[1])
            else:
                self._on_report(attempt, event[1])
        self._kill_overdue()
        if stranded := self._stranded():
            self._pool.kill(stranded.number)
            self._end(stranded, "abandoned", "no worker took it up")
            self._planner.put(replace(stranded.left, needs_working_node=True))
        self._monitor.check_not_starved(each.report for each in self._attempts.values())
        self._publisher.check()

    def _stranded(self) -> Attempt | None:
        """A task that no worker takes up, as on a node that can start none, while others idle."""
        if self._pool.mode != "cluster" or self._clock < self._next_look:
            return None
        self._next_look = self._clock + CHECK_SECONDS
        waiting = [attempt for attempt in self._attempts.values() if attempt.report is None]
        running = len(self._attempts) - len(waiting)
        return next(
            (a for a in waiting[:1] if self._monitor.is_stranded(a.submitted, running)), None
        )

    def _tick(self) -> None:
        now = time.monotonic()
        self._clock, self._ticked = self._clock + min(now - self._ticked, LONGEST_TICK), now

    def _submit(self) -> None:
        workers = self._monitor.workers_planned()
        time_slice = self._planner.time_slice(
            workers, Trial.TASK_SECONDS if self._trial else self._task_timeout
        )
        span = self._planner.take(workers, time_slice)
        attempt = Attempt(next(self._numbers), span, span.first, span.end)
        self._attempts[attempt.number] = attempt
        rows = self._source.slice(span.first, span.end)
        staging = self._publisher.staging
        self._pool.submit(
            Task(attempt.number, span.first, span.end, rows, staging, time_slice, span.give_up),
            self._monitor.working_nodes() if span.needs_working_node else (),
        )

    def _on_report(self, attempt: Attempt, report: TaskReport) -> None:
        self._monitor.note_report(report)
        if report.started is not None and attempt.started is None:
            self._on_start(attempt, report)
        self._rows_done += report.done_until - attempt.done_until
        if report.note or (attempt.report and attempt.report.note):
            self._note = report.note and f"row {report.done_until:,}: {report.note}"
        attempt.report = report
        if report.part is not None:
            self._publisher.publish(report.part, attempt.published_until)
            self._totals.update(report.part.totals)
            attempt.published_until = report.part.end
        if report.kept_until < attempt.kept_until:
            self._planner.put(Span(report.kept_until, attempt.kept_until))
            attempt.kept_until = report.kept_until
        if report.failure is not None:
            self._end(attempt, "failed", report.failure.message)
            if report.started is None and self._move_to_working_node(
                attempt, report.failure.message
            ):
                return
            on_cluster = self._pool.mode == "cluster"
            self._planner.put(*after_failure(attempt.left, report.failure, on_cluster))
        elif report.ended is not None:
            self._on_done(attempt, report)
        if self._trial and report.started is not None:
            is_long = self._trial.is_outgrown(self._source.rows - self._rows_done)
            self._is_outgrown = is_long and attempt.done_until == attempt.published_until

    def _on_start(self, attempt: Attempt, report: TaskReport) -> None:
        self._warm_up_crashes = 0
        self._log.note_start(attempt, report)
        if self._task_timeout:
            floor = SHORTEST_CHORE_TIMEOUT if attempt.span.give_up else 0
            attempt.deadline = self._clock + max(self._task_timeout, floor)
            heapq.heappush(self._deadlines, (attempt.deadline, attempt.number))

    def _on_done(self, attempt: Attempt, report: TaskReport) -> None:
        self._end(attempt, "done")
        if attempt.span.give_up is None:
            rows = report.done_until - attempt.span.first
            self._planner.observe(rows, report.seconds.get("search", 0.0))
        if attempt.left.rows:
            self._planner.put(Span(attempt.published_until, attempt.kept_until))

    def _on_loss(self, attempt: Attempt, loss: Loss) -> None:
        self._end(attempt, loss.outcome, loss.message)
        report, left = attempt.report, attempt.left
        if loss.outcome == "node_lost":
            self._planner.put(left)
        elif loss.was_for_memory:
            self._monitor.distrust(report.node if report else "")
            self._planner.put(after_memory_kill(left))
        elif attempt.started is None and self._move_to_working_node(attempt, loss.message):
            return
        elif loss.outcome == "failed":
            raise KnightshiftError(loss.message)
        elif report is None or attempt.started is None:
            self._on_warm_up_crash(left, loss)
        else:
            crash = Crash(report.node, report.memory_kills)
            excuses = self._pool.is_alive, self._monitor.was_for_memory
            self._planner.put(*after_crash(left, crash, loss.message, *excuses))

    def _on_warm_up_crash(self, left: Span, loss: Loss) -> None:
        self._warm_up_crashes += 1
        if self._warm_up_crashes > MOST_WARM_UP_CRASHES * self._monitor.workers():
            raise ShortOfMemory(
                f"workers keep dying before they start on a row ({loss.message}), "
                "most likely for want of memory"
            )
        self._planner.put(left)

    def _move_to_working_node(self, attempt: Attempt, fault: str) -> bool:
        """A node that cannot start on rows stops the run only if no other serves it."""
        if attempt.span.needs_working_node or not self._monitor.working_nodes():
            return False
        self._monitor.say_once("node", f"A node cannot serve, so others take its rows: {fault}")
        self._planner.put(replace(attempt.left, needs_working_node=True))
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
            self._pool.kill(attempt.number)
            self._end(attempt, "killed")
            left = attempt.left
            was_alone = left.rows <= 1 and left.first == attempt.span.first
            self._planner.put(*after_kill(left, was_alone, self._task_timeout or math.inf))

    def _end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        del self._attempts[attempt.number]
        self._rows_done -= attempt.done_until - attempt.published_until
        self._log.note_end(attempt, outcome, message)
