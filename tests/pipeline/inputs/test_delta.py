"""Delta tables, written by deltalake. What only Spark can write is added to the log by hand."""

import base64
import datetime
import decimal
import json
import shutil
import string
import struct
import subprocess
import sys
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, Field, WriterProperties, write_deltalake
from pyroaring import BitMap64

import pipeline
from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location
from solver.board.puzzle import Puzzle
from tests.support.inputs import BOARDS, SAMPLES, read_rows, staged_rows, upload
from tests.support.runs import results
from tests.support.s3 import running_store

BOARD = "1*1/***/0*0"
SOLVE = {"goal": "guarini", "heuristic": "misplaced", "max_length": 1, "in_process": True}
WITH_VECTORS = {"delta.enableDeletionVectors": "true"}

_ALPHANUMERIC = string.digits + string.ascii_uppercase + string.ascii_lowercase
_TO_Z85 = str.maketrans(
    _ALPHANUMERIC + "!#$%&()*+-;<=>?@^_`{|}~", _ALPHANUMERIC.swapcase() + ".-:+=^!/*?&<>()[]{}@%$#"
)


def write(table, ids, columns=None, **options):
    data = pa.table({"board": [BOARD] * len(ids), "id": ids} | (columns or {}))
    small_groups = WriterProperties(max_row_group_size=4)
    write_deltalake(table, data, mode="append", writer_properties=small_groups, **options)
    return table


def column(places, name="id", **options):
    return [row[name] for row in read_rows(places, goal="guarini", **options)]


def logged(table, kind):
    """The last action of a kind."""
    commits = sorted(table.glob("_delta_log/*.json"))
    actions = [json.loads(line) for file in commits for line in file.read_text().splitlines()]
    return [action[kind] for action in actions if kind in action][-1]


def commit(table, *actions):
    version = len(list(table.glob("_delta_log/*.json")))
    (table / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def delete_by_vector(table, positions):
    added, name = logged(table, "add"), uuid.uuid4()
    bitmap = struct.pack("<i", 1681511377) + BitMap64(positions).serialize()
    framed = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (table / f"deletion_vector_{name}.bin").write_bytes(framed)
    vector = {
        "storageType": "u",
        "pathOrInlineDv": base64.b85encode(name.bytes).decode().translate(_TO_Z85),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": len(positions),
    }
    commit(table, {"remove": added}, {"add": added | {"deletionVector": vector}})


def change_columns(table, change):
    metadata = logged(table, "metaData")
    schema = json.loads(metadata["schemaString"])
    change({field["name"]: field for field in schema["fields"]})
    commit(table, {"metaData": metadata | {"schemaString": json.dumps(schema)}})


@pytest.fixture
def table(tmp_path):
    return tmp_path / "my table"


@pytest.fixture
def with_dead_file(table):
    DeltaTable(write(table, [1, 2, 3])).delete("id = 2")
    return table


@pytest.mark.parametrize("pattern", ["", "*.parquet", "**/*.parquet", ".."])
def test_a_table_is_its_current_rows(with_dead_file, pattern):
    assert column(with_dead_file / pattern) == [1, 3]


def test_a_dead_file_is_read_only_if_it_is_named_alone(with_dead_file, capsys):
    files = sorted(with_dead_file.glob("*.parquet"))
    assert column(files) == [1, 3]
    assert "Left out 1 file" in capsys.readouterr().err
    assert sorted(map(column, files)) == [[1, 2, 3], [1, 3]]
    assert capsys.readouterr().err.count("no part of the table") == 1


def test_a_log_may_start_at_a_checkpoint():
    table = SAMPLES / "delta-checkpoint"
    assert (column(table), column(table, "model")) == ([4, 1], [None, "a b/c%"])
    assert column(table / "model=__HIVE_DEFAULT_PARTITION__") == [4]


def test_partition_values_come_from_the_log():
    table = SAMPLES / "delta-prefixes"
    goals = [Puzzle.from_goal("classic"), Puzzle.from_goal(BOARDS[0])]
    for places in table, table / "*", table / "*/*.parquet", sorted(table.glob("??/*")):
        assert inspect_inputs(places).goals.puzzles == goals
    assert inspect_inputs(table / "x7").goals.puzzles == goals[1:]


def test_partitions_keep_their_types_and_may_hold_the_board(tmp_path):
    columns = {"n": [7, None], "_day": [datetime.date(2020, 5, 1)] * 2, "ok": [True, False]}
    write(tmp_path / "split=train", [1, 2], columns, partition_by=["board", *columns])
    rows = staged_rows(tmp_path, tmp_path, goal="guarini")
    assert pa.Table.from_pylist(rows).to_pydict() == {
        "board": [BOARD] * 2,
        "id": [1, 2],
        **columns,
        "split": ["train"] * 2,
    }


def test_the_columns_are_the_tables_and_not_its_files(table):
    write(table, [1])
    [file] = table.glob("*.parquet")
    pq.write_table(pq.read_table(file).append_column("_change_type", [["insert"]]), file)
    DeltaTable(table).alter.add_columns(Field("score", "double"))
    expected = pa.schema({"board": pa.string(), "id": pa.int64(), "score": pa.float64()})
    assert inspect_inputs(table, goal="guarini").schema == expected
    assert column(table, "score") == [None]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_columns_are_found_under_their_new_names(table, tmp_path, mode):
    columns = {"a": ["A"], "b": ["B"], "by": [[{"x": 1, "y": 2}]], "n": [5]}
    mapping = {"delta.columnMapping.mode": mode}
    write(table, [1], columns, partition_by=["n"], configuration=mapping)

    def rename(fields):
        fields["a"]["name"], fields["b"]["name"] = "b", "a"
        x, y = fields["by"]["type"]["elementType"]["fields"]
        x["name"] = "z"
        y["metadata"] = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "new"}

    change_columns(table, rename)
    assert staged_rows(table, tmp_path, goal="guarini") == [
        {"board": BOARD, "id": 1, "b": "A", "a": "B", "by": [{"z": 1, "y": None}], "n": 5}
    ]


