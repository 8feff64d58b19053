"""Files and folders as Spark, pandas, Polars and Hugging Face write them."""

import datetime
import json
import shutil

import datasets
import pandas as pd
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows, staged_rows
from tests.support.runs import write_boards

ROWS = [{"board": board, "id": number} for number, board in enumerate(BOARDS)]
TABLE = pa.Table.from_pylist(ROWS)


def column(places, name):
    return [row[name] for row in read_rows(places, goal="guarini")]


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


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet"])
def test_a_partition_may_start_with_an_underscore(tmp_path, pattern):
    pq.write_to_dataset(TABLE.append_column("_src", [["a", "b", "c"]]), tmp_path, ["_src"])
    for hidden in "_temporary", ".staging=1":
        (tmp_path / hidden).mkdir()
        write_boards(tmp_path / hidden / "a.parquet", BOARDS)
    expected = [row | {"_src": source} for row, source in zip(ROWS, "abc", strict=True)]
    assert read_rows(tmp_path / pattern) == expected


def test_a_folder_may_be_partitioned_by_board(tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "in", ["board"])
    assert sorted(staged_rows(tmp_path / "in", tmp_path), key=lambda row: row["id"]) == ROWS


def write_ipc(new_writer):
    def write(file):
        with new_writer(file, TABLE.schema) as writer:
            writer.write_table(TABLE, max_chunksize=2)

    return write


ARROW_WRITERS = {
    "file": write_ipc(pa.ipc.new_file),
    "stream": write_ipc(pa.ipc.new_stream),
    "pandas": lambda file: pd.DataFrame(ROWS).to_feather(file),
    "polars": lambda file: polars.DataFrame(ROWS).write_ipc(file),
}


@pytest.mark.parametrize("writer", ARROW_WRITERS)
@pytest.mark.parametrize("name", ["a.arrow", "a.feather", "a.parquet"])
def test_arrow_files(tmp_path, writer, name):
    ARROW_WRITERS[writer](file := tmp_path / name)
    assert staged_rows(tmp_path, tmp_path) == ROWS
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(UsageError, match=f"{name} cannot be read"):
        read_rows(file)


def test_a_saved_dataset_is_what_was_last_saved(tmp_path, capsys):
    saved = datasets.Dataset.from_list(ROWS)
    saved.save_to_disk(tmp_path / "one", num_shards=3)
    saved.save_to_disk(tmp_path / "one", num_shards=2)
    datasets.load_from_disk(tmp_path / "one").map(lambda row: {"more": 1})
    assert len(list(tmp_path.glob("one/*.arrow"))) == 6
    datasets.DatasetDict(old=saved).save_to_disk(tmp_path / "splits")
    splits = datasets.DatasetDict(train=saved.select([1, 2]), test=saved.select([0]))
    splits.save_to_disk(tmp_path / "splits")
    assert read_rows(tmp_path / "one") == read_rows(tmp_path / "splits") == ROWS
    assert "Not read" not in capsys.readouterr().err
    (tmp_path / "one" / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(UsageError, match=r"00001-of-00002.arrow is missing"):
        read_rows(tmp_path / "one")


def hub_folder(folder, metadata):
    for name, board in zip(["easy", "hard"], BOARDS, strict=False):
        (folder / name).mkdir(parents=True)
        write_boards(folder / name / "train-0.parquet", [board])
    (folder / "README.md").write_bytes(f"---\n{metadata}\n---\n# A".replace("\n", "\r\n").encode())
    return folder


TWO_CONFIGURATIONS = """configs:
- config_name: easy
  data_files:
  - split: train
    path: easy/train-*
- config_name: hard
  data_dir: hard"""


@pytest.mark.parametrize(
    "metadata", [TWO_CONFIGURATIONS, "dataset_info:\n- config_name: easy\n- config_name: hard"]
)
def test_several_configurations_are_not_one_table(tmp_path, metadata):
    folder = hub_folder(tmp_path / "hub", metadata)
    for place in folder, tmp_path:
        with pytest.raises(UsageError, match=r"2 configurations.*'easy'.*'hard'"):
            read_rows(place)
    assert read_boards([folder / "easy", folder / "hard"]) == BOARDS[:2]
    assert read_boards(folder / "hard") == read_boards(folder / "hard/*") == BOARDS[1:2]


def test_no_pattern_joins_configurations(tmp_path):
    with pytest.raises(UsageError, match=r"'easy' \(easy/train-\*\), 'hard' \(hard/\*\)"):
        read_rows(hub_folder(tmp_path, TWO_CONFIGURATIONS) / "**/*.parquet")
    assert read_boards(tmp_path / "e*/*") == BOARDS[:1]


def test_our_own_dataset_of_several_goals_is_one_table(tmp_path):
    given = write_boards(
        tmp_path / "a.parquet", ["0*0/1*1/***", "1*1/0*0/***"], goal=["guarini", "1*1/***/0*0"]
    )
    pipeline.dataset(made := tmp_path / "made", boards=given, in_process=True)
    assert (made / "README.md").read_text().count("config_name") == 3
    assert len(read_rows(made)) == len(read_rows(made / "data/*.parquet")) == 2
    shutil.copytree(made, tmp_path / "copy", ignore=shutil.ignore_patterns("*.json", "tasks"))
    assert len(read_rows(tmp_path / "copy")) == 2


@pytest.mark.parametrize(
    "metadata",
    [
        "license: mit",
        "configs:\n- config_name: default",
        f"{TWO_CONFIGURATIONS}\n- config_name: all\n  data_files: ['*/train-*']",
    ],
)
def test_a_configuration_that_has_every_file_is_one_table(tmp_path, metadata):
    assert read_boards(hub_folder(tmp_path, metadata)) == BOARDS[:2]


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.csv", "a.json", "a.txt"])
def test_a_git_lfs_pointer_is_named(tmp_path, name):
    write_boards(tmp_path / "b.parquet", BOARDS)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'1a' * 32}\nsize 4321\n"
    (tmp_path / name).write_text(pointer)
    for place in tmp_path, tmp_path / name:
        with pytest.raises(UsageError, match=f"{name} is a Git LFS pointer"):
            read_rows(place)


@pytest.mark.parametrize(
    ("mark", "kind"), [(".hoodie/hoodie.properties", "Hudi"), ("_spark_metadata/0", "Spark stream")]
)
def test_folders_whose_rows_only_spark_knows_are_refused(tmp_path, mark, kind, capsys):
    table = tmp_path / "table"
    pq.write_to_dataset(TABLE, table, ["id"])
    (table / mark).parent.mkdir()
    (table / mark).write_text("v1")
    files = sorted(table.glob("id=*/*"))
    for places in tmp_path, table, table / "id=1", table / "**/*.parquet", files:
        with pytest.raises(UsageError, match=f"{kind}.*Export those first: spark.read"):
            read_rows(places)
    assert read_boards(files[0]) == BOARDS[:1]
    assert kind in capsys.readouterr().err
