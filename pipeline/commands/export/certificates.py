"""`export --format certificate`: a job writes Parquet parts, which are unpacked as they come."""

import hashlib
import os
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.checking.certifying import (
    CLAIMS,
    WITH_CERTIFICATES,
    CertifyJob,
    CertifySettings,
    Failures,
    claim_of,
    describe_uncertified,
    require_certifiable,
)
from pipeline.checking.spooling import spooled
from pipeline.errors import KnightshiftError, UsageError
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.inputs.inspection import Inputs
from pipeline.store.certificates import StoredCertificates
from pipeline.store.exported import files_named, refuse_or_remove
from pipeline.store.layout import CERTIFICATES, RESULTS
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, find_manifest
from pipeline.store.output import OutputFolder
from pipeline.store.parts import list_parts, read_whole
from pipeline.terminal import counted, notify
from solver.certificates import check, opening

CHECKER = "check.py"
UNFINISHED = ".unfinished"  # in the folder, until the export ends: a manifest, a lock and the parts
# The SHA-256 of each checker that a release has exported. Any other check.py is the user's.
EXPORTED_CHECKERS = {
    "7688aced74e4bb894bfa2f7df45dd063e479ad4134a8f5ac1d88903f4b246d10",
    "d0264c2ca015538a474c92b6784907e864bb2435e56afd0891397716e7f7654f",
}

_FILE_NAME = re.compile(r"check\.py|row-(0|[1-9][0-9]*)\.json")
_WITH_FILES = WITH_CERTIFICATES.append(pa.field("has_file", pa.bool_()))
_FILES_AT_ONCE = 256
_FAULTS_NAMED = 10


def save_certificates(
    source: Inputs, folder: Location, settings: CertifySettings, overwrite: bool, progress: bool
) -> None:
    if not source.own_lengths or len(source.places) > 1:
        raise UsageError(
            "--format certificate takes one run or dataset, under its own goal; "
            "`knightshift solve` makes a run of any boards"
        )
    present = files_named(folder, _FILE_NAME)
    results = source.files[0].parent
    stored = StoredCertificates(results.parent if results.name == RESULTS else None)
    known = stored.beside(_claims(source, stored))
    claims = spooled(_with_own_files(known, folder, present), _WITH_FILES)
    own = {_name(row) for row in claims["row"].filter(claims["has_file"]).to_pylist()}
    if CHECKER in present and _sha256(folder / CHECKER) in EXPORTED_CHECKERS:
        own.add(CHECKER)
    with Runtime(settings, progress=progress) as runtime:
        runtime.check_usable(CertifyJob.memory)
        with _work_folder(source, folder, settings.timeout, overwrite) as work:
            refuse_or_remove(folder, present - own, overwrite)
            (folder / CHECKER).write_bytes(Path(check.__file__).read_bytes())
            failures = _certify(claims, folder, own, work, runtime, settings.timeout)
            work.discard()
    if not folder.on_s3:  # where a folder is only a prefix
        with suppress(OSError):
            os.rmdir(work.location.path)  # which an earlier start made
    if progress:
        certified = len(claims) - len(failures.wrong) - len(failures.uncertified)
        notify(f"{folder} holds {counted(certified, 'certificate')} and {CHECKER}.")
    _raise_for(failures)


def _name(row: int) -> str:
    return f"row-{row}.json"


