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
from pipeline.inputs.columns import PartitionValues
from pipeline.inputs.files import reading
from pipeline.inputs.formats import PARQUET_SUFFIXES, TEXT_SUFFIXES, is_data_file
from pipeline.inputs.lakes import Lakes
from pipeline.store import layout
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import find_manifest
from pipeline.store.parts import list_parts, tile
from pipeline.terminal import Notify, counted

_HIDDEN = (".", "_", "~$")  # the last is Excel's mark for a file that is open
_COMPANIONS = re.compile(rf"(readme|licen[cs]e)(\.\w+)?|{re.escape(layout.MANIFEST)}", re.I)
_WILDCARD = re.compile(r"[*?[]")
_MAX_DEPTH = 32  # a link to a parent folder would go on for ever
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class FoundFile(NamedTuple):
    location: Location
    partition_values: PartitionValues


def discover(
    places: Sequence[Location], board_column: str | None, notify: Notify
) -> list[FoundFile]:
    """The data files at each place, in name order."""
    lakes, files, bases = Lakes(notify), [], []
    for place in places:
        with reading(place):
            base, found = _Finder(lakes, board_column, notify).run(place)
        files += found
        bases.append(base.path.split("/"))
    # Only folders below the places' common parent give columns, as if a pattern had started there.
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*bases, strict=False))))
    return [FoundFile(file, _partition_values(file, shared, lakes)) for file in files]


def _partition_values(file: Location, shared: int, lakes: Lakes) -> PartitionValues:
    """Inside a Delta table the folders' names mean nothing, and the log has the values."""
    if table := lakes.table_by_file.get(file):
        return _folder_values(table.root, shared) + table.files[file]
    return _folder_values(file.parent, shared)


def _folder_values(folder: Location, shared: int) -> PartitionValues:
    names = folder.path.split("/")[shared:]
    pairs = (map(unquote, name.split("=", 1)) for name in names if "=" in name[1:])
    return tuple((name, None if value == _NULL_PARTITION else value) for name, value in pairs)


class _Finder:
    """The search of one place."""

    def __init__(self, lakes: Lakes, board_column: str | None, notify: Notify) -> None:
        self._lakes, self._board_column, self._notify = lakes, board_column, notify
        self._skipped: list[Location] = []

    def run(self, asked: Location) -> tuple[Location, list[Location]]:
        """The folder in which the search starts, and the files."""
        kind = asked.info().type
        if kind == fs.FileType.File:
            self._lakes.check_named(asked)
            return asked.parent, [asked]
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

    def _files(self, asked: Location, base: Location, places: list[Location]) -> list[Location]:
        # `**` matches a folder and its files too.
        found = dict.fromkeys(file for place in places for file in self._matched(place, base))
        current = self._lakes.current(list(found), base)
        if not current:
            kinds = ", ".join(f".{kind}" for kind in (PARQUET_SUFFIXES[0], *TEXT_SUFFIXES))
            raise UsageError(f"{asked} holds no data file ({kinds})")
        if skipped := [place for place in self._skipped if place not in found]:
            names = ", ".join(place.name for place in skipped[:5]) + ", ..." * (len(skipped) > 5)
            self._notify(f"Not read as boards: {counted(len(skipped), 'item')} in {asked}: {names}")
        return current

    def _matched(self, place: Location, base: Location) -> Iterator[Location]:
        if place.is_folder():
            yield from self._walk(self._parts_folder(place), base, 0)
        elif not _COMPANIONS.fullmatch(place.name):
            yield place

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

    def _walk(self, folder: Location, base: Location, depth: int) -> Iterator[Location]:
        if depth > _MAX_DEPTH:
            raise UsageError(
                f"{folder} is more than {_MAX_DEPTH} folders deep; is a link circular?"
            )
        if table := self._lakes.table_of(folder, base):
            yield from table.files_in(folder)
            return
        for child in folder.children():
            place = folder / child.base_name
            if place.name.startswith(_HIDDEN) or _COMPANIONS.fullmatch(place.name):
                continue
            if child.type != fs.FileType.Directory:
                if is_data_file(place, self._board_column):
                    yield place
                else:
                    self._skipped.append(place)
            elif find_manifest(place):  # perhaps the output of this very command
                self._skipped.append(place)
            else:
                yield from self._walk(self._parts_folder(place), base, depth + 1)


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
        is_hidden = place.name.startswith(_HIDDEN) and not name.startswith(_HIDDEN)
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
