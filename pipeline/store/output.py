"""A folder that a command fills: started, resumed or refused, and finished."""

import os
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import Any, Self

from pipeline.errors import EmptyResult, KnightshiftError, OutOfTime, UsageError
from pipeline.store import layout, locks, outages, parts
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest, Session, find_manifest
from pipeline.store.task_log import TaskLog
from pipeline.terminal import counted, notify

_NOT_CONTENT = (".DS_Store", "lost+found")


class OutputFolder:
    """Entering it locks it, and starts afresh, resumes or refuses; leaving it records how it went.

    `fixed` names the settings that a resume may not change. One that an older manifest lacks was
    off. `entries` are the files and folders that the command writes, besides the manifest, tasks/
    and staging/; `overwrite` removes nothing else. `reads` are the inputs, which may not lie in
    them.
    """

    staging_name = layout.STAGING

    def __init__(
        self,
        location: Location,
        manifest: Manifest,
        *,
        fixed: Collection[str],
        entries: Collection[str],
        overwrite: bool = False,
        reads: Iterable[Location] = (),
    ) -> None:
        self.location, self.manifest = location, manifest
        self.staging = location / self.staging_name
        self.session = Session(started=time.time())
        self.was_complete = False  # and still is: there has been nothing to do
        self._fixed, self.overwrite = fixed, overwrite
        self._search_version = manifest.search_version
        self._log: TaskLog | None = None
        self._products = [location / name for name in entries]
        self._entries = [*self._products, location / layout.TASKS, self.staging]
        for file in reads:
            if any(map(file.is_within, self._entries)):
                raise UsageError(f"the input {file} lies in the output; choose another -o")

    def __enter__(self) -> Self:
        try:
            self._earlier_manifest()  # a stranger's folder is not to be touched, even by the lock
            self._is_new = not self.location.exists()
            self.location.make_folder()
            self.lock = locks.lock(self.location)
        except OSError as error:
            raise UsageError(f"cannot write to {self.location}: {error}") from None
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

    def while_held(self, write: Callable[[], None]) -> None:
        """The lock is checked before each try, since it may be lost in an outage."""

        def check_and_write() -> None:
            self.lock.check()
            write()

        outages.with_retries(self.location, check_and_write)

    def prepare_parts(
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
        """Whether the work was complete, and `folder` still holds each row once and undamaged."""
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
        is_in_vain = isinstance(error, EmptyResult) and not self._holds_products()
        if is_in_vain or (isinstance(error, UsageError) and not self._holds_work(self.manifest)):
            # A mistake that was found late leaves no more behind than one found early.
            self.lock.check()
            self._clear()
            self.staging.remove_tree()
            (self.location / layout.MANIFEST).remove()
        elif not self.manifest.complete:
            was_stopped = isinstance(error, KeyboardInterrupt | OutOfTime)
            self._end_session("interrupted" if was_stopped else "failed")

    def _release(self) -> None:
        self.lock.release()
        if self._is_new and not self.location.on_s3:
            with suppress(OSError):
                os.rmdir(self.location.path)  # if it is empty

    def _find_manifest(self) -> Manifest | None:
        return find_manifest(self.location)

    def _is_content(self, name: str) -> bool:
        return not (name in _NOT_CONTENT or layout.is_lock(name) or name.endswith(".draft"))

    def _earlier_manifest(self) -> Manifest | None:
        if self.location.is_file():
            raise UsageError(f"{self.location} is a file; the output is a folder")
        earlier = self._find_manifest()
        if earlier is None and any(self._is_content(c.base_name) for c in self.location.children()):
            raise UsageError(
                f"{self.location} holds files that this command did not write, and is never "
                "emptied; choose a new or empty folder"
            )
        if earlier is not None and earlier.kind != self.manifest.kind:
            raise UsageError(
                f"{self.location} holds another command's output ({earlier.kind}); "
                "choose a new or empty folder"
            )
        return earlier

    def _holds_work(self, manifest: Manifest) -> bool:
        return any(session.rows for session in manifest.sessions) or self._holds_products()

    def _holds_products(self) -> bool:
        return any(place.is_file() or place.children() for place in self._products)

    def _clear(self) -> None:
        """The manifest stays until it is replaced, so that the folder is always known as ours."""
        for entry in self._entries:
            if entry.is_folder():
                (entry / layout.SUCCESS).remove()
                entry.remove_tree()
            else:
                entry.remove()

    def _begin(self) -> None:
        earlier = self._earlier_manifest()
        if earlier is not None and (self.overwrite or self._failed_at_once(earlier)):
            self._clear()
        elif earlier is not None:
            self._go_on_from(earlier)
        if not self.was_complete:
            self._start_session()

    def _failed_at_once(self, earlier: Manifest) -> bool:
        """It failed with nothing done, so the remedy may well be another setting."""
        failed = bool(earlier.sessions) and earlier.sessions[-1].outcome == "failed"
        return failed and not self._holds_work(earlier)

    def _go_on_from(self, earlier: Manifest) -> None:
        self._refuse_if(*self.manifest.changes_from(earlier, self._fixed))
        if earlier.complete:
            self.was_complete = True
        else:
            self._check_same_search(earlier)
            earlier.settings, earlier.inputs = self.manifest.settings, self.manifest.inputs
            earlier.retry_of = self.manifest.retry_of
            earlier.details |= self.manifest.details
        self.manifest = earlier

    def _check_same_search(self, earlier: Manifest) -> None:
        """Finished work of any version is accepted, but only the same search may add rows."""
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
