"""Tables in a data lake, whose folders also hold the files of rows that were deleted.

A Delta table's current files are found by replaying its log, as the Delta protocol says. The
`deltalake` package would do this too, but through an S3 client of its own, which has neither our
endpoint settings nor our retries. Of Iceberg and Hudi tables there is only a warning.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from urllib.parse import unquote

from pipeline.errors import UsageError
from pipeline.inputs.columns import PartitionValues
from pipeline.store.locations import Location
from pipeline.store.parquet import open_parquet, stream_row_groups
from pipeline.terminal import Notify, counted

_LOG = "_delta_log"

_COMMIT = re.compile(r"([0-9]{20})\.json")
# In one file, in numbered parts, or (version 2) under a UUID.
_CHECKPOINT = re.compile(
    r"(?P<version>[0-9]{20})\.checkpoint"
    r"(\.[0-9]{10}\.(?P<parts>[0-9]{10})|\.(?P<uuid>[0-9a-fA-F-]{36}))?\.(parquet|json)"
)
_CHECKPOINT_COLUMNS = ("add", "metaData", "protocol", "sidecar")  # its removals are already applied
_ELSEWHERE = re.compile(r"/|\w+:/|(.*/)?\.\./")
_RANDOM_PREFIX = re.compile(r"[A-Za-z0-9]{2}")  # a folder that Delta may use in a partition's place

_READER_VERSION = 3
_READER_FEATURES = {
    *("v2Checkpoint", "vacuumProtocolCheck"),
    # Types, which come as each Parquet file has them.
    *("timestampNtz", "timestampNanos", "typeWidening", "variantType"),
    # Often declared and not used. A table that does use them is refused.
    *("columnMapping", "deletionVectors"),
}

Action = dict[str, Any]


@dataclass
class _Snapshot:
    files: dict[str, Action] = field(default_factory=dict)  # the `add` of each path
    metadata: Action = field(default_factory=dict)
    protocol: Action = field(default_factory=dict)

    def apply(self, actions: list[Action]) -> None:
        """The actions of a version have no order, and may remove a file and add it again."""
        for action in sorted(actions, key=lambda action: not action.get("remove")):
            if removed := action.get("remove"):
                self.files.pop(unquote(removed["path"]), None)
            elif added := action.get("add"):
                self.files[unquote(added["path"])] = added
            self.metadata = action.get("metaData") or self.metadata
            self.protocol = action.get("protocol") or self.protocol

    def obstacle(self) -> str | None:
        """Why the rows of these files would not be the table's."""
        if (version := self.protocol.get("minReaderVersion", 1)) > _READER_VERSION:
            return f"it needs a reader of version {version}"
        for feature in self.protocol.get("readerFeatures") or ():
            if feature.removesuffix("-preview") not in _READER_FEATURES:
                return f"it needs the reader feature {feature!r}"
        if any(file.get("deletionVector") for file in self.files.values()):
            return "it marks deleted rows with deletion vectors (the feature 'deletionVectors')"
        settings = dict(self.metadata.get("configuration") or ())
        if settings.get("delta.columnMapping.mode", "none") != "none":
            return "it maps its columns to other names (the feature 'columnMapping')"
        if any(map(_ELSEWHERE.match, self.files)):
            return "it has files in other folders"
        return None

    def partition_values(self, path: str) -> PartitionValues:
        """The protocol reads an empty value as null."""
        values = dict(self.files[path].get("partitionValues") or ())
        names = self.metadata.get("partitionColumns") or ()
        return tuple((name, values.get(name) or None) for name in names)


class DeltaTable:
    def __init__(self, root: Location, log: list[str]) -> None:
        """`log` has the names in the table's log folder."""
        snapshot = _Snapshot()
        try:
            for actions in _versions(root, log):
                snapshot.apply(actions)
            if obstacle := snapshot.obstacle():
                raise _unreadable(root, obstacle)
            self.files = {root / path: snapshot.partition_values(path) for path in snapshot.files}
        except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
            raise _unreadable(root, f"its log is damaged ({error})") from None
        self.root, self.folders = root, {file.parent for file in self.files}

    def files_in(self, folder: Location) -> list[Location]:
        """The data files below a folder in name order, even those that the table has dropped."""
        listed = (child for child in folder.children(recursive=True) if child.is_file)
        stored = set(filter(self._is_data, (replace(folder, path=file.path) for file in listed)))
        for file in self.files:
            if file not in stored and file.path.startswith(f"{folder.path}/"):
                raise UsageError(f"{file} is missing, but its Delta table's log lists it")
        return sorted(stored, key=lambda file: file.path.split("/"))

    def _is_data(self, file: Location) -> bool:
        is_hidden = re.search(r"/[._]", file.path.removeprefix(self.root.path))
        return file in self.files or (file.name.endswith(".parquet") and not is_hidden)


