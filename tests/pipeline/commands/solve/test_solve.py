"""`solve`, where Ray is not the point."""

import json
import os
import shutil

import duckdb
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.commands.solve.job import SolveJob
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from tests.support import runs
from tests.support.runs import CLASSIC_GOAL, snapshot


def solve(*arguments, **options):
    return pipeline.solve(*arguments, **{"in_process": True, **options})


@pytest.fixture
def boards(tmp_path):
    return runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(50), id=range(50))


@pytest.fixture
def run(tmp_path, boards, monkeypatch):
    """A finished run of five parts."""
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 10)
    solve(boards, tmp_path / "run")
    return tmp_path / "run"


def test_the_run_folder_and_the_summary(tmp_path, boards, knightshift):
    run = tmp_path / "run"
    done = knightshift("solve", boards, "-o", run, "--in-process", "--json")

    summary, manifest, table = json.loads(done.stdout), runs.manifest(run), runs.results(run)
    assert sorted(os.listdir(run)) == ["manifest.json", "results", "tasks"]
    assert (run / "results" / "_SUCCESS").read_bytes() == b""
    assert table.schema == RESULT_SCHEMA.append(pa.field("id", pa.int64()))
    assert table["length"].to_pylist() == runs.classic_lengths(50)
    assert (summary["rows"], summary["statuses"]["solved"]) == (50, 50)
    assert summary["nodes_expanded"] == sum(table["nodes_expanded"].to_pylist())
    assert summary["lengths"] == manifest["totals"]["lengths"]
    assert (manifest["goal"], manifest["settings"]["heuristic"]) == (CLASSIC_GOAL, "exact")
    for file in run.glob("*/*.parquet"):
        assert pq.read_schema(file).metadata[b"knightshift.goal"] == CLASSIC_GOAL.encode()
    runs.assert_verified(run, optimal=True)


def test_small_work_is_done_without_ray_and_says_so(tmp_path, boards, knightshift, monkeypatch):
    monkeypatch.delattr("pipeline.execution.runtime.Runtime.pool")
    for command in (["solve", boards], ["retry", tmp_path / "solve"], ["generate", "-n", 5]):
        assert "too small" in knightshift(*command, "-o", tmp_path / command[0]).stdout


@pytest.mark.parametrize("heuristic", ["exact", "flow"])
def test_bad_rows_name_their_cause_and_the_run_goes_on(tmp_path, heuristic):
    texts = [None, "nonsense", CLASSIC_GOAL, "", *runs.classic_boards(2), "11/00"]
    boards = runs.write_boards(tmp_path / "in.parquet", texts)
    solve(boards, tmp_path / "run", heuristic=heuristic)

    rows = runs.results(tmp_path / "run").to_pylist()
    assert [row["board"] for row in rows] == texts
    assert [row["length"] for row in rows] == [None, None, 0, None, *runs.classic_lengths(2), None]
    assert rows[2]["moves"] == ""
    for row in rows:
        assert (row["status"] == "invalid") == bool(row["message"]) == (row["moves"] is None)
    runs.assert_verified(tmp_path / "run")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"max_length": 5}, "too_long"),
        ({"max_nodes": 5}, "node_limit"),
        ({"heuristic": "misplaced", "memory": 0, "timeout": 0.05}, "timeout"),
    ],
)
def test_a_limit_leaves_a_proven_lower_bound(tmp_path, options, status):
    hardest = runs.reference("classic_by_length")[-1]
    solve(runs.write_boards(tmp_path / "in.parquet", [hardest["board"]]), tmp_path / "r", **options)
    [row] = runs.results(tmp_path / "r").to_pylist()
    assert (row["status"], row["length"], row["moves"]) == (status, None, None)
    assert 0 < row["lower_bound"] <= int(hardest["true_length"])


def test_the_task_timeout_holds_in_process_too(tmp_path):
    texts = [CLASSIC_GOAL, runs.reference("classic_by_length")[-1]["board"], CLASSIC_GOAL]
    boards = runs.write_boards(tmp_path / "in.parquet", texts)
    solve(boards, tmp_path / "run", heuristic="misplaced", memory=0, timeout=0, task_timeout=0.4)
    assert runs.results(tmp_path / "run")["status"].to_pylist() == ["solved", "timeout", "solved"]


@pytest.mark.parametrize("count", [0, 1])
def test_no_row_and_one_row(tmp_path, count):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(count))
    for _ in range(2):
        assert solve(boards, tmp_path / "run", heuristic="flow").rows == count
    [part] = runs.part_files(tmp_path / "run")
    assert part.name == f"part-{0:012}-{count:012}.parquet"
    assert pq.read_schema(part) == RESULT_SCHEMA
    runs.assert_verified(tmp_path / "run")
    assert pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True).rows == count


