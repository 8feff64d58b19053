"""Bytes as people save them, read as text in bounded blocks of whole lines."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

from xopen import xopen

from pipeline.errors import KnightshiftError, UsageError

BLOCK = 1_000_000  # characters
MAX_LINE = 100_000_000  # a long reply with 20 log-probabilities a token has about half of that


class TextLine(NamedTuple):
    number: int  # from 1
    text: str


class TextBlock(NamedTuple):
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


def numbered(blocks: Iterable[TextBlock]) -> Iterator[TextLine]:
    for block in blocks:
        yield from map(TextLine._make, enumerate(block.lines(), block.first_line))


def read_blocks(stream: IO[bytes], name: object) -> Iterator[TextBlock]:
    line = 1
    for text in read_text(stream, name, MAX_LINE):
        check_encoding(text, name, line)
        # Only the last line of a block can be longer than a block.
        last_line_start = max(text.rfind(end, 0, BLOCK) for end in "\r\n") + 1
        if len(text.rstrip("\r\n")) - last_line_start > MAX_LINE:
            line += line_ends(text[:last_line_start])
            raise at_line(
                name, line, f"the line is longer than the limit of {MAX_LINE:,} characters"
            )
        yield TextBlock(line, text.removeprefix("\ufeff"))
        line += line_ends(text)


def read_text(stream: IO[bytes], name: object, longest_line: int = 0) -> Iterator[str]:
    """A stream, compressed or not, in UTF-8, UTF-16 or UTF-32.

    A line is cut in two only if it is longer than a block and than `longest_line`.
    """
    try:
        reader = _decoded(stream)
        while text := reader.read(BLOCK):
            yield text + reader.readline(max(BLOCK, longest_line) + len("\r\n"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{name} is damaged {error.encoding} text: {error.reason}") from None
    except (KnightshiftError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise UsageError(f"{name} is damaged, or cannot be read: {error}") from None


def _decoded(stream: Any) -> io.TextIOWrapper:
    # The pair hides the file's name, so that xopen goes by its content.
    unnamed: Any = io.BufferedRWPair(stream, io.BytesIO())
    data: Any = xopen(unnamed, "rb", threads=0)
    encoding = json.detect_encoding(data.peek(4))
    # Escaping keeps a bad byte until `check_encoding` can tell its line.
    errors = "surrogateescape" if encoding.startswith("utf-8") else "strict"
    return io.TextIOWrapper(data, encoding, errors, newline="")


def line_ends(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def check_encoding(text: str, name: object, first_line: int) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        cause = "this is not UTF-8 or UTF-16 text. Save text as UTF-8 and an Excel workbook as CSV"
        line = first_line + line_ends(text[: error.start])
        raise at_line(name, line, f"{cause}, and unpack an archive") from None
