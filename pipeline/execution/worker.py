"""How a worker runs a task, on Ray or in this process."""

import os
import re
import socket
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from pipeline.errors import KnightshiftError, Outage, ShortOfMemory, UsageError
from pipeline.execution.job import Job, Output, Slice, to_ipc
from pipeline.execution.tasks import (
    REPORT_GROWTH,
    Failure,
    Request,
    RowRange,
    StagedPart,
    Task,
    TaskReport,
)
from pipeline.store import outages
from pipeline.store.locations import Location
from pipeline.store.parts import encode_part
from solver.jit import announce_compiling

Result = TypeVar("Result")

MARKER = "_marker"  # in the staging folder, so that a worker can tell that it sees the real one
LOOK_SECONDS = 0.25  # between looks at a read or a write that is taking long
WARM_UP_PAUSE = 0.2  # so that the other warm-ups go to other workers


class Worker:
    """Keeps one job prepared between tasks."""

    def __init__(self, node: str, *, is_driver: bool = False) -> None:
        self.node, self._is_driver = node, is_driver
        self.job_id: str | None = None
        self.job = Job()

    def run(
        self, task: Task, job_id: str, load_job: Callable[[], Job]
    ) -> Generator[TaskReport, None, None]:
        kind = _RunningRange if isinstance(task.order, RowRange) else _RunningTask
        running = kind(task, self.node)
        try:
            if job_id != self.job_id:
                yield running.report()
                with running.phase("warm_up"):
                    yield from running.on_helper(lambda: _check_sees(task.staging))
                    self.job_id, self.job = None, Job()  # free the last job's memory first
                    self.job = load_job()
                    if running.needs_code:
                        yield from running.prepare(self.job, self._is_driver)
                        self.job_id = job_id
            yield running.start()
            yield from running.run(self.job)
        except Exception as error:
            yield running.report(ended=time.time(), failure=_failure(running.current_phase, error))
        finally:
            running.close()


def _check_sees(staging: Location | None) -> None:
    try:
        if staging is None or (staging / MARKER).exists():
            return
        cause = ""
    except OSError as error:
        cause = f" ({error})"
    assert staging is not None
    raise KnightshiftError(
        f"the worker on {socket.gethostname()} cannot see the output, {staging.parent}{cause}. "
        "Put it on a file system that every node mounts at the same path, or on s3:// with "
        "credentials on every node."
    )