def test_a_taken_column_name_gains_a_prefix_until_it_is_free():
    names = ["Status", "input_status", "ROW", "note", "Note"]
    schema = with_input_columns(RESULT_SCHEMA, pa.schema([(name, pa.int8()) for name in names]))
    assert schema.names[-5:] == [
        "input_input_Status",
        "input_status",
        "input_ROW",
        "note",
        "input_Note",
    ]


def test_other_columns_of_any_type_follow_unchanged(tmp_path):
    extra = {
        "tags": pa.array([["a"], None]),
        "kind": pa.array(["x", "y"]).dictionary_encode(),
        "point": pa.array([{"x": 1}, {"x": 2}]),
        "nothing": pa.nulls(2),
        "view": pa.array(["x", None], pa.string_view()),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(8).reshape(2, 2, 2)),
        "big": pa.array([2**64 - 1, 0], pa.uint64()),
        "when": pa.array([0, 1], pa.timestamp("us", "UTC")),
    }
    boards = runs.write_boards(tmp_path / "in.parquet", [*runs.classic_boards(1), "?"], **extra)
    solve(boards, tmp_path / "run", max_length=1)
    pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True)
    in_memory = pipeline.solve_table(pq.read_table(boards))
    for table in (runs.results(tmp_path / "run"), runs.results(tmp_path / "new"), in_memory):
        assert table.select(list(extra)).to_pylist() == pa.table(extra).to_pylist()


def test_wide_rows_make_shorter_parts(tmp_path, monkeypatch):
    for module in ("inputs.source", "commands.solve.sources"):
        monkeypatch.setattr(f"pipeline.{module}.SLICE_BYTES", 100_000)
    table = pa.table({"board": runs.classic_boards(100), "essay": ["x" * 10_000] * 100})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=5)
    solve(tmp_path / "in.parquet", tmp_path / "run")
    pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True)
    for run in ("run", "new"):
        assert len(runs.part_files(tmp_path / run)) == 10
        runs.assert_verified(tmp_path / run)


def rows_in_every_reader(run):
    folder = run / "results"
    return [
        pq.read_table(folder)["row"].to_pylist(),
        pandas.read_parquet(folder)["row"].tolist(),
        polars.read_parquet(folder)["row"].to_list(),
        [row for (row,) in duckdb.sql(f"select row from '{folder}/*.parquet'").fetchall()],
    ]


def test_results_open_in_every_reader_in_order_finished_or_not(tmp_path, run, boards, monkeypatch):
    assert rows_in_every_reader(run) == [list(range(50))] * 4

    def interrupt_at_row_20(self, rows, first, start_until, work=SolveJob.work):
        if first == 20:
            raise KeyboardInterrupt
        return work(self, rows, first, start_until)

    monkeypatch.setattr("pipeline.commands.solve.job.SolveJob.work", interrupt_at_row_20)
    with pytest.raises(KeyboardInterrupt):
        solve(boards, tmp_path / "stopped")
    assert rows_in_every_reader(tmp_path / "stopped") == [list(range(20))] * 4


def test_a_run_of_the_first_format_still_opens(tmp_path, knightshift):
    run = shutil.copytree(runs.ROOT / "tests" / "fixtures" / "run-v1", tmp_path / "run")
    assert rows_in_every_reader(run) == [list(range(12))] * 4
    runs.assert_verified(run, optimal=True)
    assert knightshift("report", run).exit_code == 0
    summary = pipeline.retry(run, tmp_path / "new", in_process=True)
    assert (summary.statuses["solved"], summary.statuses["invalid"]) == (11, 1)
    runs.assert_verified(tmp_path / "new", optimal=True)


def test_a_finished_run_is_left_as_it_is_without_starting_ray(run, boards, monkeypatch):
    monkeypatch.delattr("pipeline.execution.runtime.Runtime.pool")
    (run / "report.html").write_text("the user's")
    before = snapshot(run)
    moved = shutil.copy(boards, boards.with_name("moved.parquet"))
    summary = pipeline.solve(moved, run, workers=7, heuristic="exact", goal=CLASSIC_GOAL)
    assert (summary.rows, summary.rows_now, summary.statuses["solved"]) == (50, 0, 50)
    assert snapshot(run) == before


def flip_a_byte(part):
    data = bytearray(part.read_bytes())
    moves = pq.read_metadata(part).row_group(0).column(4)
    data[moves.data_page_offset + moves.total_compressed_size - 9] ^= 1
    part.write_bytes(data)


