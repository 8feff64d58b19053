"""`--heuristic MODULE:FUNCTION` in runs."""

import pytest

import pipeline
from pipeline import UsageError
from tests.support import runs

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
    assert "proven only if mine:zero never overestimates" in str(summary)
    assert solve(boards).rows_now == 0
    (tmp_path / "mine.py").write_text(SOURCE + "# edited")
    with pytest.raises(UsageError, match="hash was"):
        solve(boards)


def test_only_the_same_estimate_is_trusted_by_a_retry(tmp_path, boards):
    solve(boards, max_length=10)
    old = runs.results("run").to_pylist()
    pipeline.retry("run", "same", heuristic="mine:zero", in_process=True)
    same = runs.results("same").to_pylist()
    assert (same[0]["start_bound"], same[1:]) == (old[0]["lower_bound"], old[1:])

    (tmp_path / "loaded").unlink()
    pipeline.retry("run", "other", heuristic="misplaced", max_nodes=0, in_process=True)
    other = runs.results("other")
    assert other["status"].to_pylist() == ["node_limit"] * 3
    assert other["lower_bound"][0].as_py() < 10
    assert other["best_moves"].to_pylist() == [row["moves"] for row in old]
    pipeline.retry("run", "proven", in_process=True)
    assert runs.results("proven")["heuristic"].to_pylist() == ["exact"] * 3

    runs.assert_verified("run", optimal=True)
    pipeline.report("run").html()
    pipeline.solve("run", "again", in_process=True)
    assert not (tmp_path / "loaded").exists()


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
