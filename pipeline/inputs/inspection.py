"""A first look at the inputs, which finds every fault that can be found before work starts."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from pipeline import terminal
from pipeline.errors import UsageError
from pipeline.inputs.columns import shared_schema
from pipeline.inputs.discovery import PARQUET_SUFFIXES, Found, discover, suffix
from pipeline.inputs.files import SAMPLE_ROWS, InputFile, reading
from pipeline.inputs.parquet import MAGIC, ParquetInput, inspect_parquet
from pipeline.inputs.source import InputRows, stage
from pipeline.inputs.text import inspect_text
from pipeline.store.locations import Location, PathLike
from solver.board.puzzle import BoardError, Puzzle
from solver.board.spellings import board_fault, fitting_goal, is_board

Places = PathLike | Location | Iterable[PathLike | Location]

_S3_THREADS = 16  # each file costs a few round trips
_HASH_BLOCK = 2**22

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Inputs:
    puzzle: Puzzle
    schema: pa.Schema  # of every table that is read: the board as text, then the other columns
    _files: tuple[InputFile, ...]

    @property
    def files(self) -> list[Location]:
        return [file.location for file in self._files]

    @property
    def extra_schema(self) -> pa.Schema:
        return self.schema.remove(0)

    @cached_property
    def fingerprints(self) -> list[dict[str, Any]]:
        """A hash of every byte: a board can change while a file's size and footer stay."""
        return _for_each(_fingerprint, self._files, self.files)

    def batches(self) -> Iterator[pa.Table]:
        for file in self._files:
            yield from file.tables(self.schema)

    def stage(self, folder: Location) -> InputRows:
        return stage(self._files, self.schema, folder)


def inspect_inputs(
    inputs: Places,
    *,
    goal: str | None = None,
    board_column: str | None = None,
    s3_endpoint: str | None = None,
    notify: terminal.Notify = terminal.notify,
) -> Inputs:
    """Find the files and their columns, settle the puzzle, and check that the boards fit it."""
    places = [inputs] if isinstance(inputs, str | os.PathLike | Location) else list(inputs)
    if not places:
        raise UsageError("no input was given")
    found = [file for place in places for file in discover(Location.of(place, s3_endpoint), notify)]
    locations = [file.location for file in found]
    parquet = _for_each(lambda at: _inspect_if_parquet(at, board_column), locations, locations)
    puzzle = _settle_puzzle(goal, [file for file in parquet if file])
    files = tuple(
        _in_folder(file or inspect_text(where.location, puzzle, board_column, notify), where)
        for file, where in zip(parquet, found, strict=True)
    )
    inspected = Inputs(puzzle, shared_schema((file.location, file.layout) for file in files), files)
    _check_some_board_fits(inspected)
    return inspected


def _for_each(
    work: Callable[[_Item], _Result], items: Sequence[_Item], locations: Sequence[Location]
) -> list[_Result]:
    if not any(location.on_s3 for location in locations):
        return list(map(work, items))
    pool = ThreadPoolExecutor(_S3_THREADS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _inspect_if_parquet(location: Location, board_column: str | None) -> ParquetInput | None:
    with reading(location):
        if suffix(location) not in PARQUET_SUFFIXES:
            with location.open() as file:
                if file.read(len(MAGIC)) != MAGIC:
                    return None
        return inspect_parquet(location, board_column)


def _in_folder(file: InputFile, where: Found) -> InputFile:
    return replace(file, layout=replace(file.layout, folder_values=where.folder_values))


def _settle_puzzle(goal: str | None, files: list[ParquetInput]) -> Puzzle:
    named = {file.goal: file.location for file in reversed(files) if file.goal is not None}
    if goal is None and len(named) > 1:
        rivals = " and ".join(f"{place} is for {text[:200]}" for text, place in named.items())
        raise UsageError(f"the inputs are for different goals: {rivals}. Choose one with --goal.")
    try:
        return Puzzle.from_goal(next(iter(named), "classic") if goal is None else goal)
    except BoardError as error:
        place = f"{next(iter(named.values()))}: " if goal is None else ""
        raise UsageError(f"{place}{error}") from None


def _fingerprint(file: InputFile) -> dict[str, Any]:
    with reading(file.location), file.location.open() as stream:
        size, buffered = stream.size(), io.BufferedReader(stream, _HASH_BLOCK)
        digest = hashlib.file_digest(buffered, "sha256")
    return {
        "path": str(file.location),
        "bytes": size,
        "sha256": digest.hexdigest(),
        "board_column": file.layout.schema.names[file.layout.board],
    }


def _check_some_board_fits(inputs: Inputs) -> None:
    texts = (text.as_py() or "" for table in inputs.batches() for text in table[0])
    sample = list(islice(texts, SAMPLE_ROWS))
    if not sample or any(is_board(inputs.puzzle, text) for text in sample):
        return
    example = next(filter(None, sample), "")
    fitting = fitting_goal(example)
    advice = f"It fits --goal {fitting}." if fitting else "For another puzzle, give --goal."
    raise UsageError(
        f"{inputs.files[0]}: no board in the first {terminal.counted(len(sample), 'row')} fits "
        f"the goal {inputs.puzzle.name}. One is {example[:100]!r}: "
        f"{board_fault(inputs.puzzle, example)}. {advice}"
    )
