"""Which files the user means by a file, a folder or a pattern."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.inputs.files import reading, text_head
from pipeline.inputs.header import looks_like_board
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import find_manifest
from pipeline.store.parts import list_parts, tile
from pipeline.terminal import Notify, counted

PARQUET_SUFFIXES = ("parquet", "pq", "parq")
TEXT_SUFFIXES = ("csv", "tsv", "tab", "jsonl", "ndjson", "txt", "in", "fen")

_HIDDEN = (".", "_", "~$")  # the last is Excel's mark for a file that is open
_COMPANIONS = re.compile(rf"(readme|licen[cs]e)(\.\w+)?|{re.escape(layout.MANIFEST)}", re.I)
_WILDCARD = re.compile(r"[*?[]")
_MAX_DEPTH = 32  # a link to a parent folder would go on for ever


class Found(NamedTuple):
    location: Location
    folder_values: tuple[tuple[str, str], ...] = ()  # from folders named like split=train


def suffix(location: Location) -> str:
    """The file's extension, looking through that of its compression."""
    _, dot, extension = re.sub(r"\.(gz|bz2|xz|zst)$", "", location.name.lower()).rpartition(".")
    return extension if dot else ""


def discover(place: Location, notify: Notify) -> list[Found]:
    """The data files at a place, in name order."""
    with reading(place):
        kind = place.info().type
        if kind == fs.FileType.File:
            return [Found(place)]
        if kind == fs.FileType.Unknown:
            raise UsageError(f"{place} is a pipe or a device; save the boards to a file first")
        if kind == fs.FileType.Directory:
            return _Search(notify).run(place, [place])
        if not _WILDCARD.search(place.path):
            raise UsageError(f"{place} does not exist")
        matches = sorted(set(_matches(place)), key=lambda match: match.path.split("/"))
        if not matches:
            raise UsageError(f"no file matches {place}")
        return _Search(notify).run(place, matches)


class _Search:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._skipped: list[Location] = []

    def run(self, asked: Location, places: list[Location]) -> list[Found]:
        found: dict[Location, Found] = {}  # `**` matches a folder and its files too
        for place in places:
            for file in self._matched(place):
                found.setdefault(file.location, file)
        if not found:
            kinds = ", ".join(f".{kind}" for kind in (PARQUET_SUFFIXES[0], *TEXT_SUFFIXES))
            raise UsageError(f"{asked} holds no data file ({kinds})")
        if skipped := [place for place in self._skipped if place not in found]:
            names = ", ".join(place.name for place in skipped[:5]) + ", ..." * (len(skipped) > 5)
            self._notify(f"Not read as boards: {counted(len(skipped), 'item')} in {asked}: {names}")
        return list(found.values())

    def _matched(self, place: Location) -> Iterator[Found]:
        if place.info().type == fs.FileType.Directory:
            yield from self._walk(self._parts_folder(place), (), 0)
        elif not _COMPANIONS.fullmatch(place.name):
            yield Found(place)

    def _parts_folder(self, folder: Location) -> Location:
        """Where the rows of one of our own outputs are; any other folder stands for itself."""
        manifest = find_manifest(folder)
        if manifest is None:
            if (folder / "_staging").exists() and not (folder / layout.SUCCESS).exists():
                self._notify(f"{folder} is not finished; only its finished rows are read.")
            return folder
        if manifest.kind not in layout.ROWS_FOLDER:
            raise UsageError(f"{folder} is a {manifest.kind}, which has no boards of its own")
        parts = folder / layout.ROWS_FOLDER[manifest.kind]
        if not manifest.complete:
            self._notify(f"{folder} is not finished; only its finished rows are read.")
        elif manifest.kind != "dataset" and not tile(list_parts(parts), manifest.rows or 0):
            raise UsageError(f"{folder} has lost rows or has some twice; its command repairs it")
        return parts

    def _walk(
        self, folder: Location, values: tuple[tuple[str, str], ...], depth: int
    ) -> Iterator[Found]:
        if depth > _MAX_DEPTH:
            raise UsageError(
                f"{folder} is more than {_MAX_DEPTH} folders deep; is a link circular?"
            )
        for child in folder.children():
            place = folder / child.base_name
            if place.name.startswith(_HIDDEN) or _COMPANIONS.fullmatch(place.name):
                continue
            if child.type != fs.FileType.Directory:
                if _is_data_file(place):
                    yield Found(place, values)
                else:
                    self._skipped.append(place)
            elif find_manifest(place):  # perhaps the output of this very command
                self._skipped.append(place)
            else:
                name, equals, value = unquote(place.name).partition("=")
                inner = (*values, (name, value)) if name and equals else values
                yield from self._walk(self._parts_folder(place), inner, depth + 1)


def _is_data_file(file: Location) -> bool:
    if suffix(file) != "txt":
        return suffix(file) in PARQUET_SUFFIXES + TEXT_SUFFIXES
    lines = [line.text for line in text_head(file)]
    has_words = any(re.search(r"[^\W\d_Nn]", line) for line in lines)
    cells = (cell for line in lines for cell in re.split(r'[,;\t|"]', line))
    return not has_words or any(map(looks_like_board, cells))  # else it is someone's notes


def _matches(pattern: Location) -> Iterator[Location]:
    """Shell patterns, with ** for any depth, on a disk or on S3."""
    names: list[str] = []
    while _WILDCARD.search(pattern.path) and not _exists(pattern):
        if pattern.parent == pattern:
            raise UsageError(f"{pattern}: a bucket's name cannot be a pattern")
        names.insert(0, pattern.name)
        pattern = pattern.parent
    if pattern.info().type == fs.FileType.Directory:
        yield from _descend(pattern, names, 0)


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
