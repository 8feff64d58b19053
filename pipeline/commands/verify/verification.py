"""`verify`: check a run, a dataset or generated boards without the search code."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import fs

from pipeline.checking.certifying import (
    Certification,
    CertifySettings,
    certify,
    describe_uncertified,
)
from pipeline.commands.verify.files import (
    Files,
    compare_boards,
    covering_parts,
    numbered_files,
    solutions_without_table,
    unchanged_inputs,
)
from pipeline.commands.verify.labels import DatasetCheck, check_overlap, check_splits
from pipeline.commands.verify.rows import BatchCheck, Findings, RunCheck
from pipeline.errors import Fault, UsageError
from pipeline.inputs.files import reading
from pipeline.store import layout
from pipeline.store.datasets import dataset_schema
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, read_manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.parts import list_parts
from pipeline.store.reader import Damaged, open_rows
from pipeline.store.schema import RESULT_SCHEMA
from pipeline.terminal import counted, notify, plain
from solver.board.puzzle import Puzzle
from solver.exact import Table, TableTooLarge, check_table_fits, load_table

_BOARDS = pa.schema({"board": pa.string()})
_MOST_TABLES = 32
_TOTALS = {"run": ["statuses", "lengths", "gaps"], "dataset": ["lengths"], "boards": []}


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
    certified: int = 0  # solutions whose certificate was made and checked
    uncertified: tuple[Fault, ...] = ()  # every one that got none, and why
    by_table: int = 0  # rows whose goal has an exact table, which they were compared with

    @property
    def ok(self) -> bool:
        return not self.fault_count and not self.uncertified

    def __bool__(self) -> bool:
        return self.ok

    def as_dict(self) -> dict[str, Any]:
        lists = {"faults": self.faults, "uncertified": self.uncertified}
        named = {key: [each._asdict() for each in rows] for key, rows in lists.items()}
        return {"ok": self.ok, **asdict(self), **named}

    def __str__(self) -> str:
        lines = self._failed() if self.fault_count else self._passed()
        return "\n".join(map(plain, [*lines, *describe_uncertified(self.uncertified)]))

    def _passed(self) -> Iterator[str]:
        verdict = "OK" if self.ok else "INCOMPLETE"
        yield f"{verdict}: {self.folder} has {counted(self.rows, 'row')}, each once."
        if self.kind == "boards":
            yield "Every row is a board of its goal."
            return
        yield f"{counted(self.replayed, 'solution')} replayed to the goal."
        if self.certified:
            yield f"{counted(self.certified, 'length')} proven shortest by a checked certificate."
        if self.by_table:
            some = "" if self.by_table == self.rows else "Where a goal has one, "
            yield f"{some}every length and bound agrees with the exact table.".capitalize()
        if self.kind == "dataset":
            if self.checked_optimal:
                yield "The optimal moves and the numbers of solutions were worked out again."
            yield "No board is there twice, and no board has a mirror image in another split."
            return
        if others := {name: rows for name, rows in self.statuses.items() if name != "solved"}:
            yield f"Not solved: {', '.join(f'{rows:,} {name}' for name, rows in others.items())}."
        if self.compared_with_inputs:
            yield "The boards are those of the inputs, in order."
        else:
            yield (
                "The boards were not compared with the inputs, which are elsewhere or have changed."
            )

    def _failed(self) -> Iterator[str]:
        yield f"FAILED: {self.folder}"
        yield from (f"  {fault}" for fault in self.faults)
        if more := self.fault_count - len(self.faults):
            yield f"  and {more:,} more"


def verify(
    folder: PathLike,
    *,
    optimal: bool = False,
    s3_endpoint: str | None = None,
    progress: bool = False,
    storage_timeout: float | None = None,
    **options: Any,
) -> Verification:
    """Check that every row is there once, and replay every solution.

    Faults are returned. UsageError is for a folder that cannot be checked at all. `options`, such
    as `timeout` and `workers`, are for making certificates.
    """
    settings = CertifySettings.load(storage_timeout=storage_timeout, **options)
    with retry_timeout(settings.storage_timeout):
        return _verify(Location.of(folder, s3_endpoint), optimal, settings, progress)


def _verify(
    place: Location, optimal: bool, settings: CertifySettings, progress: bool
) -> Verification:
    with reading(place):
        if place.name in layout.ROWS_FOLDER.values() and (place.parent / layout.MANIFEST).exists():
            place = place.parent
        manifest = _boards_manifest(place) or read_manifest(place, "run", "dataset")
    kind, found, inputs = manifest.kind, Findings(), None
    optimal = optimal and kind != "boards"
    goals, certification = Goals.of(manifest), Certification()
    tables = _tables(goals.puzzles, progress) if optimal else None
    if not manifest.complete:
        found.fail(f"the {kind} is not finished; its command resumes it")
    if kind == "dataset":
        check: type[BatchCheck] = DatasetCheck
        files = Files(list(numbered_files(place, found)), goals, dataset_schema(manifest.settings))
    elif kind == "run":
        check = RunCheck
        files = Files(covering_parts(place / layout.RESULTS, manifest, found), goals, RESULT_SCHEMA)
    else:
        check = BatchCheck
        files = Files(covering_parts(place, manifest, found), goals, _BOARDS)
    files.check(partial(check, goals, tables, manifest.settings), found, progress)
    if kind == "dataset" and not found.fault_count:
        found.add(check_splits(files))
    if kind == "dataset" and manifest.complete and found.rows != manifest.rows:
        found.fail(f"data/ holds {found.rows:,} rows, but the manifest has {manifest.rows}")
    if tables is not None and found.by_table < found.rows and not found.fault_count:
        certification = certify(solutions_without_table(files, tables), settings, progress)
        found.fail_each(certification.wrong)
    if "on_training_solution" in files.schema.names and not found.fault_count:
        found.add(check_overlap(files))
    if kind == "dataset" and tables is not None and not found.fault_count:
        from pipeline.commands.verify.recounting import recount  # which may need the search

        rows = files.batches(files.schema.names)
        labels = recount(rows, goals, tables, certification.uncertified, settings, progress)
        found.fail_each(labels.wrong)
        certification.uncertified += labels.uncertified
    if not found.fault_count:  # else the totals are bound to differ, and say nothing new
        _compare_totals(manifest, found)
    if kind == "run" and not found.fault_count and (inputs := unchanged_inputs(place, manifest)):
        found.add(compare_boards(inputs, files))
    is_all_checked = found.by_table == found.rows or not (
        found.fault_count or certification.uncertified
    )
    return Verification(
        folder=str(place),
        kind=kind,
        rows=found.rows,
        replayed=found.replayed,
        statuses=dict(+found.statuses),
        checked_optimal=optimal and is_all_checked,
        compared_with_inputs=inputs is not None,
        fault_count=found.fault_count,
        faults=tuple(found.faults),
        certified=certification.certified,
        uncertified=tuple(certification.uncertified),
        by_table=found.by_table,
    )


def _boards_manifest(folder: Location) -> Manifest | None:
    """A stand-in for what `generate` writes, which is parts and nothing else."""
    if folder.info().type != fs.FileType.Directory or (folder / layout.MANIFEST).exists():
        return None
    for part in list_parts(folder):
        with suppress(Damaged), open_rows(part.location, pa.schema([])) as stored:
            if stored.goal is None or "status" in stored.schema.names:
                return None
            return Manifest(kind="boards", goal=stored.goal, settings={}, complete=True)
    return None


def _tables(wanted: list[Puzzle], progress: bool) -> dict[Puzzle, Table]:
    """Those that fit. A goal with rules can have no certificate, so its table must."""
    fitting = []
    for goal in wanted:
        try:
            check_table_fits(goal)
            fitting.append(goal)
        except TableTooLarge as error:
            if goal.has_rules:
                raise UsageError(
                    f"--optimal needs the exact table, as certificates cover no rules: {error}"
                ) from None
    kept = sorted(fitting, key=lambda goal: goal.has_rules)[:_MOST_TABLES]
    return {goal: load_table(goal, notify if progress else None) for goal in kept}


def _compare_totals(manifest: Manifest, found: Findings) -> None:
    for name in _TOTALS[manifest.kind]:
        recorded, counted = manifest.totals.get(name), +getattr(found, name)
        if recorded is None and name == "gaps":  # the first release had none
            recorded = {}
        if not isinstance(recorded, dict):
            found.fail(f"the manifest has no totals of {name}")
            continue
        for key in sorted({*recorded, *counted}):
            if recorded.get(key, 0) != counted[key]:
                found.fail(
                    f"the manifest's {name} have {recorded.get(key, 0)} for {key}, "
                    f"but the rows have {counted[key]}"
                )
