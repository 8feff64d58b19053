"""For `verify --optimal`: the lengths, bounds and unsolvable boards that no table has checked."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.checking.certifying import (
    CLAIMS,
    WITH_CERTIFICATES,
    CertifyJob,
    CertifySettings,
    Failures,
)
from pipeline.checking.spooling import spooled
from pipeline.commands.verify.files import Files
from pipeline.commands.verify.rows import BOUNDS, NULL, differs, highest_bounds
from pipeline.errors import Fault
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.store.certificates import StoredCertificates
from solver.board.puzzle import Puzzle

# Nearly every true claim is proven by then, while a far-fetched one would take all of --timeout.
FIRST_TRY_SECONDS = 1.0


@dataclass
class Proofs(Failures):
    certified: int = 0  # solved rows
    by_table: int = 0


def prove_claims(
    files: Files,
    tables: Container[Puzzle],
    stored: StoredCertificates,
    settings: CertifySettings,
    progress: bool,
) -> Proofs:
    """The rows must have passed every other check. Every stored certificate is checked."""
    claims = spooled(stored.beside(_claims(files, tables, stored)), WITH_CERTIFICATES)
    proofs = Proofs()
    with_claim = claims.select(["row"]).filter(claims["lower_bound"].is_valid())["row"]
    for row in np.setdiff1d(stored.rows, with_claim).tolist():
        proofs.wrong.append(Fault(row, "it has a stored certificate, but no length or bound"))
    timeout = settings.timeout or math.inf
    with Runtime(settings, progress=progress) as runtime:
        left = _certify(claims, min(timeout, FIRST_TRY_SECONDS), runtime, proofs)
        if len(left):
            from pipeline.commands.verify.second_opinion import second_opinion  # needs the search

            wrong, compared = second_opinion(left, files.goals, runtime)
            proofs.wrong += wrong
            proofs.by_table += len(compared)
            settled = {*compared, *(fault.row for fault in wrong)}
            proofs.uncertified = [each for each in proofs.uncertified if each.row not in settled]
            left = left.filter(~_is_among(left, settled))
        if len(left) and timeout > FIRST_TRY_SECONDS:
            _certify(left, timeout, runtime, proofs)
    return proofs


def _certify(claims: pa.Table, timeout: float, runtime: Runtime, proofs: Proofs) -> pa.Table:
    """Returns the claims that are still open, which `proofs.uncertified` then names."""
    proofs.uncertified = []
    if len(claims):
        proofs.add(failures := runtime.collect(CertifyJob(timeout), FrameSource(claims)))
        is_proven = ~_is_among(claims, set(failures["row"].to_pylist()))
        proofs.certified += int((is_proven & np.asarray(claims["moves"].is_valid())).sum())
    return claims.filter(_is_among(claims, {fault.row for fault in proofs.uncertified}))


def _is_among(claims: pa.Table, rows: set[int | None]) -> np.ndarray:
    return np.asarray(pc.is_in(claims["row"], pa.array(rows, pa.int64())))


def _claims(
    files: Files, tables: Container[Puzzle], stored: StoredCertificates
) -> Iterator[pa.Table]:
    is_run, first = "status" in files.schema.names, 0
    others = ["status", "heuristic", *BOUNDS] if is_run else ["length"]
    for batch in files.batches(["board", "goal", "moves", *others]):
        numbers = np.arange(first, first := first + len(batch))
        wanted = stored.has(numbers)
        for goal, rows in files.goals.by_puzzle(batch):
            wanted[rows] |= goal not in tables and not goal.has_rules
        if is_run:
            wanted &= differs(batch["status"], "invalid")
            bounds = pa.array(highest := highest_bounds(batch), mask=highest == NULL)
        else:
            bounds = batch["length"]
        yield pa.table([numbers, *batch.columns[:3], bounds], schema=CLAIMS).filter(wanted)
