"""Checks of whole files: that they open, and hold each row once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from pipeline.commands.verify.rows import BatchCheck, Findings
from pipeline.store import layout
from pipeline.store.datasets import data_files
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.outages import StoreThreads
from pipeline.store.parts import Part, gaps, list_parts
from pipeline.store.reader import Damaged, open_rows, read_rows
from pipeline.terminal.progress import progress_bar
from solver.host import usable_cpus

CheckFor = Callable[[pa.RecordBatch, Findings, str], BatchCheck]

_MAX_THREADS = 8  # reading and replaying both release the GIL


class Files(NamedTuple):
    """The Parquet files of a folder, in the order of their rows."""

    parts: Sequence[Part]
    goals: Goals
    schema: pa.Schema  # the columns that are read, with the types they must have

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        columns = pa.schema(map(self.schema.field, names))
        for part in self.parts:
            yield from read_rows(part.location, columns, names)

    def table(self, names: Sequence[str]) -> pa.Table:
        return pa.Table.from_batches(self.batches(names), pa.schema(map(self.schema.field, names)))

    def check(self, check_for: CheckFor, found: Findings, progress: bool) -> None:
        total = sum(part.end - part.first for part in self.parts)
        threads = StoreThreads(min(usable_cpus(), _MAX_THREADS))
        try:
            with progress_bar(0, total, unit="rows", shown=progress) as show:
                for result in threads.map(partial(self._check_part, check_for), self.parts):
                    found.add(result)
                    show(found.rows)
        finally:
            threads.shutdown(cancel_futures=True)

    def _check_part(self, check_for: CheckFor, part: Part) -> Findings:
        found, name, only = Findings(), part.location.name, self.goals.only
        try:
            with open_rows(part.location, self.schema) as stored:
                if only and stored.goal != only.goal:
                    found.fail(f"{name} does not name the goal {only.goal}")
                for batch in stored.batches():
                    found.next_row = part.first + found.rows
                    check_for(batch, found, name).run()
                    found.rows += len(batch)
            if found.rows != part.end - part.first:
                found.fail(f"{name} holds {found.rows:,} rows, not {part.end - part.first:,}")
        except Damaged as damage:
            found.fail(f"{name} is damaged: {damage.cause}")
        return found


def covering_parts(folder: Location, manifest: Manifest, found: Findings) -> list[Part]:
    """The folder's parts, after checking that they alone are there and hold each row once."""
    if manifest.complete and not (folder / layout.SUCCESS).exists():
        found.fail(f"the work is not finished: {folder.name}/{layout.SUCCESS} is missing")
    parts, rows = list_parts(folder), manifest.rows
    known = {layout.SUCCESS, layout.FLAT_STAGING, layout.SET_ASIDE, ".DS_Store"}
    known |= {part.location.name for part in parts}
    for child in folder.children():
        if child.base_name not in known:
            found.fail(f"{folder.name}/{child.base_name} is not a part, but readers would open it")
    end = max((part.end for part in parts), default=0) if rows is None else rows
    if not parts and not end:
        found.fail(f"{folder.name}/ holds no part")
    for first, stop in gaps(parts, end):
        found.fail(f"rows {first} to {stop - 1} are missing")
    covered = 0
    for part in parts:
        if part.first < covered:
            found.fail(f"rows {part.first} to {min(covered, part.end) - 1} are there twice")
        if part.end > end:
            found.fail(f"{part.location.name} goes past the manifest's {end:,} rows")
        covered = max(covered, part.end)
    return parts


def numbered_files(dataset: Location, found: Findings) -> Iterator[Part]:
    """A dataset's rows are numbered as `solve` would number them."""
    first = 0
    for file in data_files(dataset):
        try:
            with open_rows(file, pa.schema([])) as stored:
                yield Part(first, first := first + stored.count, file)
        except Damaged as damage:
            found.fail(f"{file.name} is damaged: {damage.cause}")
