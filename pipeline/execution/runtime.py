"""The place where jobs run. It starts on first need, and may serve many jobs and folders.

Inside its `with` block, a failing store is tried again for the settings' `storage_timeout`.
"""

import copy
import math
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from pipeline.errors import OutOfTime, UsageError
from pipeline.execution.attempts import AttemptLog, Work
from pipeline.execution.driver import Driver, Schedule
from pipeline.execution.job import WORKER_MEMORY, GiveUp, Job, Source, Totals
from pipeline.execution.planner import WORTH_RAY_SECONDS, InProcessTrial, RangePlanner
from pipeline.execution.pools import InProcessPool, Pool, WorkerMonitor
from pipeline.execution.ranges import Collector, Publisher, RangeSchedule, Relay
from pipeline.execution.ray import start as ray_start
from pipeline.execution.tables import exact_table
from pipeline.execution.warm_up import WarmUpSchedule
from pipeline.settings.execution import ExecutionSettings
from pipeline.store import parts
from pipeline.store.locations import Location
from pipeline.store.outages import retry_timeout
from pipeline.store.output import OutputFolder
from pipeline.terminal import counted, notify, notify_once
from pipeline.terminal.progress import progress_bar
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.host import machine_memory, usable_cpus
from solver.jit import announce_compiling

if TYPE_CHECKING:
    from pipeline.execution.ray.pool import RayLink

DRIVER_MEMORY = 768  # MiB for this process and Ray's own
SPARED_RAY = "in this process, as the work was too small to be worth starting Ray"

_TABLE_BYTES_A_STATE = 1.25  # at most, for lengths up to 511


