"""Where tasks run, as the driver sees it."""

import socket
from collections.abc import Collection, Generator
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, Protocol

from pipeline.execution.job import Job
from pipeline.execution.worker import Task, TaskReport, Worker


class Loss(NamedTuple):
    """A task that ended without saying so."""

    outcome: str  # crashed, node_lost or failed
    message: str
    was_for_memory: bool = False


Event = tuple[int, TaskReport | Loss]  # with the attempt's number


class Pool(Protocol):
    mode: str  # in-process, local or cluster

    def slots(self, nodes: Collection[str] | None = None) -> int:
        """How many tasks could run at once just now, on these nodes or on all."""

    def cpus(self) -> int: ...

    def reserving(self, slots: int) -> AbstractContextManager[None]:
        """Holds room for so many tasks. An autoscaler adds nodes for what cannot be held."""

    def submit(self, task: Task, nodes: Collection[str] = ()) -> None:
        """To one of these nodes, if any is named."""

    def next_event(self, timeout: float) -> Event | None: ...

    def kill(self, attempt: int) -> None: ...

    def is_alive(self, node: str) -> bool: ...


class InProcessPool:
    """Runs one task at a time, a step whenever the driver asks for news."""

    mode = "in-process"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._worker = Worker(socket.gethostname(), is_driver=True)
        self._running: tuple[int, Generator[TaskReport, None, None]] | None = None

    def slots(self, nodes: Collection[str] | None = None) -> int:
        return 1

    def cpus(self) -> int:
        return 1

    def reserving(self, slots: int) -> AbstractContextManager[None]:
        return nullcontext()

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

    def is_alive(self, node: str) -> bool:
        return True
