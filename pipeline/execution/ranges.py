"""The schedule that publishes one part for each range of a source's rows."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from pipeline.execution.driver import Attempt
from pipeline.execution.job import Job, Source
from pipeline.execution.planner import SHORTEST_SLICE, RangePlanner, Span, Trial
from pipeline.execution.publisher import Collector, Publisher
from pipeline.execution.worker import Task, TaskReport

GRACE_SECONDS = 5.0  # after the deadline, for running tasks to write their rows


@dataclass
class RangeSchedule:
    """It holds only ranges and totals. Rows that it does not reach stay with the planner."""

    job: Job
    source: Source
    planner: RangePlanner
    publisher: Publisher | Collector
    totals: Counter[str]  # of the parts so far
    show: Callable[[int, str], None]  # the progress line
    task_timeout: float | None
    deadline: float
    on_cluster: bool
    trial: Trial | None = None

    def __post_init__(self) -> None:
        self.staging = self.publisher.staging
        self._rows_done = self.source.rows - self.planner.waiting_rows
        self._last_end = max(self.deadline, time.monotonic()) + GRACE_SECONDS
        self._has_published = self._is_outgrown = False
        self._note, self._tally = "", self.job.describe(self.totals)

    def next_task(self, number: int, workers: int) -> tuple[Span, Task] | None:
        if not self._has_work():
            return None
        limit = Trial.TASK_SECONDS if self.trial else self.task_timeout
        time_slice = self.planner.time_slice(workers, limit)
        if self.deadline < math.inf:
            left = max(self.deadline - time.monotonic(), SHORTEST_SLICE)
            time_slice = time_slice._replace(start_for=min(time_slice.start_for, left))
        span = self.planner.take(workers, time_slice)
        rows = self.source.slice(span.first, span.end)
        task = Task(number, span.first, span.end, rows, self.staging, time_slice, span.give_up)
        return span, task

    def put(self, *spans: Span) -> None:
        self.planner.put(*spans)

    def on_report(self, attempt: Attempt, report: TaskReport) -> None:
        self._rows_done += report.done_until - attempt.done_until
        if report.note or (attempt.report and attempt.report.note):
            self._note = report.note and f"row {report.done_until:,}: {report.note}"
        if report.part is not None:
            self.publisher.publish(report.part, attempt.published_until)
            self.totals.update(report.part.totals)
            self._has_published, self._tally = True, self.job.describe(self.totals)
        if self.trial and report.started is not None:
            published_until = report.part.end if report.part else attempt.published_until
            is_long = self.trial.is_outgrown(self.source.rows - self._rows_done)
            self._is_outgrown = is_long and report.done_until == published_until

    def on_end(self, attempt: Attempt, outcome: str) -> None:
        self._rows_done -= attempt.done_until - attempt.published_until
        if outcome == "done" and attempt.report and attempt.span.give_up is None:
            rows = attempt.done_until - attempt.span.first
            self.planner.observe(rows, attempt.report.seconds.get("search", 0.0))

    def goes_on(self, attempts: Collection[Attempt]) -> bool:
        self.publisher.check()
        self.show(self._rows_done, "; ".join(filter(None, [self._tally, self._note])))
        if self._is_outgrown or not (attempts or self._has_work()):
            return False
        if (now := time.monotonic()) < self.deadline:
            return True
        has_worker = any(attempt.report for attempt in attempts)
        if self._has_published:
            return has_worker and now < self._last_end
        # Some rows are always done, even if compiling takes all the time. Else no start would end.
        return has_worker or not self.on_cluster or now < self._last_end

    def _has_work(self) -> bool:
        return bool(self.planner) and (time.monotonic() < self.deadline or not self._has_published)
