"""Which files the user means by a file, a folder, a pattern or a pipe."""

import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.inputs import hugging_face
from pipeline.inputs.columns import PartitionValues
from pipeline.inputs.files import reading, suffix
from pipeline.inputs.formats import DATA_SUFFIXES, is_data_file
from pipeline.inputs.lakes.finding import Lakes, iceberg_version
from pipeline.inputs.lakes.snapshot import Snapshot, TableFile
from pipeline.store import layout
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import find_manifest
from pipeline.store.parts import list_parts, tile
from pipeline.terminal import Notify, counted

_HIDDEN = (".", "_", "~$")  # the last is Excel's mark for a file that is open
_COMPANIONS = re.compile(
    rf"(readme|licen[cs]e)(\.\w+)?|dataset_infos?\.json|{re.escape(layout.MANIFEST)}", re.I
)
_WILDCARD = re.compile(r"[*?[]")
_MAX_DEPTH = 32  # a link to a parent folder would go on for ever
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class FoundFile(NamedTuple):
    location: Location
    partition_values: PartitionValues
    in_table: TableFile | None


# Each file with the table that it lies in, which may have dropped it.
_Files = dict[Location, Snapshot | None]


def discover(
    places: Sequence[Location], board_column: str | None, notify: Notify
) -> list[FoundFile]:
    """The data files at each place, in name order."""
    finder, bases = _Finder(places, board_column, notify), []
    files: list[tuple[Location, Snapshot | None]] = []
    for place in places:
        with reading(place):
            base, found = finder.run(place)
        files += found.items()
        bases.append(base.path.split("/"))
    current = [(file, table) for file, table in files if not table or file in table.files]
    if dead := [file for file, table in files if table and file not in table.files]:
        left_out = f"{counted(len(dead), 'file')} that a table no longer holds, such as {dead[0]}"
        if not current:
            raise UsageError(f"the input is only {left_out}; give the table's folder")
        notify(f"Left out {left_out}")
    # Only folders below the places' common parent give columns, as if a pattern had started there.
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*bases, strict=False))))
    return [
        FoundFile(file, _folder_values(table.root, shared), table.files[file])
        if table
        else FoundFile(file, _folder_values(file.parent, shared), None)
        for file, table in current
    ]


def _folder_values(folder: Location, shared: int) -> PartitionValues:
    names = folder.path.split("/")[shared:]
    pairs = (map(unquote, name.split("=", 1)) for name in names if "=" in name[1:])
    return tuple((name, None if value == _NULL_PARTITION else value) for name, value in pairs)


class _Finder:
    def __init__(
        self, places: Sequence[Location], board_column: str | None, notify: Notify
    ) -> None:
        self._lakes, self._board_column, self._notify = Lakes(), board_column, notify
        self._places = set(places)
        self._skipped: list[Location] = []

    def run(self, asked: Location) -> tuple[Location, _Files]:
        """The folder in which the search starts, and the files."""
        kind = asked.info().type
        if kind == fs.FileType.File and (table := iceberg_version(asked)):
            return table.root, _current_files(table, table.root)
        if kind == fs.FileType.File:
            return asked.parent, {asked: self._table_of_named(asked)}
        if kind == fs.FileType.Unknown:
            raise UsageError(f"{asked} is a device; save the boards to a file first")
        if kind == fs.FileType.Directory:
            return asked, self._files(asked, asked, [asked])
        if not _WILDCARD.search(asked.path):
            raise UsageError(f"{asked} does not exist")
        base, names = _split_pattern(asked)
        matches = set(_descend(base, names, 0) if base.is_folder() else ())
        if not matches:
            raise UsageError(f"no file matches {asked}")
        return base, self._files(asked, base, sorted(matches, key=lambda at: at.path.split("/")))

    def _table_of_named(self, file: Location) -> Snapshot | None:
        """A file that is named alone is meant. Several may be a pattern that a shell expanded."""
        try:
            table = self._lakes.table_of(file.parent, file.parent)
        except OSError:  # the user may have no right to look beside it
            return None
        except UsageError as error:
            if len(self._places) > 1:
                raise
            self._notify(f"{file} is read as it is, though {error}")
            return None
        if table is None or file in table.files:
            return table
        if suffix(file) == "parquet" and any(
            other != file and other.is_within(table.root) for other in self._places
        ):
            return table
        self._notify(f"{file} is read as it is, though it is no part of the table {table.root}")
        return None

    def _files(self, asked: Location, base: Location, places: list[Location]) -> _Files:
        found: _Files = {}  # `**` matches a folder and its files too
        self._skipped = []
        for place in places:
            if place.is_folder():
                found |= self._walk(self._parts_folder(place), base, 0)
            elif not _COMPANIONS.fullmatch(place.name):
                found[place] = self._lakes.table_of(place.parent, base)
        if not found:
            kinds = ", ".join(f".{kind}" for kind in DATA_SUFFIXES)
            raise UsageError(f"{asked} holds no data file ({kinds})")
        hugging_face.require_one_configuration(base.parent if base.name == "data" else base, found)
        if skipped := [place for place in self._skipped if place not in found]:
            names = ", ".join(place.name for place in skipped[:5]) + ", ..." * (len(skipped) > 5)
            self._notify(f"Not read as boards: {counted(len(skipped), 'item')} in {asked}: {names}")
        return found

    def _parts_folder(self, folder: Location) -> Location:
        """Where the rows of one of our own outputs are; any other folder stands for itself."""
        manifest = find_manifest(folder)
        unfinished = f"{folder} is not finished; only its finished rows are read."
        if manifest is None:
            if (folder / layout.FLAT_STAGING).exists() and not (folder / layout.SUCCESS).exists():
                self._notify(unfinished)
            return folder
        if manifest.kind not in layout.ROWS_FOLDER:
            raise UsageError(f"{folder} is a {manifest.kind}, which has no boards of its own")
        parts = folder / layout.ROWS_FOLDER[manifest.kind]
        if not manifest.complete:
            self._notify(unfinished)
        elif manifest.kind != "dataset" and not tile(list_parts(parts), manifest.rows or 0):
            raise UsageError(f"{folder} has lost rows or has some twice; its command repairs it")
        return parts

    def _walk(self, folder: Location, base: Location, depth: int) -> _Files:
        if depth > _MAX_DEPTH:
            raise UsageError(
                f"{folder} is more than {_MAX_DEPTH} folders deep; is a link circular?"
            )
        kinds = {child.base_name: child.type for child in folder.children()}
        if table := self._lakes.table_at(folder, kinds) or self._lakes.table_of(folder, base):
            return _current_files(table, folder)
        found: _Files = {}
        for name in hugging_face.saved_names(folder, kinds) or kinds:
            if name not in kinds:
                raise UsageError(f"{folder / name} is missing from its saved dataset")
            place, is_folder = folder / name, kinds[name] == fs.FileType.Directory
            if _is_hidden(name, is_folder) or _COMPANIONS.fullmatch(name):
                continue
            if is_folder and not find_manifest(place):  # perhaps the output of this very command
                found |= self._walk(self._parts_folder(place), base, depth + 1)
            elif not is_folder and is_data_file(place, self._board_column):
                found[place] = None
            else:
                self._skipped.append(place)
        if hugging_face.CARD in kinds:
            hugging_face.require_one_configuration(folder, found, is_whole=True)
        return found


