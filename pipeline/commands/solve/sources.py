"""Numbered rows in the results' schema, with a null status where they were never searched."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.execution.job import Slice, Source
from pipeline.inputs.inspection import Inputs, inspect_inputs
from pipeline.inputs.stored import reopen_inputs
from pipeline.searching.result_rows import table_of, without_users_proofs
from pipeline.store import claims, layout, parts
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, input_changes, read_manifest
from pipeline.store.parquet import SLICE_BYTES
from pipeline.store.reader import open_rows, read_rows
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from pipeline.terminal import notify


def result_schema(inputs: Inputs) -> pa.Schema:
    own = inputs.goals.own_columns(RESULT_SCHEMA)
    return with_input_columns(own, inputs.extra_schema)


class _UnsearchedSlice(NamedTuple):
    rows: Slice
    first: int
    goals: Goals
    schema: pa.Schema

    def read(self) -> pa.Table:
        inputs, goals = self.rows.read(), self.goals
        columns = {
            "row": pa.array(np.arange(self.first, self.first + len(inputs))),
            "board": inputs[0],
            "goal": inputs[-1] if goals.mixed else pa.repeat(goals.text, len(inputs)),
        }
        passed = self.schema.names[len(goals.own_columns(RESULT_SCHEMA)) :]
        columns.update(zip(passed, inputs.columns[1:], strict=False))
        return table_of(columns, self.schema, len(inputs))


class UnsearchedRows:
    """`source` has the rows of `inputs`."""

    def __init__(self, inputs: Inputs, source: Source) -> None:
        self.goals, self.schema = inputs.goals, result_schema(inputs)
        self._source, self.rows, self.boundaries = source, source.rows, source.boundaries

    def slice(self, first: int, end: int) -> Slice:
        rows = self._source.slice(first, end)
        return _UnsearchedSlice(rows, first, replace(self.goals, counts={}), self.schema)


class _PartSlice(NamedTuple):
    part: parts.Part
    own: pa.Schema  # the columns that are not the input's
    schema: pa.Schema
    is_confirmed: bool
    first: int
    end: int

    def read(self) -> pa.Table:
        table = pa.Table.from_batches(read_rows(self.part.location, self.own))
        table = table[self.first - self.part.first : self.end - self.part.first]
        # An earlier version may have seen other columns in the input, or finer times.
        columns = {
            field.name: table[field.name].cast(field.type, safe=False)
            for field in self.schema
            if field.name in table.column_names
        }
        table = table_of(columns, self.schema, len(table))
        return table if self.is_confirmed else without_users_proofs(table)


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
    """A run's parts, with the rows that it was to read in the gaps.

    `s3_endpoint` is the user's own. A manifest may be anyone's, so it never chooses a host.
    """

    goals: Goals
    schema: pa.Schema

    def __init__(
        self,
        run: Location,
        manifest: Manifest,
        staging: Location,
        s3_endpoint: str | None,
        later: Sequence[Location] = (),
    ) -> None:
        found = parts.survey(run / layout.RESULTS, manifest.rows or 0)
        for part, fault in found.unsound.items():
            notify(f"{part.location} {fault}; its rows are taken from the input.")
        self.parts = found.sound
        self._pieces: dict[int, Callable[[int, int], Slice]] = {}
        if manifest.rows is not None and parts.tile(found.sound, manifest.rows):
            self.rows: int = manifest.rows
            self.goals, self.schema = _stored_columns(found.sound[0].location, manifest)
        else:
            rest = _own_rows(run, manifest, staging, s3_endpoint, later)
            self.rows, self.goals, self.schema = rest.rows, rest.goals, rest.schema
            self._pieces = {first: rest.slice for first, _ in parts.gaps(found.sound, rest.rows)}
        own, is_confirmed = self.goals.own_columns(RESULT_SCHEMA), claims.is_confirmed(manifest)
        for part in found.sound:
            self._pieces[part.first] = partial(_PartSlice, part, own, self.schema, is_confirmed)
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


def _stored_columns(part: Location, manifest: Manifest) -> tuple[Goals, pa.Schema]:
    with open_rows(part, RESULT_SCHEMA) as stored:
        input_has_goal = "goal" in map(str.casefold, stored.input_names)
    # The first release passed any column `goal` through, even one of goals that it ignored.
    is_foreign = input_has_goal and (
        manifest.format_version > 1
        or inspect_inputs(part, goal=manifest.goal, notify=lambda _: None).goals.foreign_column
    )
    goals = replace(Goals.of(manifest), foreign_column=is_foreign)
    with open_rows(part, goals.own_columns(RESULT_SCHEMA)) as stored:
        return goals, stored.schema


def _own_rows(
    run: Location,
    manifest: Manifest,
    staging: Location,
    s3_endpoint: str | None,
    later: Sequence[Location],
) -> UnsearchedRows | RunRows:
    """What an unfinished run reads. `later` are the retries that led here."""
    try:
        if manifest.retry_of is None:
            inputs = reopen_inputs(manifest, s3_endpoint)
            return UnsearchedRows(inputs, inputs.stage(staging))
        before = Location.of(manifest.retry_of, s3_endpoint)
        its_manifest = read_manifest(before, "run")
        changed = input_changes(manifest.inputs, its_manifest.inputs)
        if before in later or changed or its_manifest.goal != manifest.goal:
            raise UsageError(f"{before} has been replaced")
        return RunRows(before, its_manifest, staging, s3_endpoint, [*later, run])
    except UsageError as error:
        fault = f"{run} is not finished, so what it reads is needed: {error}"
        if manifest.settings.get("s3_endpoint") and not s3_endpoint:
            fault += "\nIt was made with --s3-endpoint, which a retry must be given again."
        raise UsageError(fault) from None