def test_deleted_rows_are_left_out_by_the_workers(table, tmp_path):
    columns = {"goal": ["guarini"] * 17 + ["6x6"], "part": ["a b/c%"] * 18}
    write(table, range(18), columns, partition_by=["part"], configuration=WITH_VECTORS)
    delete_by_vector(table, [0, 4, 5, 6, 7, 10, 17])
    (link := tmp_path / "link").symlink_to(table)
    for place in table, link, next(table.glob("*/*.parquet")):
        assert not inspect_inputs(place).goals.mixed
        ids = [row["id"] for row in staged_rows(place, tmp_path)]
        assert ids == [1, 2, 3, 8, 9, 11, 12, 13, 14, 15, 16]
    assert not (tmp_path / "_staging").exists()  # nothing was copied


def swap_names(fields):
    fields["a"]["name"], fields["b"]["name"] = "b", "a"


CHANGES = {
    "rows added": lambda table: write(table, [9], {"a": [0], "b": [0]}),
    "rows deleted": lambda table: delete_by_vector(table, [1]),
    "column added": lambda table: DeltaTable(table).alter.add_columns(Field("c", "long")),
    "names swapped": lambda table: change_columns(table, swap_names),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_table_that_changed_is_not_resumed(table, tmp_path, change):
    mapping = {"delta.columnMapping.mode": "name"} if "names" in change else WITH_VECTORS
    write(table, [1, 2], {"a": [1, 2], "b": [3, 4]}, configuration=mapping)
    pipeline.solve(table, tmp_path / "run", **SOLVE)
    DeltaTable(table).create_checkpoint()
    pipeline.solve(table, tmp_path / "run", **SOLVE)
    CHANGES[change](table)
    with pytest.raises(UsageError, match="cannot be resumed"):
        pipeline.solve(table, tmp_path / "run", **SOLVE)


def test_a_table_of_many_types_is_resumed(table, tmp_path):
    columns = {
        "map": pa.array([[("k", [1])]], pa.map_(pa.string(), pa.list_(pa.int8()))),
        "record": [{"price": decimal.Decimal("1.50"), "raw": b"\0"}],
        "at": [datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)],
    }
    write(
        table, [1], columns, partition_by=["at"], configuration={"delta.columnMapping.mode": "id"}
    )
    for _ in range(2):
        pipeline.solve(table, tmp_path / "run", **SOLVE)
    found = results(tmp_path / "run").select(list(columns))
    assert found.to_pylist() == pa.table(columns).to_pylist()


