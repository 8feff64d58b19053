"""Iceberg tables, written by pyiceberg."""

import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, StringType

from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location
from tests.support.inputs import BOARDS, read_rows, staged_rows, upload
from tests.support.s3 import running_store


def rows_with(ids, **columns):
    return pa.table({"board": BOARDS[:1] * len(ids), "id": pa.array(ids, pa.int32()), **columns})


def ids(places, **options):
    return sorted(row["id"] for row in read_rows(places, **options))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "lake" / "boards"


@pytest.fixture
def create(tmp_path, folder):
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("lake")

    def create(schema):
        properties = {"write.parquet.row-group-limit": "4"}
        return catalog.create_table(
            "lake.boards", schema, f"file://{folder}", properties=properties
        )

    yield create
    catalog.close()


@pytest.fixture
def table(create):
    table = create(rows_with([]).schema.set(0, pa.field("board", pa.string())))
    table.append(rows_with(range(10)))
    return table


def test_a_table_is_its_current_rows(table, folder, tmp_path):
    before = table.metadata_location
    table.delete("id > 1")
    files = sorted(folder.glob("data/*"))
    for places in folder, folder.parent, folder / "data", folder / "**/*", files:
        assert ids(places) == [0, 1]
    assert ids(before) == list(range(10))
    assert ids(shutil.move(folder, tmp_path / "moved")) == [0, 1]


def test_the_columns_are_todays(create, folder, tmp_path):
    old = rows_with([1], note=["dropped"], by=[{"x": 1, "y": 2}], day=[5])
    table = create(old.schema)
    with table.update_spec() as spec:
        spec.add_identity("day")
    table.append(old)
    before = inspect_inputs(folder).fingerprints
    with table.update_schema() as schema:
        schema.delete_column("note").rename_column("by.x", "z").update_column("id", LongType())
    with table.update_schema() as schema:
        schema.add_column("note", StringType()).add_column(("by", "x"), LongType())
    by = {"z": 1, "y": 2, "x": None}
    expected = [{"board": BOARDS[0], "id": 1, "by": by, "day": 5, "note": None}]
    assert staged_rows(folder, tmp_path) == table.scan().to_arrow().to_pylist() == expected
    assert inspect_inputs(folder).schema.field("id").type == pa.int64()
    assert inspect_inputs(folder).fingerprints != before


def test_files_that_were_added_from_elsewhere_are_read_by_their_old_names(table, folder, tmp_path):
    pq.write_table(rows_with([10]), tmp_path / "plain.parquet")
    table.add_files([f"file://{tmp_path}/plain.parquet"])
    with table.update_schema() as schema:
        schema.rename_column("id", "number")
    assert [row["number"] for row in read_rows(folder)] == list(range(11))


class DeletesWriter(manifest.ManifestWriterV2):
    def content(self):
        return manifest.ManifestContent.DELETES


def add_deletes(table, positions, content=manifest.DataFileContent.POSITION_DELETES):
    """As Spark or Flink would. pyiceberg itself rewrites the data file."""
    [task], snapshot = table.scan().plan_files(), table.current_snapshot()
    path = f"{table.location()}/data/deletes-{positions[0]}"
    deletes = pa.table({"file_path": [task.file.file_path] * len(positions), "pos": positions})
    pq.write_table(deletes, f"{path}.parquet".removeprefix("file://"))
    file = manifest.DataFile.from_args(
        content=content,
        file_path=f"{path}.parquet",
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(positions),
        file_size_in_bytes=1,
    )
    entry = manifest.ManifestEntry.from_args(
        status=manifest.ManifestEntryStatus.ADDED, snapshot_id=snapshot.snapshot_id, data_file=file
    )
    output, number = table.io.new_output(f"{path}.avro"), snapshot.snapshot_id
    with DeletesWriter(table.spec(), table.schema(), output, number, "null") as writer:
        writer.add(entry)
    manifests = [*snapshot.manifests(table.io), writer.to_manifest_file()]
    output = table.io.new_output(snapshot.manifest_list)
    with manifest.write_manifest_list(2, output, number, None, 1, "null") as listing:
        listing.add_manifests(manifests)


def test_deleted_rows_are_left_out_by_the_workers(table, folder, tmp_path):
    before = inspect_inputs(folder).fingerprints
    add_deletes(table, [0, 4, 5])
    add_deletes(table, [5, 6, 7, 9])
    assert table.scan().to_arrow()["id"].to_pylist() == [1, 2, 3, 8]
    assert [row["id"] for row in staged_rows(folder, tmp_path)] == [1, 2, 3, 8]
    assert inspect_inputs(folder).fingerprints != before
    add_deletes(table, [1], manifest.DataFileContent.EQUALITY_DELETES)
    with pytest.raises(UsageError, match="equality deletes"):
        ids(folder)


def test_a_table_that_was_dropped_does_not_pass_for_its_successor(table, create, folder):
    table.append(rows_with([10]))
    table.catalog.drop_table(table.name())
    successor = create(rows_with([0]).schema)
    successor.append(rows_with([11]))
    with pytest.raises(UsageError, match="give that file as the input"):
        ids(folder)
    assert ids(successor.metadata_location) == [11]


def test_two_latest_versions_need_a_hint(table, folder):
    committed = Path(table.metadata_location.removeprefix("file://"))
    shutil.copy(min(folder.glob("metadata/0*.json")), committed.with_name("00001-z.metadata.json"))
    with pytest.raises(UsageError, match="give that file as the input"):
        ids(folder)
    committed.with_name("version-hint.text").write_text(f"{committed.name}\n")
    assert ids(folder) == list(range(10))


def test_without_pyiceberg_the_refusal_installs_the_extra(table, folder, monkeypatch):
    monkeypatch.delitem(sys.modules, "pipeline.inputs.lakes.iceberg", raising=False)
    monkeypatch.setitem(sys.modules, "pyiceberg.io", None)
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    with pytest.raises(UsageError) as refusal:
        ids(folder)
    command = shlex.split(str(refusal.value).partition("run: ")[2])
    assert {sys.executable, "pip", "install"} < set(command)
    assert command[-1:] == project["optional-dependencies"]["iceberg"]


@pytest.mark.slow
def test_only_our_own_endpoint_is_asked(table, folder):
    table.delete("id > 1")
    with running_store("lake") as store, running_store("other") as other:
        with table.transaction() as change:
            change.set_properties({"s3.endpoint": other.endpoint, "s3.proxy-uri": other.endpoint})
        upload(folder, Location.of("s3://lake/boards", store.endpoint))
        other.requests.clear()
        assert ids("s3://lake/boards", s3_endpoint=store.endpoint) == [0, 1]
        current = Path(table.metadata_location.removeprefix("file://"))
        listing = table.current_snapshot().manifest_list
        current.write_text(current.read_text().replace(listing, f"{other.endpoint}/other/a.avro"))
        with pytest.raises(UsageError, match="another store"):
            ids(folder)
        assert not other.requests
