"""Where tasks run, as the driver sees it, and how many workers a job has there."""

import itertools
import math
import socket
import time
from collections.abc import Collection, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from pipeline.errors import KnightshiftError, ShortOfMemory
from pipeline.execution.attempts import Crash
from pipeline.execution.job import Job
from pipeline.execution.tasks import Task, TaskReport
from pipeline.execution.worker import Worker
from pipeline.settings.execution import ExecutionSettings
from pipeline.store import outages
from pipeline.terminal import counted, notify, notify_once

CHECK_SECONDS = 0.5
WORKER_START_SECONDS = 30.0  # allowed for a process to start, once there is room for it
QUIET_WAIT_SECONDS = 2.0
MOST_WAITING_TASKS = 1000


class Loss(NamedTuple):
    """A task that ended without saying so."""

    outcome: str  # crashed, node_lost or failed
    message: str
    was_for_memory: bool = False


Event = tuple[int, TaskReport | Loss | None]  # with the attempt's number; None is a heartbeat


class Pool:
    """The defaults are those of a single worker that is always there."""

    mode: str  # in-process, local or cluster

    def __init__(self) -> None:
        self.attempt_numbers = itertools.count()

    @property
    def is_cluster(self) -> bool:
        return self.mode == "cluster"

    def slots(self, nodes: Collection[str] | None = None) -> int:
        """How many tasks could run at once just now, on these nodes or on all."""
        return 1

    def cpus(self) -> int:
        return 1

    def is_alive(self, node: str) -> bool:
        return True

    def reserving(self, slots: int) -> AbstractContextManager[None]:
        """Holds room for so many tasks. An autoscaler adds nodes for what cannot be held."""
        return nullcontext()

    def submit(self, task: Task, nodes: Collection[str] = ()) -> None:
        """To one of these nodes, if any is named."""
        raise NotImplementedError

    def next_event(self, timeout: float) -> Event | None:
        raise NotImplementedError

    def kill(self, attempt: int) -> None:
        raise NotImplementedError


class InProcessPool(Pool):
    """Runs one task at a time, a step whenever the driver asks for news."""

    mode = "in-process"

    def __init__(self, job: Job) -> None:
        super().__init__()
        self._job = job
        self._worker = Worker(socket.gethostname(), is_driver=True)
        self._running: tuple[int, Generator[TaskReport, None, None]] | None = None

    def submit(self, task: Task, nodes: Collection[str] = ()) -> None:
        self._running = task.attempt, self._worker.run(task, "the only job", lambda: self._job)

    def next_event(self, timeout: float) -> Event | None:
        if self._running is None:
            return None
        attempt, reports = self._running
        report = next(reports)
        if report.ended is not None:
            self.kill(attempt)  # the garbage collector could deadlock in joining its helper thread
        return attempt, report

    def kill(self, attempt: int) -> None:
        if self._running is not None:
            self._running[1].close()
        self._running = None


class WorkerMonitor:
    """How many workers a job has, which nodes serve it, and what to do while none does."""

    def __init__(self, pool: Pool, settings: ExecutionSettings, workers: int | None) -> None:
        self._pool, self._longest_wait = pool, settings.wait_for_workers
        self._limit = workers or settings.workers
        self._checked = self._last_busy = time.monotonic()
        self._said: set[str] = set()
        self._working: set[str] = set()  # nodes that have started on rows
        self._memory_kills: dict[str, int] = {}  # by each node's kernel

    def workers(self) -> int:
        return max(1, min(self._pool.slots(), self._limit or self._pool.slots()))

    def tasks_wanted(self) -> int:
        workers = self.workers()
        if not self._pool.is_cluster:
            return workers
        # Tasks that wait are what makes an autoscaler add nodes.
        if self._limit:
            return min(self._limit, workers + MOST_WAITING_TASKS)
        return workers + math.ceil(workers / 4)

    def workers_planned(self) -> int:
        """How many to share the rows among, so that there are some for each task that is wanted."""
        return self.tasks_wanted() if self._limit else self.workers()

    def working_nodes(self) -> list[str]:
        if not self._pool.is_cluster:
            return []
        return [node for node in self._working if self._pool.slots([node])]

    def forget_node(self, node: str) -> None:
        self._working.discard(node)

    def was_for_memory(self, crash: Crash) -> bool:
        """Whether its node's kernel has killed for want of memory since that task began."""
        return self._memory_kills.get(crash.node, 0) > crash.memory_kills

    def has_idle_worker(self, running: int) -> bool:
        """Whether the nodes that are known to work have room for more than so many tasks."""
        return bool(self._working) and running < max(self._pool.slots(self._working), 1)

    def has_room(self) -> bool:
        return self._pool.slots() > 0

    def say_once(self, topic: str, notice: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            notify(notice)

    def check_not_starved(self, reports: Iterable[TaskReport | None]) -> None:
        """Raise if no task has been on a worker for too long."""
        now = time.monotonic()
        if now < self._checked + CHECK_SECONDS:
            return
        self._checked = now
        if any(reports):
            self._last_busy = now
            return
        has_room, waited = self.has_room(), now - self._last_busy
        if waited > max(self._longest_wait, WORKER_START_SECONDS if has_room else 0):
            fault = f"Ray has had no usable worker for {waited:.0f} s (--wait-for-workers)"
            if has_room:
                raise KnightshiftError(f"{fault}: its CPUs are taken, or its workers cannot start")
            if self._pool.cpus():
                raise ShortOfMemory(f"{fault}: no node has room for --memory and the worker itself")
            raise KnightshiftError(f"{fault}: no node has a CPU")
        is_long = waited > (WORKER_START_SECONDS if has_room else QUIET_WAIT_SECONDS)
        if is_long and self._pool.is_cluster:
            self.say_once("waiting", f"Waiting up to {self._longest_wait:g} s for a usable worker.")

    def note_report(self, report: TaskReport) -> None:
        self._last_busy = time.monotonic()
        known = self._memory_kills.get(report.node, 0)
        self._memory_kills[report.node] = max(known, report.memory_kills)
        if report.started is not None:
            self._working.add(report.node)
        if report.compiling:
            notify_once(report.compiling)
        if report.outage:
            outages.announce(report.outage)

    def wait_for_room(self) -> None:
        """For as many workers as were asked for."""
        wanted, deadline = self._limit or 1, time.monotonic() + self._longest_wait
        if self._pool.is_cluster and self._pool.slots() < wanted:
            notify(f"Waiting up to {self._longest_wait:g} s for {counted(wanted, 'worker')}.")
            with self._pool.reserving(min(wanted, self.tasks_wanted())):
                while self._pool.slots() < wanted and time.monotonic() < deadline:
                    time.sleep(CHECK_SECONDS)
