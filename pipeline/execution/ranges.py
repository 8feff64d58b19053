"""The schedule that publishes one part for each range of a source's rows."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from pipeline.execution.attempts import Attempt, Setback
from pipeline.execution.job import Job, Source, to_ipc
from pipeline.execution.planner import (
    SHORTEST_SLICE,
    InProcessTrial,
    RangePlanner,
    Span,
    after_setback,
)
from pipeline.execution.tasks import (
    RowRange,
    StagedPart,
    Task,
    TaskReport,
    TimeSlice,
    report_interval,
)
from pipeline.execution.worker import MARKER
from pipeline.store import outages
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder

GRACE_SECONDS = 5.0  # after the deadline, for running tasks to write their rows
S3_THREADS = 32
MOST_WAITING_BYTES = 64 * 2**20  # beyond it, the driver waits for a relay
SHORTEST_GIVE_UP_TIMEOUT = 60.0  # for a task that only writes out a row that was given up


class Publisher:
    """Puts staged parts in place, beside the driver's loop: on S3 each takes a while."""

    def __init__(
        self, output: OutputFolder, folder: Location, on_part: Callable[[Location], None]
    ) -> None:
        self.staging = output.new_staging()
        self._output, self._folder, self._on_part = output, folder, on_part
        self._threads = outages.StoreThreads(S3_THREADS if folder.on_s3 else 1)
        self._error: BaseException | None = None

    def __enter__(self) -> Self:
        (self.staging / MARKER).write_bytes(b"")
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self._threads.close(at_once=kind is not None)
        if kind is None:
            self.check()

    def publish(self, part: StagedPart, first: int) -> None:
        staged, target = self.staging / part.name, self._folder / part_name(first, part.end)
        self._threads.submit(self._move, staged, target).add_done_callback(self._note_error)

    def check(self) -> None:
        """Raise if a part could not be published."""
        if self._error is not None:
            raise self._error

    def _move(self, staged: Location, target: Location) -> None:
        self._output.while_held(lambda: staged.publish_as(target))
        self._on_part(target)

    def _note_error(self, move: Future[None]) -> None:
        self._error = self._error or move.exception()


class Collector:
    """Keeps the parts in memory. With no staging folder, they come in the workers' reports."""

    staging = None

    def __init__(self) -> None:
        self._parts: dict[int, bytes] = {}

    def publish(self, part: StagedPart, first: int) -> None:
        self._parts[first] = part.stream

    def check(self) -> None:
        """Nothing can fail."""

    def add(self, table: pa.Table, first: int) -> None:
        self._parts[first] = to_ipc(table)

    def table(self) -> pa.Table:
        streams = (self._parts[first] for first in sorted(self._parts))
        return pa.concat_tables(pa.ipc.open_stream(stream).read_all() for stream in streams)


class Relay:
    """Hands the parts to `take`, beside the driver's loop. Those that pile up go together."""

    staging = None

    def __init__(self, take: Callable[[pa.Table], None]) -> None:
        self._take, self._thread = take, outages.StoreThreads(1)
        self._waiting: list[pa.Table] = []
        self._taking: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        """After Ctrl-C too, what has been finished is kept."""
        try:
            if kind is None or kind is KeyboardInterrupt:
                self._hand_over()
        finally:
            self._thread.close(at_once=kind is not None)
        if kind is None:
            self.check()

    def publish(self, part: StagedPart, first: int) -> None:
        self._waiting.append(pa.ipc.open_stream(part.stream).read_all())
        if sum(table.nbytes for table in self._waiting) > MOST_WAITING_BYTES:
            self._hand_over()

    def check(self) -> None:
        """Raises if `take` has."""
        if self._taking is None or self._taking.done():
            self._hand_over()

    def _hand_over(self) -> None:
        if self._taking is not None:
            self._taking.result()
        if self._waiting:
            table, self._waiting = pa.concat_tables(self._waiting), []
            self._taking = self._thread.submit(self._take, table)


