"""Tables in a data lake, whose folders also hold the files of rows that were deleted."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.store.locations import Location
from pipeline.store.parquet import open_parquet, stream_row_groups
from pipeline.terminal import Notify, counted

_DELTA_LOG = "_delta_log"
_COMMIT = re.compile(r"([0-9]{20})\.json")
_CHECKPOINT = re.compile(r"([0-9]{20})\.checkpoint(?:\.[0-9]{10}\.([0-9]{10}))?\.parquet")
_ACTIONS = ("add", "metaData", "sidecar")  # those of a checkpoint that matter here

Action = dict[str, Any]


class Lakes:
    """Looks at each folder once."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._live: dict[Location, set[Location] | None] = {}  # None unless it is a Delta table

    def live(self, files: Sequence[Location], base: Location, is_whole: bool) -> list[Location]:
        """Of the files found below `base`, all but those that a Delta table no longer holds."""
        top = _above_partitions(base)
        kept = [file for file in files if self._is_live(file, top)]
        wanted = {file for live in self._live.values() for file in live or ()} if is_whole else ()
        if lost := sorted(str(file) for file in set(wanted) - set(kept) if file.is_within(base)):
            raise UsageError(f"{lost[0]} is missing, but its Delta table's log lists it")
        if dead := len(files) - len(kept):
            self._notify(
                f"{base}: left out {counted(dead, 'file')} that the Delta table has dropped."
            )
        return kept

    def check_named(self, file: Location) -> None:
        """A file that is named is read, but a shell may have put its name there."""
        with suppress(UsageError, OSError):
            if not file.on_s3 and not self._is_live(file, _above_partitions(file.parent)):
                self._notify(
                    f"{file} is no longer part of its Delta table; name the folder instead."
                )

    def _is_live(self, file: Location, top: Location) -> bool:
        folder = file
        while folder != top and folder.parent != folder:
            folder = _above_partitions(folder.parent)
            if folder not in self._live:
                self._live[folder] = self._look_at(folder)
            if (live := self._live[folder]) is not None:
                return file in live
        return True

    def _look_at(self, folder: Location) -> set[Location] | None:
        if log := _names_in(folder / _DELTA_LOG):
            return _delta_files(folder, log)
        table = (
            folder.parent if folder.name == "data" and folder.parent not in self._live else folder
        )
        is_iceberg = False
        with suppress(OSError):  # the user may have no right to look beside the data
            is_iceberg = any(
                name.endswith(".metadata.json") for name in _names_in(table / "metadata")
            )
        if is_iceberg or (folder / ".hoodie").exists():
            self._live.setdefault(table, None)
            self._notify(
                f"{table} is {'an Iceberg' if is_iceberg else 'a Hudi'} table. All its data files "
                "are read, dead ones too, so deleted or replaced rows may be among the results. "
                "For its current rows, write them as plain Parquet first."
            )
        return None


def _above_partitions(folder: Location) -> Location:
    while "=" in folder.name and folder.parent != folder:
        folder = folder.parent
    return folder


def _names_in(folder: Location) -> list[str]:
    is_folder = folder.info().type == fs.FileType.Directory
    return [child.base_name for child in folder.children()] if is_folder else []


def _delta_files(table: Location, log: list[str]) -> set[Location]:
    """The files that are left when the log is replayed."""
    files: dict[str, Action] = {}
    settings: dict[str, str] = {}
    try:
        for actions in _versions(table, log):
            for action in sorted(actions, key=lambda action: not action.get("remove")):
                if removed := action.get("remove"):
                    files.pop(removed["path"], None)
                elif added := action.get("add"):
                    files[added["path"]] = added
                elif about := action.get("metaData"):
                    settings = dict(about.get("configuration") or ())
                elif action.get("sidecar"):
                    raise _unreadable(table, "its checkpoint has sidecar files")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _unreadable(table, f"its log is damaged ({error})") from None
    if any(file.get("deletionVector") for file in files.values()):
        raise _unreadable(table, "it marks deleted rows with deletion vectors")
    if settings.get("delta.columnMapping.mode", "none") != "none":
        raise _unreadable(table, "it maps its columns to other names")
    if any(re.match(r"/|\w+:/", path) for path in files):
        raise _unreadable(table, "it has files in other folders")
    return {table / unquote(path) for path in files}


def _versions(table: Location, log: list[str]) -> Iterator[list[Action]]:
    """The actions of each version, from the first, or from the last checkpoint if that is gone."""
    commits = {int(match[1]): match[0] for match in map(_COMMIT.fullmatch, log) if match}
    checkpoints: dict[tuple[int, int], list[str]] = {}  # by version and number of parts
    for match in filter(None, map(_CHECKPOINT.fullmatch, log)):
        checkpoints.setdefault((int(match[1]), int(match[2] or 1)), []).append(match[0])
    whole = [key for key, names in checkpoints.items() if len(names) == key[1]]
    first = 0
    if whole and len(commits) <= max(commits, default=0):
        first = max(whole)[0] + 1
        for name in checkpoints[max(whole)]:
            with open_parquet(table / _DELTA_LOG / name) as file:
                columns = [name for name in _ACTIONS if name in file.schema_arrow.names]
                for batch in stream_row_groups(file, range(file.num_row_groups), columns):
                    yield batch.to_pylist()
    for version in range(first, max(commits, default=first - 1 if first else 0) + 1):
        if version not in commits:
            raise _unreadable(table, f"its log lacks version {version}")
        lines = (table / _DELTA_LOG / commits[version]).read_bytes().splitlines()
        yield list(map(json.loads, filter(bytes.strip, lines)))


def _unreadable(table: Location, cause: str) -> UsageError:
    return UsageError(
        f"{table} is a Delta table whose current rows cannot be told, since {cause}. Write them "
        "as plain Parquet first, or read them with the deltalake package into pipeline.solve_table."
    )
