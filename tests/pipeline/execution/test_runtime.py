"""The rule for work that is too small for Ray, and what else needs no Ray to be seen."""

import re
import shutil
import threading
import time

import psutil
import pytest

import pipeline
from pipeline.execution.job import Output
from pipeline.execution.ray import head, start
from pipeline.execution.ray.start import NotPrivate
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs
from pipeline.settings.execution import ExecutionSettings
from pipeline.settings.search import Settings
from solver.host import cache_folder
from tests.support import runs
from tests.support.jobs import Count, fill
from tests.support.processes import is_alive


def test_small_work_stays_in_this_process_and_leaves_no_thread(tmp_path):
    before = set(threading.enumerate())
    with Runtime(ExecutionSettings()) as runtime:
        fill(runtime, tmp_path, Count(), 100)
    assert runtime.spared_ray
    assert set(threading.enumerate()) <= before
    assert runs.manifest(tmp_path)["sessions"][0]["mode"] == "in-process"


@pytest.mark.slow
def test_work_that_proves_long_moves_to_ray_and_keeps_what_is_done(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.planner.WORTH_RAY_SECONDS", 1)
    # Row 3 ends only once the rows after it are published, which one process cannot do.
    job = Count(waits={3: f"{tmp_path}/results/part-*-{6:012}.parquet"})
    private_ray = start.private_ray
    monkeypatch.setattr(start, "private_ray", lambda _, *rest: private_ray(2, *rest))
    with Runtime(ExecutionSettings()) as runtime:
        assert fill(runtime, tmp_path, job, 6) == {"sum": 15}

    assert not runtime.spared_ray
    assert runs.results(tmp_path)["row"].to_pylist() == list(range(6))
    assert sum(task["rows"] for task in runs.tasks(tmp_path)) == 6
    assert runs.manifest(tmp_path)["sessions"][0]["mode"] == "local"


@pytest.mark.parametrize(
    ("settings", "environment", "options"),
    [
        ({"workers": 1}, {}, {}),
        ({"address": "local"}, {}, {}),
        ({"wait_for_workers": 5}, {}, {}),
        ({"task_timeout": 5}, {}, {}),
        ({}, {"RAY_ADDRESS": "local"}, {}),
        ({}, {}, {"all_workers_first": True}),
        ({}, {}, {"seconds": 60}),
    ],
)
def test_ray_is_used_if_asked_for_or_if_the_work_is_known_to_be_long(
    tmp_path, monkeypatch, settings, environment, options
):
    def refuse(*_):
        raise LookupError

    monkeypatch.setattr(start, "private_ray", refuse)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with Runtime(Settings(**settings)) as runtime, pytest.raises(LookupError):
        fill(runtime, tmp_path, Count(), 1, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "mode"), [(2, "local"), (None, "in-process")])
def test_ray_starts_while_a_large_input_is_read(tmp_path, monkeypatch, workers, mode):
    def heads():
        family = psutil.Process().children(recursive=True)
        return [each for each in family if is_alive(each) and head.__file__ in each.cmdline()]

    def stage(inputs, folder):
        seen.append((len(heads()), start.is_running()))
        return real_stage(inputs, folder)

    seen, real_stage = [], Inputs.stage
    monkeypatch.setattr(Inputs, "stage", stage)
    monkeypatch.setattr("pipeline.commands.solve.running.LARGE_INPUT_BYTES", 0)
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(5))
    summary = pipeline.solve(boards, tmp_path / "run", workers=workers)
    assert (seen, summary.mode) == ([(1, False)], mode)
    assert runs.results(tmp_path / "run")["length"].to_pylist() == runs.classic_lengths(5)
    assert not heads()


def test_a_ray_that_would_leave_loopback_is_never_started(tmp_path, monkeypatch, capsys):
    (other := tmp_path / "ray" / "_private").mkdir(parents=True)
    (other.parent / "__init__.py").touch()
    (other / "ray_constants.py").write_text("ENABLE_RAY_CLUSTER = True")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Runtime(ExecutionSettings(address="local")) as runtime:
        assert fill(runtime, tmp_path / "a", Count(), 3) == {"sum": 3}
    assert "Working in this process" in capsys.readouterr().err
    with (
        Runtime(ExecutionSettings(workers=2)) as runtime,
        pytest.raises(NotPrivate, match="--address"),
    ):
        fill(runtime, tmp_path / "b", Count(), 3)


def test_a_note_on_a_slow_row_reaches_the_progress_line(tmp_path, monkeypatch, capsys):
    class Talkative(Count):
        def work(self, rows, first, start_until):
            time.sleep(1.05)  # a report is due each second
            yield Output(0, note="7 to [9] moves")
            yield from super().work(rows, first, start_until)

    monkeypatch.setattr("pipeline.terminal.progress.LINE_SECONDS", 0)
    monkeypatch.setattr("pipeline.terminal.progress.LONGEST_LINE_SECONDS", 0)
    with Runtime(ExecutionSettings(), progress=True) as runtime:
        fill(runtime, tmp_path, Talkative(), 1)
    assert "0 of 1 boards (0%); row 0: 7 to [9] moves" in capsys.readouterr().err


def test_one_notice_though_the_driver_and_the_workers_compile(start, tmp_path):
    pipeline.solve_table(["1*1/***/0*0"], "guarini")
    dropped = shutil.ignore_patterns("solver.exact.breadth_first.*", "*._format_moves-*")
    shutil.copytree(cache_folder() / "compiled", tmp_path / "cache" / "compiled", ignore=dropped)
    boards = runs.write_boards(tmp_path / "in.parquet", ["1*1/***/0*0"] * 4)
    arguments = "solve", boards, "--goal", "guarini", "-o", tmp_path / "run", "--workers", 2
    done = start(*arguments, env={"KNIGHTSHIFT_CACHE": str(tmp_path / "cache")}).finish()
    assert (done.returncode, done.stderr.count("Compiling for this machine")) == (0, 1)


def test_progress_after_a_resume_counts_what_is_done(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("pipeline.terminal.progress.LINE_SECONDS", 0)
    job = Count()
    job.unit, job.max_rows, job.fixed_parts = "proofs", 3, True
    with Runtime(ExecutionSettings()) as runtime:
        fill(runtime, tmp_path, job, 10)
        runs.part_files(tmp_path)[-1].unlink()
        runtime.progress = True
        fill(runtime, tmp_path, job, 10)
    counts = re.findall(r"(\d+) of 10 proofs", capsys.readouterr().err)
    assert (counts[0], counts[-1]) == ("9", "10")
