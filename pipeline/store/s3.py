"""Arrow's S3 client, in the bucket's own region, and reads that outlast an outage."""

import io
import os
import re
from collections.abc import Callable
from functools import cache

import pyarrow as pa
from pyarrow import fs

from pipeline.store.outages import transient_cause, with_retries

_OTHER_REGION = re.compile(r"the bucket is located in '([\w-]+)'")


def setting(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


@cache
def client(bucket: str, endpoint: str | None) -> fs.S3FileSystem:
    def in_region(region: str | None) -> fs.S3FileSystem:
        return fs.S3FileSystem(
            endpoint_override=endpoint,
            region=region,
            connect_timeout=5,
            request_timeout=30,
            allow_delayed_open=True,  # or even a tiny object is an upload of three requests
            retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),  # `with_retries` retries
        )

    region = setting("AWS_REGION", "AWS_DEFAULT_REGION")
    found = in_region(region if region or endpoint else fs.resolve_s3_region(bucket))
    try:
        found.get_file_info(bucket)
    except OSError as error:
        if other := _OTHER_REGION.search(str(error)):
            return in_region(other[1])
        if transient_cause(error):  # otherwise a policy may allow only the bucket's keys
            raise
    return found


class RetryingReader(io.RawIOBase):
    """An object, of which each read is tried again by itself."""

    def __init__(self, place: object, open_file: Callable[[], pa.NativeFile]) -> None:
        self._place, self._file, self._position = place, with_retries(place, open_file), 0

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
        data: bytes = (
            with_retries(self._place, lambda: self._file.read_at(size, self._position))
            if size
            else b""
        )
        self._position += len(data)
        return data
