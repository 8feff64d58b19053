"""The current files of a Delta table, found by replaying its log as the Delta protocol says.

The `deltalake` package would do this too, but through an S3 client of its own, which has neither
our endpoint settings nor our retries.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from pipeline.errors import UsageError
from pipeline.inputs.columns import PartitionValues
from pipeline.store.locations import Location
from pipeline.store.parquet import open_parquet, stream_row_groups

LOG = "_delta_log"

_COMMIT = re.compile(r"([0-9]{20})\.json")
# In one file, in numbered parts, or (version 2) under a UUID.
_CHECKPOINT = re.compile(
    r"(?P<version>[0-9]{20})\.checkpoint"
    r"(\.[0-9]{10}\.(?P<parts>[0-9]{10})|\.(?P<uuid>[0-9a-fA-F-]{36}))?\.(parquet|json)"
)
_CHECKPOINT_COLUMNS = ("add", "metaData", "protocol", "sidecar")  # its removals are already applied
_ELSEWHERE = re.compile(r"/|\w+:/|(.*/)?\.\./")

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


def current_files(table: Location, log: list[str]) -> dict[Location, PartitionValues]:
    """`log` has the names in the table's LOG folder."""
    snapshot = _Snapshot()
    try:
        for actions in _versions(table, log):
            snapshot.apply(actions)
        if obstacle := snapshot.obstacle():
            raise _unreadable(table, obstacle)
        return {table / path: snapshot.partition_values(path) for path in snapshot.files}
    except (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError) as error:
        raise _unreadable(table, f"its log is damaged ({error})") from None


def _versions(table: Location, log: list[str]) -> Iterator[list[Action]]:
    """The actions of the latest checkpoint, and then those of each later commit."""
    checkpointed, names = _latest_checkpoint(log)
    for name in names:
        for actions in _actions_in(table / LOG / name):
            yield actions
            for sidecar in filter(None, (action.get("sidecar") for action in actions)):
                file = unquote(sidecar["path"].rpartition("/")[2])
                yield from _actions_in(table / LOG / "_sidecars" / file)
    commits = {int(match[1]): match[0] for match in map(_COMMIT.fullmatch, log) if match}
    for version in range(checkpointed + 1, max([0, *commits]) + 1):
        if version not in commits:
            raise _unreadable(table, f"its log lacks version {version}")
        yield from _actions_in(table / LOG / commits[version])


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
