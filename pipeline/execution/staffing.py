"""How many workers a job has, and what to do while it has none."""

import math
import time
from collections.abc import Iterable, Iterator

from pipeline.errors import KnightshiftError
from pipeline.execution import faults
from pipeline.execution.planner import Span
from pipeline.execution.pools import Pool
from pipeline.execution.shard import Order, Pace, TaskState
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.locations import Location
from pipeline.terminal import counted, notify

CHECK_SECONDS = 0.5
WORKER_START_SECONDS = 30.0  # allowed for a process to start, once there is room for it
QUIET_WAIT_SECONDS = 5.0
WARM_UP_ROUNDS = 4
WARM_UP_PACE = Pace(0.2, math.inf, math.inf)


class Staffing:
    def __init__(self, pool: Pool, settings: ExecutionSettings, workers: int | None) -> None:
        self._pool, self._patience = pool, settings.wait_for_workers
        self._limit = workers or settings.workers
        self._checked = self._last_busy = time.monotonic()
        self._first_report = math.inf
        self._told = self._is_warm = False

    def workers(self) -> int:
        return max(1, min(self._pool.slots(), self._limit or self._pool.slots()))

    def tasks_wanted(self) -> int:
        workers = self.workers()
        if self._pool.mode != "cluster":
            return workers
        # Tasks that wait are what makes an autoscaler add nodes.
        return min(workers + math.ceil(workers / 4), self._limit or 2 * workers)

    def check_not_starved(self, reports: Iterable[TaskState | None]) -> None:
        """Raise if no task has been on a worker for too long."""
        now = time.monotonic()
        if now < self._checked + CHECK_SECONDS:
            return
        self._checked = now
        if any(reports):
            self._explain_warm_up()
            self._last_busy = now
            return
        has_room, waited = self._pool.slots() > 0, now - self._last_busy
        if waited > max(self._patience, WORKER_START_SECONDS if has_room else 0):
            cause = (
                "its CPUs are taken, or its workers cannot start"
                if has_room
                else "no node has both a CPU and the memory for one; add a node or lower --memory"
            )
            raise KnightshiftError(
                f"Ray has had no usable worker for {waited:.0f} s (--wait-for-workers): {cause}"
            )
        if not self._told and (not has_room or waited > QUIET_WAIT_SECONDS):
            self._told = self._pool.mode == "cluster"
            if self._told:
                notify(f"Waiting up to {self._patience:g} s for a usable worker.")

    def note_report(self, report: TaskState) -> None:
        self._last_busy = time.monotonic()
        self._first_report = min(self._first_report, self._last_busy)
        self._is_warm |= report.started is not None

    def _explain_warm_up(self) -> None:
        if not self._is_warm and time.monotonic() > self._first_report + QUIET_WAIT_SECONDS:
            self._is_warm = True
            notify("Workers are warming up. Code that they compile now is kept for later runs.")

    def assemble(self, staging: Location, numbers: Iterator[int]) -> list[TaskState]:
        """Wait for every worker asked for and warm each one up, so that timings are fair."""
        self._wait_for_room()
        warmed: dict[tuple[str, int], TaskState] = {}
        for _ in range(WARM_UP_ROUNDS):
            for report in self._warm_up(staging, numbers):
                warmed.setdefault((report.node, report.worker), report)
            if len(warmed) >= self.workers():
                break
        return list(warmed.values())

    def _wait_for_room(self) -> None:
        wanted, deadline = self._limit or 1, time.monotonic() + self._patience
        if self._pool.mode == "cluster" and self._pool.slots() < wanted:
            notify(f"Waiting up to {self._patience:g} s for {counted(wanted, 'worker')}.")
            while self._pool.slots() < wanted and time.monotonic() < deadline:
                time.sleep(CHECK_SECONDS)

    def _warm_up(self, staging: Location, numbers: Iterator[int]) -> Iterator[TaskState]:
        latest: dict[int, TaskState | None] = {next(numbers): None for _ in range(self.workers())}
        for attempt in latest:
            self._pool.submit(Order(attempt, 0, 0, None, staging, WARM_UP_PACE))
        try:
            while latest:
                self.check_not_starved(latest.values())
                attempt, news = self._pool.next_event(CHECK_SECONDS) or (-1, None)
                if attempt not in latest:
                    continue
                if not isinstance(news, TaskState):  # the real tasks will meet the same fault
                    del latest[attempt]
                elif news.failure is not None:
                    faults.after_failure(Span(0, 0), news.failure._replace(may_pass=False), False)
                elif news.ended is None:
                    latest[attempt] = news
                else:
                    del latest[attempt]
                    yield news
        finally:
            for attempt in latest:
                self._pool.kill(attempt)