def _sha256(file: Location) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _claims(source: Inputs, stored: StoredCertificates) -> Iterator[pa.Table]:
    """Every solution, and each bound that has a stored certificate.

    A run's rows have their own numbers, which skip some while it is unfinished.
    """
    is_run, next_row = source.layouts[0].schema.names[0] == "row", 0
    for table in filter(len, source.batches()):
        decoded = source.decode(table)
        require_certifiable(decoded.puzzles)
        numbers = table["row"] if is_run else np.arange(next_row, next_row + len(table))
        moves = pc.if_else(table["length"].is_valid(), table["moves"].fill_null(""), None)
        bounds = table["length"]
        if is_run and len(stored.rows):
            bounds = pc.coalesce(
                bounds, pc.if_else(stored.has(numbers), table["lower_bound"], None)
            )
        columns = [numbers, decoded.text, decoded.goal, moves, bounds]
        try:
            rows = pa.table(columns, CLAIMS.names).cast(CLAIMS)
        except pa.ArrowException:
            raise UsageError(f"{source.name}: row and length must be whole numbers") from None
        if not (np.diff(rows["row"], prepend=next_row - 1) > 0).all():
            raise UsageError(f"{source.name}: the rows are not in order, as those of one run are")
        next_row = rows["row"][-1].as_py() + 1
        yield rows.filter(rows["lower_bound"].is_valid())


def _with_own_files(
    claims: Iterator[pa.Table], folder: Location, present: Container[str]
) -> Iterator[pa.Table]:
    """A file is this export's if it begins as its row's certificate does, whole or damaged."""

    def with_file(claim: dict[str, Any]) -> dict[str, Any]:
        name = _name(claim["row"])
        data = (folder / name).read_bytes() if name in present else b""
        has_file = data.startswith(opening(*claim_of(claim)))
        known = claim["certificate"] or (data if has_file else None)
        return claim | {"certificate": known, "has_file": has_file}

    for table in claims:
        for batch in table.to_batches(_FILES_AT_ONCE):
            yield pa.Table.from_pylist(list(map(with_file, batch.to_pylist())), _WITH_FILES)


def _work_folder(source: Inputs, folder: Location, timeout: float, overwrite: bool) -> OutputFolder:
    manifest = Manifest(
        kind="certificates",
        goal=source.goals.text,
        settings={"timeout": timeout},
        inputs=source.fingerprints,
    )
    earlier = find_manifest(place := folder / UNFINISHED)
    if earlier and not any(manifest.changes_from(earlier, ())):
        # Rows that ran out of another time are tried again. The others are files by now.
        overwrite = overwrite or earlier.settings != manifest.settings
    return OutputFolder(
        place,
        manifest,
        fixed=(),
        entries=(CERTIFICATES,),
        keeps_task_log=False,
        overwrite=overwrite,
    )


def _certify(
    claims: pa.Table,
    folder: Location,
    own: Container[str],
    work: OutputFolder,
    runtime: Runtime,
    timeout: float,
) -> Failures:
    failed: dict[Location, pa.Table] = {}  # of each part that has been unpacked

    def unpack(part: Location) -> None:
        rows = read_whole(part)
        for row, text in zip(rows["row"].to_pylist(), rows["certificate"], strict=True):
            file, data = folder / _name(row), (text.as_py() or "").encode()
            if data and not (file.name in own and file.read_bytes() == data):
                file.write_bytes(data)
        failed[part] = rows.drop_columns("certificate").drop_null()

    job, parts = CertifyJob(timeout, keeps_certificates=True), work.location / CERTIFICATES
    runtime.fill(work, parts, job, FrameSource(claims), on_part=unpack)
    failures = Failures()
    for part in list_parts(parts):
        if part.location not in failed:  # it is from before a resume
            unpack(part.location)
        failures.add(failed[part.location])
    return failures


def _raise_for(failures: Failures) -> None:
    uncertified = list(describe_uncertified(failures.uncertified))
    if failures.wrong:
        named = map(str, failures.wrong[:_FAULTS_NAMED])
        heading = f"found {counted(len(failures.wrong), 'wrong solution')}"
        raise KnightshiftError("\n".join([heading, *named, *uncertified]))
    if uncertified:
        heading = f"{counted(len(failures.uncertified), 'solved row')} got no certificate"
        advice = "With a higher --timeout, the same command tries just those again."
        raise UsageError("\n".join([heading, *uncertified, advice]))
