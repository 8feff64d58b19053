"""`--heuristic MODULE:FUNCTION` in runs."""

import json
import time
from pathlib import Path

import pytest

import pipeline
from pipeline import UsageError
from solver.search import confirming
from tests.support import runs
from tests.support.heuristics import FAR, FAR_BOARD, FAR_LENGTH
from tests.support.jobs import search_in_tiny_steps

BOARDS = ["1*1/***/0*0", "*10/0**/**1", "*0*/0*1/1**"]
LENGTHS = [16, 4, 9]
SOURCE = """
from pathlib import Path

Path("loaded").touch()

def zero(goal):
    return lambda white, black: 0

def huge(goal):
    return lambda white, black: 99

def false_for_others(goal):
    value = 0 if goal == "0*0/***/1*1" else 9
    return lambda white, black: value

def uncompilable(goal):
    return lambda white, black: Path("x").stat().st_size
"""


@pytest.fixture
def boards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)
    return runs.write_boards(tmp_path / "in.parquet", BOARDS, goal=["guarini"] * 3)


def solve(boards, **options):
    return pipeline.solve(boards, "run", heuristic="mine:zero", in_process=True, **options)


def test_a_run_names_the_estimate_and_is_bound_to_its_source(tmp_path, boards):
    summary = solve(boards)
    table = runs.results("run")
    assert table["length"].to_pylist() == LENGTHS
    assert table["heuristic"].to_pylist() == ["mine:zero"] * 3
    assert summary.caveat is None
    assert solve(boards).rows_now == 0
    (tmp_path / "mine.py").write_text(SOURCE + "# edited")
    with pytest.raises(UsageError, match="hash was"):
        solve(boards)


def test_any_retry_keeps_what_was_confirmed_and_loads_no_estimate(tmp_path, boards):
    solve(boards, max_length=10)
    old = runs.results("run").to_pylist()
    (tmp_path / "loaded").unlink()
    pipeline.retry("run", "other", heuristic="misplaced", in_process=True)
    new = runs.results("other").to_pylist()
    assert (new[0]["start_bound"], new[0]["length"], new[1:]) == (12, 16, old[1:])

    runs.assert_verified("run", optimal=True)
    pipeline.report("run").html()
    pipeline.solve("run", "again", in_process=True)
    assert not (tmp_path / "loaded").exists()


@pytest.fixture
def far(tmp_path, monkeypatch):
    """The arguments of a run whose heuristic passes the trial, and overestimates."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "far.py").write_text(FAR)
    runs.write_boards("in.parquet", [FAR_BOARD], goal=["6x6"])
    return "--heuristic", "far:far", "--max-length", 42, "--memory", 1, "--in-process"


@pytest.mark.parametrize("limit", [(), ("--time-limit", 600)], ids=["plain", "time-limit"])
def test_a_false_claim_stops_the_run_and_is_never_written(far, knightshift, monkeypatch, limit):
    search_in_tiny_steps(monkeypatch)
    done = knightshift("solve", "in.parquet", "-o", "run", *far, *limit)
    assert done.exit_code == 2
    assert f"lower bound of 55 for the board {FAR_BOARD}" in done.stderr
    for row in runs.results("run").to_pylist() if runs.part_files("run") else ():
        assert (row["status"], row["lower_bound"] <= FAR_LENGTH) == ("timeout", True)


def test_what_an_earlier_release_left_unconfirmed_is_told_apart(far, knightshift, monkeypatch):
    command = "solve", "in.parquet", "-o", "run", *far
    with monkeypatch.context() as earlier:
        earlier.setattr("solver.search.searcher.Confirmer", lambda *_: None)
        earlier.setattr("pipeline.commands.solve.running.CONFIRMED", "unknown")
        knightshift(*command)
    assert runs.results("run")["lower_bound"].to_pylist() == [55]
    assert "proven only if far:far never overestimates" in knightshift(*command).stdout

    assert FAR_BOARD in knightshift("retry", "run", "-o", "same", *far).stderr
    assert pipeline.retry("run", "proven", in_process=True).lengths == {FAR_LENGTH: 1}

    Path("run/manifest.json").write_text(json.dumps(runs.manifest("run") | {"complete": False}))
    refused = knightshift(*command)
    assert (refused.exit_code, "did not confirm" in refused.stderr) == (2, True)


def test_longer_searches_are_confirmed_too(boards, monkeypatch):
    search_in_tiny_steps(monkeypatch)
    solve(boards, time_limit=600)
    assert runs.results("run")["length"].to_pylist() == LENGTHS
    runs.assert_verified("run", optimal=True)


def test_confirming_is_on_no_clock(boards, monkeypatch):
    def slow_step(search, *limits):
        time.sleep(0.5)
        return step(search, *limits)

    step = confirming._SearchBelow.step
    monkeypatch.setattr(confirming._SearchBelow, "step", slow_step)
    summary = solve(boards)
    tasks, [session] = runs.tasks("run"), runs.manifest("run")["sessions"]
    unslowed = tasks[-1]["ended"] - tasks[0]["started"] - 0.5
    assert summary.search_seconds <= sum(task["search_seconds"] for task in tasks) <= unslowed
    assert session["work_seconds"] < unslowed + 0.4


def test_a_solution_that_refutes_the_estimate_stops_the_run(tmp_path, boards):
    runs.write_boards(boards, BOARDS, goal=["guarini", "guarini", BOARDS[0]])
    with pytest.raises(UsageError, match=r"mine:false_for_others.*\b9\b"):
        pipeline.solve(boards, "run", heuristic="mine:false_for_others", in_process=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent:zero", "absent"),
        ("mine:absent", "absent"),
        ("mine:uncompilable", "compile"),
        ("mine:huge", "0*0/***/1*1"),
        ("mine", "MODULE:FUNCTION"),
    ],
)
def test_a_bad_estimate_is_exit_2_before_ray_starts(boards, knightshift, monkeypatch, name, cause):
    monkeypatch.delattr("pipeline.execution.runtime.Runtime.pool")
    done = knightshift("solve", boards, "-o", "run", "--heuristic", name, "--workers", 2)
    assert done.exit_code == 2
    assert cause in done.stderr
    assert not (boards.parent / "run").exists()
