"""Tables in a data lake, whose folders also hold the files of rows that were deleted."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.inputs import delta
from pipeline.store.locations import Location
from pipeline.terminal import Notify, counted

_RANDOM_PREFIX = re.compile(r"[A-Za-z0-9]{2}")  # a folder that Delta may use in a partition's place


class DeltaTable:
    def __init__(self, root: Location, log: list[str]) -> None:
        self.root, self.files = root, delta.current_files(root, log)
        self.folders = {file.parent for file in self.files}

    def files_in(self, folder: Location) -> list[Location]:
        """In name order, with the Parquet files that the table has dropped."""
        listed = (child for child in folder.children(recursive=True) if child.is_file)
        stored = set(filter(self._is_data, (replace(folder, path=file.path) for file in listed)))
        for file in self.files:
            if file not in stored and file.path.startswith(f"{folder.path}/"):
                raise UsageError(f"{file} is missing, but its Delta table's log lists it")
        return sorted(stored, key=lambda file: file.path.split("/"))

    def _is_data(self, file: Location) -> bool:
        is_hidden = re.search(r"/[._]", file.path.removeprefix(self.root.path))
        return file in self.files or (file.name.endswith(".parquet") and not is_hidden)


class Lakes:
    """Looks at each folder once."""

    def __init__(self, notify: Notify) -> None:
        self.holders: dict[Location, DeltaTable] = {}  # of each current file that has been seen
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
        """A file that is named is read, but a shell may have put its name there."""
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
            self.holders[file] = table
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
                log = _names_in(folder / delta.LOG)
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
    is_folder = folder.info().type == fs.FileType.Directory
    return [child.base_name for child in folder.children()] if is_folder else []
