"""Which rows the next task gets and for how long, and what becomes of those of a failed task.

A row costs a microsecond or an hour, so a task gets both a range and a time slice, and what it
does not reach comes back. Both shrink as the work runs out, so that all workers end together.
"""

import heapq
import math
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from pipeline.errors import KnightshiftError
from pipeline.execution.attempts import MOST_CRASHES, History, Setback, Suspicion
from pipeline.execution.job import GiveUp, Job, Source
from pipeline.execution.tasks import TimeSlice

LONGEST_SLICE = 15.0
LONGEST_HOLD = 22.0  # with the time to write, a kill costs a worker under 30 s of finished rows
SHORTEST_SLICE = 0.4
SHORTEST_RANGE = 0.1
FIRST_SLICE = 1.0  # short, since nothing is known yet
TASKS_A_SECOND = 100  # with many workers, tasks are long enough that the driver sees no more
SLICES_A_RANGE = 16  # a range lasts several slices, so that few parts are cut short by its end
SPLIT_WAYS = 8
WORTH_RAY_SECONDS = 6.0  # on one core; less is over before Ray has started and caught up


@dataclass(frozen=True, order=True)
class Span:
    """A range of rows that waits for a worker, and what has gone wrong with it so far."""

    first: int
    end: int
    history: History = field(default=History(), compare=False)
    give_up: GiveUp | None = field(default=None, compare=False)

    @property
    def rows(self) -> int:
        return self.end - self.first

    def split(self) -> list["Span"]:
        step = math.ceil(self.rows / SPLIT_WAYS)
        starts = range(self.first, self.end, step)
        return [replace(self, first=first, end=min(first + step, self.end)) for first in starts]


def shortest_slice(workers: int) -> float:
    return max(SHORTEST_SLICE, workers / TASKS_A_SECOND)


