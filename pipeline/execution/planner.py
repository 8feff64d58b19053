"""Which rows the next task gets, and for how long.

A row costs a microsecond or an hour, so a task gets both a range and a time slice, and what it
does not reach comes back. Both shrink as the work runs out, so that all workers end together.
"""

import heapq
import math
import time
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pipeline.execution.job import Job, Source, Verdict
from pipeline.execution.messages import Pace

LONGEST_SLICE = 15.0
LONGEST_HOLD = 22.0  # with the time to write, a kill costs a worker under 30 s of finished rows
SHORTEST_SLICE = 0.4
SHORTEST_RANGE = 0.1
FIRST_SLICE = 1.0  # short, since nothing is known yet
TASKS_A_SECOND = 100  # with many workers, tasks are long enough that the driver sees no more
REPORTS_A_SECOND = 20
SLICES_A_RANGE = 16  # a range lasts several slices, so that few parts are cut short by its end
SPLIT_WAYS = 8


class Crash(NamedTuple):
    node: str
    memory_kills: int = 0  # by its kernel, before the task


@dataclass(frozen=True, order=True)
class Span:
    """A range of rows that waits for a worker, and what has gone wrong with it so far."""

    first: int
    end: int
    crashes: tuple[Crash, ...] = field(default=(), compare=False)
    failures: int = field(default=0, compare=False)
    memory_kills: int = field(default=0, compare=False)
    needs_proven_node: bool = field(default=False, compare=False)
    verdict: Verdict | None = field(default=None, compare=False)

    @property
    def rows(self) -> int:
        return self.end - self.first

    def split(self) -> list["Span"]:
        step = math.ceil(self.rows / SPLIT_WAYS)
        starts = range(self.first, self.end, step)
        return [replace(self, first=first, end=min(first + step, self.end)) for first in starts]


class RangePlanner:
    def __init__(self, missing: Iterable[tuple[int, int]], job: Job, source: Source) -> None:
        self._job, self._boundaries = job, source.boundaries
        self._waiting = sorted(Span(first, end) for first, end in missing)
        self.waiting_rows = sum(span.rows for span in self._waiting)
        self._row_seconds: float | None = None
        self._began: float | None = None  # when a task first ended; a wait for workers is no work

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def put(self, *spans: Span) -> None:
        for span in spans:
            heapq.heappush(self._waiting, span)
            self.waiting_rows += span.rows

    def observe(self, rows: int, seconds: float) -> None:
        self._began = self._began or time.monotonic()
        latest = max(seconds, 1e-4) / max(rows, 1)
        self._row_seconds = math.sqrt(latest * (self._row_seconds or latest))

    def pace(self, workers: int, task_timeout: float | None) -> Pace:
        report_every = max(1.0, workers / REPORTS_A_SECOND)
        if self._job.fixed_parts:
            return Pace(math.inf, math.inf, report_every)
        seconds = max(FIRST_SLICE, (time.monotonic() - self._began) / 2 if self._began else 0)
        if self._row_seconds is not None:
            seconds = min(seconds, self.waiting_rows * self._row_seconds / workers / 2)
        seconds = min(max(seconds, self._shortest_slice(workers)), LONGEST_SLICE)
        limit = task_timeout or math.inf
        hold_for = min(LONGEST_HOLD, limit / 2)
        return Pace(min(seconds, limit / 4), hold_for, min(report_every, hold_for))

    def take(self, workers: int, pace: Pace) -> Span:
        span = heapq.heappop(self._waiting)
        end = self._end_for(span, workers, pace)
        self.waiting_rows -= span.rows
        if end < span.end:
            self.put(replace(span, first=end))
        return replace(span, end=end)

    @staticmethod
    def _shortest_slice(workers: int) -> float:
        return max(SHORTEST_SLICE, workers / TASKS_A_SECOND)

    def _end_for(self, span: Span, workers: int, pace: Pace) -> int:
        if self._job.fixed_parts:
            return min(span.end, (span.first // self._job.max_rows + 1) * self._job.max_rows)
        most = self._job.max_rows
        rows = self.waiting_rows / (2 * workers) if workers > 1 else self.waiting_rows
        if self._row_seconds is not None:
            rows = min(rows, SLICES_A_RANGE * pace.start_for / self._row_seconds)
            rows = max(rows, max(SHORTEST_RANGE, workers / TASKS_A_SECOND) / self._row_seconds)
        if span.rows <= min(1.5 * rows, most):
            return span.end
        end = span.first + min(math.ceil(rows), most)
        before = bisect_right(self._boundaries, end)
        if before and self._boundaries[before - 1] > span.first + (end - span.first) // 2:
            return int(self._boundaries[before - 1])
        return end
