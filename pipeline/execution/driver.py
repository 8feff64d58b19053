"""The executor's loop. It holds only ranges and totals, and does O(log n) work for a task."""

import heapq
import itertools
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from pipeline.errors import KnightshiftError, ShortOfMemory
from pipeline.execution import faults, trial
from pipeline.execution.attempts import Attempt, Ledger
from pipeline.execution.job import Job, Source, Totals
from pipeline.execution.messages import Order, TaskState
from pipeline.execution.planner import Crash, RangePlanner, Span
from pipeline.execution.pools import Loss, Pool
from pipeline.execution.publisher import Collector, Publisher
from pipeline.execution.staffing import Staffing
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.manifest import Session
from pipeline.terminal.progress import progress_bar

POLL_SECONDS = 0.1
LONGEST_TICK = 5.0  # a longer pause, as after Ctrl-Z, is the driver's and no task's
SHORTEST_CHORE_TIMEOUT = 60.0  # for a task that only writes out a row that was given up
MOST_WARM_UP_CRASHES = 5  # in a row, for each worker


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
        on_trial: trial.Trial | None,
    ) -> None:
        self._pool, self._planner, self._publisher, self._trial = pool, planner, publisher, on_trial
        self._work, self._source, self._task_timeout = work, work.source, work.task_timeout
        self._staffing = Staffing(pool, settings, work.workers)
        self._ledger = Ledger(work.session, work.log)
        self._numbers = itertools.count()
        self._attempts: dict[int, Attempt] = {}
        self._deadlines: list[tuple[float, int]] = []  # a heap; ended attempts drop out when due
        self._totals = Counter[str]()
        self._rows_done = self._source.rows - self._planner.waiting_rows
        self._warm_up_crashes = 0
        self._note = ""
        self._is_outgrown = False
        self._clock, self._ticked = 0.0, time.monotonic()

    def run(self, progress: bool) -> Totals:
        """Publish one part for each of the planner's rows, and return the totals of those parts.

        A trial that is outgrown leaves the rest of the rows with the planner.
        """
        if self._work.all_workers_first:
            for report in self._staffing.assemble(self._publisher.staging, self._numbers):
                self._ledger.note_warm_up(report)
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
        while self._planner and len(self._attempts) < self._staffing.tasks_wanted():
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
        if stranded := self._staffing.stranded(self._attempts.values()):
            self._pool.kill(stranded.number)
            self._end(stranded, "abandoned", "no worker took it up")
            self._planner.put(replace(stranded.left, needs_proven_node=True))
        self._staffing.check_not_starved(each.report for each in self._attempts.values())
        self._publisher.check()

    def _tick(self) -> None:
        now = time.monotonic()
        self._clock, self._ticked = self._clock + min(now - self._ticked, LONGEST_TICK), now

    def _submit(self) -> None:
        workers = self._staffing.workers_planned()
        pace = self._planner.pace(
            workers, trial.TASK_SECONDS if self._trial else self._task_timeout
        )
        span = self._planner.take(workers, pace)
        attempt = Attempt(next(self._numbers), span, span.first, span.end)
        self._attempts[attempt.number] = attempt
        rows = self._source.slice(span.first, span.end)
        staging = self._publisher.staging
        self._pool.submit(
            Order(attempt.number, span.first, span.end, rows, staging, pace, span.verdict),
            self._staffing.proven_nodes() if span.needs_proven_node else (),
        )

    def _on_report(self, attempt: Attempt, report: TaskState) -> None:
        self._staffing.note_report(report)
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
            if report.started is None and self._move_to_proven_node(
                attempt, report.failure.message
            ):
                return
            on_cluster = self._pool.mode == "cluster"
            self._planner.put(*faults.after_failure(attempt.left, report.failure, on_cluster))
        elif report.ended is not None:
            self._on_done(attempt, report)
        if self._trial and report.started is not None:
            is_long = self._trial.is_outgrown(self._source.rows - self._rows_done)
            self._is_outgrown = is_long and attempt.done_until == attempt.published_until

    def _on_start(self, attempt: Attempt, report: TaskState) -> None:
        self._warm_up_crashes = 0
        self._ledger.note_start(attempt, report)
        if self._task_timeout:
            floor = SHORTEST_CHORE_TIMEOUT if attempt.span.verdict else 0
            attempt.deadline = self._clock + max(self._task_timeout, floor)
            heapq.heappush(self._deadlines, (attempt.deadline, attempt.number))

    def _on_done(self, attempt: Attempt, report: TaskState) -> None:
        self._end(attempt, "done")
        if attempt.span.verdict is None:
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
            self._staffing.distrust(report.node if report else "")
            self._planner.put(faults.after_memory_kill(left))
        elif attempt.started is None and self._move_to_proven_node(attempt, loss.message):
            return
        elif loss.outcome == "failed":
            raise KnightshiftError(loss.message)
        elif report is None or attempt.started is None:
            self._on_warm_up_crash(left, loss)
        else:
            crash = Crash(report.node, report.memory_kills)
            excuses = self._pool.is_alive, self._staffing.was_for_memory
            self._planner.put(*faults.after_crash(left, crash, loss.message, *excuses))

    def _on_warm_up_crash(self, left: Span, loss: Loss) -> None:
        self._warm_up_crashes += 1
        if self._warm_up_crashes > MOST_WARM_UP_CRASHES * self._staffing.workers():
            raise ShortOfMemory(
                f"workers keep dying before they start on a row ({loss.message}), "
                "most likely for want of memory"
            )
        self._planner.put(left)

    def _move_to_proven_node(self, attempt: Attempt, fault: str) -> bool:
        """A node that cannot start on rows stops the run only if no other serves it."""
        if attempt.span.needs_proven_node or not self._staffing.proven_nodes():
            return False
        self._staffing.say_once("node", f"A node cannot serve, so others take its rows: {fault}")
        self._planner.put(replace(attempt.left, needs_proven_node=True))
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
            self._planner.put(*faults.after_kill(left, was_alone, self._task_timeout or math.inf))

    def _end(self, attempt: Attempt, outcome: str, message: str | None = None) -> None:
        del self._attempts[attempt.number]
        self._rows_done -= attempt.done_until - attempt.published_until
        self._ledger.note_end(attempt, outcome, message)