@dataclass(eq=False, kw_only=True)
class RangeAttempt(Attempt):
    span: Span
    kept_until: int  # rows from this on have been given back
    found: Any = None  # the job's latest finding

    @property
    def done_until(self) -> int:
        return self.report.done_until if self.report else self.span.first

    @property
    def left(self) -> Span:
        """The rows that it has neither published nor given back."""
        return replace(self.span, first=self.span.first + self.rows_written, end=self.kept_until)


@dataclass
class RangeSchedule:
    """It holds only ranges and totals. Rows that it does not reach stay with the planner."""

    job: Job
    source: Source
    planner: RangePlanner
    publisher: Publisher | Collector | Relay
    totals: Counter[str]  # of the parts so far
    task_timeout: float | None
    deadline: float = math.inf
    show: Callable[[int, str], None] = lambda *_: None  # the progress line
    on_cluster: bool = False
    trial: InProcessTrial | None = None

    def __post_init__(self) -> None:
        self._rows_done = self.source.rows - self.planner.waiting_rows
        self._last_end = max(self.deadline, time.monotonic()) + GRACE_SECONDS
        self._has_published = self._needs_ray = False
        self._note, self._summary = "", self.job.describe(self.totals)

    def next_attempt(self, number: int, workers: int) -> RangeAttempt | None:
        if not self._has_work():
            return None
        limit = InProcessTrial.TASK_SECONDS if self.trial else self.task_timeout
        time_slice = self.planner.time_slice(workers, limit)
        if self.deadline < math.inf:
            left = max(self.deadline - time.monotonic(), SHORTEST_SLICE)
            time_slice = TimeSlice(*(min(seconds, left) for seconds in time_slice))
        span, timeout = self.planner.take(workers, time_slice), self.task_timeout
        if timeout and span.give_up:
            timeout = max(timeout, SHORTEST_GIVE_UP_TIMEOUT)
        slices = {end: self.source.slice(first, end) for first, end in self.planner.slices(span)}
        order = RowRange(span.first, span.end, slices, time_slice, span.give_up)
        report_every = min(report_interval(workers), time_slice.hold_for)
        task = Task(number, order, report_every, self.publisher.staging)
        its_rows = range(span.first, span.end)
        return RangeAttempt(task, its_rows, span.history, timeout, span=span, kept_until=span.end)

    def on_report(self, attempt: RangeAttempt, report: TaskReport) -> None:
        self._rows_done += report.done_until - attempt.done_until
        if report.found is not None:
            attempt.found = report.found
        if report.note or (attempt.report and attempt.report.note):
            self._note = report.note and f"row {report.done_until:,}: {report.note}"
        for part in report.parts:
            self.publisher.publish(part, attempt.left.first)
            attempt.rows_written = part.end - attempt.span.first
            self.totals.update(part.totals)
        if report.parts:
            self._has_published, self._summary = True, self.job.describe(self.totals)
        if report.kept_until < attempt.kept_until:
            self.planner.put(Span(report.kept_until, attempt.kept_until))
            attempt.kept_until = report.kept_until
        if self.trial and report.started is not None:
            is_long = self.trial.needs_ray(self.source.rows - self._rows_done)
            self._needs_ray = is_long and report.done_until == attempt.left.first

    def on_end(self, attempt: RangeAttempt, setback: Setback | None) -> None:
        left = attempt.left
        self._rows_done -= attempt.done_until - left.first
        if setback:
            was_alone = left.rows <= 1 and not attempt.rows_written
            self.planner.put(*after_setback(left, setback, was_alone, attempt.found))
            return
        if left.rows:
            self.planner.put(Span(left.first, left.end))
        if attempt.span.give_up is None:
            self.planner.observe(attempt.rows_written, attempt.seconds_in("search", "confirm"))

    def goes_on(self, attempts: Collection[RangeAttempt]) -> bool:
        self.publisher.check()
        self.show(self._rows_done, "; ".join(filter(None, [self._summary, self._note])))
        if self._needs_ray or not (attempts or self._has_work()):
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
