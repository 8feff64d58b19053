"""A folder that a command fills: started, resumed or refused, and finished."""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any, Self

from pipeline.errors import KnightshiftError, OutOfTime, UsageError
from pipeline.store import layout, outages, parts
from pipeline.store.folder import LockedFolder
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, Session
from pipeline.store.task_log import TaskLog
from pipeline.terminal import counted, notify


class OutputFolder(LockedFolder):
    """Entering it starts the work afresh, resumes it, or refuses; leaving it records how it went.

    `fixed` names the settings that a resume may not change. One that an older manifest lacks was
    off, unless `defaults` has its value. `overwrite` removes the `entries` and nothing else.
    """

    def __init__(
        self,
        location: Location,
        manifest: Manifest,
        *,
        fixed: Collection[str],
        entries: Collection[str],
        defaults: Mapping[str, Any] = {},
        overwrite: bool = False,
        reads: Iterable[Location] = (),
    ) -> None:
        super().__init__(location, manifest.kind, entries, reads)
        self.manifest = manifest
        self.session = Session(started=time.time())
        self.was_complete = False  # and still is: there has been nothing to do
        self._fixed, self._defaults, self.overwrite = fixed, defaults, overwrite
        self._search_version = manifest.search_version
        self._log: TaskLog | None = None

    def __enter__(self) -> Self:
        self._acquire()
        try:
            self._begin()
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: object) -> None:
        if error is not None:
            error.work_has_begun = True  # type: ignore[attr-defined]
        # After a failure or Ctrl-C, the store gets one try.
        with outages.retry_timeout(0 if error else outages.current_timeout()):
            try:
                with suppress(OSError, KnightshiftError):  # the first failure is the one to report
                    self._record_end(error)
            finally:
                self._release()

    def take_stock(
        self, folder: Location, rows: int
    ) -> tuple[list[tuple[int, int]], dict[str, float]]:
        """Ready a folder of parts for work. Gives the ranges to do, and the totals of the rest."""
        found = parts.survey(folder, rows)
        missing = parts.gaps(found.sound, rows) if found.sound else [(0, rows)]
        if missing or found.unsound:
            self._reopen()
            (folder / layout.SUCCESS).remove()
            folder.make_folder()
        for part, fault in found.unsound.items():
            notify(f"{part.location} {fault}; its rows are done again.")
            part.location.remove()
        if missing and found.sound:
            done = sum(part.end - part.first for part in found.sound)
            notify(f"Resuming: {done:,} of {counted(rows, 'row')} are done.")
        return missing, found.totals

    def is_intact(self, folder: Location) -> bool:
        """Whether the work was complete and the parts in `folder` still are, with no source."""
        if not self.was_complete or self.manifest.rows is None:
            return False
        found = parts.survey(folder, self.manifest.rows)
        return not found.unsound and parts.tile(found.sound, self.manifest.rows)

    def finish(self, totals: dict[str, Any], *, success_in: Location | None = None) -> None:
        """Mark the work complete. `success_in` is the folder of parts that gets _SUCCESS."""
        self.while_held(self.staging.remove_tree)
        if not self.was_complete:
            self.manifest.totals, self.manifest.complete = totals, True
            self._end_session("finished")
        if success_in is not None and not (success_in / layout.SUCCESS).exists():
            (success_in / layout.SUCCESS).touch()

    def save(self) -> None:
        self._save_in(self.location)

    def log_task(self, row: dict[str, Any]) -> None:
        if self._log is None:
            self._log = TaskLog(self.location, len(self.manifest.sessions) - 1, self.manifest.goal)
        self._log.add(row)

    def _save_in(self, folder: Location) -> None:
        self.while_held(lambda: (folder / layout.MANIFEST).write_bytes(self.manifest.to_json()))

    def _record_end(self, error: BaseException | None) -> None:
        if isinstance(error, UsageError) and not self._holds_work(self.manifest):
            self._roll_back()
        elif not self.manifest.complete:
            was_stopped = isinstance(error, KeyboardInterrupt | OutOfTime)
            self._end_session("interrupted" if was_stopped else "failed")

    def _begin(self) -> None:
        earlier = self._earlier_manifest()
        if earlier is not None and (self.overwrite or self._was_false_start(earlier)):
            self._clear()
        elif earlier is not None:
            self._go_on_from(earlier)
        if not self.was_complete:
            self._start_session()

    def _was_false_start(self, earlier: Manifest) -> bool:
        """It failed with nothing done, so the remedy may well be another setting."""
        failed = bool(earlier.sessions) and earlier.sessions[-1].outcome == "failed"
        return failed and not self._holds_work(earlier)

    def _go_on_from(self, earlier: Manifest) -> None:
        self._refuse_if(*self.manifest.changes_from(earlier, self._fixed, self._defaults))
        if earlier.complete:
            self.was_complete = True
        else:
            self._check_same_search(earlier)
            earlier.settings, earlier.inputs = self.manifest.settings, self.manifest.inputs
            earlier.retry_of = self.manifest.retry_of
            earlier.details |= self.manifest.details
        self.manifest = earlier

    def _check_same_search(self, earlier: Manifest) -> None:
        """Finished work of any version stands, but no other search adds to it."""
        if (before := earlier.search_version) != self._search_version:
            self._refuse_if(f"search_version was {before}, and is now {self._search_version}")

    def _refuse_if(self, *changes: str, remedy: str = "") -> None:
        remedy = remedy or (
            "Use `knightshift retry` to carry its finished rows over to a new run,"
            if self.manifest.kind == "run"
            else "Use the same settings,"
        )
        if changes:
            raise UsageError(
                f"{self.location} cannot be resumed: {'; '.join(changes)}.\n"
                f"{remedy} another -o, or --overwrite to start again."
            )

    def _start_session(self) -> None:
        self.manifest.sessions.append(self.session)
        self.save()

    def _reopen(self) -> None:
        if self.was_complete:
            self._check_same_search(self.manifest)
            self.was_complete = self.manifest.complete = False
            self._start_session()
        else:
            self.save()

    def _end_session(self, outcome: str) -> None:
        self.session.ended, self.session.outcome = time.time(), outcome
        if self._log is not None:
            self._log.close()
            self._log = None
        self.save()
