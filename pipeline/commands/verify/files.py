"""Checks of whole files: that they open, hold each row once, and match the inputs."""

import os
from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.certifying import SOLUTIONS
from pipeline.commands.dataset.columns import data_files
from pipeline.commands.stored_inputs import input_paths, reopen_inputs
from pipeline.commands.verify.rows import Findings, is_set
from pipeline.errors import UsageError
from pipeline.inputs import Inputs, decode_rows
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.outages import StoreThreads
from pipeline.store.parts import Part, gaps, list_parts
from pipeline.store.reader import Damaged, open_rows, read_rows
from pipeline.store.schema import RESULT_SCHEMA
from pipeline.terminal.progress import progress_bar
from solver.board.puzzle import Puzzle

_MAX_THREADS = 8  # reading and replaying both release the GIL


class FileCheck(NamedTuple):
    goal: str | None  # None if the rows differ in theirs
    schema: pa.Schema  # the columns that are read, with the types they must have
    check_batch: Callable[[pa.RecordBatch, Findings], None]

    def check_all(self, parts: Sequence[Part], found: Findings, progress: bool) -> None:
        total = sum(part.end - part.first for part in parts)
        threads = StoreThreads(min(os.cpu_count() or 1, _MAX_THREADS))
        try:
            with progress_bar(0, total, unit="rows", shown=progress) as show:
                for result in threads.map(self._check, parts):
                    found.add(result)
                    show(found.rows)
        finally:
            threads.shutdown(cancel_futures=True)

    def _check(self, part: Part) -> Findings:
        found, name = Findings(first=part.first), part.location.name
        try:
            with open_rows(part.location, self.schema) as stored:
                if self.goal and stored.goal != self.goal:
                    found.fail(f"{name} does not name the goal {self.goal}")
                for batch in stored.batches():
                    self.check_batch(batch, found)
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


def read_all(parts: Sequence[Part], columns: pa.Schema) -> Iterator[pa.RecordBatch]:
    for part in parts:
        yield from read_rows(part.location, columns, columns.names)


def solutions_without_table(
    parts: Sequence[Part], goals: Goals, tables: Container[Puzzle]
) -> Iterator[pa.Table]:
    """The solved rows that only a certificate can check. The parts must be sound."""
    first = 0
    for batch in read_all(parts, pa.schema(map(RESULT_SCHEMA.field, SOLUTIONS.names[1:]))):
        wanted = np.zeros(len(batch), np.bool_)
        for goal, rows in goals.by_puzzle(batch):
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


def compare_boards(inputs: Inputs, parts: Sequence[Part]) -> Findings:
    """The parts must be sound, and hold each row once."""
    decoded = (decode_rows(inputs.goals.default, table) for table in inputs.batches())
    given = (pa.table({"board": rows.text, "goal": rows.goal}) for rows in decoded)
    columns = pa.schema(map(RESULT_SCHEMA.field, ["board", "goal"][: 1 + inputs.goals.mixed]))
    expected, found = columns.empty_table(), Findings()
    for rows in read_all(parts, columns):
        while len(rows):
            if not len(expected) and (expected := next(given, None)) is None:
                found.fail(f"the inputs end after {found.rows:,} rows, but the run goes on")
                return found
            size = min(len(rows), len(expected))
            for name in columns.names:
                ours, theirs = (each[name][:size].fill_null("") for each in (rows, expected))
                differs = np.asarray(pc.not_equal(ours, theirs))
                found.fail_rows(differs, f"the {name} is not the one in the input")
            rows, expected, found.rows = rows[size:], expected[size:], found.rows + size
    if len(expected) or next(given, None) is not None:
        found.fail(f"the run ends after {found.rows:,} rows, but the inputs go on")
    return found