class RangePlanner:
    def __init__(self, missing: Iterable[tuple[int, int]], job: Job, source: Source) -> None:
        self._job, self._boundaries = job, source.boundaries
        self.waiting = sorted(Span(first, end) for first, end in missing)  # a heap
        self.waiting_rows = sum(span.rows for span in self.waiting)
        self._row_seconds: float | None = None
        self._began: float | None = None  # when a task first ended; a wait for workers is no work

    def __bool__(self) -> bool:
        return bool(self.waiting)

    def put(self, *spans: Span) -> None:
        for span in spans:
            heapq.heappush(self.waiting, span)
            self.waiting_rows += span.rows

    def observe(self, rows: int, seconds: float) -> None:
        self._began = self._began or time.monotonic()
        latest = max(seconds, 1e-4) / max(rows, 1)
        self._row_seconds = math.sqrt(latest * (self._row_seconds or latest))

    def time_slice(self, workers: int, task_timeout: float | None) -> TimeSlice:
        if self._job.fixed_parts:
            return TimeSlice(math.inf, math.inf)
        seconds = max(FIRST_SLICE, (time.monotonic() - self._began) / 2 if self._began else 0)
        if self._row_seconds is not None:
            seconds = min(seconds, self.waiting_rows * self._row_seconds / workers / 2)
        seconds = min(max(seconds, shortest_slice(workers)), LONGEST_SLICE)
        limit = task_timeout or math.inf
        return TimeSlice(min(seconds, limit / 4), min(LONGEST_HOLD, limit / 2))

    def take(self, workers: int, time_slice: TimeSlice) -> Span:
        span = heapq.heappop(self.waiting)
        end = self._end_for(span, workers, time_slice)
        self.waiting_rows -= span.rows
        if end < span.end:
            self.put(replace(span, first=end))
        return replace(span, end=end)

    def slices(self, span: Span) -> Iterator[tuple[int, int]]:
        """More than one only where a task of the job's `max_rows` would be too short."""
        first = span.first
        while span.end - first > self._job.max_rows:
            yield first, (first := self._aligned(first, first + self._job.max_rows))
        yield first, span.end

    def _end_for(self, span: Span, workers: int, time_slice: TimeSlice) -> int:
        if self._job.fixed_parts:
            return min(span.end, (span.first // self._job.max_rows + 1) * self._job.max_rows)
        most = self._job.max_rows
        rows = self.waiting_rows / (2 * workers) if workers > 1 else self.waiting_rows
        if self._row_seconds is not None:
            rows = min(rows, SLICES_A_RANGE * time_slice.start_for / self._row_seconds)
            fewest = max(SHORTEST_RANGE, workers / TASKS_A_SECOND) / self._row_seconds
            rows = max(rows, fewest)
            if workers / TASKS_A_SECOND > SHORTEST_RANGE:  # the driver would not keep up
                most = max(most, int(fewest))
        if span.rows <= min(1.5 * rows, most):
            return span.end
        return self._aligned(span.first, span.first + min(math.ceil(rows), most))

    def _aligned(self, first: int, end: int) -> int:
        """An end at which the next slice is cheap to start, if there is one nearby."""
        before = bisect_right(self._boundaries, end)
        if before and self._boundaries[before - 1] > first + (end - first) // 2:
            return int(self._boundaries[before - 1])
        return end


class InProcessTrial:
    """Work of unknown cost begins in this process, and moves to Ray once it is seen to be long."""

    SHORTEST_SECONDS = 0.5
    TASK_SECONDS = 2.0  # paces the tasks as a task timeout would, so that little is held unwritten
    SLOW_ROW_SECONDS = 1.0

    def __init__(self, rows_left: int) -> None:
        self._at_start = self._left = rows_left
        self._began: float | None = None
        self._last_row = 0.0

    def needs_ray(self, rows_left: int) -> bool:
        """To be asked after each report, from the end of the warm-up on."""
        now = time.monotonic()
        if self._began is None:
            self._began = self._last_row = now
        if rows_left < self._left:
            self._left, self._last_row = rows_left, now
        row_seconds = (now - self._began) / max(self._at_start - rows_left, 1)
        if now > self._last_row + self.SLOW_ROW_SECONDS:
            row_seconds = max(row_seconds, now - self._last_row)
        # Ray is of no help to the row in hand.
        is_long = (rows_left - 1) * row_seconds > WORTH_RAY_SECONDS
        return is_long and now > self._began + self.SHORTEST_SECONDS


def after_setback(left: Span, setback: Setback, was_alone: bool, found: object) -> list[Span]:
    """What becomes of the rows that an attempt has left. `found` is about the first of them."""
    left = replace(left, history=setback.history)
    if setback.suspicion is Suspicion.OVERRUN:
        return _after_overrun(left, GiveUp("timeout", setback.message, found), was_alone)
    if setback.suspicion is Suspicion.CRASH:
        return _after_crash(left, GiveUp("error", setback.crash_message))
    return [left]


def _after_overrun(left: Span, reason: GiveUp, was_alone: bool) -> list[Span]:
    """Only a row that had a task's whole time to itself is given up."""
    if left.give_up is not None:
        raise KnightshiftError(
            f"row {left.first} could not even be read and written: {reason.message}"
        )
    return [replace(left, give_up=reason)] if was_alone else left.split()


def _after_crash(left: Span, reason: GiveUp) -> list[Span]:
    """Try again; then narrow down to the row that does it, and give that one up."""
    crashes, clean = left.history.crashes, replace(left.history, crashes=(), silences=0)
    if left.rows > 1 and len(crashes) > 1:
        # One crash is kept so that a piece which crashes is split at once; a lone row starts clean.
        suspect = replace(clean, crashes=crashes[-1:])
        return [replace(s, history=suspect if s.rows > 1 else clean) for s in left.split()]
    if len(crashes) < MOST_CRASHES:
        return [left]
    if left.give_up is not None:
        raise KnightshiftError(f"workers crash even on reading and writing row {left.first}")
    return [replace(left, history=clean, give_up=reason)]
