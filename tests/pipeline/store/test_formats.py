"""What each release wrote keeps opening. A fixture's name ends with its format version."""

import json
import shutil

import pyarrow as pa
import pytest

import pipeline
from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY, encode_part
from pipeline.store.reader import Damaged, read_rows
from pipeline.store.schema import RESULT_SCHEMA, added
from tests.support import runs

FIXTURES = runs.ROOT / "tests" / "fixtures"
FLOW = ["--heuristic", "flow", "--max-length", 24]


@pytest.fixture
def old(tmp_path):
    """A copy of the fixtures, whose manifests find their inputs in it."""
    folder = shutil.copytree(FIXTURES, tmp_path / "old")
    for manifest in folder.rglob("manifest.json"):
        manifest.write_text(manifest.read_text().replace("/tmp/fixture", str(folder)))
    return folder


@pytest.mark.parametrize("name", ["dataset-v1", "dataset-v2"])
def test_a_dataset_of_an_earlier_release(name, tmp_path):
    folder = FIXTURES / name
    assert pipeline.verify(folder, optimal=True).ok
    assert pipeline.report(folder).as_dict()["rows"] == 33
    assert pipeline.solve(folder, tmp_path, in_process=True).statuses["solved"] == 33


def test_generated_boards_of_the_first_format(tmp_path):
    assert pipeline.verify(FIXTURES / "boards-v1").ok
    run = pipeline.solve(FIXTURES / "boards-v1", tmp_path, in_process=True)
    assert (run.goal, run.rows) == ("guarini", 8)


def test_a_benchmark_of_the_first_format():
    report = pipeline.report(FIXTURES / "benchmark-v1")
    assert {side["heuristic"] for side in report.as_dict()["sides"]} == {"distance", "misplaced"}
    assert "<svg" in report.html()


def test_grades_of_the_first_format(tmp_path, knightshift):
    assert "suboptimal" in knightshift("export", FIXTURES / "grades-v1", "--format", "csv").stdout
    again = pipeline.grade(FIXTURES / "grades-v1", tmp_path / "again", moves_column="answer")
    assert again.verdicts == runs.manifest(FIXTURES / "grades-v1")["totals"]["verdicts"]


def test_a_run_of_the_second_format(old, tmp_path):
    run = old / "mixed-run-v2"
    verification = pipeline.verify(run)
    assert (verification.ok, verification.replayed) == (True, 3)
    assert pipeline.report(run).html()
    pipeline.retry(run, tmp_path / "new", max_nodes=0, in_process=True)
    kept = ["goal", "status", "upper_bound", "best_moves", "id"]
    assert runs.results(tmp_path / "new").select(kept) == runs.results(run).select(kept)


def test_grades_of_the_second_format(knightshift):
    assert pipeline.report(FIXTURES / "grades-v2").html()
    exported = knightshift("export", FIXTURES / "grades-v2", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in exported.splitlines()]
    assert [(row["sample"], row["remaining"]) for row in rows] == [(0, 0), (1, 0), (2, 1)]


@pytest.mark.parametrize("name", ["name-clash-run-v1", "interrupted-run-v1"])
def test_a_retry_keeps_input_columns_that_are_named_like_later_ones(old, tmp_path, name):
    assert pipeline.verify(old / name, optimal=True).ok == (name == "name-clash-run-v1")
    assert pipeline.report(old / name).html()
    pipeline.retry(old / name, tmp_path / "new", in_process=True)

    table = runs.results(tmp_path / "new")
    assert table["length"].to_pylist() == [*runs.classic_lengths(11), None]
    assert table["heuristic"][:8].to_pylist() == ["flow"] * 8
    assert table["goal"].to_pylist() == ["practice", "exam"] * 6
    assert table.columns[-2].to_pylist() == list(range(100, 112))
    assert table.columns[-1].to_pylist() == ["mine"] * 12
    assert pipeline.verify(tmp_path / "new", optimal=True).compared_with_inputs


@pytest.mark.parametrize(
    ("output", "command"),
    [
        ("name-clash-run-v1", ["solve", "inputs-v1/boards.parquet", *FLOW]),
        ("mixed-run-v2", ["solve", "inputs-v2/boards.parquet", "--max-nodes", 5000]),
        ("grades-v2", ["grade", "inputs-v2/answers.jsonl", "--moves-column=answers", "--samples"]),
        ("boards-v1", ["generate", "-n", 8, "--goal", "guarini"]),
        (
            "dataset-v1",
            ["dataset", "--goal=guarini", "--lengths=0..16", "--per-length=2", "--effort"],
        ),
        ("benchmark-v1", ["bench", "boards-v1", "--heuristic=misplaced", "--heuristic=distance"]),
        (
            "grades-v1",
            ["grade", "inputs-v1/answers.csv", "--goal=guarini", "--moves-column=answer"],
        ),
    ],
)
def test_the_same_command_on_finished_work_changes_nothing(
    old, knightshift, monkeypatch, output, command
):
    monkeypatch.chdir(old)
    before = runs.snapshot(old)
    done = knightshift(*command, "-o", output, "--in-process")
    assert done.exit_code == 0, done.stderr
    assert runs.snapshot(old) == before


def test_unfinished_work_of_another_version_is_never_mixed_with_new(old, knightshift):
    runs.part_files(old / "name-clash-run-v1")[0].unlink()
    for run in (old / "name-clash-run-v1", old / "interrupted-run-v1"):
        parts = runs.snapshot(run / "results")
        done = knightshift("solve", old / "inputs-v1" / "boards.parquet", "-o", run, *FLOW)
        assert done.exit_code == 2
        assert "knightshift retry" in done.stderr
        assert runs.snapshot(run / "results") == parts


def test_columns_are_found_by_name_and_by_their_mark(tmp_path):
    own = pa.schema([RESULT_SCHEMA.field("length"), added("score", pa.int8())])
    own = own.append(added("goal", pa.string())).append(added("upper_bound", pa.int32()))

    def read(schema, *row):
        table = pa.table([[value] for value in row], schema.with_metadata({GOAL_KEY: "0*"}))
        (tmp_path / "part").write_bytes(encode_part(table, 0, 1, {}))
        [batch] = read_rows(Location.of(tmp_path / "part"), own)
        return batch.to_pylist()[0]

    assert read(own, 3, 1, "*0", 5) == {"length": 3, "score": 1, "goal": "*0", "upper_bound": 5}
    assert read(pa.schema({"score": pa.int8(), "length": pa.int32()}), 1, 3) == {
        "length": 3,
        "score": None,
        "goal": "0*",
        "upper_bound": 3,
        "input_score": 1,
    }
    with pytest.raises(Damaged, match="no column length of type int32"):
        read(pa.schema({"length": pa.string()}), "3")
