"""The function that Ray runs, its heartbeat, and the check that a worker has the driver's code."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from pathlib import Path
from typing import Any

import ray

from pipeline.execution.tasks import TaskReport
from pipeline.execution.worker import Worker
from pipeline.store import outages
from pipeline.store.manifest import TOOL, installed_version
from solver.version import SOLVER_VERSION, source_hash

_PACKAGE = Path(__file__).parents[2]


@cache
def code_version() -> str:
    """Two builds may share a version number, so all of the source is hashed too."""
    build = f"{source_hash(_PACKAGE, '**/*.py')}-{SOLVER_VERSION}"
    return f"{installed_version(TOOL)} (build {build})"


@cache
def _worker() -> Worker:
    return Worker(ray.get_runtime_context().get_node_id())


def serve(pickled: bytes, job_id: str, job: bytes, buffers: Any) -> Iterator[TaskReport]:
    task, storage_timeout = pickle.loads(pickled)
    with outages.retry_timeout(storage_timeout):
        yield from _worker().run(task, job_id, lambda: pickle.loads(job, buffers=buffers))


def make_task() -> Callable[..., Iterator[TaskReport | str | None]]:
    """A nested function travels by value, so it runs even where this package is missing or old.

    For the same reason neither its arguments nor its annotations are of this package's types.
    A text that it yields is a refusal, and None is a heartbeat.
    """
    wanted = code_version()
    # A Ray that the API's caller started puts these first, where a solver.py would shadow ours.
    users_folders = {os.getcwd(), os.path.dirname(os.path.realpath(sys.argv[0]))}
    users_folders.discard(str(_PACKAGE.parent))

    def run(pickled: bytes, job_id: str, job: bytes, *buffers: Any) -> Iterator[Any]:
        import socket

        sys.path.sort(key=lambda folder: folder in users_folders)
        try:
            from pipeline.execution.ray import task as ray_task

            found = f"has Knightshift {ray_task.code_version()}"
        except ImportError as error:
            found = f"cannot import Knightshift ({error})"
        if found == f"has Knightshift {wanted}":
            yield from ray_task.serve(pickled, job_id, job, buffers)
        else:
            yield (
                f"the worker on {socket.gethostname()} {found}, but this command is Knightshift "
                f"{wanted}. Install the same version on every node."
            )

    threads: list[ThreadPoolExecutor] = []  # each worker makes one, for all its tasks

    def knightshift(heartbeat: float, *arguments: Any) -> Iterator[Any]:
        """The task has a thread of its own, so that no step of it can hold up a heartbeat."""
        threads[:] = threads or [ThreadPoolExecutor(1)]
        reports = run(*arguments)
        while True:
            step = threads[0].submit(next, reports, None)
            while not wait([step], heartbeat).done:
                yield None
            if (report := step.result()) is None:
                return
            yield report

    return knightshift