class Runtime:
    def __init__(
        self, settings: ExecutionSettings, *, progress: bool = False, deadline: float = math.inf
    ) -> None:
        """No work is started once `time.monotonic()` has passed `deadline`."""
        self.settings, self.progress, self.deadline = settings, progress, deadline
        self._ray_last_worked: float | None = None
        self.spared_ray = False  # there has been work, and all of it was too small for Ray
        self._cleanup = ExitStack()
        self._link: RayLink | None = None
        self._connect_private: Callable[[], None] | None = None  # once it is starting
        self._mode = "cluster"
        self._tables: dict[Puzzle, Table] = {}
        self._seconds = Counter[str]()  # not yet accounted to a session

    def __enter__(self) -> Self:
        announce_compiling(notify_once)
        self._cleanup.enter_context(retry_timeout(self.settings.storage_timeout))
        return self

    def __exit__(self, *_: object) -> None:
        self._link = self._connect_private = None
        self._cleanup.close()

    def table(self, puzzle: Puzzle) -> Table:
        """Built or loaded here, once; a job that holds it shares it with the workers."""
        if puzzle not in self._tables:
            with self._timed("table"):
                self._tables[puzzle] = exact_table(puzzle)
        return self._tables[puzzle]

    def start_early(self, with_tables: Sequence[Puzzle]) -> None:
        """Lets a private Ray start meanwhile, with room for the tables of these goals."""
        if self._address() == "local" and not (self.settings.in_process or ray_start.is_running()):
            self._private_ray(round(_TABLE_BYTES_A_STATE * sum(g.state_count for g in with_tables)))

    def fill(
        self,
        output: OutputFolder,
        folder: Location,
        job: Job,
        source: Source,
        *,
        workers: int | None = None,
        task_timeout: float | None = None,
        all_workers_first: bool = False,
        seconds: float | None = None,
        on_part: Callable[[Location], None] = lambda _: None,
    ) -> Totals:
        """Make `folder` hold a part for each row of `source` exactly once; return the totals.

        `seconds` is how long one core would take for all the rows, if that is known. `on_part` is
        called with each new part once it is in place, on a thread beside the driver.
        """
        work = Work(output.session, output.log_task, workers, all_workers_first)
        while True:
            missing, kept = output.prepare_parts(folder, source.rows)
            totals, planner = Counter[str](kept), RangePlanner(missing, job, source)
            if not missing:
                return kept
            with Publisher(output, folder, on_part) as publisher:
                schedule = RangeSchedule(job, source, planner, publisher, totals, task_timeout)
                self._run_ranges(work, schedule, seconds)
            if planner:
                raise out_of_time(planner.waiting_rows, source.rows)
            if parts.tile(parts.list_parts(folder), source.rows):
                return dict(totals)

    def collect(self, job: Job, source: Source, *, task_timeout: float | None = None) -> pa.Table:
        """The job's output in memory, with no folder that the workers would have to see.

        Since this cannot be resumed, rows that are not reached by the deadline are given up.
        """
        planner, collector = RangePlanner([(0, source.rows)], job, source), Collector()
        schedule = RangeSchedule(job, source, planner, collector, Counter(), task_timeout)
        self._run_ranges(Work(), schedule, None)
        for span in planner.waiting:
            first = span.first
            while first < span.end:  # a slice may stop short
                rows = source.slice(first, span.end).read()
                collector.add(job.give_up(rows, first, GiveUp("timeout", "time was up")), first)
                first += len(rows)
        return collector.table()

    def relay(
        self,
        work: Work,
        job: Job,
        source: Source,
        take: Callable[[pa.Table], None],
        *,
        task_timeout: float | None = None,
        seconds: float | None = None,
    ) -> int:
        """Gives `take` the output as it comes, in any order. Returns the rows not reached."""
        planner = RangePlanner([(0, source.rows)], job, source)
        with Relay(take) as relay:
            schedule = RangeSchedule(job, source, planner, relay, Counter(), task_timeout)
            self._run_ranges(work, schedule, seconds)
        return planner.waiting_rows

    def run_schedule(self, work: Work, job: Job, schedule: Schedule[Any]) -> None:
        """Runs tasks that write no rows, for as long as the schedule has any."""
        if self._may_skip_ray(work, self.deadline - time.monotonic()):
            self._drive(work, self._in_process_pool(job), schedule)
        else:
            self.spared_ray = False
            self._drive(work, self.pool(job, work.workers), schedule, self._ray_last_worked)

    def expected_workers(self) -> int:
        """How many workers there will be, found without starting a private Ray."""
        if self.settings.in_process:
            return 1
        self.check_usable(0)
        return self.settings.workers or (self._link.cpus() if self._link else usable_cpus()) or 1

    def pool(self, job: Job, workers: int | None = None) -> Pool:
        self.check_usable(job.memory)
        if self.settings.in_process:
            return InProcessPool(job)
        try:
            link = self._started()
        except ray_start.NotPrivate as refusal:
            if (workers or self.settings.workers or 1) > 1:
                raise
            notify(f"Working in this process: {refusal}")
            self.settings = replace(self.settings, in_process=True, address=None)
            return InProcessPool(job)
        from pipeline.execution.ray.pool import RayPool

        memory = WORKER_MEMORY + job.memory
        if self._mode == "cluster":
            return RayPool(link, job, "cluster", memory)
        pool = RayPool(link, job, "local", min(memory, _memory_for_workers()))
        if pool.slots() < (wanted := workers or self.settings.workers or pool.cpus()):
            notify(f"Memory is short: {counted(pool.slots(), 'worker')} will run, not {wanted}.")
        return pool

    def check_usable(self, job_memory: int) -> None:
        """Find a wrong address or --memory now, and not after an old output has been removed."""
        if not self.settings.in_process and (self._address() != "local" or ray_start.is_running()):
            self._started()
        is_here = self._link is None or self._mode == "local"
        if is_here and job_memory > (memory := machine_memory() // 2**20):
            raise UsageError(f"--memory is {job_memory:,} MiB, but this machine has {memory:,}")

    def _run_ranges(self, work: Work, ranges: RangeSchedule, seconds: float | None) -> None:
        """Until the deadline. Work that may be small starts here, and moves to Ray if it is not."""
        job, source, planner = ranges.job, ranges.source, ranges.planner

        def drive(pool: Pool, trial: InProcessTrial | None = None) -> None:
            done, deadline = source.rows - planner.waiting_rows, self.deadline
            with progress_bar(
                done, source.rows, unit=job.unit, shown=self.progress, deadline=deadline
            ) as show:
                if work.all_workers_first:
                    self._warm_up(work, pool, ranges.publisher.staging)
                schedule = replace(
                    ranges, deadline=deadline, show=show, on_cluster=pool.is_cluster, trial=trial
                )
                self._drive(work, pool, schedule)

        if not source.rows:
            drive(InProcessPool(job))
            return
        time_left = self.deadline - time.monotonic()
        expected = (seconds or 0) * planner.waiting_rows / source.rows
        if self._may_skip_ray(work, min(expected, time_left)):
            self.check_usable(job.memory)
            may_need_ray = seconds is None and time_left > WORTH_RAY_SECONDS
            drive(
                self._in_process_pool(job),
                InProcessTrial(planner.waiting_rows) if may_need_ray else None,
            )
            self.spared_ray = not planner
            if not planner or time.monotonic() > self.deadline:
                return
        self.spared_ray = False
        pool = self.pool(job, work.workers)
        has_spare_workers = planner.waiting_rows < (work.workers or pool.slots())
        if self.deadline < math.inf and pool.mode == "local" and has_spare_workers:
            # They will share these few boards, so they had better all start up at once.
            work = replace(work, all_workers_first=True)
        drive(pool)

    def _in_process_pool(self, job: Job) -> Pool:
        """It runs a copy of the job, so that what is prepared here is not sent to workers."""
        tables = {id(table): table for table in self._tables.values()}
        return InProcessPool(copy.deepcopy(job, tables))

    def _warm_up(self, work: Work, pool: Pool, staging: Location | None) -> None:
        """Waits for every worker that was asked for, and has each load its code."""
        monitor, unrecorded = WorkerMonitor(pool, self.settings, work.workers), Work()
        monitor.wait_for_room()
        schedule = WarmUpSchedule(monitor.workers, staging)
        Driver(pool, monitor, schedule, AttemptLog(unrecorded)).run()
        seconds = (each.session.warm_up_seconds for each in (work, unrecorded))
        work.session.warm_up_seconds = max(seconds)

    def _drive(
        self, work: Work, pool: Pool, schedule: Schedule[Any], since: float | None = None
    ) -> None:
        work.session.mode = pool.mode
        work.session.startup_seconds += self._seconds.pop("startup", 0)
        work.session.table_seconds += self._seconds.pop("table", 0)
        monitor = WorkerMonitor(pool, self.settings, work.workers)
        Driver(pool, monitor, schedule, AttemptLog(work, since)).run()
        self._ray_last_worked = None if isinstance(pool, InProcessPool) else time.monotonic()

    def _may_skip_ray(self, work: Work, seconds: float) -> bool:
        """Whether work is small enough to begin in this process, if nothing has asked for Ray."""
        is_decided = (
            self.settings.names_a_place()
            or os.environ.get("RAY_ADDRESS")
            or ray_start.is_running()
            or work.workers
            or work.all_workers_first
            or work.session.work_seconds > WORTH_RAY_SECONDS  # many small jobs add up
        )
        return not is_decided and seconds <= WORTH_RAY_SECONDS

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._seconds.update({name: time.perf_counter() - began})

    def _address(self) -> str:
        return self.settings.address or os.environ.get("RAY_ADDRESS") or "local"

    def _started(self) -> "RayLink":
        if self._link is None:
            with self._timed("startup"):
                self._connect()
                from pipeline.execution.ray.pool import RayLink

                self._link = self._cleanup.enter_context(closing(RayLink()))
        return self._link

    def _private_ray(self, shared: int) -> Callable[[], None]:
        if self._connect_private is None:
            starting = ray_start.private_ray(self.settings.workers, _memory_for_workers(), shared)
            self._connect_private = self._cleanup.enter_context(starting)
        return self._connect_private

    def _connect(self) -> None:
        address = self._address()
        if ray_start.is_running():
            notify("Using the Ray that this process is already connected to.")
        elif address == "local":
            self._mode = "local"
            connect = self._private_ray(sum(each.planes.nbytes for each in self._tables.values()))
            connect()
        else:
            if not self.settings.address:
                notify(f"Using the Ray cluster at {address}, since RAY_ADDRESS is set.")
            self._cleanup.enter_context(ray_start.joined_cluster(address))


def out_of_time(rows_left: int, rows: int) -> OutOfTime:
    done = f"{rows - rows_left:,} of {counted(rows, 'row')}"
    return OutOfTime(f"the time limit came when {done} had had their short search")


def _memory_for_workers() -> int:
    return max(machine_memory() // 2**20 - DRIVER_MEMORY, WORKER_MEMORY)