DAMAGE = {
    "deleted": lambda part: part.unlink(),
    "emptied": lambda part: part.write_bytes(b""),
    "cut short": lambda part: part.write_bytes(part.read_bytes()[:-20]),
    "one bit": flip_a_byte,
    "rewritten": lambda part: pq.write_table(pq.read_table(part)[1:], part),
    "another's": lambda part: shutil.copy(runs.part_files(part.parents[1])[0], part),
    "twice": lambda part: shutil.copy(part, part.with_name(f"part-{25:012}-{35:012}.parquet")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_part_is_found_and_redone(run, boards, damage):
    clean = runs.without_seconds(runs.results(run))
    DAMAGE[damage](runs.part_files(run)[2])
    assert not pipeline.verify(run).ok

    summary = solve(boards, run)
    assert (summary.rows_now, summary.statuses["solved"]) == (0 if damage == "twice" else 10, 50)
    assert runs.without_seconds(runs.results(run)) == clean
    runs.assert_verified(run)


def test_sound_parts_that_overlap_are_thinned_out(tmp_path, run, boards, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 15)
    solve(boards, tmp_path / "other")
    shutil.copy(runs.part_files(tmp_path / "other")[1], run / "results")
    solve(boards, run)
    assert runs.results(run)["row"].to_pylist() == list(range(50))
    runs.assert_verified(run)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"heuristic": "flow"}, "--heuristic was exact, and is now flow"),
        ({"timeout": 5}, "--timeout was 60.0, and is now 5.0"),
        ({"max_length": 9}, "--max-length was not set, and is now 9"),
        ({"max_nodes": 9}, "--max-nodes was not set"),
        ({"memory": 0}, "--memory was"),
        ({"pruning": "none"}, "--pruning was all"),
        ({"goal": CLASSIC_GOAL[::-1]}, "the goal was"),
    ],
)
def test_a_changed_setting_is_refused_by_name(run, boards, change, message):
    before = snapshot(run)
    with pytest.raises(UsageError, match=f"{message}.*\n.*knightshift retry"):
        solve(boards, run, **change)
    assert snapshot(run) == before


def test_a_changed_input_is_refused(run, boards):
    with pytest.raises(UsageError, match=r"was 1 file\(s\), and is now 2"):
        solve([boards, boards], run)
    runs.part_files(run)[0].unlink()
    runs.write_boards(boards, runs.classic_boards(50)[::-1], id=range(50))
    with pytest.raises(UsageError, match=r"in\.parquet has changed"):
        solve(boards, run)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "upgrade"),
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: text.replace('"rows": 50', '"rows": "50"'), r"got `str` - at `\$.rows`"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(run, boards, edit, message):
    (run / "manifest.json").write_text(edit((run / "manifest.json").read_text()))
    with pytest.raises(UsageError, match=message):
        solve(boards, run)


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "results/mine.parquet"])
def test_a_strangers_folder_is_never_touched(tmp_path, boards, name):
    (file := tmp_path / "mine" / name).parent.mkdir(parents=True)
    file.write_text('{"format_version": 1}')
    with pytest.raises(UsageError, match="never emptied"):
        solve(boards, tmp_path / "mine", overwrite=True)
    assert list(snapshot(tmp_path / "mine")) == [file]


def test_overwrite_replaces_the_run_and_spares_the_users_files(run, boards):
    (run / "notes.txt").write_text("keep")
    assert solve(boards, run, max_length=3, overwrite=True).statuses["too_long"] == 50
    assert (run / "notes.txt").read_text() == "keep"
    assert len(runs.manifest(run)["sessions"]) == 1
    runs.assert_verified(run)


def test_overwrite_erases_nothing_for_a_command_that_cannot_run(tmp_path, run, boards):
    with pytest.raises(UsageError, match="HOST:PORT"):
        pipeline.solve(boards, run, overwrite=True, address="head")
    with pytest.raises(UsageError, match="--memory"):
        solve(boards, run, overwrite=True, heuristic="flow", memory=10**9)
    (tmp_path / "link").symlink_to(run)
    with pytest.raises(UsageError, match="lies in the output"):
        solve(tmp_path / "link", run, overwrite=True)
    runs.assert_verified(run)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.parquet", "-o", "run"], "missing.parquet does not exist"),
        (["in.parquet", "-o", "run", "--board-column", "position"], "position"),
        (["in.parquet", "-o", "in.parquet"], "is a file"),
        (["in.parquet", "-o", "in.parquet/run"], "cannot write to"),
        (["in.parquet", "-o", "run", "--timeout", "-1"], "--timeout must be at least 0"),
        (["in.parquet", "-o", "run", "--heuristic", "flow", "--memory", 10**9], "--memory"),
    ],
)
def test_a_mistake_is_exit_2_and_leaves_nothing(
    boards, knightshift, monkeypatch, arguments, message
):
    monkeypatch.chdir(boards.parent)
    done = knightshift("solve", *arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert os.listdir() == ["in.parquet"]
