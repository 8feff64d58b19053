"""Which format a file is in, going by its name and its first lines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from pipeline.errors import UsageError
from pipeline.inputs.columns import BOARD, BOARDS_ONLY, PartitionValues, roots
from pipeline.inputs.contests import (
    BoardLines,
    read_count,
    read_counted_grids,
    read_grids,
    row_lines,
)
from pipeline.inputs.delimited import inspect_delimited
from pipeline.inputs.files import InputFile, reading, suffix, text_blocks, text_head, text_start
from pipeline.inputs.json_rows import inspect_json, is_document
from pipeline.inputs.likeness import looks_like_board
from pipeline.inputs.tables import ARROW_FILE, inspect_arrow, inspect_parquet
from pipeline.inputs.textfiles import TextLine, numbered
from pipeline.store.locations import Location
from pipeline.store.parquet import BATCH_ROWS
from pipeline.terminal import Notify
from solver.board.puzzle import GOALS, Puzzle
from solver.board.spellings import is_board

_PARQUET_SUFFIXES = ("parquet", "pq", "parq")
_JSON_SUFFIXES = ("jsonl", "ndjson", "json")
DATA_SUFFIXES = (
    *_PARQUET_SUFFIXES,
    *("arrow", "arrows", "feather", "ipc"),
    *("csv", "tsv", "tab", *_JSON_SUFFIXES, "txt", "in", "fen"),
)

# How files start.
_PARQUET = b"PAR1"
_ARROW = (ARROW_FILE, b"\xff\xff\xff\xff")
_OLD_FEATHER = b"FEA1"
_LFS_POINTER = b"version https://git-lfs"

_NO_SUFFIX = re.compile(r"(c[0-9]+)?")  # Hive and Trino give none; Spark's may end in .c000

_GRIDS_TRIED = 20


def _start(location: Location) -> bytes:
    with location.open() as file:
        start = bytes(file.read(len(_LFS_POINTER)))
    if start == _LFS_POINTER:
        raise UsageError(
            f"{location} is a Git LFS pointer, not the data; fetch that with `git lfs pull`"
        )
    return start


def inspect_binary(
    location: Location, board_column: str | None, partition: PartitionValues
) -> InputFile | None:
    """None if the file is neither Parquet nor Arrow."""
    if is_named_parquet := suffix(location) in _PARQUET_SUFFIXES:
        with suppress(pa.ArrowInvalid):  # first, since on S3 a look at its start is a request
            return inspect_parquet(location, board_column, partition)
    start = _start(location)
    if start.startswith(_ARROW):
        return inspect_arrow(location, board_column, partition)
    if start.startswith(_OLD_FEATHER):
        raise UsageError(f"{location} is Feather of version 1; save it as version 2 or as Parquet")
    if is_named_parquet or start.startswith(_PARQUET):
        return inspect_parquet(location, board_column, partition)
    return None


def is_data_file(file: Location, board_column: str | None) -> bool:
    """Whether a file in a folder holds boards. A .txt or .json may be notes or settings."""
    kind = suffix(file)
    if _NO_SUFFIX.fullmatch(kind):
        return file.is_file() and _start(file).startswith(_PARQUET)
    if kind in ("txt", "json"):
        _start(file)  # a pointer is not to be passed over as notes
    if kind == "txt":
        lines = [line.text for line in text_head(file)]
        has_words = any(re.search(r"[^\W\d_NnBW]", line) for line in lines)
        fields = (field for line in lines for field in re.split(r'[,;\t|"]', line))
        return not has_words or any(map(looks_like_board, fields))
    if kind == "json":
        return file.name.startswith("part-") or _is_json_data(text_start(file), board_column)
    return kind in DATA_SUFFIXES


def _is_json_data(start: str, board_column: str | None) -> bool:
    if "{" not in start:
        return any(map(looks_like_board, start.split('"')))
    keys = "|".join(map(re.escape, roots(board_column or BOARD)))
    return bool(re.search(rf'"({keys})"\s*:', start, re.IGNORECASE))


@dataclass(frozen=True)
class LinesInput(InputFile):
    """One board a line."""

    def batches(self) -> Iterator[pa.Table]:
        for block in text_blocks(self.location):
            boards = list(filter(str.strip, block.lines()))
            yield pa.table([boards], schema=self.layout.schema)


@dataclass(frozen=True)
class GridsInput(InputFile):
    """Each board on several lines, one for each of its rows, as in the contest problems."""

    puzzle: Puzzle
    has_count: bool

    def grids(self, lines: Iterator[TextLine]) -> Iterator[BoardLines]:
        read = read_counted_grids if self.has_count else read_grids
        return read(self.puzzle, row_lines(self.puzzle, lines), self.location)

    def batches(self) -> Iterator[pa.Table]:
        grids = self.grids(numbered(text_blocks(self.location)))
        while boards := [grid.text for grid in islice(grids, BATCH_ROWS)]:
            yield pa.table([boards], schema=self.layout.schema)


def inspect_text(
    location: Location, puzzle: Puzzle, board_column: str | None, notify: Notify
) -> InputFile:
    with reading(location):
        if is_document(puzzle, text_start(location)):
            return inspect_json(location, puzzle, board_column, is_document=True)
        head = text_head(location)
        first = next((line.text.strip() for line in head if line.text.strip()), "")
        if not head:
            notify(f"{location} is empty.")
        if first.startswith("{") or suffix(location) in _JSON_SUFFIXES:
            return inspect_json(location, puzzle, board_column, is_document=False)
        return (
            _inspect_grids(location, puzzle, head, first)
            or inspect_delimited(location, puzzle, head, board_column, notify)
            or LinesInput(location, BOARDS_ONLY)
        )


def _inspect_grids(
    location: Location, puzzle: Puzzle, head: list[TextLine], first: str
) -> GridsInput | None:
    """A count such as 10110 looks like a row, so the reading under which more boards fit wins."""
    if puzzle.rows == 1 or is_board(puzzle, first):
        has_count = read_count(first) is not None and not is_board(puzzle, first)
        return GridsInput(location, BOARDS_ONLY, puzzle, True) if has_count else None
    counted, bare = (GridsInput(location, BOARDS_ONLY, puzzle, flag) for flag in (True, False))
    if any(is_board(puzzle, line.text) for line in head):
        return None
    if _count_fitting(bare, head) > _count_fitting(counted, head):
        return bare
    if read_count(first) is None and not _count_fitting(counted, head):
        return None
    if not _count_fitting(counted, head):
        _suggest_goal(counted, head)
    return counted


def _count_fitting(file: GridsInput, head: list[TextLine]) -> int:
    fitting = 0
    with suppress(UsageError):  # the head may end anywhere
        for grid in islice(file.grids(iter(head)), _GRIDS_TRIED):
            fitting += is_board(file.puzzle, grid.text)
    return fitting


def _suggest_goal(file: GridsInput, head: list[TextLine]) -> None:
    """With the wrong number of rows a board, every later message would mislead."""
    for name in GOALS:
        if _count_fitting(
            GridsInput(file.location, file.layout, Puzzle.from_goal(name), True), head
        ):
            raise UsageError(
                f"{file.location}: the boards do not fit the goal {file.puzzle.name}. "
                f"They fit --goal {name}."
            )
