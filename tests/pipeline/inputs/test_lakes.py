"""What Spark, pandas and data lakes write. Two of the Delta tables were written by delta-rs."""

import datetime
import json
import shutil
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location
from solver.board.puzzle import Puzzle
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows
from tests.support.runs import write_boards

GOALS_OF_PREFIXES = [Puzzle.from_goal("classic"), Puzzle.from_goal(BOARDS[0])]


def column(places, name):
    return [row[name] for row in read_rows(places, goal="guarini")]


@pytest.fixture
def delta(tmp_path):
    return shutil.copytree(SAMPLES / "delta-table", tmp_path / "table")


def commit(table, version):
    return table / "_delta_log" / f"{version:020}.json"


def features(*names):
    return {"protocol": {"minReaderVersion": 3, "readerFeatures": names}}


def write_actions(file, *actions):
    file.parent.mkdir(exist_ok=True)
    if file.suffix == ".json":
        file.write_text("\n".join(map(json.dumps, actions)))
    else:
        pq.write_table(pa.Table.from_struct_array(pa.array(actions)), file)


@pytest.mark.parametrize("pattern", ["", "*.parquet", "**/*.parquet", ".."])
def test_a_delta_table_is_its_current_rows(delta, pattern, capsys):
    assert column(delta / pattern, "id") == [1, 3]
    assert "left out 1 file" in capsys.readouterr().err


def test_a_delta_log_may_start_at_a_checkpoint():
    table = SAMPLES / "delta-checkpoint"
    assert (column(table, "id"), column(table, "model")) == ([4, 1], [None, "a b/c%"])
    assert column(table / "model=__HIVE_DEFAULT_PARTITION__", "id") == [4]


def test_partition_values_come_from_the_log():
    table = SAMPLES / "delta-prefixes"
    for places in table, table / "*", table / "*/*.parquet", sorted(table.glob("??/*")):
        assert inspect_inputs(places).goals.puzzles == GOALS_OF_PREFIXES
    assert inspect_inputs(table / "x7").goals.puzzles == GOALS_OF_PREFIXES[1:]


def test_folder_names_count_above_a_table_and_not_inside_it(tmp_path):
    table, values = tmp_path / "split=train", {"_day=1/a": "1 May", "_day=2/a%20b.parquet": ""}
    adds = [{"add": {"path": at, "partitionValues": {"_day": day}}} for at, day in values.items()]
    for path in map(unquote, values):
        (table / path).parent.mkdir(parents=True)
        write_boards(table / path, BOARDS[:1])
    write_actions(commit(table, 0), {"metaData": {"partitionColumns": ["_day"]}}, *adds)
    assert read_rows(tmp_path) == [
        {"board": BOARDS[0], "split": "train", "_day": day} for day in ("1 May", None)
    ]


UUID = "80a083e8-7026-4e79-81be-64bd76c43a11"
PARTS = [f"{part:010}.{2:010}.parquet" for part in (1, 2)]


@pytest.mark.parametrize("names", [["parquet"], PARTS, [f"{UUID}.json"], [f"{UUID}.parquet"]])
def test_no_commit_before_the_latest_whole_checkpoint_is_read(delta, names):
    [current] = inspect_inputs(delta, goal="guarini").files
    log, add = delta / "_delta_log", {"add": {"path": current.name}}
    write_actions(log / "_sidecars" / "s.parquet", add)
    actions = [{"sidecar": {"path": "s.parquet"}} if UUID in names[0] else add]
    for name, action in zip(names, [*actions, features("v2Checkpoint")], strict=False):
        write_actions(log / f"{1:020}.checkpoint.{name}", action)
    for version in 0, 1:
        commit(delta, version).write_text("not read")
    write_actions(commit(delta, 2), features("v2Checkpoint", "deletionVectors", "columnMapping"))
    write_actions(log / f"{2:020}.checkpoint.{PARTS[0]}", {"add": {"path": "half.parquet"}})
    assert column(delta, "id") == [1, 3]


def test_named_files_of_a_table_that_is_refused_are_read_with_one_notice(delta, capsys):
    write_actions(commit(delta, 2), features("catalogManaged"))
    assert len(column(sorted(delta.glob("*.parquet")), "id")) == 5
    assert capsys.readouterr().err.count("'catalogManaged'") == 1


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
        (2, {"add": {"path": "../a.parquet"}}, "other folders"),
        (2, {"protocol": {"minReaderVersion": 4}}, "a reader of version 4"),
        (2, features("timestampNtz", "catalogManaged"), "reader feature 'catalogManaged'"),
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
