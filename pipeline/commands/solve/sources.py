"""Numbered rows in the results' schema, with a null status where they were never searched."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.commands.result_rows import doubted, table_of
from pipeline.commands.stored_inputs import reopen_inputs
from pipeline.errors import UsageError
from pipeline.execution.job import Slice, Source
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.inputs.source import SLICE_BYTES
from pipeline.settings.search import is_users, puzzle_of
from pipeline.store import layout, parts
from pipeline.store.locations import Location
from pipeline.store.manifest import MIXED, Manifest, input_changes, read_manifest
from pipeline.store.reader import open_rows, read_rows
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns, without_goal
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle
from solver.heuristics import UserEstimate


class Form(NamedTuple):
    """The columns and goals of a run's rows."""

    own: pa.Schema
    schema: pa.Schema  # `own`, then the input's columns
    puzzle: Puzzle  # if mixed, of the rows that name none
    mixed: bool

    @staticmethod
    def of(inputs: Inputs) -> "Form":
        is_foreign = inputs.foreign_goal and not inputs.mixed
        own = without_goal(RESULT_SCHEMA) if is_foreign else RESULT_SCHEMA
        return Form(own, with_input_columns(own, inputs.extra_schema), inputs.puzzle, inputs.mixed)

    def unsearched(self, inputs: pa.Table, first: int) -> pa.Table:
        columns = {
            "row": pa.array(np.arange(first, first + len(inputs))),
            "board": inputs[0],
            "goal": inputs[-1] if self.mixed else pa.repeat(self.puzzle.goal, len(inputs)),
        }
        columns.update(zip(self.schema.names[len(self.own) :], inputs.columns[1:], strict=False))
        return table_of(columns, self.schema, len(inputs))


class _UnsearchedSlice(NamedTuple):
    rows: Slice
    first: int
    form: Form

    def read(self) -> pa.Table:
        return self.form.unsearched(self.rows.read(), self.first)


class UnsearchedRows:
    def __init__(self, form: Form, source: Source) -> None:
        self.form, self._source = form, source
        self.rows, self.boundaries = source.rows, source.boundaries

    def slice(self, first: int, end: int) -> Slice:
        return _UnsearchedSlice(self._source.slice(first, end), first, self.form)


class _PartSlice(NamedTuple):
    part: parts.Part
    form: Form
    is_trusted: bool
    first: int
    end: int

    def read(self) -> pa.Table:
        table = pa.Table.from_batches(read_rows(self.part.location, self.form.own))
        table = table[self.first - self.part.first : self.end - self.part.first]
        # An earlier version may have seen other columns in the input, or finer times.
        columns = {
            field.name: table[field.name].cast(field.type, safe=False)
            for field in self.form.schema
            if field.name in table.column_names
        }
        table = table_of(columns, self.form.schema, len(table))
        return table if self.is_trusted else doubted(table)


class _Joined(NamedTuple):
    slices: Sequence[tuple[Slice, int]]  # each with its number of rows

    def read(self) -> pa.Table:
        """Wide rows make it stop short."""
        tables, size = [], 0
        for each, rows in self.slices:
            tables.append(table := each.read())
            size += table.nbytes
            if len(table) < rows or size > SLICE_BYTES:
                break
        return pa.concat_tables(tables)


class RunRows:
    """A run's parts, with the rows of its own origin in the gaps.

    What a user's estimate proved is trusted only if that is `estimate`, unedited.
    """

    def __init__(
        self,
        run: Location,
        manifest: Manifest,
        staging: Location,
        estimate: UserEstimate | None,
        later: Sequence[Location] = (),
    ) -> None:
        found = parts.survey(run / layout.RESULTS, manifest.rows or 0)
        for part, fault in found.unsound.items():
            notify(f"{part.location} {fault}; its rows are taken from the input.")
        self._pieces: dict[int, Callable[[int, int], Slice]] = {}
        if manifest.rows is not None and parts.tile(found.sound, manifest.rows):
            self.rows: int = manifest.rows
            self.form: Form = stored_form(found.sound[0].location, manifest)
        else:
            rest = _own_rows(run, manifest, staging, estimate, later)
            self.rows, self.form = rest.rows, rest.form
            self._pieces = {first: rest.slice for first, _ in parts.gaps(found.sound, rest.rows)}
        used = manifest.settings["heuristic"], manifest.settings.get("heuristic_hash")
        is_same = estimate is not None and used == (estimate.name, estimate.hash)
        is_trusted = is_same or not is_users(used[0])
        for part in found.sound:
            self._pieces[part.first] = partial(_PartSlice, part, self.form, is_trusted)
        self.boundaries = sorted(self._pieces)

    def slice(self, first: int, end: int) -> Slice:
        starts = self.boundaries[
            max(bisect_right(self.boundaries, first) - 1, 0) : bisect_left(self.boundaries, end)
        ]
        slices = [
            (self._pieces[start](max(start, first), stop), stop - max(start, first))
            for start, stop in zip(starts, [*starts[1:], end], strict=False)
        ]
        return _Joined(slices)


def stored_form(part: Location, manifest: Manifest) -> Form:
    mixed = manifest.goal == MIXED
    with open_rows(part, RESULT_SCHEMA) as stored:
        has_namesake = "goal" in map(str.casefold, stored.input_names)
    # The first release passed any column `goal` through, even one of goals that it ignored.
    is_foreign = has_namesake and (
        manifest.format_version > 1
        or inspect_inputs(part, goal=manifest.goal, notify=lambda _: None).foreign_goal
    )
    own = without_goal(RESULT_SCHEMA) if is_foreign else RESULT_SCHEMA
    with open_rows(part, own) as stored:
        return Form(own, stored.schema, puzzle_of(None if mixed else manifest.goal), mixed)


def _own_rows(
    run: Location,
    manifest: Manifest,
    staging: Location,
    estimate: UserEstimate | None,
    later: Sequence[Location],
) -> UnsearchedRows | RunRows:
    """What an unfinished run reads. `later` are the retries that led here."""
    endpoint = run.s3_endpoint or manifest.settings.get("s3_endpoint")
    try:
        if manifest.retry_of is None:
            inputs = reopen_inputs(manifest, endpoint)
            return UnsearchedRows(Form.of(inputs), inputs.stage(staging))
        before = Location.of(manifest.retry_of, endpoint)
        its_manifest = read_manifest(before, "run")
        changed = input_changes(manifest.inputs, its_manifest.inputs)
        if before in later or changed or its_manifest.goal != manifest.goal:
            raise UsageError(f"{before} has been replaced")
        return RunRows(before, its_manifest, staging, estimate, [*later, run])
    except UsageError as error:
        raise UsageError(f"{run} is not finished, so what it reads is needed: {error}") from None
