"""`retry` without -o: the open rows are searched again, and their parts are replaced."""

import copy
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.checking.spooling import spooled
from pipeline.commands.solve.appending import IN_PLACE, RunFolder
from pipeline.commands.solve.checkpoints import PartCheckpoints
from pipeline.commands.solve.job import SolveJob
from pipeline.errors import UsageError
from pipeline.execution.attempts import Work
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime, out_of_time
from pipeline.store import layout
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import Part, survey, tile
from pipeline.store.reader import read_rows
from pipeline.store.schema import RESULT_SCHEMA, RETRIED_STATUSES

_NEXT_ROW = "retry_next_row"  # in `details`: the open rows before it have had this retry's search


class RetriedFolder(RunFolder):
    """A run that takes new settings, and is unfinished until its open rows have met them.

    An unfinished retry goes on from where it was, unless one of the `fixed` settings has changed.
    """

    def __init__(self, location: Location, manifest: Manifest, fixed: Collection[str]) -> None:
        super().__init__(location, manifest, False, fixed=fixed)

    def finish(self, totals: dict[str, object], *, success_in: Location | None = None) -> None:
        for key in IN_PLACE, _NEXT_ROW:
            self.manifest.details.pop(key, None)
        super().finish(totals, success_in=success_in)

    def _failed_at_once(self, earlier: Manifest) -> bool:
        return False

    def _holds_work(self, manifest: Manifest) -> bool:
        return True  # a retry never discards the run

    def _go_on_from(self, earlier: Manifest) -> None:
        self._refuse_if(*self.manifest.changes_from(earlier, ()), remedy="Give it again, with")
        if cause := self.why_not_in_place(earlier):
            raise UsageError(f"{self.location} {cause}, so it cannot go on in place; give -o NEW")
        if earlier.complete and not self._has_work(earlier):
            self.manifest, self.was_complete = earlier, True
            return
        self.remove(self.location / layout.RESULTS / layout.SUCCESS)
        earlier.complete, earlier.totals = False, {}
        earlier.details.pop("final_rows", None)
        had, has = (bool(each.settings.get("time_limit")) for each in (earlier, self.manifest))
        if had != has or any(self.manifest.changes_from(earlier, self._fixed)):
            earlier.details.pop(_NEXT_ROW, None)
        self.manifest.details[IN_PLACE] = True
        self._take_over(earlier)

    def _has_work(self, finished: Manifest) -> bool:
        is_open = any(finished.totals["statuses"][status] for status in RETRIED_STATUSES)
        if is_open or self.manifest.settings["certify"]:
            return True
        rows = finished.rows or 0
        return not tile(survey(self.location / layout.RESULTS, rows).sound, rows)


class RetryInPlace:
    """Gives the open rows that this retry has not yet reached the search that a new row gets."""

    def __init__(self, folder: RetriedFolder, parts: Collection[Part]) -> None:
        self._folder, first = folder, folder.manifest.details.get(_NEXT_ROW, 0)
        is_due = pc.field("status").isin(RETRIED_STATUSES) & (pc.field("row") >= first)
        due = (
            pa.table(batch).filter(is_due)
            for part in parts
            if part.end > first
            for batch in read_rows(part.location, RESULT_SCHEMA, RESULT_SCHEMA.names)
        )
        self.rows = spooled(due, RESULT_SCHEMA)  # without the input's columns

    def search(self, runtime: Runtime, work: Work, job: SolveJob, parts: PartCheckpoints) -> None:
        numbers, is_done = np.asarray(self.rows["row"]), np.zeros(len(self.rows), np.bool_)

        def take(searched: pa.Table) -> None:
            parts.replace(searched)
            is_done[numbers.searchsorted(searched["row"])] = True
            next_row = numbers[-1] + 1 if is_done.all() else numbers[is_done.argmin()]
            self._folder.manifest.details[_NEXT_ROW] = int(next_row)
            self._folder.save()

        if not len(numbers):
            return
        adding = copy.copy(job)
        adding.schema, adding.adds_effort = self.rows.schema, True
        options = {"task_timeout": job.task_timeout, "seconds": job.seconds_for(len(numbers))}
        if left := runtime.relay(work, adding, FrameSource(self.rows), take, **options):
            raise out_of_time(left, len(numbers))