def _memory_kills() -> int:
    """A process that the kernel kills for want of memory looks like any other crash."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0


def _failure(phase: str, error: Exception) -> Failure:
    if isinstance(error, Outage):
        return Failure(phase, f"on {socket.gethostname()}, {error}", Outage)
    if isinstance(error, KnightshiftError):
        kind = UsageError if isinstance(error, UsageError) else KnightshiftError
        return Failure(phase, str(error), kind, is_transient=phase == "read")
    if isinstance(error, MemoryError):
        return Failure(phase, "a worker ran out of memory", ShortOfMemory)
    if isinstance(error, OSError):
        return Failure(
            phase, f"a worker could not {phase.replace('_', ' ')}: {error}", is_transient=True
        )
    return Failure(phase, "a worker failed:\n" + "".join(traceback.format_exception(error)))


class _RunningTask:
    """A request or a warm-up. It waits on a helper thread, so that it can report meanwhile."""

    needs_code = True

    def __init__(self, task: Task, node: str) -> None:
        self.current_phase = "warm_up"
        self._task = task
        self._state = TaskReport(node, socket.gethostname(), os.getpid(), _memory_kills())
        self._helper = outages.StoreThreads(1)

    def close(self) -> None:
        self._helper.close(at_once=True)

    def report(self, **news: Any) -> TaskReport:
        return replace(self._state, seconds=dict(self._state.seconds), **news)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.current_phase, began = name, time.perf_counter()
        yield
        seconds = self._state.seconds
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - began

    def on_helper(self, call: Callable[[], Result]) -> Generator[TaskReport, None, Result]:
        return self._await(self._helper.submit(call))

    def prepare(self, job: Job, is_driver: bool) -> Iterator[TaskReport]:
        if is_driver:  # on the main thread, which Ctrl-C reaches
            job.prepare()
        else:
            announce_compiling(lambda notice: setattr(self._state, "compiling", notice))
            yield from self.on_helper(job.prepare)

    def start(self) -> TaskReport:
        self._state.started = time.time()
        return self.report()

    def run(self, job: Job) -> Iterator[TaskReport]:
        found, reported = None, time.monotonic()
        if isinstance(request := self._task.order, Request):
            pause = request.first_report
            for found in self._timed_as_search(job, job.serve(request.content)):
                if time.monotonic() > reported + min(pause, self._task.report_every):
                    yield self.report(found=found)
                    reported, pause = time.monotonic(), pause * REPORT_GROWTH
        else:
            time.sleep(WARM_UP_PAUSE)
        yield self.report(found=found, ended=time.time())

    def _timed_as_search(self, job: Job, items: Iterator[Result]) -> Iterator[Result]:
        seconds = self._state.seconds
        while True:
            before = job.confirm_seconds()
            with self.phase("search"):
                item = next(items, None)
            if confirming := min(job.confirm_seconds() - before, seconds["search"]):
                seconds["search"] -= confirming
                seconds["confirm"] = seconds.get("confirm", 0.0) + confirming
            if item is None:
                return
            yield item

    def _await(self, future: Future[Result]) -> Generator[TaskReport, None, Result]:
        outage: str | None = None
        told = outage, self._state.compiling
        while not wait([future], LOOK_SECONDS).done:
            outage = outage or self._helper.outage or None
            if told != (outage, self._state.compiling):
                told = outage, self._state.compiling
                yield self.report(outage=outage)
        return future.result()


class _RunningRange(_RunningTask):
    """Reads and writes on the helper thread, so that it can search during an outage."""

    def __init__(self, task: Task, node: str) -> None:
        super().__init__(task, node)
        assert isinstance(task.order, RowRange)
        self._range, self.needs_code = task.order, task.order.end > 0  # an empty input needs none
        self._state.done_until, self._state.kept_until = task.order.first, task.order.end
        self._writing: Future[StagedPart] | None = None
        self._written_until = task.order.first
        self._held: list[pa.Table] = []
        self._written: list[StagedPart] = []  # of which the driver has not been told
        self._reported = time.monotonic()

    def report(self, **news: Any) -> TaskReport:
        parts, self._reported = tuple(self._written), time.monotonic()
        self._written.clear()  # in place: `run` may be waiting to append to this very list
        return super().report(parts=parts, **news)

    def run(self, job: Job) -> Iterator[TaskReport]:
        state, began = self._state, None
        for end, source in self._range.slices.items():
            rows = yield from self._read(source, end)
            began = began or time.monotonic()
            if give_up := self._range.give_up:
                self._accept(Output(1, job.give_up(rows, state.done_until, give_up)))
            elif end > state.done_until:
                yield from self._search(job, rows, end, began)
            with self.phase("write"):
                if self._writing:
                    self._written.append((yield from self._await(self._writing)))
                    self._writing = None
                if self._has_rows_to_write() or not self.needs_code:
                    self._written.append((yield from self._await(self._write(job))))
            is_late = time.monotonic() > began + self._range.time_slice.start_for
            if is_late or not end == state.done_until < state.kept_until:
                break
            if time.monotonic() > self._reported + self._task.report_every:
                yield self.report()
        yield self.report(ended=time.time())

    def _read(self, source: Slice, end: int) -> Generator[TaskReport, None, Any]:
        state, began = self._state, time.monotonic()
        with self.phase("read"):
            rows: Any = (yield from self.on_helper(source.read)) if end > state.done_until else None
        read_until = state.done_until + rows.num_rows if isinstance(rows, pa.Table) else end
        if read_until < end:  # of wide rows, a slice gives only as many as fit
            state.kept_until = read_until
        if read_until < end or time.monotonic() > began + LOOK_SECONDS:
            yield self.report()
        return rows

    def _search(self, job: Job, rows: object, end: int, began: float) -> Iterator[TaskReport]:
        state, time_slice, first = self._state, self._range.time_slice, self._state.done_until
        outputs = job.work(rows, first, began + time_slice.start_for)
        for output in self._timed_as_search(job, outputs):
            self._accept(output)
            if state.done_until == min(end, state.kept_until):
                break
            now = time.monotonic()
            has_news = now > self._reported + self._task.report_every
            on_slow_row = output.rows == 0 and now > began + time_slice.start_for
            if on_slow_row and state.kept_until > state.done_until + 1:
                state.kept_until, has_news = state.done_until + 1, True
            if self._writing and self._writing.done():
                with self.phase("write"):
                    self._written.append(self._writing.result())
                self._writing, has_news = None, True
            elif on_slow_row and now > began + time_slice.hold_for and self._has_rows_to_write():
                self._writing = self._write(job)
            if has_news:
                yield self.report(note=output.note, found=output.found)
        if state.done_until == first:
            raise RuntimeError(f"{type(job).__name__} finished no row")

    def _accept(self, output: Output) -> None:
        rows = min(output.rows, self._state.kept_until - self._state.done_until)
        self._state.done_until += rows
        if output.table is None:
            return
        if rows < output.rows != len(output.table):
            raise RuntimeError("the job went on after its time was up")
        self._held.append(output.table if rows == output.rows else output.table.slice(0, rows))

    def _has_rows_to_write(self) -> bool:
        return not self._writing and self._state.done_until > self._written_until

    def _write(self, job: Job) -> Future[StagedPart]:
        first, end = self._written_until, self._state.done_until
        table = pa.concat_tables([pa.Table.from_batches([], job.schema), *self._held])
        part = StagedPart(f"{self._task.attempt}-{first}.staged", end, job.totals(table))
        self._written_until, self._held = end, []
        return self._helper.submit(_stage, table, first, part, self._task.staging)


def _stage(table: pa.Table, first: int, part: StagedPart, staging: Location | None) -> StagedPart:
    if staging is None:
        return part._replace(stream=to_ipc(table))
    data = encode_part(table, first, part.end, part.totals)
    # Making no folder keeps a task that was given up for dead from bringing staging back.
    (staging / part.name).write_bytes(data, make_parents=False)
    return part
