"""Checks of whole files: that they open, hold each row once, and match the inputs."""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.checking.certifying import SOLUTIONS
from pipeline.commands.verify.rows import BatchCheck, Findings, differs, is_set
from pipeline.errors import UsageError
from pipeline.inputs.inspection import Inputs
from pipeline.inputs.stored import input_paths, reopen_inputs
from pipeline.store import layout
from pipeline.store.datasets import data_files
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.outages import StoreThreads
from pipeline.store.parts import Part, gaps, list_parts
from pipeline.store.reader import Damaged, open_rows, read_rows
from pipeline.terminal.progress import progress_bar
from solver.board.puzzle import Puzzle
from solver.host import usable_cpus

CheckFor = Callable[[pa.RecordBatch, Findings], BatchCheck]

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
                    check_for(batch, found).run()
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
    known = {layout.SUCCESS, layout.FLAT_STAGING, ".DS_Store", *(p.location.name for p in parts)}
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


def solutions_without_table(files: Files, tables: Container[Puzzle]) -> Iterator[pa.Table]:
    """The solved rows that only a certificate can check. The parts must be sound."""
    first = 0
    for batch in files.batches(SOLUTIONS.names[1:]):
        wanted = np.zeros(len(batch), np.bool_)
        for goal, rows in files.goals.by_puzzle(batch):
            wanted[rows] = goal not in tables and not goal.has_rules
        numbers = np.arange(first, first := first + len(batch))
        table = pa.table([numbers, *batch.columns], schema=SOLUTIONS)
        yield table.filter(wanted & is_set(batch["moves"]))


def unchanged_inputs(run: Location, manifest: Manifest) -> Inputs | None:
    """None if they have moved or changed, which is no fault of the run."""
    try:
        if not run.on_s3 and any(Location.of(path).on_s3 for path in input_paths(manifest)):
            return None  # checking a local folder should need no network
        return reopen_inputs(manifest, run.s3_endpoint)
    except UsageError:
        return None


def compare_boards(inputs: Inputs, files: Files) -> Findings:
    """The parts must be sound, and hold each row once."""
    decoded = map(inputs.decode, inputs.batches())
    given = (pa.table({"board": rows.text, "goal": rows.goal}) for rows in decoded)
    names = ["board", "goal"] if inputs.goals.mixed else ["board"]
    expected, found = pa.table({}), Findings()
    for rows in files.batches(names):
        while len(rows):
            if not len(expected) and (expected := next(given, None)) is None:
                found.fail(f"the inputs end after {found.next_row:,} rows, but the run goes on")
                return found
            size = min(len(rows), len(expected))
            for name in names:
                ours, theirs = (each[name][:size].fill_null("") for each in (rows, expected))
                found.fail_rows(differs(ours, theirs), f"the {name} is not the one in the input")
            rows, expected = rows[size:], expected[size:]
            found.next_row += size
    if len(expected) or next(given, None) is not None:
        found.fail(f"the run ends after {found.next_row:,} rows, but the inputs go on")
    return found
