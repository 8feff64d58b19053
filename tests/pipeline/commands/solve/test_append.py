import json
import shutil

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.commands.solve.job import SolveJob
from tests.support import runs

BOARDS, LENGTHS = runs.classic_boards(30), runs.classic_lengths(30)


def solve(*arguments, **options):
    return pipeline.solve(*arguments, in_process=True, **options)


def add(folder, name, first, end, **columns):
    return runs.write_boards(
        folder / name, BOARDS[first:end], **columns or {"id": range(first, end)}
    )


@pytest.fixture
def lake(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 5)
    (tmp_path / "lake").mkdir()
    return add(tmp_path / "lake", "m.parquet", 0, 10).parent


@pytest.fixture
def run(tmp_path, lake):
    solve(lake, tmp_path / "run")
    return tmp_path / "run"


def assert_holds(run, count):
    table = runs.results(run)
    assert table["id"].to_pylist() == list(range(count))
    assert table["length"].to_pylist() == LENGTHS[:count]
    verification = pipeline.verify(run)
    assert (verification.ok, verification.compared_with_inputs) == (True, True)


def test_only_new_files_are_solved_wherever_they_sort(lake, run):
    old_parts = {part: part.read_bytes() for part in runs.part_files(run)}
    add(lake, "a.parquet", 10, 20)
    assert_holds(run, 10)
    with pytest.raises(UsageError, match="--append"):
        solve(lake, run)
    assert solve(lake, run, append=True).rows_now == 10
    add(lake, "b.parquet", 20, 25)
    add(lake, "z.parquet", 25, 30)
    summary = solve(lake, run, append=True)

    assert (summary.rows, summary.rows_now, summary.statuses["solved"]) == (30, 10, 30)
    assert {part: part.read_bytes() for part in old_parts} == old_parts
    assert_holds(run, 30)
    before = runs.snapshot(run)
    assert [solve(lake, run, append=flag).rows_now for flag in (True, False)] == [0, 0]
    assert runs.snapshot(run) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lake: add(lake, "m.parquet", 1, 11), r"m\.parquet has changed"),
        (lambda lake: (lake / "m.parquet").unlink(), r"m\.parquet"),
        (lambda lake: add(lake, "b.parquet", 0, 1, note=["x"]), "'note' is string.* lacks it"),
        (lambda lake: add(lake, "b.parquet", 0, 1, id=[0.5]), "'id' is double.* has it as int64"),
    ],
)
def test_what_cannot_be_appended_leaves_the_run_as_it_is(lake, run, change, message):
    before = runs.snapshot(run)
    add(lake, "a.parquet", 10, 20)
    change(lake)
    with pytest.raises(UsageError, match=message):
        solve(lake, run, append=True)
    assert runs.snapshot(run) == before


def test_text_and_lists_are_appended_however_a_library_stores_them(tmp_path):
    rows = [{"board": board, "note": f"n{at}", "tags": ["a"]} for at, board in enumerate(BOARDS)]
    (lake := tmp_path / "lake").mkdir()
    (lake / "a.jsonl").write_text(json.dumps(rows[0]))
    solve(lake, run := tmp_path / "run")
    pd.DataFrame(rows[1:2]).to_parquet(lake / "b.parquet")
    solve(lake, run, append=True)
    pl.DataFrame(rows[2:3]).write_parquet(lake / "c.parquet")
    solve(lake, run, append=True)
    runs.part_files(run)[-1].unlink()
    assert solve(lake, run).rows_now == 1

    assert len({pq.read_schema(part) for part in runs.part_files(run)}) == 1
    assert runs.results(run).select(list(rows[0])).to_pylist() == rows[:3]
    verification = pipeline.verify(run)
    assert (verification.ok, verification.compared_with_inputs) == (True, True)


def test_an_interrupted_append_is_resumed_or_retried(tmp_path, lake, run, monkeypatch):
    def stop_at_row_15(self, rows, first, start_until, work=SolveJob.work):
        if first == 15:
            raise KeyboardInterrupt
        return work(self, rows, first, start_until)

    add(lake, "a.parquet", 10, 20)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SolveJob, "work", stop_at_row_15) or solve(lake, run, append=True)
    assert not (run / "results" / "_SUCCESS").exists()
    assert not pipeline.verify(run).ok

    add(lake, "0.parquet", 20, 30)
    pipeline.retry(run, tmp_path / "new", in_process=True)
    assert_holds(tmp_path / "new", 20)
    for each, rows_now in (run, 15), (tmp_path / "new", 10):
        assert solve(lake, each, append=True).rows_now == rows_now
        assert_holds(each, 30)


def test_a_run_may_begin_with_append_and_with_no_rows(tmp_path, lake):
    add(lake, "m.parquet", 0, 1)
    empty = pq.read_table(lake / "m.parquet")[:0]
    pq.write_table(empty, lake / "m.parquet")
    assert solve(lake, tmp_path / "run", append=True).rows == 0
    add(lake, "a.parquet", 0, 7)
    solve(lake, tmp_path / "run", append=True)
    assert_holds(tmp_path / "run", 7)


def test_a_new_file_may_bring_another_goal(lake, run):
    runs.write_boards(lake / "a.parquet", ["1*1/***/0*0"], goal=["guarini"])
    summary = solve(lake, run, append=True)
    assert {goal: its["rows"] for goal, its in summary.by_goal.items()} == {
        "classic": 10,
        "guarini": 1,
    }
    assert pipeline.verify(run, optimal=True).compared_with_inputs


def test_a_run_of_the_first_release_grows_by_way_of_a_retry(tmp_path):
    fixtures = runs.ROOT / "tests" / "fixtures"
    old = shutil.copytree(fixtures / "name-clash-run-v1", tmp_path / "old")
    lake = shutil.copytree(fixtures / "inputs-v1", tmp_path / "inputs-v1")
    manifest = old / "manifest.json"
    manifest.write_text(manifest.read_text().replace("/tmp/fixture", str(tmp_path)))
    files = [shutil.copy(lake / "boards.parquet", lake / "a.parquet"), lake / "boards.parquet"]
    before = runs.snapshot(old)
    with pytest.raises(UsageError, match="knightshift retry"):
        solve(files, old, append=True, heuristic="flow", max_length=24)
    assert runs.snapshot(old) == before

    pipeline.retry(old, tmp_path / "new", in_process=True)
    assert solve(files, tmp_path / "new", append=True).statuses["solved"] == 22
    assert pipeline.verify(tmp_path / "new").compared_with_inputs
