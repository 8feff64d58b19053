"""`verify`: check a run, a dataset or generated boards without the search code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import fs

from pipeline.commands.verify.files import FileCheck, check_files, covering_parts, damage_reported
from pipeline.commands.verify.findings import Fault, Findings
from pipeline.commands.verify.origins import compare_boards, unchanged_inputs
from pipeline.commands.verify.rows import RowChecker
from pipeline.commands.verify.splits import check_splits
from pipeline.errors import UsageError
from pipeline.inputs.files import reading
from pipeline.inputs.parquet import goal_in, open_parquet
from pipeline.settings.search import puzzle_of
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import MANIFEST, Manifest, read_manifest
from pipeline.store.parts import SUCCESS, Part, list_parts
from pipeline.store.schema import RESULT_SCHEMA
from pipeline.terminal import notify
from pipeline.terminal.progress import progress_bar
from solver.exact import Table, TableTooLarge, load_table

_BOARDS = pa.schema({"board": pa.string()})
_LABELS = pa.schema(
    {"length": pa.int32()} | dict.fromkeys(["board", "moves", "canonical", "split"], pa.string())
)


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It is true if all is well."""

    folder: str
    kind: str  # run, dataset or boards
    rows: int
    replayed: int  # solutions
    statuses: dict[str, int]  # of a run
    checked_optimal: bool
    compared_with_inputs: bool
    fault_count: int
    faults: tuple[Fault, ...]  # the first few

    @property
    def ok(self) -> bool:
        return not self.fault_count

    def __bool__(self) -> bool:
        return self.ok


def verify(
    folder: PathLike,
    *,
    optimal: bool = False,
    s3_endpoint: str | None = None,
    progress: bool = False,
) -> Verification:
    """Check that every row is there once, and replay every solution.

    Faults are returned. UsageError is for a folder that cannot be checked at all.
    """
    place = Location.of(folder, s3_endpoint)
    with reading(place):
        if place.name in ("results", "data") and (place.parent / MANIFEST).exists():
            place = place.parent
        manifest = _boards_manifest(place) or read_manifest(place, "run", "dataset")
    optimal = optimal and manifest.kind != "boards"
    check = _FolderCheck(place, manifest, _table(manifest, progress) if optimal else None, progress)
    {"run": check.run, "dataset": check.dataset, "boards": check.boards}[manifest.kind]()
    found = check.found
    return Verification(
        folder=str(place),
        kind=manifest.kind,
        rows=found.rows,
        replayed=found.replayed,
        statuses=dict(+found.statuses),
        checked_optimal=optimal,
        compared_with_inputs=check.compared_with_inputs,
        fault_count=found.fault_count,
        faults=tuple(found.faults),
    )


def _boards_manifest(folder: Location) -> Manifest | None:
    """A stand-in for what `generate` writes, which is parts and nothing else."""
    is_folder = folder.info().type == fs.FileType.Directory
    if not is_folder or (folder / MANIFEST).exists():
        return None
    for part in list_parts(folder):
        with damage_reported(part.location, Findings()), open_parquet(part.location) as file:
            goal = goal_in(file.schema_arrow)
            if goal is None or "status" in file.schema_arrow.names:
                return None
            return Manifest(kind="boards", goal=goal, settings={}, complete=True)
    return None


def _table(manifest: Manifest, progress: bool) -> Table:
    try:
        return load_table(puzzle_of(manifest.goal), notify if progress else None)
    except TableTooLarge as error:
        raise UsageError(f"--optimal needs the exact table: {error}") from None


class _FolderCheck:
    def __init__(
        self, folder: Location, manifest: Manifest, table: Table | None, progress: bool
    ) -> None:
        self._folder, self._manifest, self._progress = folder, manifest, progress
        max_length = manifest.settings.get("max_length")
        self._rows = RowChecker(
            puzzle_of(manifest.goal), table, max_length if type(max_length) is int else None
        )
        self.found = Findings()
        self.compared_with_inputs = False
        if not manifest.complete:
            self.found.fail(f"the {manifest.kind} is not finished; its command resumes it")

    def run(self) -> None:
        parts = self._covering_parts(self._folder / "results")
        self._check(FileCheck(self._manifest.goal, RESULT_SCHEMA, self._rows.check_results), parts)
        if not self.found.fault_count:  # else the totals are bound to differ, and say nothing new
            self._compare_totals("statuses", +self.found.statuses)
            self._compare_totals("lengths", +self.found.lengths)
        if not self.found.fault_count and (
            inputs := unchanged_inputs(self._folder, self._manifest)
        ):
            compare_boards(inputs, parts, self.found)
            self.compared_with_inputs = True

    def boards(self) -> None:
        parts = self._covering_parts(self._folder)
        self._check(FileCheck(self._manifest.goal, _BOARDS, self._rows.check_boards), parts)

    def dataset(self) -> None:
        parts = list(self._numbered_files(self._folder / "data"))
        self._check(FileCheck(self._manifest.goal, _LABELS, self._rows.check_labels), parts)
        if parts and not self.found.fault_count:
            check_splits(self._manifest.goal, parts, self.found)
        if self._manifest.complete and self.found.rows != self._manifest.rows:
            self.found.fail(
                f"data/ holds {self.found.rows:,} rows, but the manifest has {self._manifest.rows}"
            )
        if not self.found.fault_count:
            self._compare_totals("lengths", +self.found.lengths)

    def _covering_parts(self, folder: Location) -> list[Part]:
        if self._manifest.complete and not (folder / SUCCESS).exists():
            self.found.fail(f"the work is not finished: {folder.name}/{SUCCESS} is missing")
        return covering_parts(folder, self._manifest.rows, self.found)

    def _numbered_files(self, folder: Location) -> Iterator[Part]:
        """A dataset's rows are numbered as `solve` would number them."""
        first = 0
        for child in folder.children():
            file = folder / child.base_name
            if child.extension == "parquet":
                with damage_reported(file, self.found), open_parquet(file) as parquet:
                    yield Part(first, first := first + parquet.metadata.num_rows, file)

    def _check(self, check: FileCheck, parts: Sequence[Part]) -> None:
        total = sum(part.end - part.first for part in parts)
        with progress_bar(0, total, unit="rows", shown=self._progress) as show:
            check_files(check, parts, self.found, show)

    def _compare_totals(self, name: str, counted: dict[str, int]) -> None:
        recorded: Any = self._manifest.totals.get(name)
        if not isinstance(recorded, dict):
            self.found.fail(f"the manifest has no totals of {name}")
            return
        for key in sorted({*recorded, *counted}):
            if recorded.get(key, 0) != counted.get(key, 0):
                self.found.fail(
                    f"the manifest's {name} have {recorded.get(key, 0)} for {key}, "
                    f"but the rows have {counted.get(key, 0)}"
                )
