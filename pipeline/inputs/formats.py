"""Which files hold boards, going by their names and, where those leave a doubt, by their start."""

import re

from pipeline.inputs.columns import BOARD
from pipeline.inputs.files import text_head, text_start
from pipeline.inputs.header import looks_like_board
from pipeline.inputs.paths import roots
from pipeline.store.locations import Location

PARQUET_SUFFIXES = ("parquet", "pq", "parq")
JSON_SUFFIXES = ("jsonl", "ndjson", "json")
TEXT_SUFFIXES = ("csv", "tsv", "tab", *JSON_SUFFIXES, "txt", "in", "fen")

_PARQUET_MAGIC = b"PAR1"
_NO_SUFFIX = re.compile(r"(c[0-9]+)?")  # Hive and Trino give none; Spark's may end in .c000


def suffix(location: Location) -> str:
    """The file's extension, looking through that of its compression."""
    _, dot, extension = re.sub(r"\.(gz|bz2|xz|zst)$", "", location.name.lower()).rpartition(".")
    return extension if dot else ""


def is_parquet(location: Location) -> bool:
    if suffix(location) in PARQUET_SUFFIXES:
        return True
    with location.open() as file:
        return bool(file.read(len(_PARQUET_MAGIC)) == _PARQUET_MAGIC)


def is_data_file(file: Location, board_column: str | None) -> bool:
    """Notes and settings lie beside data, as .txt and .json."""
    kind = suffix(file)
    if kind == "txt":
        lines = [line.text for line in text_head(file)]
        has_words = any(re.search(r"[^\W\d_NnBW]", line) for line in lines)
        cells = (cell for line in lines for cell in re.split(r'[,;\t|"]', line))
        return not has_words or any(map(looks_like_board, cells))
    if kind == "json":
        return file.name.startswith("part-") or _is_json_data(text_start(file), board_column)
    if _NO_SUFFIX.fullmatch(kind):
        return file.info().is_file and is_parquet(file)
    return kind in PARQUET_SUFFIXES + TEXT_SUFFIXES


def _is_json_data(start: str, board_column: str | None) -> bool:
    if "{" not in start:
        return any(map(looks_like_board, start.split('"')))
    keys = "|".join(map(re.escape, roots(board_column or BOARD)))
    return bool(re.search(rf'"({keys})"\s*:', start, re.IGNORECASE))