def _current_files(table: Snapshot, folder: Location) -> _Files:
    if not table.files:
        raise UsageError(f"the table {table.root} has no rows")
    return dict.fromkeys(table.files_in(folder), table)


def _is_hidden(name: str, is_folder: bool) -> bool:
    """As in Spark, a partition is data even if its column's name starts with an underscore."""
    return name.startswith(_HIDDEN) and not (is_folder and re.match(r"_[^=]*=", name))


def _split_pattern(pattern: Location) -> tuple[Location, list[str]]:
    """The folder above the first wildcard, and the names below it; ** stands for any depth."""
    names: list[str] = []
    while _WILDCARD.search(pattern.path) and not _exists(pattern):
        if pattern.parent == pattern:
            raise UsageError(f"{pattern}: a bucket's name cannot be a pattern")
        names.insert(0, pattern.name)
        pattern = pattern.parent
    return pattern, names


def _exists(place: Location) -> bool:
    return "*" not in place.path and place.exists()  # "boards [old]" is a fine name for a folder


def _descend(folder: Location, names: list[str], depth: int) -> Iterator[Location]:
    name, *rest = names
    if name == "**" and rest:
        yield from _descend(folder, rest, depth)
    for child in folder.children():
        place, is_folder = folder / child.base_name, child.type == fs.FileType.Directory
        is_hidden = _is_hidden(place.name, is_folder) and not name.startswith(_HIDDEN)
        if is_hidden or not fnmatchcase(place.name, name):
            continue
        if not rest:
            yield place
        elif is_folder and depth < _MAX_DEPTH:
            yield from _descend(place, names if name == "**" else rest, depth + 1)


@dataclass(frozen=True)
class SpooledFile(Location):
    """A file without a name, which only this process sees and which no kill leaves behind."""

    label: str = ""

    def __str__(self) -> str:
        return self.label

    def open(self) -> pa.NativeFile:
        file = super().open()
        file.seek(0)  # on macOS it shares its position with whoever opened it before
        return file


def locate(place: PathLike | Location, s3_endpoint: str | None) -> Location:
    if place in ("-", "/dev/stdin"):
        return _spool(sys.stdin.buffer, "standard input")
    location = Location.of(place, s3_endpoint)
    if location.on_s3:
        return location
    with reading(location):
        if not Path(location.path).is_fifo():
            return location
        with open(location.path, "rb") as pipe:
            return _spool(pipe, f"the pipe {location}")


def _spool(stream: IO[bytes], label: str) -> SpooledFile:
    with reading(label), tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        descriptor = os.dup(copy.fileno())
    spooled = SpooledFile(f"/dev/fd/{descriptor}", label=label)
    weakref.finalize(spooled, os.close, descriptor)
    return spooled