def test_new_rows_of_a_table_are_appended(table, tmp_path):
    DeltaTable(write(table, [1, 2])).alter.add_columns(Field("note", "string"))
    pipeline.solve(table, tmp_path / "run", **SOLVE)
    write(table, [3], {"note": ["new"]})
    pipeline.solve(table, tmp_path / "run", append=True, **SOLVE)
    assert results(tmp_path / "run")["note"].to_pylist() == [None, None, "new"]


def test_a_table_with_nothing_but_files_reads_as_they_do(table, tmp_path):
    """So runs of it, from before its schema was heeded, still resume."""
    write(table, [1, 2], {"by": ["a", "b"], "n": [[1], []]}, partition_by=["by"])
    write(table, [3], {"by": ["a"], "n": [[2]], "late": [0.5]}, schema_mode="merge")
    as_table = inspect_inputs(table, goal="guarini")
    rows, fingerprints = as_table.table(), as_table.fingerprints
    shutil.rmtree(table / "_delta_log")
    as_files = inspect_inputs(table, goal="guarini")
    assert (as_files.table(), as_files.fingerprints) == (rows, fingerprints)


def features(*names):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": names, "writerFeatures": names}}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"path": "s3://bucket/a.parquet"}, "another store"),
        ({"path": "gone.parquet"}, "gone.parquet is missing"),
        (features("unheardOf"), "unheardOf"),
        ({"add": 7}, "Delta table that cannot be read"),
    ],
)
def test_a_table_whose_rows_cannot_be_told_is_refused(table, action, cause):
    write(table, [1])
    commit(table, {"add": logged(table, "add") | action} if "path" in action else action)
    with pytest.raises(UsageError, match=cause):
        column(table)


def test_a_path_that_deltalake_would_decode_is_refused(table, tmp_path):
    other = shutil.copytree(write(table, [1]), tmp_path / "my%20table")
    with pytest.raises(UsageError, match="% in the path"):
        column(other)


def test_other_inputs_import_no_library_of_tables():
    code = (
        "import sys; from pipeline.inputs.inspection import inspect_inputs;"
        f"inspect_inputs({str(SAMPLES / 'hive')!r}, goal='guarini');"
        "print({'deltalake', 'pyiceberg'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.slow
def test_only_our_own_endpoint_is_asked(table, monkeypatch):
    write(table, [1, 2, 3], {"by": ["a b"] * 3}, partition_by=["by"], configuration=WITH_VECTORS)
    delete_by_vector(table, [1])
    with running_store("lake") as store, running_store("other") as other:
        upload(table, Location.of("s3://lake/my table", store.endpoint))
        for name in "AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3":
            monkeypatch.setenv(name, other.endpoint)
        other.requests.clear()
        assert column("s3://lake/my table", s3_endpoint=store.endpoint) == [1, 3]
        sidecar = {"path": f"{other.endpoint}/other/a?X-Amz-Signature=1", "sizeInBytes": 99}
        actions = [features("v2Checkpoint"), {"metaData": logged(table, "metaData")}]
        actions += [{"sidecar": sidecar | {"modificationTime": 0}}]
        checkpoint = table / "_delta_log" / f"{1:020}.checkpoint.{uuid.uuid4()}.json"
        checkpoint.write_text("\n".join(map(json.dumps, actions)))
        with pytest.raises(UsageError, match="another store"):
            column(table)
        assert not other.requests
