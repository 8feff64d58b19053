"""Iceberg tables, by pyiceberg, with no catalogue."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile
from pyiceberg.io.pyarrow import _read_deletes, schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import FileScanTask, StaticTable
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.transforms import IdentityTransform

from pipeline.inputs.lakes.snapshot import (
    Snapshot,
    TableColumns,
    TableFile,
    named_file,
    unpacked,
)
from pipeline.store.locations import Location

_NUMBERED = re.compile(r"v?(?P<version>[0-9]+)\b.*\.metadata\.json")


class _StoredFile(InputFile):
    def __init__(self, file: Location) -> None:
        super().__init__(str(file))
        self._file = file

    def __len__(self) -> int:
        return int(self._file.info().size)

    def exists(self) -> bool:
        return self._file.exists()

    def open(self, seekable: bool = True) -> Any:
        return self._file.open()


class _TableStore(FileIO):
    """Our own client. pyiceberg's would take its host, and even its code, from the table."""

    def __init__(self, root: Location, metadata: TableMetadata) -> None:
        super().__init__()
        self._root, self._written_at = root, f"{metadata.location.rstrip('/')}/"

    def locate(self, address: str) -> Location:
        """A table that was moved or copied still names its files by their first addresses."""
        return named_file(self._root, address.removeprefix(self._written_at))

    def new_input(self, location: str) -> InputFile:
        return _StoredFile(self.locate(location))

    def new_output(self, location: object) -> NoReturn:
        raise PermissionError("an input is never changed")

    delete = new_output


def read_iceberg(place: Location) -> Snapshot:
    """`place` is the table's folder, or one of its metadata files."""
    file = place if place.is_file() else _latest_metadata(place / "metadata")
    root, metadata = file.parent.parent, _read_metadata(file)
    store = _TableStore(root, metadata)
    table = StaticTable(("input",), metadata, str(file), store, NoopCatalog("input"))
    tasks = list(table.scan().plan_files())
    if kinds := {task.file.file_format for task in tasks} - {FileFormat.PARQUET}:
        raise ValueError(f"its files are {kinds.pop().value}, not Parquet")
    schema = pa.schema(schema_to_pyarrow(metadata.schema()))
    names = dict(_stored_names(metadata.name_mapping() or ()))
    columns = TableColumns(schema, b"PARQUET:field_id", names, by_id=True)
    deleted = _deleted_rows(store, tasks)
    files = {
        store.locate(data.file_path): TableFile(
            columns, _constants(metadata, data), deleted.get(data.file_path, b"")
        )
        for data in (task.file for task in tasks)
    }
    return Snapshot(root, files)


def _read_metadata(file: Location) -> TableMetadata:
    return FromInputFile.table_metadata(_StoredFile(file))


def _latest_metadata(folder: Location) -> Location:
    """A commit that failed, or a table that was dropped, leaves its metadata behind."""
    versions = defaultdict[int, list[Location]](list)
    for child in folder.children():
        if numbered := _NUMBERED.fullmatch(child.base_name):
            versions[int(numbered["version"])].append(folder / child.base_name)
    latest = versions[max(versions)] if versions else []
    if (hint := folder / "version-hint.text").is_file():
        named = hint.read_bytes().decode().strip().removesuffix(".metadata.json")
        if not named.isdigit():  # a number is only where Hadoop starts to look for the latest
            latest = [file for file in latest if file.name == f"{named}.metadata.json"]
    if len(latest) == 1:
        ends = {*latest, *versions[min(versions)]}
        if len({_read_metadata(file).table_uuid for file in ends}) == 1:
            return latest[0]
    raise ValueError(
        f"only its catalogue knows which file in {folder} is current; give that file as the input"
    )


def _stored_names(fields: Iterable[MappedField]) -> Iterator[tuple[bytes, list[str]]]:
    for field in fields:
        yield str(field.field_id).encode(), field.names
        yield from _stored_names(field.fields)


def _constants(metadata: TableMetadata, file: DataFile) -> dict[str, Any]:
    columns = metadata.schema().fields
    partition = {
        field.source_id: file.partition[at]
        for at, field in enumerate(metadata.specs()[file.spec_id].fields)
        if isinstance(field.transform, IdentityTransform)
    }
    return {each.name: partition.get(each.field_id, each.initial_default) for each in columns}


def _deleted_rows(store: FileIO, tasks: list[FileScanTask]) -> dict[str, bytes]:
    """One delete file may serve many data files, and is read once."""
    served = defaultdict[DataFile, list[DataFile]](list)
    for task in tasks:
        for deletes in task.delete_files:
            served[deletes].append(task.file)
    deleted: dict[str, bytes] = {}
    for deletes, files in served.items():
        positions = _read_deletes(store, deletes)
        for file in (file for file in files if file.file_path in positions):
            rows = unpacked(deleted.get(file.file_path, b""), file.record_count)
            rows[np.asarray(positions[file.file_path], np.int64)] = True
            deleted[file.file_path] = np.packbits(rows).tobytes()
    return deleted