def _versions(table: Location, log: list[str]) -> Iterator[list[Action]]:
    """The actions of the latest checkpoint, and then those of each later commit."""
    checkpointed, names = _latest_checkpoint(log)
    for name in names:
        for actions in _actions_in(table / _LOG / name):
            yield actions
            for sidecar in filter(None, (action.get("sidecar") for action in actions)):
                file = unquote(sidecar["path"].rpartition("/")[2])
                yield from _actions_in(table / _LOG / "_sidecars" / file)
    commits = {int(match[1]): match[0] for match in map(_COMMIT.fullmatch, log) if match}
    for version in range(checkpointed + 1, max([0, *commits]) + 1):
        if version not in commits:
            raise _unreadable(table, f"its log lacks version {version}")
        yield from _actions_in(table / _LOG / commits[version])


def _latest_checkpoint(log: list[str]) -> tuple[int, list[str]]:
    """Its version, or -1, and its files. One that lacks a part does not count."""
    found: dict[tuple[int, int, str], list[str]] = {}
    for match in filter(None, map(_CHECKPOINT.fullmatch, log)):
        key = int(match["version"]), int(match["parts"] or 1), match["uuid"] or ""
        found.setdefault(key, []).append(match[0])
    whole = [
        (version, names) for (version, parts, _), names in found.items() if len(names) == parts
    ]
    return max(whole, default=(-1, []))


def _actions_in(file: Location) -> Iterator[list[Action]]:
    if file.name.endswith(".json"):
        yield list(map(json.loads, filter(bytes.strip, file.read_bytes().splitlines())))
        return
    with open_parquet(file) as parquet:
        columns = [name for name in _CHECKPOINT_COLUMNS if name in parquet.schema_arrow.names]
        for batch in stream_row_groups(parquet, range(parquet.num_row_groups), columns):
            yield batch.to_pylist()


def _unreadable(table: Location, cause: str) -> UsageError:
    return UsageError(
        f"{table} is a Delta table that cannot be read, since {cause}. Write its rows as plain "
        "Parquet first, or read them with the deltalake package into pipeline.solve_table."
    )


class Lakes:
    """Tells which files belong to a table in a lake. It looks at each folder only once."""

    def __init__(self, notify: Notify) -> None:
        self.table_by_file: dict[Location, DeltaTable] = {}  # for the current files seen so far
        self._notify = cache(notify)  # a notice about a table is given once, not for each file
        self._tables: dict[Location, DeltaTable | UsageError | None] = {}

    def table_of(self, folder: Location, base: Location) -> DeltaTable | None:
        """The Delta table that a folder at or below `base` belongs to."""
        while not (table := self._table_at(folder)) and folder not in (base, folder.parent):
            folder = folder.parent
        return table or self._table_above(base)

    def current(self, files: Sequence[Location], base: Location) -> list[Location]:
        """Of the files found below `base`, all but those that a Delta table no longer holds."""
        kept = [file for file in files if self._is_current(file, base)]
        if dead := len(files) - len(kept):
            self._notify(
                f"{base}: left out {counted(dead, 'file')} that the Delta table has dropped."
            )
        return kept

    def check_named(self, file: Location) -> None:
        """Warns of a named file that its table has dropped: a shell pattern may have named it."""
        try:
            with suppress(OSError):  # the user may have no right to look beside it
                if not self._is_current(file, file.parent):
                    self._notify(
                        f"{file} is no longer part of its Delta table; name the folder instead."
                    )
        except UsageError as error:
            self._notify(f"The named files are read whole, though {error}")

    def _is_current(self, file: Location, base: Location) -> bool:
        table = self.table_of(file.parent, base)
        if table and file in table.files:
            self.table_by_file[file] = table
        return table is None or file in table.files

    def _table_above(self, folder: Location) -> DeltaTable | None:
        """The user may have named just one of a table's folders."""
        with suppress(OSError):  # and may have no right to look above it
            while "=" in folder.name and folder.parent != folder:
                if table := self._table_at(folder := folder.parent):
                    return table
            if _RANDOM_PREFIX.fullmatch(folder.name) and (table := self._table_at(folder.parent)):
                return table if folder in table.folders else None
        return None

    def _table_at(self, folder: Location) -> DeltaTable | None:
        if folder not in self._tables:
            try:
                log = _names_in(folder / _LOG)
                self._tables[folder] = DeltaTable(folder, log) if log else None
            except UsageError as error:
                self._tables[folder] = error
            if self._tables[folder] is None and "=" not in folder.name:
                self._warn_of_other_lakes(folder)
        if isinstance(found := self._tables[folder], UsageError):
            raise found
        return found

    def _warn_of_other_lakes(self, folder: Location) -> None:
        table, is_iceberg = folder.parent if folder.name == "data" else folder, False
        with suppress(OSError):  # the user may have no right to look beside the data
            is_iceberg = any(
                name.endswith(".metadata.json") for name in _names_in(table / "metadata")
            )
        if is_iceberg or (folder / ".hoodie").exists():
            self._notify(
                f"{table} is {'an Iceberg' if is_iceberg else 'a Hudi'} table. All its data files "
                "are read, dead ones too, so deleted or replaced rows may be among the results. "
                "For its current rows, write them as plain Parquet first."
            )


def _names_in(folder: Location) -> list[str]:
    return [child.base_name for child in folder.children()] if folder.is_folder() else []
