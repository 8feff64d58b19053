"""Bytes as people save them, read as text in bounded blocks of whole lines."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

from pipeline.errors import UsageError

MAX_LINE = 1_000_000  # characters; also the size of a block

_GZIP = b"\x1f\x8b"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark starts this one
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook; save the sheet as CSV",
    b"PAR1": "Parquet where text is expected; unpack it if it is gzipped",
    b"ARROW1": "an Arrow (Feather) file; save it as Parquet",
    b"\x93NUMPY": "a NumPy array; save it as Parquet",
    b"BZh91AY": "compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip",
}
_PEEK = 512


class Line(NamedTuple):
    number: int  # from 1
    text: str


class Block(NamedTuple):
    """Whole lines, with their line ends as they came."""

    first_line: int
    text: str

    def raw_lines(self) -> list[str]:
        return io.StringIO(self.text, newline="").readlines()

    def lines(self) -> list[str]:
        # Not `splitlines`, which also breaks at form feeds and Unicode separators.
        return self.text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def at_line(name: object, number: int, cause: object) -> UsageError:
    return UsageError(f"{name}, line {number}: {cause}")


def numbered(blocks: Iterable[Block]) -> Iterator[Line]:
    for block in blocks:
        yield from map(Line._make, enumerate(block.lines(), block.first_line))


def read_blocks(stream: IO[bytes], name: object) -> Iterator[Block]:
    """The text of a stream, gzipped or not, in UTF-8, UTF-16 or UTF-32."""
    line = 1
    try:
        reader = _decoded(stream, name)
        while text := reader.read(MAX_LINE):
            text += reader.readline(MAX_LINE)
            _check(text, name, line)
            yield Block(line, text.removeprefix("\ufeff"))
            line += _line_ends(text)
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is damaged {error.encoding} text: {error.reason}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{name} is a damaged gzip file: {error}") from None


class _Replayed(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes] | gzip.GzipFile) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _decoded(stream: IO[bytes] | gzip.GzipFile, name: object) -> io.TextIOWrapper:
    head = stream.read(_PEEK)
    if head.startswith(_GZIP):
        stream = gzip.GzipFile(fileobj=io.BufferedReader(_Replayed(head, stream), MAX_LINE))
        head = stream.read(_PEEK)
    for magic, what in _NOT_TEXT.items():
        if head.startswith(magic):
            raise UsageError(f"{name} is {what}")
    encoding = _encoding(head)
    # Escaping keeps a bad byte until `_check` can tell its line.
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    whole = io.BufferedReader(_Replayed(head, stream), MAX_LINE)
    return io.TextIOWrapper(whole, encoding, errors, newline="")


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 4, 4 * min(even, odd)):
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8"


def _line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def _check(text: str, name: object, first_line: int) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        line = first_line + _line_ends(text[: error.start])
        raise at_line(name, line, "this is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    # Only the last line of a block can be longer than a block.
    last_line_start = max(text.rfind(end, 0, MAX_LINE) for end in "\r\n") + 1
    if len(text[last_line_start:].rstrip("\r\n")) > MAX_LINE:
        line = first_line + _line_ends(text[:last_line_start])
        raise at_line(name, line, f"the line is longer than the limit of {MAX_LINE:,} characters")
