"""What a table holds now, whichever library told it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.store.locations import Location

_ABSOLUTE = re.compile(r"(?:(?P<scheme>[a-zA-Z][\w+.-]*):/*|/+)(?P<path>.*)", re.DOTALL)


class TableColumns(NamedTuple):
    """A field at any depth is found in a file by its id, or else by a name that it has had."""

    schema: pa.Schema
    id_key: bytes  # of a field's metadata
    stored_names: Mapping[bytes, Sequence[str]]  # by id, where not the field's own name
    by_id: bool  # whether the ids in a file count


class TableFile(NamedTuple):
    columns: TableColumns
    constants: Mapping[str, Any]  # for columns that the file lacks, such as its partition's
    deleted: bytes  # a bit for each of its rows, as `numpy.packbits` has them; empty if none is set


@dataclass(frozen=True)
class Snapshot:
    root: Location
    files: Mapping[Location, TableFile]

    @cached_property
    def folders(self) -> set[Location]:
        return {file.parent for file in self.files}

    def files_in(self, folder: Location) -> list[Location]:
        """In name order. The table's own folder also stands for files that lie elsewhere."""
        prefix = "" if folder == self.root else f"{folder.path}/"
        files = (file for file in self.files if file.path.startswith(prefix))
        return sorted(files, key=lambda file: file.path.split("/"))


def unpacked(bits: bytes, rows: int) -> NDArray[np.bool_]:
    whole = np.frombuffer(bits.ljust(rows // 8 + 1, b"\0"), np.uint8)
    return np.unpackbits(whole, count=rows).view(np.bool_)


def named_file(folder: Location, address: str) -> Location:
    """A file that a table names. It must be on the same disk or bucket: no table chooses a host."""
    absolute = _ABSOLUTE.fullmatch(address)
    if not absolute:
        return folder / address
    scheme, path = absolute["scheme"] or "file", absolute["path"]
    if not folder.on_s3 and scheme == "file":
        return replace(folder, path=f"/{path}")
    is_same_bucket = path.partition("/")[0] == folder.path.partition("/")[0]
    if folder.on_s3 and scheme in ("s3", "s3a", "s3n") and is_same_bucket:
        return replace(folder, path=path)
    raise ValueError(f"it names a file in another store, {address.partition('?')[0]!r}")
