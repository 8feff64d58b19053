"""The place where jobs run. It starts on first need, and may serve many jobs and folders."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Self

from pipeline.errors import UsageError
from pipeline.execution.attempts import Ledger
from pipeline.execution.driver import Driver
from pipeline.execution.job import WORKER_MEMORY, Job, Source, Totals
from pipeline.execution.planner import RangePlanner
from pipeline.execution.pools import InProcessPool, Pool
from pipeline.execution.publisher import Publisher
from pipeline.execution.ray import start as ray_start
from pipeline.execution.staffing import Staffing
from pipeline.execution.tables import exact_table
from pipeline.settings.execution import ExecutionSettings
from pipeline.store import parts
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.terminal import counted, notify
from pipeline.terminal.progress import progress_bar
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.host import machine_memory

if TYPE_CHECKING:
    from pipeline.execution.ray.pool import RayLink

DRIVER_MEMORY = 768  # MiB for this process and Ray's own


class Runtime:
    def __init__(self, settings: ExecutionSettings, *, progress: bool = False) -> None:
        self.settings, self.progress = settings, progress
        self._cleanup = ExitStack()
        self._link: RayLink | None = None
        self._mode = "cluster"
        self._tables: dict[Puzzle, Table] = {}
        self._seconds = Counter[str]()  # not yet accounted to a session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._link = None
        self._cleanup.close()

    def table(self, puzzle: Puzzle) -> Table:
        """Built or loaded here, once; a job that holds it shares it with the workers."""
        if puzzle not in self._tables:
            with self._timed("table"):
                self._tables[puzzle] = exact_table(puzzle)
        return self._tables[puzzle]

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
    ) -> Totals:
        """Make `folder` hold a part for each row of `source` exactly once; return the totals."""
        missing, kept = output.take_stock(folder, source.rows)
        totals, session = Counter[str](kept), output.session
        while missing:
            pool = self.pool(job, workers) if source.rows else InProcessPool(job)
            session.mode = pool.mode
            session.startup_seconds += self._seconds.pop("startup", 0)
            session.table_seconds += self._seconds.pop("table", 0)
            staffing = Staffing(pool, self.settings, workers)
            planner, ledger = RangePlanner(missing, job, source), Ledger(output)
            with Publisher(output, folder) as publisher:
                driver = Driver(pool, staffing, planner, source, publisher, ledger, task_timeout)
                if all_workers_first:
                    driver.warm_up()
                done = source.rows - planner.waiting_rows
                with progress_bar(done, source.rows, shown=self.progress) as show:
                    totals.update(driver.run(show))
            if parts.tile(parts.list_parts(folder), source.rows):
                break
            missing, kept = output.take_stock(folder, source.rows)
            totals = Counter[str](kept)
        return dict(totals)

    def pool(self, job: Job, workers: int | None = None) -> Pool:
        self.check_usable(job.memory)
        if self.settings.in_process:
            return InProcessPool(job)
        link = self._started()
        from pipeline.execution.ray.pool import RayPool

        memory = WORKER_MEMORY + job.memory
        if self._mode == "cluster":
            return RayPool(link, job, "cluster", memory)
        pool = RayPool(link, job, "local", min(memory, _memory_for_workers()))
        if pool.slots() < (wanted := workers or self.settings.workers or link.cpus):
            notify(f"Memory is short: {counted(pool.slots(), 'worker')} will run, not {wanted}.")
        return pool

    def check_usable(self, job_memory: int) -> None:
        """Find a wrong address or --memory now, and not after an old output has been removed."""
        if not self.settings.in_process and (self._address() != "local" or ray_start.is_running()):
            self._started()
        is_here = self._link is None or self._mode == "local"
        if is_here and job_memory > (memory := machine_memory() // 2**20):
            raise UsageError(f"--memory is {job_memory:,} MiB, but this machine has {memory:,}")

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
                self._link = self._start_ray()
        return self._link

    def _start_ray(self) -> "RayLink":
        address = self._address()
        if ray_start.is_running():
            notify("Using the Ray that this process is already connected to.")
        elif address == "local":
            shared = sum(table.planes.nbytes for table in self._tables.values())
            memory, self._mode = _memory_for_workers(), "local"
            self._cleanup.enter_context(
                ray_start.private_ray(self.settings.workers, memory, shared)
            )
        else:
            if not self.settings.address:
                notify(f"Using the Ray cluster at {address}, since RAY_ADDRESS is set.")
            self._cleanup.enter_context(ray_start.joined_cluster(address))
        from pipeline.execution.ray.pool import RayLink

        link = RayLink()
        self._cleanup.callback(link.close)
        return link


def _memory_for_workers() -> int:
    return max(machine_memory() // 2**20 - DRIVER_MEMORY, WORKER_MEMORY)
