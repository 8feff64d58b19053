"""The rows of an earlier run as a source: its parts, and its own source where those have gaps."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.commands.solve.rows import unsearched_rows
from pipeline.commands.solve.running import RESULTS
from pipeline.errors import UsageError
from pipeline.execution.job import Slice, Source
from pipeline.inputs import decode_boards, inspect_inputs
from pipeline.store import parts
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, input_changes, read_manifest
from pipeline.store.schema import RESULT_SCHEMA, with_input_columns
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle


@dataclass(frozen=True)
class _PartRows:
    part: parts.Part
    first: int
    end: int

    def slice(self, first: int, end: int) -> "_PartRows":
        return _PartRows(self.part, first, end)

    def read(self) -> pa.Table:
        with self.part.location.open() as file:
            table = pq.ParquetFile(file, page_checksum_verification=True).read()
        return table[self.first - self.part.first : self.end - self.part.first]


@dataclass(frozen=True)
class _InputRows:
    rows: Slice
    first: int
    puzzle: Puzzle
    schema: pa.Schema

    def read(self) -> pa.Table:
        table = self.rows.read()
        return unsearched_rows(table, decode_boards(self.puzzle, table[0]), self.first, self.schema)


class _InputSource:
    def __init__(self, source: Source, puzzle: Puzzle, schema: pa.Schema) -> None:
        self._source, self._puzzle, self._schema = source, puzzle, schema
        self.rows, self.boundaries = source.rows, source.boundaries

    def slice(self, first: int, end: int) -> _InputRows:
        return _InputRows(self._source.slice(first, end), first, self._puzzle, self._schema)


class _Joined(NamedTuple):
    slices: Sequence[Slice]
    schema: pa.Schema

    def read(self) -> pa.Table:
        # By position, since the types' inner names may differ between a part and an input.
        tables = [pa.table(each.read().columns, schema=self.schema) for each in self.slices]
        return pa.concat_tables(tables)


class _Patchwork:
    def __init__(
        self, found: Sequence[parts.Part], rest: Source | None, rows: int, schema: pa.Schema
    ) -> None:
        pieces: dict[int, _PartRows | Source] = {
            part.first: _PartRows(part, part.first, part.end) for part in found
        }
        if rest is not None:
            pieces |= {first: rest for first, _ in parts.gaps(found, rows)}
        self.rows, self.boundaries = rows, sorted(pieces)
        self._pieces, self._schema = pieces, schema

    def slice(self, first: int, end: int) -> _Joined:
        starts = self.boundaries[
            max(bisect_right(self.boundaries, first) - 1, 0) : bisect_left(self.boundaries, end)
        ]
        slices = [
            self._pieces[start].slice(max(start, first), stop)
            for start, stop in zip(starts, [*starts[1:], end], strict=False)
        ]
        return _Joined(slices, self._schema)


def earlier_rows(
    run: Location, manifest: Manifest, staging: Location, later: Sequence[Location] = ()
) -> tuple[Source, pa.Schema]:
    """The rows in the results' schema, with a null status where the run never got to them."""
    found = parts.survey(run / RESULTS, manifest.rows or 0)
    for part, fault in found.unsound.items():
        notify(f"{part.location} {fault}; its rows are taken from the input.")
    if manifest.rows is not None and parts.tile(found.sound, manifest.rows):
        with found.sound[0].location.open() as file:
            schema = pq.read_schema(file).remove_metadata()
        return _Patchwork(found.sound, None, manifest.rows, schema), schema
    try:
        rest, schema = _own_source(run, manifest, staging, later)
    except UsageError as error:
        raise UsageError(f"{run} is not finished, so what it reads is needed: {error}") from None
    return _Patchwork(found.sound, rest, rest.rows, schema), schema


def _own_source(
    run: Location, manifest: Manifest, staging: Location, later: Sequence[Location]
) -> tuple[Source, pa.Schema]:
    endpoint = run.s3_endpoint or manifest.settings.get("s3_endpoint")
    if manifest.retry_of is not None:
        before = Location.of(manifest.retry_of, endpoint)
        its_manifest = read_manifest(before, "run")
        changed = input_changes(manifest.inputs, its_manifest.inputs)
        if before in later or changed or its_manifest.goal != manifest.goal:
            raise UsageError(f"{before} has been replaced")
        return earlier_rows(before, its_manifest, staging, [*later, run])
    inputs = inspect_inputs(
        manifest.details.get("places") or [each["path"] for each in manifest.inputs],
        goal=manifest.goal,
        board_column=manifest.settings.get("board_column"),
        s3_endpoint=endpoint,
    )
    if changes := input_changes(manifest.inputs, inputs.fingerprints):
        raise UsageError("; ".join(changes))
    schema = with_input_columns(RESULT_SCHEMA, inputs.extra_schema)
    return _InputSource(inputs.stage(staging), inputs.puzzle, schema), schema
