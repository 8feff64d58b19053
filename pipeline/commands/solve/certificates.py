"""`--certify`: a certificate for each row's length or lower bound, kept beside the results."""

import math
import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.checking.certifying import CLAIMS, CertifyJob, Failures, claim_of
from pipeline.checking.spooling import spooled
from pipeline.errors import KnightshiftError
from pipeline.execution.attempts import Work
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.store.certificates import (
    SCHEMA,
    add_certificates,
    read_certificates,
    write_certificates,
)
from pipeline.store.goals import Goals
from pipeline.store.layout import CERTIFICATES, RESULTS
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.store.parts import Part, check_part, list_parts
from pipeline.store.reader import read_folder
from pipeline.store.schema import RESULT_SCHEMA
from pipeline.terminal import notify
from solver.certificates import opening

_SHORTEST_TRY = 0.25  # seconds, in which nine boards in ten get their certificate
_FOR_MAKING = 2 / 3  # of the time that is left, at most: checking takes up to half as long again
_GROWTH = 2  # a try begins afresh, so it must be longer than the last by at least this factor


class RunCertificates:
    """For the rows as they stand. A certificate of a claim that has since changed is dropped."""

    def __init__(self, folder: OutputFolder, goals: Goals) -> None:
        self._folder = folder
        self._claims = spooled(_claims(folder.location, goals), CLAIMS)
        self._rows = np.asarray(self._claims["row"])
        self._is_certified = np.zeros(len(self._rows), np.bool_)
        for part in list_parts(folder.location / CERTIFICATES):
            self._keep_current(part)

    @property
    def totals(self) -> dict[str, int]:
        certified = int(self._is_certified.sum())
        return {"certified": certified, "uncertified": len(self._rows) - certified}

    def make(self, runtime: Runtime, timeout: float) -> None:
        """In rounds, each of which divides the time that is left among the rows that have none."""
        work, last_try = Work(workers=runtime.settings.workers), 0.0
        while not self._is_certified.all():
            left = runtime.deadline - time.monotonic()
            share = left * runtime.expected_workers() / self.totals["uncertified"]
            longest = min(_FOR_MAKING * left, timeout or math.inf)
            seconds = min(max(share, _GROWTH * last_try, _SHORTEST_TRY), longest)
            if seconds <= last_try:
                break
            job = CertifyJob(seconds, keeps_certificates=True)
            runtime.relay(work, job, FrameSource(self._open_claims()), self._take)
            last_try = seconds
        self._folder.session.mode = self._folder.session.mode or work.session.mode

    def _open_claims(self) -> pa.Table:
        """Solutions come first: an open board's bound is the likeliest to take all of its time."""

        def batches() -> Iterator[pa.Table]:
            for is_solved in True, False:
                for batch in self._claims.to_batches():
                    wanted = np.asarray(batch["moves"].is_valid()) == is_solved
                    wanted &= ~self._is_certified[self._rows.searchsorted(batch["row"])]
                    yield pa.table(batch.filter(wanted))

        return spooled(batches(), CLAIMS)

    def _take(self, output: pa.Table) -> None:
        made = output.select(SCHEMA.names).drop_null()
        add_certificates(self._folder, made)
        self._is_certified[self._rows.searchsorted(made["row"])] = True
        (failures := Failures()).add(output)
        if failures.wrong:
            raise KnightshiftError(f"a certificate shows a result to be wrong: {failures.wrong[0]}")

    def _keep_current(self, part: Part) -> None:
        if isinstance(fault := check_part(part, every_page=True), str):
            notify(f"{part.location} {fault}; its certificates are left out.")
            self._folder.set_aside(part.location, fault)
            return
        table = read_certificates(part)
        first, end = self._rows.searchsorted([part.first, part.end])
        in_range = self._claims[first:end]
        claims = in_range.filter(pc.is_in(in_range["row"], table["row"])).to_pylist()
        openings = {each["row"]: opening(*claim_of(each)).decode() for each in claims}
        is_current = np.zeros(len(table), np.bool_)
        for at, each in enumerate(table.to_pylist()):
            row, text = each["row"], each["certificate"] or ""
            if row in openings and text.startswith(openings[row]):
                place = self._rows.searchsorted(row)
                is_current[at], self._is_certified[place] = not self._is_certified[place], True
        if not is_current.all():
            write_certificates(self._folder, part, table.filter(is_current))


def _claims(run: Location, goals: Goals) -> Iterator[pa.Table]:
    """There are no certificates under other rules, and none of unsolvable boards."""
    for batch in read_folder(run / RESULTS, RESULT_SCHEMA, CLAIMS.names):
        wanted = np.zeros(len(batch), np.bool_)
        for goal, rows in goals.by_puzzle(batch):
            wanted[rows] = not goal.has_rules
        wanted &= np.asarray(batch["lower_bound"].is_valid())
        yield pa.table(batch.filter(wanted).columns, schema=CLAIMS)
