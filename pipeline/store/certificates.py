"""A run's certificates/: at most one for each row.

Certificates come in any order, as they are found. So a part is named for the first and the last
row in it, but need not hold those between, and the parts' ranges may overlap.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from pipeline.store.layout import CERTIFICATES, part_name
from pipeline.store.locations import Location
from pipeline.store.locked import LockedFolder
from pipeline.store.parts import Part, encode_part, list_parts, read_whole
from pipeline.store.reader import Damaged, read_rows

SCHEMA = pa.schema({"row": pa.int64(), "certificate": pa.string()})

_AT_ONCE = 256  # rows, whose certificates may have megabytes each
_PARTS_KEPT = 2  # in memory: one of quick certificates, and one of the slow ones among them


def read_certificates(part: Part) -> pa.Table:
    """Raises Damaged."""
    return pa.Table.from_batches(read_rows(part.location, SCHEMA, SCHEMA.names), SCHEMA)


def write_certificates(folder: LockedFolder, part: Part, table: pa.Table) -> None:
    """Replaces the part, or removes it if the table is empty."""
    if len(table):
        folder.write(part.location, encode_part(table.sort_by("row"), part.first, part.end, {}))
    else:
        folder.remove(part.location)


def add_certificates(folder: LockedFolder, table: pa.Table) -> None:
    """Of rows that have none."""
    if len(table):
        first, end = pc.min(table["row"]).as_py(), pc.max(table["row"]).as_py() + 1
        part = Part(first, end, folder.location / CERTIFICATES / part_name(first, end))
        part.location.parent.make_folder()
        earlier = [read_whole(part.location)] if part.location.is_file() else []
        write_certificates(folder, part, pa.concat_tables([*earlier, table]))


def copy_certificates(run: Location, folder: LockedFolder) -> None:
    """Into a retry of the run. Those that it has made itself stay."""
    for part in list_parts(run / CERTIFICATES):
        if not (copy := folder.location / CERTIFICATES / part.location.name).is_file():
            copy.parent.make_folder()
            folder.write(copy, part.location.read_bytes())


class StoredCertificates:
    """Finds them by row. It holds only the rows' numbers in memory."""

    def __init__(self, run: Location | None) -> None:
        self.damaged: list[Damaged] = []
        self._parts = list_parts(run / CERTIFICATES) if run else []
        by_part = list(self._rows_by_part())
        rows = np.concatenate([np.empty(0, np.int64), *by_part])
        order = np.argsort(rows)
        self.rows = rows[order]
        self._part_of = np.repeat(np.arange(len(by_part)), [len(each) for each in by_part])[order]
        self._read = lru_cache(_PARTS_KEPT)(self._by_row)

    def has(self, rows: ArrayLike) -> NDArray[np.bool_]:
        return np.asarray(self.rows.searchsorted(rows) < self.rows.searchsorted(rows, "right"))

    def beside(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Their rows, with the column `certificate`. It is quickest if `row` rises."""
        for table in tables:
            step = _AT_ONCE if len(self.rows) else max(len(table), 1)
            for rows in (table[at : at + step] for at in range(0, len(table), step)):
                found = pa.array(self._of(np.asarray(rows["row"])), pa.large_binary())
                yield rows.append_column("certificate", found)

    def _of(self, rows: NDArray[np.int64]) -> list[bytes | None]:
        found: list[bytes | None] = [None] * len(rows)
        for at in np.flatnonzero(self.has(rows)).tolist():
            found[at] = self._read(self._part_of[self.rows.searchsorted(rows[at])])[rows[at]]
        return found

    def _by_row(self, number: int) -> dict[int, bytes]:
        table = read_certificates(self._parts[number])
        texts = table["certificate"].fill_null("").cast(pa.binary())
        return dict(zip(table["row"].to_pylist(), texts.to_pylist(), strict=True))

    def _rows_by_part(self) -> Iterator[NDArray[np.int64]]:
        for part in self._parts:
            try:
                yield np.array(read_certificates(part)["row"].fill_null(-1))
            except Damaged as damage:
                self.damaged.append(damage)
                yield np.empty(0, np.int64)
