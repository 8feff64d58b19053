"""Standard input and other pipes. An input is read more than once, so they are copied first."""

import os
import shutil
import sys
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pyarrow as pa

from pipeline.inputs.files import reading
from pipeline.store.locations import Location, PathLike


@dataclass(frozen=True)
class Spooled(Location):
    """A file without a name, which only this process sees and which no kill leaves behind."""

    label: str = ""

    def __str__(self) -> str:
        return self.label

    def open(self) -> pa.NativeFile:
        file = super().open()
        file.seek(0)  # on macOS it shares its position with whoever opened it before
        return file


def locate(place: PathLike | Location, s3_endpoint: str | None) -> Location:
    if place in ("-", "/dev/stdin"):
        return _spool(sys.stdin.buffer, "standard input")
    location = Location.of(place, s3_endpoint)
    if location.on_s3:
        return location
    with reading(location):
        if not Path(location.path).is_fifo():
            return location
        with open(location.path, "rb") as pipe:
            return _spool(pipe, f"the pipe {location}")


def _spool(stream: IO[bytes], label: str) -> Spooled:
    with reading(label), tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        descriptor = os.dup(copy.fileno())
    spooled = Spooled(f"/dev/fd/{descriptor}", label=label)
    weakref.finalize(spooled, os.close, descriptor)
    return spooled
