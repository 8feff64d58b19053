"""Where a run's rows come from: inputs, or an earlier run with its own origin in the gaps."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from pipeline.commands.solve.rows import unsearched_rows
from pipeline.commands.solve.search_job import SolveJob
from pipeline.errors import UsageError
from pipeline.execution.job import Slice, Source
from pipeline.inputs import Inputs, inspect_inputs
from pipeline.settings.search import puzzle_of
from pipeline.store import layout, parts
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, input_changes, read_manifest
from pipeline.store.reader import open_rows, read_rows
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle


class _InputSlice(NamedTuple):
    rows: Slice
    first: int
    schema: pa.Schema

    def read(self) -> pa.Table:
        return unsearched_rows(self.rows.read(), self.first, self.schema)


class _InputRows:
    def __init__(self, inputs: Inputs, staging: Location) -> None:
        self.schema = with_input_columns(RESULT_SCHEMA, inputs.extra_schema)
        self._source: Source = inputs.stage(staging)
        self.rows, self.boundaries = self._source.rows, self._source.boundaries

    def slice(self, first: int, end: int) -> Slice:
        return _InputSlice(self._source.slice(first, end), first, self.schema)


class _PartSlice(NamedTuple):
    part: parts.Part
    first: int
    end: int

    def read(self) -> pa.Table:
        table = pa.Table.from_batches(read_rows(self.part.location, RESULT_SCHEMA))
        return table[self.first - self.part.first : self.end - self.part.first]


class _Joined(NamedTuple):
    slices: Sequence[Slice]
    schema: pa.Schema

    def read(self) -> pa.Table:
        # Cast, since the types' inner names may differ between a part and an input.
        return pa.concat_tables(each.read().cast(self.schema) for each in self.slices)


class _RunRows:
    def __init__(
        self, run: Location, manifest: Manifest, staging: Location, later: Sequence[Location] = ()
    ) -> None:
        found = parts.survey(run / layout.RESULTS, manifest.rows or 0)
        for part, fault in found.unsound.items():
            notify(f"{part.location} {fault}; its rows are taken from the input.")
        self._pieces: dict[int, Callable[[int, int], Slice]] = {
            part.first: partial(_PartSlice, part) for part in found.sound
        }
        if manifest.rows is not None and parts.tile(found.sound, manifest.rows):
            with open_rows(found.sound[0].location, RESULT_SCHEMA) as stored:
                self.rows: int = manifest.rows
                self.schema: pa.Schema = stored.schema
        else:
            rest = _own_rows(run, manifest, staging, later)
            self.rows, self.schema = rest.rows, rest.schema
            self._pieces |= {first: rest.slice for first, _ in parts.gaps(found.sound, rest.rows)}
        self.boundaries = sorted(self._pieces)

    def slice(self, first: int, end: int) -> Slice:
        starts = self.boundaries[
            max(bisect_right(self.boundaries, first) - 1, 0) : bisect_left(self.boundaries, end)
        ]
        slices = [
            self._pieces[start](max(start, first), stop)
            for start, stop in zip(starts, [*starts[1:], end], strict=False)
        ]
        return _Joined(slices, self.schema)


Rows = _InputRows | _RunRows  # in the results' schema, with a null status where never searched


@dataclass(frozen=True)
class Origin:
    puzzle: Puzzle
    fingerprints: list[dict[str, Any]]
    reads: Sequence[Location]
    stage: Callable[[Location], Rows]  # given a staging folder
    retry_of: str | None = None
    places: Sequence[str] = ()  # as they were named: a folder's names may be columns too
    job: type[SolveJob] = SolveJob

    @staticmethod
    def of_inputs(inputs: Inputs, places: Sequence[str] = ()) -> "Origin":
        stage = partial(_InputRows, inputs)
        return Origin(inputs.puzzle, inputs.fingerprints, inputs.files, stage, places=places)

    @staticmethod
    def of_run(run: Location) -> "Origin":
        manifest = read_manifest(run, "run")
        reads = [run, *([Location.of(manifest.retry_of)] if manifest.retry_of else [])]
        stage = partial(_RunRows, run, manifest)
        return Origin(puzzle_of(manifest.goal), manifest.inputs, reads, stage, retry_of=str(run))


def _own_rows(
    run: Location, manifest: Manifest, staging: Location, later: Sequence[Location]
) -> Rows:
    """What an unfinished run reads. `later` are the retries that led here."""
    endpoint = run.s3_endpoint or manifest.settings.get("s3_endpoint")
    try:
        if manifest.retry_of is not None:
            before = Location.of(manifest.retry_of, endpoint)
            its_manifest = read_manifest(before, "run")
            changed = input_changes(manifest.inputs, its_manifest.inputs)
            if before in later or changed or its_manifest.goal != manifest.goal:
                raise UsageError(f"{before} has been replaced")
            return _RunRows(before, its_manifest, staging, [*later, run])
        inputs = inspect_inputs(
            manifest.details.get("places") or [each["path"] for each in manifest.inputs],
            goal=manifest.goal,
            board_column=manifest.settings.get("board_column"),
            s3_endpoint=endpoint,
        )
        if changes := input_changes(manifest.inputs, inputs.fingerprints):
            raise UsageError("; ".join(changes))
        return _InputRows(inputs, staging)
    except UsageError as error:
        raise UsageError(f"{run} is not finished, so what it reads is needed: {error}") from None
