"""What follows once every row of a run is written: more search, and then certificates."""

import math
import time

from pipeline.commands.solve.checkpoints import EarlierSearches, PartCheckpoints
from pipeline.commands.solve.in_place import RetriedFolder, RetryInPlace
from pipeline.commands.solve.job import SolveJob
from pipeline.commands.solve.sources import RunRows, UnsearchedRows
from pipeline.commands.solve.time_limit import search_longer
from pipeline.execution.attempts import Work
from pipeline.execution.job import Totals
from pipeline.execution.runtime import Runtime
from pipeline.settings.search import RetrySettings, Settings
from pipeline.store.certificates import copy_certificates
from pipeline.store.goals import Goals
from pipeline.store.layout import CERTIFICATES
from pipeline.store.locations import Location
from pipeline.store.output import OutputFolder
from pipeline.store.parts import list_parts

FOR_CERTIFICATES = 0.2  # of the time that is left, even while boards are open


class LaterStages:
    def __init__(
        self,
        runtime: Runtime,
        settings: Settings,
        goals: Goals,
        folder: OutputFolder,
        earlier: EarlierSearches,
    ) -> None:
        self._runtime, self._settings, self._goals, self._folder = runtime, settings, goals, folder
        self.earlier = earlier
        self._retry: RetryInPlace | None = None
        self._work = Work(folder.session, folder.log_task, settings.workers)
        self._certifies = isinstance(settings, RetrySettings) and settings.certify
        if self._certifies and goals.only:
            from pipeline.checking.certifying import require_certifiable  # slow to import

            require_certifiable([goals.only])

    def begin(self, source: UnsearchedRows | RunRows, copy_of: Location | None) -> int:
        """Before any row is written. Returns how many of them may need a search."""
        if copy_of:
            copy_certificates(copy_of, self._folder)
        if not (isinstance(self._folder, RetriedFolder) and isinstance(source, RunRows)):
            return source.rows
        self._retry = RetryInPlace(self._folder, source.parts)
        return len(self._retry.rows) + source.rows - sum(p.end - p.first for p in source.parts)

    def run(self, job: SolveJob, totals: Totals) -> Totals:
        if self._retry:
            with PartCheckpoints(self._folder, totals, self.earlier) as parts:
                self._retry.search(self._runtime, self._work, job, parts)
            totals = parts.totals
        while True:
            totals, wants_more_time = self._search_longer(job, totals)
            certified = self._certify()
            if not (self._certifies and wants_more_time and self._seconds_left() > 1):
                return totals | certified

    def _seconds_left(self) -> float:
        return self._runtime.deadline - time.monotonic()

    def _search_longer(self, job: SolveJob, totals: Totals) -> tuple[Totals, bool]:
        runtime = self._runtime
        if runtime.deadline == math.inf or not totals.get("status:timeout"):
            return totals, False
        until = runtime.deadline - self._certifies * FOR_CERTIFICATES * self._seconds_left()
        with PartCheckpoints(self._folder, totals, self.earlier) as parts:
            was_cut = search_longer(runtime, self._work, self._settings, job, parts, totals, until)
        return parts.totals, was_cut

    def _certify(self) -> Totals:
        """Without --certify, it only drops the certificates of bounds that have risen."""
        if not (self._certifies or list_parts(self._folder.location / CERTIFICATES)):
            return {}
        from pipeline.commands.solve.certificates import RunCertificates  # slow to import

        certificates = RunCertificates(self._folder, self._goals)
        if self._certifies:
            certificates.make(self._runtime, self._settings.timeout)
        return dict(certificates.totals)
