"""Changes to a folder that only the holder of its lock can make, and only to our own files.

On S3 a request may arrive long after its sender has lost the lease. So whatever counts is put in
place as a copy of a draft, and a new holder first removes all drafts: a late copy has no source.
A removal names the version that it means.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pyarrow as pa

from pipeline.errors import Outage
from pipeline.store import layout, locks, s3
from pipeline.store.locations import Location
from pipeline.store.outages import retry_timeout, with_retries


class LockedFolder:
    staging_name = layout.STAGING
    lock: locks.FileLock | locks.Lease  # which a subclass takes

    def __init__(self, location: Location) -> None:
        self.location, self.staging = location, location / self.staging_name

    def new_staging(self) -> Location:
        """A folder in staging that no other session uses, and that the next one removes."""
        return self.staging / layout.session_staging_name()

    def while_held(self, write: Callable[[], None]) -> None:
        """The lock is checked before each try, since it may be lost in an outage."""

        def check_and_write() -> None:
            self.lock.check()
            write()

        try:
            with_retries(self.location, check_and_write)
        except OSError:
            self.lock.check()  # which has the cause, if a successor has removed the draft
            raise

    def write(self, file: Location, data: bytes | pa.Buffer) -> None:
        """All or nothing."""
        if not file.on_s3:
            self.while_held(partial(file.write_bytes, data) if len(data) else file.touch)
            return
        draft = self.location / layout.draft_name()
        draft.write_bytes(data)
        try:
            self.while_held(lambda: draft.publish_as(file))
        finally:
            with retry_timeout(0), suppress(OSError, Outage):  # or the next holder removes it
                draft.bucket.remove_if({draft.path: None})

    def remove(self, place: Location) -> None:
        """A file or a tree, as far as we wrote it. Whatever has another name stays."""
        found = self._own_files(place)
        if place.on_s3:
            paths = list(found)
            for at in range(0, len(paths), s3.MOST_KEYS):
                etags = {path: found[path] for path in paths[at : at + s3.MOST_KEYS]}
                self.while_held(partial(place.bucket.remove_if, etags))
            return
        self.lock.check()
        for path in found:
            Location(path).remove()
        for folder, _, _ in os.walk(place.path, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)  # if it is empty

    def holds(self, place: Location) -> bool:
        """Whether there is a file of ours at this place, or below it."""
        return any(not path.endswith("/") for path in self._own_files(place))

    def clear_staging(self) -> None:
        self.remove(self.staging)

    def remove_drafts(self) -> None:
        """Of earlier holders. Only after this may the folder's state be read."""
        drafts = (self.location, layout.LEFTOVER_NAME), (self.staging, layout.SESSION_STAGING_NAME)
        for folder, name in drafts:
            for child in folder.children() if folder.is_folder() else ():
                if name.fullmatch(child.base_name):
                    self.remove(folder / child.base_name)

    def _own_files(self, place: Location) -> dict[str, str | None]:
        """Their paths, with their ETags on S3. Links to folders are not followed."""
        found: dict[str, str | None]
        if place.on_s3:
            found = dict(with_retries(place, lambda: place.bucket.etags(place.path)))
        elif os.path.isdir(place.path):
            found = {f"{at}/{name}": None for at, _, names in os.walk(place.path) for name in names}
        else:
            found = {place.path: None} if os.path.exists(place.path) else {}
        return {
            path: etag
            for path, etag in found.items()
            if f"{path}/".startswith(f"{place.path}/")
            and self._is_own(path.removeprefix(f"{self.location.path}/"))
        }

    def _is_own(self, path: str) -> bool:
        return bool(layout.OWN_PATH.fullmatch(path)) or path.endswith("/")  # S3's mark of a folder
