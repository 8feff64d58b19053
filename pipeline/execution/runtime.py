"""The place where jobs run. It starts on first need, and may serve many jobs and folders."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Self

from pipeline.errors import UsageError
from pipeline.execution.job import Job
from pipeline.execution.pools import InProcessPool, Pool
from pipeline.execution.ray import start as ray_start
from pipeline.execution.tables import exact_table
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.manifest import Session
from pipeline.terminal import counted, notify
from solver.board.puzzle import Puzzle
from solver.exact import Table

if TYPE_CHECKING:
    from pipeline.execution.ray.pool import RayLink

WORKER_MEMORY = 256  # MiB for a worker's code and rows, besides what its job asks for
DRIVER_MEMORY = 768  # MiB for this process and Ray's own


class Runtime:
    def __init__(self, settings: ExecutionSettings, *, progress: bool = False) -> None:
        self.settings, self.progress = settings, progress
        self._cleanup = ExitStack()
        self._link: RayLink | None = None
        self._private_cpus: int | None = None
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

    def pool(self, job: Job, workers: int | None = None) -> Pool:
        if self.settings.in_process:
            return InProcessPool(job)
        link = self._started()
        from pipeline.execution.ray.pool import RayPool

        return RayPool(link, job, self._local_slots(job, workers))

    def check_usable(self, job_memory: int) -> None:
        """Find a wrong address or --memory now, and not after an old output has been removed."""
        if not self.settings.in_process and self._address() != "local":
            self._started()
        elif not ray_start.is_running() or self._private_cpus:
            memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
            if job_memory > memory:
                raise UsageError(f"--memory is {job_memory:,} MiB, but this machine has {memory:,}")

    def account_to(self, session: Session) -> None:
        session.startup_seconds += self._seconds.pop("startup", 0)
        session.table_seconds += self._seconds.pop("table", 0)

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
            self._private_cpus = self.settings.workers or ray_start.machine_size()[0]
            shared = sum(table.planes.nbytes for table in self._tables.values())
            cpus = min(self._private_cpus, self._room_for(0))
            self._cleanup.enter_context(ray_start.private_ray(cpus, shared))
        else:
            if not self.settings.address:
                notify(f"Using the Ray cluster at {address}, since RAY_ADDRESS is set.")
            self._cleanup.enter_context(ray_start.joined_cluster(address))
        from pipeline.execution.ray.pool import RayLink

        link = RayLink()
        self._cleanup.callback(link.close)
        return link

    def _local_slots(self, job: Job, workers: int | None) -> int | None:
        if self._private_cpus is None:
            return None
        wanted, room = (
            min(workers or self._private_cpus, self._private_cpus),
            self._room_for(job.memory),
        )
        if room < wanted:
            notify(f"Memory is short: {counted(room, 'worker')} will run, not {wanted}.")
        return min(wanted, room)

    @staticmethod
    def _room_for(job_memory: int) -> int:
        """How many workers this machine's memory holds."""
        memory = ray_start.machine_size()[1] // 2**20
        if job_memory > memory:
            raise UsageError(f"--memory is {job_memory:,} MiB, but this machine has {memory:,}")
        return max(1, (memory - DRIVER_MEMORY) // (WORKER_MEMORY + job_memory))
