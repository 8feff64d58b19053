"""The shard routine: what a worker does with one range of rows, on Ray or in-process."""

import os
import socket
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from pipeline.errors import KnightshiftError
from pipeline.execution.job import Batch, Job, Slice, Totals, Verdict
from pipeline.store.locations import Location
from pipeline.store.parts import encode_part

MARKER = "_marker"  # in the staging folder, so that a worker can tell that it sees the real one


class Pace(NamedTuple):
    """Seconds, from the start of the search."""

    start_for: float  # after this no row is started, and the unstarted ones are given back
    hold_for: float  # after this finished rows are written, even if a slow one is still running
    report_every: float


@dataclass(frozen=True)
class Order:
    attempt: int
    first: int
    end: int
    rows: Slice | None  # None asks only for a warm-up
    staging: Location
    pace: Pace
    verdict: Verdict | None = None  # if the one row is to be given up, not tried


class StagedPart(NamedTuple):
    name: str
    end: int  # it starts where the task's last part ended
    totals: Totals


class Failure(NamedTuple):
    phase: str
    message: str
    exit_code: int = KnightshiftError.exit_code
    may_pass: bool = False


@dataclass
class TaskState:
    """The state of a task. The driver gets one whenever there is news."""

    node: str
    host: str
    worker: int
    done_until: int  # rows before this are finished, though maybe not yet written
    kept_until: int  # rows from this on are given back
    started: float | None = None  # Unix time; None during the warm-up
    ended: float | None = None
    seconds: dict[str, float] = field(default_factory=dict)  # by phase
    part: StagedPart | None = None
    failure: Failure | None = None


class Worker:
    """Keeps one job prepared between tasks."""

    def __init__(self, node: str) -> None:
        self.node = node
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
                    _check_sees(order.staging)
                    self.job_id, self.job = None, Job()  # free the last job's memory first
                    self.job = load_job()
                    if order.end > 0 or order.rows is None:  # an empty input needs no code
                        self.job.prepare()
                        self.job_id = job_id
            yield from task.run(self.job)
        except Exception as error:
            yield task.report(ended=time.time(), failure=_failure(task.current_phase, error))


def _check_sees(staging: Location) -> None:
    try:
        if (staging / MARKER).exists():
            return
        cause = ""
    except OSError as error:
        cause = f" ({error})"
    raise KnightshiftError(
        f"the worker on {socket.gethostname()} cannot see the output, {staging.parent}{cause}. "
        "Put it on a file system that every node mounts at the same path, or on s3:// with "
        "credentials on every node."
    )


def _failure(phase: str, error: Exception) -> Failure:
    if isinstance(error, KnightshiftError):
        return Failure(phase, str(error), error.exit_code, may_pass=phase == "read")
    if isinstance(error, MemoryError):
        return Failure(phase, "a worker ran out of memory; lower --memory or --workers")
    if isinstance(error, OSError):
        return Failure(phase, f"a worker could not {phase.replace('_', ' ')}: {error}", 1, True)
    return Failure(phase, "a worker failed:\n" + "".join(traceback.format_exception(error)))


class _Task:
    def __init__(self, order: Order, node: str) -> None:
        self.current_phase = "warm_up"
        self._order = order
        self._state = TaskState(node, socket.gethostname(), os.getpid(), order.first, order.end)
        self._written_until = order.first
        self._held: list[pa.Table] = []

    def report(self, **news: object) -> TaskState:
        return replace(self._state, seconds=dict(self._state.seconds), **news)  # type: ignore[arg-type]

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self.current_phase, began = name, time.perf_counter()
        yield
        seconds = self._state.seconds
        seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - began

    def run(self, job: Job) -> Iterator[TaskState]:
        order, state = self._order, self._state
        state.started = time.time()
        yield self.report()
        if order.rows is None:
            time.sleep(order.pace.start_for)  # so that the other warm-ups go to other workers
            yield self.report(ended=time.time())
            return
        with self.phase("read"):
            rows = order.rows.read() if order.end > order.first else None
        if order.verdict is not None:
            self._accept(Batch(1, job.give_up(rows, order.first, order.verdict)))
        elif order.end > order.first:
            yield from self._search(job, rows)
        part = self._write(job)
        yield self.report(part=part, ended=time.time())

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
            now = time.monotonic()
            on_slow_row = batch.rows == 0 and now > began + pace.start_for
            if on_slow_row and state.kept_until > state.done_until + 1:
                state.kept_until, reported = state.done_until + 1, float("-inf")
            part = self._write(job) if on_slow_row and now > began + pace.hold_for else None
            if part or now > reported + pace.report_every:
                reported = now
                yield self.report(part=part)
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

    def _write(self, job: Job) -> StagedPart | None:
        first, end = self._written_until, self._state.done_until
        if first == end and self._order.first < self._order.end:
            return None
        with self.phase("write"):
            table = pa.concat_tables([job.schema.empty_table(), *self._held])
            part = StagedPart(f"{self._order.attempt}-{first}.staged", end, job.totals(table))
            data = encode_part(table, first, end, part.totals)
            # Making no folder keeps a task that was given up for dead from bringing staging back.
            (self._order.staging / part.name).write_bytes(data, make_parents=False)
        self._written_until, self._held = end, []
        return part
