"""`retry` without -o: the open rows are searched again, and their parts are replaced."""

import copy
from collections.abc import Collection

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
from pipeline.store.claims import is_confirmed
from pipeline.store.locations import Location
from pipeline.store.manifest import FORMAT_VERSION, Manifest
from pipeline.store.parts import Part, survey, tile
from pipeline.store.reader import read_rows
from pipeline.store.schema import RESULT_SCHEMA, RETRIED_STATUSES


class RetriedFolder(RunFolder):
    """A run that takes new settings, and is unfinished until its open rows have met them."""

    def __init__(self, location: Location, manifest: Manifest) -> None:
        super().__init__(location, manifest, False, fixed=())

    def finish(self, totals: dict[str, object], *, success_in: Location | None = None) -> None:
        self.manifest.details.pop(IN_PLACE, None)
        super().finish(totals, success_in=success_in)

    def _failed_at_once(self, earlier: Manifest) -> bool:
        return False

    def _holds_work(self, manifest: Manifest) -> bool:
        return True  # a retry never discards the run

    def _go_on_from(self, earlier: Manifest) -> None:
        self._refuse_if(*self.manifest.changes_from(earlier, ()), remedy="Give it again, with")
        hindrances = {
            "is a case of a benchmark": self._is_case(),
            "has an earlier format": earlier.format_version != FORMAT_VERSION,
            "has claims that an earlier release did not confirm": not is_confirmed(earlier),
        }
        if cause := next(filter(hindrances.get, hindrances), None):
            raise UsageError(f"{self.location} {cause}, so it cannot go on in place; give -o NEW")
        if earlier.complete and not self._has_work(earlier):
            self.manifest, self.was_complete = earlier, True
            return
        self.remove(self.location / layout.RESULTS / layout.SUCCESS)
        earlier.complete, earlier.totals = False, {}
        earlier.details.pop("final_rows", None)
        self.manifest.details[IN_PLACE] = True
        self._take_over(earlier)

    def _has_work(self, finished: Manifest) -> bool:
        is_open = any(finished.totals["statuses"][status] for status in RETRIED_STATUSES)
        if is_open or self.manifest.settings["certify"]:
            return True
        rows = finished.rows or 0
        return not tile(survey(self.location / layout.RESULTS, rows).sound, rows)


def open_rows(parts: Collection[Part]) -> pa.Table:
    """Without the input's columns."""
    is_open = pc.field("status").isin(RETRIED_STATUSES)
    batches = (b for p in parts for b in read_rows(p.location, RESULT_SCHEMA, RESULT_SCHEMA.names))
    return spooled((pa.table(batch).filter(is_open) for batch in batches), RESULT_SCHEMA)


def search_again(
    runtime: Runtime, work: Work, job: SolveJob, rows: pa.Table, parts: PartCheckpoints
) -> None:
    """Each row gets the search that the job gives a new one."""
    adding = copy.copy(job)
    adding.schema, adding.adds_effort = rows.schema, True
    options = {"task_timeout": job.task_timeout, "seconds": job.seconds_for(len(rows))}
    if left := runtime.relay(work, adding, FrameSource(rows), parts.replace, **options):
        raise out_of_time(left, len(rows))
