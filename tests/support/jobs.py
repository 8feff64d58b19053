"""Jobs that misbehave for real: they hang in native code, or kill their own process."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
from ray import cloudpickle

from pipeline.commands.solve import running, time_limit
from pipeline.commands.solve.job import SolveJob
from pipeline.execution.job import Job, Numbers, Output
from pipeline.inputs.inspection import inspect_inputs
from pipeline.settings.search import Settings
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder

cloudpickle.register_pickle_by_value(sys.modules[__name__])


def hang():
    ctypes.PyDLL(None).sleep(10_000)  # holds the GIL, so nothing in Python can end it


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


def once(marker, trap):
    """A trap that only the first worker to come falls into."""

    def trap_once():
        with suppress(FileExistsError):
            marker.touch(exist_ok=False)
            trap()

    return trap_once


def solve_with_trap(runtime, boards, run, row, trap, **settings):
    """A run in which a task that holds this row calls `trap` in place of searching."""

    class Trapped(SolveJob):
        def work(self, rows, first, start_until):
            if first <= row < first + len(rows):
                trap()
            return super().work(rows, first, start_until)

    with patch.object(running, "SolveJob", Trapped):
        inputs, output = inspect_inputs(boards), Location.of(run)
        return running.solve_on(runtime, inputs, output, Settings(**settings), began=1)


class CrashesInSomeSearches(SolveJob):
    """Its worker dies in the middle of a board's second, fourth and sixth longer search."""

    def serve(self, request):
        for finding in super().serve(request):
            if request.assignment.seed in (2, 4, 6):
                crash()
            yield finding


def search_in_tiny_steps(monkeypatch):
    """Under a time limit, short searches expand no node, and longer ones as few as they can."""
    monkeypatch.setattr(time_limit, "LONGEST_SHORT_SEARCH", 1e-9)
    monkeypatch.setattr(time_limit, "LONGEST_SLICE", 0.002)
    monkeypatch.setattr(time_limit, "shortest_slice", lambda _: 0.002)


class Count(Job):
    """Writes each row's number. A row may take time, or wait until a file exists."""

    schema = pa.schema({"row": pa.int64()})

    def __init__(self, seconds=0.0, waits=None, warm_up=0.0):
        self.seconds, self.waits, self.warm_up = seconds, waits or {}, warm_up

    def prepare(self):
        time.sleep(self.warm_up)

    def work(self, rows, first, start_until):
        for row in rows:
            if row > first and time.monotonic() > start_until:
                return
            while row in self.waits and not list(Path("/").glob(self.waits[row].lstrip("/"))):
                time.sleep(0.02)
                yield Output(0)
            time.sleep(self.seconds)
            yield Output(1, pa.table({"row": [row]}, schema=self.schema))

    def totals(self, table):
        return {"sum": sum(table["row"].to_pylist())}


def open_folder(path):
    manifest = Manifest(kind="count", goal="*", settings={})
    return OutputFolder(Location.of(path), manifest, fixed=(), entries=["results"])


def fill(runtime, path, job, rows, **options):
    with open_folder(path) as folder:
        results = folder.location / "results"
        totals = runtime.fill(folder, results, job, Numbers(rows), **options)
        folder.finish(totals, success_in=results)
    return totals
