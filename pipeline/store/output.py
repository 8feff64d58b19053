"""A folder that a command fills: started, resumed or refused, and finished."""

import os
import time
import uuid
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress
from typing import Any, Self

import pyarrow as pa

from pipeline.errors import EmptyResult, KnightshiftError, OutOfTime, UsageError
from pipeline.store import layout, locks, outages, parts
from pipeline.store.locations import Location
from pipeline.store.locked import LockedFolder
from pipeline.store.manifest import FORMAT_VERSION, MIXED, Manifest, Session, find_manifest
from pipeline.store.task_log import TaskLog
from pipeline.terminal import counted, notify

_NOT_CONTENT = (".DS_Store", "lost+found", layout.LOCK)


class OutputFolder(LockedFolder):
    """Entering it locks it, and starts afresh, resumes or refuses; leaving it records how it went.

    `fixed` names the settings that a resume may not change. One that an older manifest lacks was
    off. `entries` are the files and folders that the command writes, besides the manifest, tasks/
    and staging/. `reads` are the inputs, which may not lie in them. A folder that is to be shared
    keeps no task log, since that names hosts.
    """

    def __init__(
        self,
        location: Location,
        manifest: Manifest,
        *,
        fixed: Collection[str],
        entries: Collection[str],
        overwrite: bool = False,
        reads: Iterable[Location] = (),
        keeps_task_log: bool = True,
    ) -> None:
        super().__init__(location)
        self.manifest = self._given = manifest  # on a resume, `manifest` becomes the earlier one
        self._keeps_task_log = keeps_task_log
        self.session = Session(started=time.time(), search_version=manifest.search_version)
        self.was_complete = False  # and still is: there has been nothing to do
        self._fixed, self.overwrite = fixed, overwrite
        self._log: TaskLog | None = None
        self._products = [location / name for name in entries]
        self._entries = [*self._products, location / layout.TASKS, self.staging]
        for file in reads:
            if any(map(file.is_within, self._entries)):
                raise UsageError(f"the input {file} lies in the output; choose another -o")

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            try:
                self._earlier_manifest()  # not even the lock may touch a stranger's folder
                if not self.location.on_s3 and not self.location.exists():
                    cleanup.callback(_remove_if_empty, self.location)
                self.location.make_folder()
                self.lock = locks.lock(self.location)
            except OSError as error:
                raise UsageError(f"cannot write to {self.location}: {error}") from None
            cleanup.callback(self.lock.release)
            self.remove_drafts()
            self._begin()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: object) -> None:
        if error is not None:
            error.work_has_begun = True  # type: ignore[attr-defined]
        # After a failure or Ctrl-C, the store gets one try.
        with (
            outages.retry_timeout(0 if error else outages.current_timeout()),
            self._cleanup,
            suppress(OSError, KnightshiftError),  # the first failure is the one to report
        ):
            self._record_end(error)

    def match_columns(self, folder: Location, schema: pa.Schema) -> None:
        """Other tools cannot open a folder in which an earlier version's parts differ from ours."""
        is_run, given = self.manifest.kind == "run", self._given
        is_this_version = self.manifest.search_version == given.search_version
        if (is_run and is_this_version) or parts.have_columns(folder, schema):
            return
        if is_run:  # whose rows may have taken all night
            self._refuse_if("its parts have the columns of an earlier version")
        notify("An earlier version wrote other columns, so its rows are done again.")
        self._reopen()
        self.remove(folder / layout.SUCCESS)
        self.remove(folder)
        self.manifest.settings, self.manifest.versions = given.settings, given.versions
        self.manifest.search_version = given.search_version
        self.manifest.details |= given.details

    def prepare_parts(
        self, folder: Location, rows: int
    ) -> tuple[list[tuple[int, int]], dict[str, float]]:
        """Ready a folder of parts for work. Gives the ranges to do, and the totals of the rest."""
        found = parts.survey(folder, rows)
        missing = parts.gaps(found.sound, rows) if found.sound else [(0, rows)]
        if missing or found.unsound:
            self._reopen()
            self.remove(folder / layout.SUCCESS)
            folder.make_folder()
        for part, fault in found.unsound.items():
            notify(f"{part.location} {fault}; its rows are done again.")
            self.set_aside(part.location, fault)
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
        self.clear_staging()
        if not self.was_complete:
            self.manifest.totals, self.manifest.complete = totals, True
            self._end_session("finished")
        if success_in is not None and not (success_in / layout.SUCCESS).exists():
            self.write(success_in / layout.SUCCESS, b"")

    def discard(self) -> None:
        """Remove all that the command has written. A new folder goes too, unless it holds more."""
        self._close_log()
        self._clear()
        self._remove_manifest()
        self.manifest.complete = True  # so that leaving records nothing

    def save(self) -> None:
        self._save_in(self.location)

    def log_task(self, row: dict[str, Any]) -> None:
        if not self._keeps_task_log:
            return
        if self._log is None:
            self._log = TaskLog(self.location, len(self.manifest.sessions) - 1, self.manifest.goal)
        self._log.add(row)

    def set_aside(self, file: Location, fault: str) -> None:
        """It may be a part that the user has edited, or a file of the user's own."""
        aside = self.location / layout.SET_ASIDE / f"{file.name}.{uuid.uuid4().hex[:8]}"
        aside.parent.make_folder()
        self.while_held(lambda: file.publish_as(aside))
        self.remove(file)
        notify(f"It is kept as {aside}, which you may delete.")

    def _save_in(self, folder: Location) -> None:
        self.write(folder / layout.MANIFEST, self.manifest.to_json())

    def _record_end(self, error: BaseException | None) -> None:
        is_in_vain = isinstance(error, EmptyResult) and not self._holds_products()
        if is_in_vain or (isinstance(error, UsageError) and not self._holds_work(self.manifest)):
            # A mistake that was found late leaves no more behind than one found early.
            self.discard()
        elif not self.manifest.complete:
            was_stopped = isinstance(error, KeyboardInterrupt | OutOfTime)
            self._end_session("interrupted" if was_stopped else "failed")

    def _find_manifest(self) -> Manifest | None:
        return find_manifest(self.location)

    def _remove_manifest(self) -> None:
        self.remove(self.location / layout.MANIFEST)

    def _is_case(self) -> bool:
        """Whether this is one of a benchmark's runs."""
        cells = self.location.parent
        around = find_manifest(cells.parent) if cells.name == layout.CELLS else None
        return around is not None and around.kind == "benchmark"

    def _is_content(self, name: str) -> bool:
        return not (name in _NOT_CONTENT or layout.LEFTOVER_NAME.fullmatch(name))

    def _is_free(self) -> bool:
        """Whether a folder with no manifest may be taken. A case keeps the files of its user."""
        if not any(self._is_content(child.base_name) for child in self.location.children()):
            return True
        return self._is_case() and not self._holds_products()

    def _earlier_manifest(self) -> Manifest | None:
        if self.location.is_file():
            raise UsageError(f"{self.location} is a file; the output is a folder")
        earlier = self._find_manifest()
        if earlier is None and not self._is_free():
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
        return any(map(self.holds, self._products))

    def _clear(self) -> None:
        """The manifest stays until it is replaced, so that the folder is always known as ours."""
        for entry in self._entries:
            if entry.is_folder():
                self.remove(entry / layout.SUCCESS)  # first, in case of a kill
            self.remove(entry)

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
            self.manifest, self.was_complete = earlier, True
        else:
            self._take_over(earlier)

    def _take_over(self, unfinished: Manifest) -> None:
        """Its work goes on under today's settings."""
        self._admit_this_search(unfinished)
        unfinished.settings, unfinished.inputs = self.manifest.settings, self.manifest.inputs
        unfinished.retry_of = self.manifest.retry_of
        unfinished.details |= self.manifest.details
        self.manifest = unfinished

    def _admit_this_search(self, earlier: Manifest) -> None:
        """Any version proves the same lengths. But a benchmark or a dataset is one version's."""
        before, now = earlier.search_version, self.session.search_version
        if before == now:
            return
        change = f"search_version was {before}, and is now {now}"
        may_mix = earlier.kind in ("run", "grades") and earlier.format_version == FORMAT_VERSION
        if not may_mix or self._is_case():
            self._refuse_if(change)
        for session in earlier.sessions:
            session.search_version = session.search_version or before
        earlier.search_version = MIXED if self._holds_products() else now
        if earlier.search_version == MIXED:
            notify(
                f"{self.location}: {change}. The work goes on, so its statistics may mix versions; "
                "the manifest names that of each session."
            )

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
            self._admit_this_search(self.manifest)
            self.was_complete = self.manifest.complete = False
            self._start_session()
        else:
            self.save()

    def _end_session(self, outcome: str) -> None:
        self.session.ended, self.session.outcome = time.time(), outcome
        self._close_log()
        self.save()

    def _close_log(self) -> None:
        if self._log is not None:
            self._log.close()
            self._log = None


def _remove_if_empty(folder: Location) -> None:
    with suppress(OSError):
        os.rmdir(folder.path)
