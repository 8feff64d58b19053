"""What Spark, pandas and data lakes write. The Delta tables were written by delta-rs."""

import datetime
import json
import shutil

import pandas as pd
import pytest

from pipeline import UsageError
from pipeline.inputs import inspect_inputs
from pipeline.store.locations import Location
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows
from tests.support.runs import write_boards


def column(places, name):
    return [row[name] for row in read_rows(places, goal="guarini")]


@pytest.fixture
def delta(tmp_path):
    return shutil.copytree(SAMPLES / "delta-table", tmp_path / "table")


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


@pytest.mark.parametrize("pattern", ["", "*.parquet", "**/*.parquet", ".."])
def test_a_delta_table_is_its_current_rows(delta, pattern, capsys):
    assert column(delta / pattern, "id") == [1, 3]
    assert "left out 1 file" in capsys.readouterr().err


def test_a_delta_log_may_start_at_a_checkpoint():
    table = SAMPLES / "delta-checkpoint"
    assert (column(table, "id"), column(table, "model")) == ([4, 1], [None, "a b/c%"])
    assert column(table / "model=__HIVE_DEFAULT_PARTITION__", "id") == [4]


def test_a_file_that_was_never_committed_is_no_part_of_the_table(delta):
    commit(delta, 1).unlink()
    assert column(delta, "id") == [1, 2, 3]


def test_a_dead_file_that_is_named_is_read_with_a_notice(delta, capsys):
    assert len(column(sorted(delta.glob("*.parquet")), "id")) == 5
    assert capsys.readouterr().err.count("no longer part of its Delta table") == 1


@pytest.mark.parametrize(
    ("version", "action", "cause"),
    [
        (
            2,
            {"add": {"path": "a.parquet", "deletionVector": {"cardinality": 1}}},
            "deletion vectors",
        ),
        (2, {"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "other names"),
        (2, {"add": {"path": "s3://bucket/a.parquet"}}, "other folders"),
        (2, {"add": {"path": "gone.parquet"}}, "gone.parquet is missing"),
        (2, {"add": 7}, "log is damaged"),
        (3, {}, "lacks version 2"),
    ],
)
def test_a_delta_table_whose_rows_cannot_be_told_is_refused(delta, version, action, cause):
    commit(delta, version).write_text(json.dumps(action))
    with pytest.raises(UsageError, match=cause):
        inspect_inputs(delta)


@pytest.mark.parametrize(
    ("mark", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_other_lakes_get_one_notice(tmp_path, mark, kind, pattern, capsys):
    (tmp_path / mark).parent.mkdir()
    (tmp_path / mark).write_text('{"fields": [{"name": "board"}]}')
    (tmp_path / "data").mkdir()
    write_boards(tmp_path / "data" / "a.parquet", BOARDS)
    assert read_boards(tmp_path / pattern) == BOARDS
    assert capsys.readouterr().err.count(f"{kind} table. All its data files are read, dead") == 1


def test_sparks_dates_do_not_wrap_round():
    assert column(SAMPLES / "int96-date.parquet", "valid_to") == [datetime.datetime(9999, 12, 31)]


def test_a_pandas_index_is_kept_in_every_slice(tmp_path):
    assert column(SAMPLES / "pandas-index.parquet", "puzzle_id") == [101, 102, 103]
    frame = pd.DataFrame({"start": BOARDS * 2})
    frame.to_parquet(file := tmp_path / "a.parquet")
    assert inspect_inputs(file).schema.names == ["board"]
    frame.rename_axis("id").to_parquet(file, row_group_size=2)
    rows = inspect_inputs(file).stage(Location.of(tmp_path / "staging"))
    assert rows.slice(3, 6).read()["id"].to_pylist() == [3, 4, 5]


def test_partitions_are_columns_however_the_files_are_named():
    hive = SAMPLES / "hive"
    for places in hive, hive / "**/*.parquet", hive / "model=*", sorted(hive.glob("*/*")):
        assert column(places, "model") == [None, "alpha", "beta"]
    assert "model" not in read_rows(hive / "model=beta" / "part-0.parquet", goal="guarini")[0]


def test_a_folder_may_hold_json_and_parquet_without_an_extension(tmp_path, capsys):
    assert column(SAMPLES / "json-folder", "board") == ["0*0/1*1/***"]
    write_boards(tmp_path / "000000_0", BOARDS[:1])
    (tmp_path / "a.json").write_text(json.dumps([{"board": BOARDS[1]}]))
    (tmp_path / "b.json").write_text(json.dumps(BOARDS[2:]))
    (tmp_path / "info.json").write_text(json.dumps({"columns": ["board"], "goal": BOARDS[0]}))
    (tmp_path / "Makefile").write_text("all:")
    assert read_boards(tmp_path) == BOARDS
    assert capsys.readouterr().err.endswith("Makefile, info.json\n")


def test_backslashes_before_quotes(tmp_path):
    assert column(SAMPLES / "backslash-quotes.csv", "answer") == ['["a2c1", "c2a1"]']
    file, board = tmp_path / "a.csv", "1*1/***/0*0"
    file.write_text(f'board,note\n{board},"\\"a\\\\b\\""\n{board},c\\d\n{board},""\n')
    assert column(file, "note") == ['"a\\b"', "c\\d", ""]
    file.write_text(f'board,note\n{board},"C:\\"\n{board},"a\\""b"\n')
    assert column(file, "note") == ["C:\\", 'a\\"b']
