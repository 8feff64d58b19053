"""Which table a folder or a file belongs to."""

import re
import shlex
import sys
from collections.abc import Collection
from contextlib import suppress
from importlib.util import find_spec

from pipeline.errors import KnightshiftError, UsageError
from pipeline.inputs.lakes.snapshot import Snapshot
from pipeline.store.locations import Location

_PYICEBERG = "pyiceberg>=0.12,<0.13"  # as the extra `iceberg` has it

_RANDOM_PREFIX = re.compile(r"[A-Za-z0-9]{2}")  # a folder that Delta may use in a partition's place
_ICEBERG_FILE = re.compile(r"v?[0-9]+\b.*\.metadata\.json|snap-.*\.avro")
_COLOUR = re.compile(r"\x1b\[\d*m")

_DELTA, _ICEBERG = "_delta_log", "metadata"
_HUDI = "is part of a Hudi table", 'spark.read.format("hudi").load(FOLDER)'
# By the name that gives such a folder away: what it is, and how Spark reads it.
_REFUSED = {
    ".hoodie": _HUDI,
    ".hoodie_partition_metadata": _HUDI,
    "_spark_metadata": ("is the output of a Spark stream", "spark.read.parquet(FOLDER)"),
}


class Lakes:
    """It looks at each folder only once."""

    def __init__(self) -> None:
        self._tables: dict[Location, Snapshot | UsageError | None] = {}

    def table_of(self, folder: Location, base: Location) -> Snapshot | None:
        """The table that a folder at or below `base` belongs to."""
        if folder in (base, folder.parent):
            return self.table_at(folder) or self._table_above(folder)
        if table := self.table_of(folder.parent, base):
            return table
        is_known = folder in self._tables
        return self.table_at(folder, () if is_known else [c.base_name for c in folder.children()])

    def table_at(self, folder: Location, names: Collection[str] | None = None) -> Snapshot | None:
        """`names` are what the folder holds, if it has been listed. That spares requests."""
        if folder not in self._tables:
            try:
                self._tables[folder] = _table_at(folder, names)
            except UsageError as error:
                self._tables[folder] = error
        if isinstance(found := self._tables[folder], UsageError):
            raise found
        return found

    def _table_above(self, folder: Location) -> Snapshot | None:
        """The user may have named just one of a table's folders."""
        with suppress(OSError):  # and may have no right to look above it
            while "=" in folder.name and folder.parent != folder:
                if table := self.table_at(folder := folder.parent):
                    return table
            if folder.name == "data" and _is_iceberg(folder.parent):
                return self.table_at(folder.parent)
            if _RANDOM_PREFIX.fullmatch(folder.name) and (table := self.table_at(folder.parent)):
                return table if folder in table.folders else None
        return None


def _table_at(folder: Location, names: Collection[str] | None) -> Snapshot | None:
    def holds(name: str) -> bool:
        return (folder / name).exists() if names is None else name in names

    if holds(_DELTA):
        return _read_table("a Delta", folder)
    if holds(_ICEBERG) and _is_iceberg(folder):
        return _read_table("an Iceberg", folder)
    for what, reader in (_REFUSED[name] for name in _REFUSED if holds(name)):
        raise UsageError(
            f"{folder} {what}, whose files hold other rows than the current ones. "
            f"Export those first: {reader}.write.parquet(NEW_FOLDER)"
        )
    return None


def _is_iceberg(folder: Location) -> bool:
    files = (folder / _ICEBERG).children() if (folder / _ICEBERG).is_folder() else ()
    return any(_ICEBERG_FILE.fullmatch(file.base_name) for file in files)


def iceberg_version(file: Location) -> Snapshot | None:
    """The table as of one of its metadata files. None for any other file."""
    is_metadata = file.name.endswith(".metadata.json") and _is_iceberg(file.parent.parent)
    return _read_table("an Iceberg", file) if is_metadata else None


def _read_table(kind: str, place: Location) -> Snapshot:
    """The libraries are imported here, so that no other input waits for them."""
    try:
        if kind == "a Delta":
            from pipeline.inputs.lakes.delta import read_delta

            return read_delta(place)
        from pipeline.inputs.lakes.iceberg import read_iceberg

        return read_iceberg(place)
    except (KnightshiftError, MemoryError):
        raise
    except Exception as error:  # the libraries' errors have no common class
        if isinstance(error, ImportError) and kind != "a Delta":
            command = shlex.join([*_installer(), _PYICEBERG])
            raise UsageError(f"{place} is an Iceberg table. To read it, run: {command}") from None
        cause = " ".join(_COLOUR.sub("", str(error)).split())[:500]
        raise UsageError(f"{place} is {kind} table that cannot be read: {cause}") from None


def _installer() -> list[str]:
    """For this very environment. One that uv made has no pip."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    return ["uv", "pip", "install", "--python", sys.executable]
