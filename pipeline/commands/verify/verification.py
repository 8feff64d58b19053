"""`verify`: check a run, a dataset or generated boards without the search code."""

from functools import partial
from typing import Any

import numpy as np

from pipeline.checking.certifying import CertifySettings
from pipeline.commands.verify.claims import Proofs, prove_claims
from pipeline.commands.verify.files import Files, covering_parts, numbered_files
from pipeline.commands.verify.generated import BOARDS, GeneratedCheck, generated_manifest
from pipeline.commands.verify.inputs import compare_with_inputs, unchanged_inputs
from pipeline.commands.verify.labels import DatasetCheck
from pipeline.commands.verify.results import RunCheck
from pipeline.commands.verify.rows import BatchCheck, Findings
from pipeline.commands.verify.splits import check_overlap, check_splits
from pipeline.commands.verify.summary import Verification
from pipeline.commands.verify.totals import compare_totals
from pipeline.errors import UsageError
from pipeline.inputs.files import reading
from pipeline.store import layout
from pipeline.store.certificates import StoredCertificates
from pipeline.store.datasets import dataset_schema
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from pipeline.store.manifest import Manifest, read_manifest
from pipeline.store.outages import retry_timeout
from pipeline.store.schema import RESULT_SCHEMA
from pipeline.terminal import notify
from solver.board.puzzle import Puzzle
from solver.exact import Table, TableTooLarge, check_table_fits, load_table

_MOST_TABLES = 32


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
        manifest = generated_manifest(place) or read_manifest(place, "run", "dataset")
    kind, found, proofs, inputs = manifest.kind, Findings(), Proofs(), None
    goals = Goals.of(manifest)
    tables = _tables(goals.puzzles, progress) if optimal and kind != "boards" else None
    if not manifest.complete:
        found.fail(f"the {kind} is not finished; its command resumes it")
    files, check = _open(place, manifest, goals, found)
    files.check(partial(check, goals, tables, manifest), found, progress)
    # Each of these checks takes for granted what those before it have shown.
    if kind == "dataset" and not found.fault_count:
        found.add(check_splits(files))
    if kind == "dataset" and manifest.complete and found.rows != manifest.rows:
        found.fail(f"data/ holds {found.rows:,} rows, but the manifest has {manifest.rows}")
    if tables is not None and not found.fault_count:
        stored = _stored_certificates(place, manifest, found)
        if (found.by_table < found.rows or len(stored.rows)) and not found.fault_count:
            proofs = prove_claims(files, tables, stored, settings, progress)
            found.fail_each(proofs.wrong)
    if "on_training_solution" in files.schema.names and not found.fault_count:
        found.add(check_overlap(files))
    if kind == "dataset" and tables is not None and not found.fault_count:
        from pipeline.commands.verify.recounting import recount  # which may need the search

        labels = recount(files, manifest, tables, proofs.uncertified, settings, progress)
        found.fail_each(labels.wrong)
        proofs.uncertified += labels.uncertified
    if not found.fault_count:
        compare_totals(manifest, found)
    if kind == "run" and not found.fault_count and (inputs := unchanged_inputs(place, manifest)):
        found.add(compare_with_inputs(inputs, files))
    was_cut_short = found.fault_count and found.by_table < found.rows
    return Verification(
        folder=str(place),
        kind=kind,
        rows=found.rows,
        replayed=found.replayed,
        statuses=dict(+found.totals["statuses"]),
        checked_optimal=tables is not None and not was_cut_short and not proofs.uncertified,
        compared_with_inputs=inputs is not None,
        fault_count=found.fault_count,
        faults=tuple(found.faults),
        certified=proofs.certified,
        uncertified=tuple(proofs.uncertified),
        by_table=found.by_table + proofs.by_table,
    )


def _open(
    place: Location, manifest: Manifest, goals: Goals, found: Findings
) -> tuple[Files, type[BatchCheck]]:
    if manifest.kind == "dataset":
        schema = dataset_schema(manifest.settings)
        return Files(list(numbered_files(place, found)), goals, schema), DatasetCheck
    if manifest.kind == "run":
        parts = covering_parts(place / layout.RESULTS, manifest, found)
        return Files(parts, goals, RESULT_SCHEMA), RunCheck
    return Files(covering_parts(place, manifest, found), goals, BOARDS), GeneratedCheck


def _stored_certificates(run: Location, manifest: Manifest, found: Findings) -> StoredCertificates:
    stored = StoredCertificates(run)
    for damage in stored.damaged:
        found.fail(str(damage))
    if (count := len(stored.rows)) != (stated := manifest.totals.get("certified", count)):
        found.fail(f"{layout.CERTIFICATES}/ holds {count:,} rows, but the manifest has {stated}")
    if len(np.unique(stored.rows)) < count:
        found.fail(f"{layout.CERTIFICATES}/ holds a row twice")
    return stored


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
