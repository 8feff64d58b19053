"""A command's own folder: told from a stranger's, locked, and cleared of only its own files."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.store import layout, outages
from pipeline.store.locations import Location
from pipeline.store.locks import lock
from pipeline.store.manifest import Manifest, find_manifest

_NOT_CONTENT = (".DS_Store", "lost+found")


class LockedFolder:
    """`entries` are the files and folders that the command writes, besides the manifest, tasks/
    and staging/. `reads` are the inputs, which may not lie in them.
    """

    staging_name = layout.STAGING

    def __init__(
        self, location: Location, kind: str, entries: Collection[str], reads: Iterable[Location]
    ) -> None:
        self.location, self._kind = location, kind
        self.staging = location / self.staging_name
        self._products = list(entries)
        self._entries = [*entries, layout.TASKS, self.staging_name]
        for file in reads:
            if any(file.is_within(location / name) for name in self._entries):
                raise UsageError(f"the input {file} lies in the output; choose another -o")

    def while_held(self, write: Callable[[], None]) -> None:
        """The lock is checked before each try, since it may be lost in an outage."""

        def check_and_write() -> None:
            self.lock.check()
            write()

        outages.with_retries(self.location, check_and_write)

    def _acquire(self) -> None:
        try:
            self._earlier_manifest()  # a stranger's folder is not to be touched, even by the lock
            self._is_new = not self.location.exists()
            self.location.make_folder()
            self.lock = lock(self.location)
        except OSError as error:
            raise UsageError(f"cannot write to {self.location}: {error}") from None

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
        if self.location.info().type == fs.FileType.File:
            raise UsageError(f"{self.location} is a file; the output is a folder")
        earlier = self._find_manifest()
        if earlier is None and any(self._is_content(c.base_name) for c in self.location.children()):
            raise UsageError(
                f"{self.location} holds files that this command did not write, and is never "
                "emptied; choose a new or empty folder"
            )
        if earlier is not None and earlier.kind != self._kind:
            raise UsageError(
                f"{self.location} holds another command's output ({earlier.kind}); "
                "choose a new or empty folder"
            )
        return earlier

    def _holds_work(self, manifest: Manifest) -> bool:
        places = [self.location / name for name in self._products]
        return any(session.rows for session in manifest.sessions) or any(
            place.info().is_file or place.children() for place in places
        )

    def _roll_back(self) -> None:
        """A mistake that was found late leaves no more behind than one found early."""
        self.lock.check()
        self._clear()
        self.staging.remove_tree()
        (self.location / layout.MANIFEST).remove()

    def _clear(self) -> None:
        """The manifest stays until it is replaced, so that the folder is always known as ours."""
        for name in self._entries:
            entry = self.location / name
            if entry.info().type == fs.FileType.Directory:
                (entry / layout.SUCCESS).remove()
                entry.remove_tree()
            else:
                entry.remove()
