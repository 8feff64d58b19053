"""A file or folder, on a disk or on S3."""

import io
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from pipeline.errors import UsageError
from pipeline.settings.execution import endpoint_url
from pipeline.store import s3
from pipeline.store.outages import with_retries
from solver.host import atomic_write

PathLike = str | os.PathLike[str]
Result = TypeVar("Result")

_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://(.*)", re.DOTALL)
_PASSWORD = re.compile(r"[^/]*@|[^/]*:.*@")  # which may itself hold a slash


@dataclass(frozen=True)
class Location:
    """Means the same on every worker, whatever its working directory. Make one with `of`."""

    path: str  # as `filesystem` takes it: absolute, or bucket/key
    on_s3: bool = False
    s3_endpoint: str | None = None

    @staticmethod
    def of(place: "PathLike | Location", s3_endpoint: str | None = None) -> "Location":
        if isinstance(place, Location):
            return place
        text = os.fspath(place)
        if not text or "\0" in text:
            raise UsageError(f"{text!r} is not a path")
        uri = _URI.fullmatch(text)
        scheme, path = (uri[1].lower(), uri[2]) if uri else ("file", text)
        if scheme == "file":
            return Location(os.path.abspath(os.path.expanduser(path)))
        if _PASSWORD.match(path):
            raise UsageError(
                f"an address ({scheme}://...) may hold no user name or password; give S3's keys "
                "in the usual AWS places"
            )
        if scheme != "s3":
            raise UsageError(f"{text}: only local paths and s3:// addresses can be used")
        if not path.strip("/"):
            raise UsageError(f"{text} names no bucket")
        # It is settled here, since the workers may not have the user's settings.
        endpoint = endpoint_url(s3_endpoint) if s3_endpoint else s3.configured_endpoint()
        return Location("/".join(filter(None, path.split("/"))), True, endpoint)

    def __str__(self) -> str:
        return f"s3://{self.path}" if self.on_s3 else self.path

    def __truediv__(self, child: str) -> "Location":
        return replace(self, path=f"{self.path.rstrip('/')}/{child}")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Location":
        return replace(self, path=os.path.dirname(self.path) or self.path)

    @property
    def filesystem(self) -> fs.FileSystem:
        """Unlike this class's own methods, it does not wait out an outage."""
        return self.bucket.filesystem if self.on_s3 else fs.LocalFileSystem()

    @property
    def bucket(self) -> s3.Bucket:
        return s3.bucket(self.path.partition("/")[0], self.s3_endpoint)

    def s3_access(self) -> s3.S3Access:
        """The endpoint, region and keys with which this place on S3 is reached now."""
        return with_retries(self, self.bucket.access)

    def is_within(self, folder: "Location") -> bool:
        """Whether this is the folder or lies below it, once links are followed."""
        here, there = (p.path if p.on_s3 else os.path.realpath(p.path) for p in (self, folder))
        return self.on_s3 == folder.on_s3 and f"{here}/".startswith(f"{there}/")

    def info(self) -> fs.FileInfo:
        return self._request(lambda store: store.get_file_info(self.path))

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_file(self) -> bool:
        return bool(self.info().type == fs.FileType.File)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def children(self, *, recursive: bool = False) -> list[fs.FileInfo]:
        """What a folder holds, in name order; nothing if it does not exist."""
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        found = self._request(lambda store: store.get_file_info(selector))
        return sorted(found, key=lambda child: child.base_name)

    def open(self) -> pa.NativeFile:
        """For reading, with random access."""
        file = self._request(lambda store: store.open_input_file(self.path))
        return pa.PythonFile(_RetryingReader(self, file), "r") if self.on_s3 else file

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def make_folder(self) -> None:
        if not self.on_s3:  # where a folder is only a prefix
            os.makedirs(self.path, exist_ok=True)

    def write_bytes(self, data: bytes | pa.Buffer, *, make_parents: bool = True) -> None:
        """All or nothing: a reader never sees half a file, even after a power cut."""
        if self.on_s3:
            self._request(lambda store: _put(store, self.path, data))
            return
        if make_parents:
            self.parent.make_folder()
        with atomic_write(self.path) as file:
            file.write(data)

    def touch(self) -> None:
        """Write an empty file, with no draft beside it that a kill could leave behind."""
        self._request(lambda store: _put(store, self.path, b""))

    def upload(self, local_file: str) -> None:
        """For a file too large for `write_bytes`."""
        self._request(lambda to: fs.copy_files(local_file, self.path, destination_filesystem=to))

    def publish_as(self, target: "Location") -> None:
        """The target appears whole or not at all. Its folder must exist.

        On S3 this object stays, to be removed with many others in one request.
        """
        self._request(
            lambda store: (store.copy_file if self.on_s3 else store.move)(self.path, target.path)
        )

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self._request(lambda store: store.delete_file(self.path))

    def _request(self, request: Callable[[fs.FileSystem], Result]) -> Result:
        if self.on_s3:
            return with_retries(self, lambda: request(self.filesystem))
        return request(self.filesystem)


def _put(store: fs.FileSystem, path: str, data: bytes | pa.Buffer) -> None:
    with store.open_output_stream(path, compression=None) as stream:
        stream.write(data)


class _RetryingReader(io.RawIOBase):
    """An S3 object, of which each read is retried by itself."""

    def __init__(self, place: object, file: pa.NativeFile) -> None:
        self._place, self._file, self._position = place, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size())[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = max(self._file.size() - self._position, 0)
        size = left if size < 0 else min(size, left)
        if not size:
            return b""
        data: bytes = with_retries(self._place, lambda: self._file.read_at(size, self._position))
        self._position += len(data)
        return data
