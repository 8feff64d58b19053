"""The shard routine: what a worker does with one range of rows, on Ray or in-process."""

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
from pipeline.execution.job import Batch, Job
from pipeline.execution.messages import Failure, Order, StagedPart, TaskState
from pipeline.store import outages
from pipeline.store.locations import Location
from pipeline.store.parts import encode_part
from pipeline.terminal import notify_once
from solver.jit import announce_compiling

Result = TypeVar("Result")

MARKER = "_marker"  # in the staging folder, so that a worker can tell that it sees the real one
LOOK_SECONDS = 0.25  # between looks at a read or a write that is taking long


class Worker:
    """Keeps one job prepared between tasks."""

    def __init__(self, node: str, *, is_driver: bool = False) -> None:
        self.node, self._is_driver = node, is_driver
        self.job_id: str | None = None
        self.job = Job()

    def run(
        self, order: Order, job_id: str, load_job: Callable[[], Job]
    ) -> Generator[TaskState, None, None]:
        task = _Task(order, self.node)
        try:
            if job_id != self.job_id:
                yield task.report()
                with task.phase("warm_up"):
                    yield from task.aside(lambda: _check_sees(order.staging))
                    self.job_id, self.job = None, Job()  # free the last job's memory first
                    self.job = load_job()
                    if order.end > 0 or order.rows is None:  # an empty input needs no code
                        yield from task.prepare(self.job, self._is_driver)
                        self.job_id = job_id
            yield from task.run(self.job)
        except Exception as error:
            yield task.report(ended=time.time(), failure=_failure(task.current_phase, error))
        finally:
            task.close()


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
        return Failure(phase, str(error), kind, may_pass=phase == "read")
    if isinstance(error, MemoryError):
        return Failure(phase, "a worker ran out of memory", ShortOfMemory)
    if isinstance(error, OSError):
        return Failure(
            phase, f"a worker could not {phase.replace('_', ' ')}: {error}", may_pass=True
        )
    return Failure(phase, "a worker failed:\n" + "".join(traceback.format_exception(error)))


class _Task:
    """Reads and writes on a helper thread, so as to search on, or speak, while a store is away."""

    def __init__(self, order: Order, node: str) -> None:
        self.current_phase = "warm_up"
        self._order = order
        self._state = TaskState(
            node, socket.gethostname(), os.getpid(), order.first, order.end, _memory_kills()
        )
        self._helper = outages.StoreThreads(1)
        self._writing: Future[StagedPart] | None = None
        self._written_until = order.first
        self._held: list[pa.Table] = []

    def close(self) -> None:
        with outages.retry_timeout(0):
            self._helper.shutdown()

    def report(self, **news: Any) -> TaskState:
        return replace(self._state, seconds=dict(self._state.seconds), **news)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.current_phase, began = name, time.perf_counter()
        yield
        seconds = self._state.seconds
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - began

    def aside(self, call: Callable[[], Result]) -> Generator[TaskState, None, Result]:
        return self._await(self._helper.submit(call))

    def prepare(self, job: Job, is_driver: bool) -> Iterator[TaskState]:
        if is_driver:  # on the main thread, which Ctrl-C reaches
            announce_compiling(notify_once)
            job.prepare()
        else:
            announce_compiling(lambda notice: setattr(self._state, "compiling", notice))
            yield from self.aside(job.prepare)

    def run(self, job: Job) -> Iterator[TaskState]:
        order, state = self._order, self._state
        state.started = time.time()
        yield self.report()
        if order.rows is None:
            time.sleep(order.pace.start_for)  # so that the other warm-ups go to other workers
            yield self.report(ended=time.time())
            return
        with self.phase("read"):
            rows = (yield from self.aside(order.rows.read)) if order.end > order.first else None
        if isinstance(rows, pa.Table):  # of wide rows, a slice gives only as many as fit
            state.kept_until = order.first + len(rows)
        if state.kept_until < order.end or state.seconds["read"] > LOOK_SECONDS:
            yield self.report()
        if order.verdict is not None:
            self._accept(Batch(1, job.give_up(rows, order.first, order.verdict)))
        elif order.end > order.first:
            yield from self._search(job, rows)
        part = None
        with self.phase("write"):
            if self._writing:
                part = yield from self._await(self._writing)
            if state.done_until > self._written_until or order.first == order.end:
                if part:
                    yield self.report(part=part, outage="")
                part = yield from self._await(self._write(job))
        yield self.report(part=part, ended=time.time())

    def _await(self, future: Future[Result]) -> Generator[TaskState, None, Result]:
        outage: str | None = None
        told = outage, self._state.compiling
        while not wait([future], LOOK_SECONDS).done:
            outage = outage or self._helper.outage or None
            if told != (outage, self._state.compiling):
                told = outage, self._state.compiling
                yield self.report(outage=outage)
        return future.result()

    def _search(self, job: Job, rows: object) -> Iterator[TaskState]:
        state, pace = self._state, self._order.pace
        began = reported = time.monotonic()
        batches = job.work(rows, self._order.first, began + pace.start_for)
        while True:
            with self.phase("search"):
                batch = next(batches, None)
            if batch is not None:
                self._accept(batch)
            if batch is None or state.done_until == state.kept_until:
                break
            now, part = time.monotonic(), None
            on_slow_row = batch.rows == 0 and now > began + pace.start_for
            if on_slow_row and state.kept_until > state.done_until + 1:
                state.kept_until, reported = state.done_until + 1, float("-inf")
            if self._writing and self._writing.done():
                with self.phase("write"):
                    part, self._writing = self._writing.result(), None
            elif on_slow_row and now > began + pace.hold_for and self._has_rows_to_write():
                self._writing = self._write(job)
            if part or now > reported + pace.report_every:
                reported = now
                yield self.report(part=part, note=batch.note)
        if state.done_until == self._order.first:
            raise RuntimeError(f"{type(job).__name__} finished no row")

    def _accept(self, batch: Batch) -> None:
        rows = min(batch.rows, self._state.kept_until - self._state.done_until)
        self._state.done_until += rows
        if batch.table is None:
            return
        if rows < batch.rows != len(batch.table):
            raise RuntimeError("the job went on after its time was up")
        self._held.append(batch.table if rows == batch.rows else batch.table.slice(0, rows))

    def _has_rows_to_write(self) -> bool:
        return not self._writing and self._state.done_until > self._written_until

    def _write(self, job: Job) -> Future[StagedPart]:
        first, end = self._written_until, self._state.done_until
        table = pa.concat_tables([pa.Table.from_batches([], job.schema), *self._held])
        part = StagedPart(f"{self._order.attempt}-{first}.staged", end, job.totals(table))
        self._written_until, self._held = end, []
        return self._helper.submit(_stage, table, first, part, self._order.staging)


def _stage(table: pa.Table, first: int, part: StagedPart, staging: Location | None) -> StagedPart:
    if staging is None:
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema) as writer:
            writer.write_table(table)
        return part._replace(stream=sink.getvalue().to_pybytes())
    data = encode_part(table, first, part.end, part.totals)
    # Making no folder keeps a task that was given up for dead from bringing staging back.
    (staging / part.name).write_bytes(data, make_parents=False)
    return part
