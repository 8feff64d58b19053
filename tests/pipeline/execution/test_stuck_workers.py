"""Workers that are stopped by SIGSTOP, on one real, private Ray. No job here has a task timeout."""

import os
import signal
import time

import pytest

from pipeline.commands.solve import running
from pipeline.commands.solve.job import SolveJob
from pipeline.execution import watchdog
from pipeline.execution.job import Numbers
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import inspect_inputs
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.search import RunSettings
from pipeline.store.locations import Location
from tests.support import jobs, runs
from tests.support.jobs import Count, fill


@pytest.fixture(scope="module")
def runtime():
    with Runtime(ExecutionSettings(workers=2)) as runtime:
        yield runtime


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(watchdog, "SHORTEST_SILENCE", 3)


@pytest.fixture
def freeze_once(tmp_path):
    return jobs.once(tmp_path / "frozen", jobs.freeze)


def setbacks(run):
    return [task["message"] for task in runs.tasks(run) if task["outcome"] != "done"]


def test_a_stopped_worker_costs_its_task_and_one_that_is_only_slow_costs_nothing(
    runtime, tmp_path, freeze_once
):
    class Uneven(Count):
        def work(self, rows, first, start_until):
            if 0 in rows:
                end = time.monotonic() + 5
                while time.monotonic() < end:  # plain Python, that never yields
                    pass
            if 19 in rows:
                freeze_once()
            return super().work(rows, first, start_until)

    assert fill(runtime, tmp_path / "run", Uneven(), 20) == {"sum": sum(range(20))}
    [killed] = [task for task in runs.tasks(tmp_path / "run") if task["outcome"] == "killed"]
    assert (killed["end_row"], "silent" in killed["message"]) == (20, True)


def test_a_worker_that_is_stopped_while_it_warms_up(runtime, tmp_path, freeze_once):
    class Cold(Count):
        def prepare(self):
            freeze_once()

    assert fill(runtime, tmp_path / "run", Cold(), 9, all_workers_first=True) == {"sum": 36}
    assert (tmp_path / "frozen").exists()


def test_workers_that_are_stopped_between_tasks(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.pools.WORKER_START_SECONDS", 4)
    fill(runtime, tmp_path, Count(), 9, all_workers_first=True)
    for worker in {task["worker"] for task in runs.tasks(tmp_path)}:
        os.kill(worker, signal.SIGSTOP)
    assert runtime.collect(Count(), Numbers(9))["row"].to_pylist() == list(range(9))


def test_a_time_limit_loses_no_board_to_stopped_workers(runtime, tmp_path, monkeypatch):
    """One is stopped in a short search, and one in its share of a board."""
    in_short, in_share = (jobs.once(tmp_path / name, jobs.freeze) for name in ("short", "share"))

    class Trapped(SolveJob):
        def work(self, rows, first, start_until):
            in_short()
            return super().work(rows, first, start_until)

        def serve(self, request):
            if request.assignment.seed == 3:
                in_share()
            return super().serve(request)

    jobs.search_in_tiny_steps(monkeypatch)
    monkeypatch.setattr(running, "SolveJob", Trapped)
    monkeypatch.setattr(runtime, "deadline", time.monotonic() + 600)
    row, run = runs.reference("8x8_random")[85], tmp_path / "run"
    inputs = inspect_inputs(runs.write_boards(tmp_path / "in.parquet", [row["board"]]), goal="8x8")
    limits = {"max_length": int(row["at_least"]) - 2, "pruning": "no-prices", "memory": 16}
    settings = RunSettings.load(time_limit=600, task_timeout=0, **limits)
    running.solve_on(runtime, inputs, Location.of(run), settings, began=1)

    [result] = runs.results(run).to_pylist()
    assert (result["status"], result["lower_bound"]) == ("too_long", int(row["at_least"]))
    assert sum("silent" in str(message) for message in setbacks(run)) >= 2
    runs.assert_verified(run)
