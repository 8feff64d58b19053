"""A first look at the inputs, which finds every fault that can be found before work starts."""

import glob
import hashlib
import io
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import pyarrow as pa

from pipeline import terminal
from pipeline.errors import UsageError
from pipeline.inputs.columns import (
    BOARD,
    GOAL,
    ROW_GOAL,
    ColumnPath,
    Layout,
    find_path,
    no_such_column,
    shared_schema,
)
from pipeline.inputs.decoding import Decoded, decode_rows, row_goal
from pipeline.inputs.discovery import FoundFile, discover, locate
from pipeline.inputs.files import SAMPLE_ROWS, InputFile, for_each, holds_any, reading
from pipeline.inputs.formats import inspect_binary, inspect_text
from pipeline.inputs.goals import default_puzzle, goal_column_fault, settle_goals
from pipeline.inputs.lakes.reading import LakeInput, inspect_table_file
from pipeline.inputs.likeness import looks_like_board
from pipeline.inputs.source import InputRows, stage
from pipeline.inputs.tables import frame_input, is_frame
from pipeline.store.goals import Goals
from pipeline.store.locations import Location, PathLike
from solver.board.puzzle import Puzzle
from solver.board.spellings import board_fault, fitting_goal, is_board

Places = PathLike | Location | Iterable[PathLike | Location]

_HASH_BLOCK, _FILES_SIZED = 2**22, 4
_OWN_FIRST_COLUMNS = (  # how the columns of a run and of a dataset start
    ["row", BOARD, "status", "length", "moves", "lower_bound"],
    [BOARD, "length", "moves", "optimal_solutions"],
)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """Files or a frame that have been inspected, and can be read as one table."""

    goals: Goals
    schema: pa.Schema  # the board as text, the other columns, and ROW_GOAL if goals are mixed
    places: list[str]  # as they were named
    _files: Sequence[InputFile]

    @property
    def files(self) -> list[Location]:
        return [file.location for file in self._files]

    @property
    def size(self) -> int:
        """In bytes, judged by the first few files: on S3 each costs a request."""
        sizes = [file.info().size or 0 for file in self.files[:_FILES_SIZED]]
        return sum(sizes) * len(self._files) // len(sizes)

    @property
    def name(self) -> str:
        return str(self._files[0].location)

    @property
    def has_tables(self) -> bool:
        return any(isinstance(file, LakeInput) for file in self._files)

    @property
    def layouts(self) -> list[Layout]:
        return [file.layout for file in self._files]

    @property
    def extra_schema(self) -> pa.Schema:
        return pa.schema([field for field in self.schema.remove(0) if field.name != ROW_GOAL])

    @property
    def own_lengths(self) -> bool:
        """Whether every `length` is from a run or a dataset, and for the goal that its row has."""
        labelled = [layout for layout in self.layouts if "length" in layout.extra_keys]
        return bool(labelled) and all(map(self._is_own_output, labelled))

    def _is_own_output(self, layout: Layout) -> bool:
        if not any(layout.schema.names[: len(start)] == start for start in _OWN_FIRST_COLUMNS):
            return False
        if layout.board.name != BOARD or (layout.goal and layout.goal.name != GOAL):
            return False
        if layout.goal and "status" in layout.extra_keys and "upper_bound" not in layout.extra_keys:
            return False  # the first release passed a goal column through without heeding it
        if layout.named_goal is None:  # as in a run of several goals
            return self.goals.mixed and layout.goal is not None
        return self.goals.mixed or layout.named_goal == self.goals.text

    @cached_property
    def fingerprints(self) -> list[dict[str, Any]]:
        """A hash of every byte: a board can change while a file's size and footer stay."""
        return list(for_each(_fingerprint, self._files))

    def find(self, path: str) -> ColumnPath | None:
        """The column at a path, among those that pass through to the output."""
        column = find_path(self.extra_schema, path, self.name)
        if column and column.steps and not holds_any(map(column.of, self.batches())):
            return None
        return column

    def column(self, path: str, flag: str) -> ColumnPath:
        if column := self.find(path):
            return column
        raise no_such_column(self.name, path, flag, self.extra_schema)

    def batches(self) -> Iterator[pa.Table]:
        for file in self._files:
            yield from file.tables(self.schema)

    def decode(self, batch: pa.Table) -> Decoded:
        return decode_rows(self.goals.default, batch)

    def table(self) -> pa.Table:
        return pa.concat_tables(list(self.batches()) or [pa.Table.from_batches([], self.schema)])

    def stage(self, folder: Location) -> InputRows:
        return stage(self._files, self.schema, folder)


def inspect_inputs(
    inputs: Places,
    *,
    goal: str | None = None,
    board_column: str | None = None,
    goal_column: str | None = None,
    s3_endpoint: str | None = None,
    first: Sequence[str] = (),
    others: bool = True,
    notify: terminal.Notify = terminal.notify,
) -> Inputs:
    """Find the files and their columns, settle the goals, and check that the boards fit them.

    Files whose paths are in `first` come first, in that order; without `others`, they are all.
    """
    places = [locate(place, s3_endpoint) for place in _as_places(inputs)]
    found = _in_order(discover(places, board_column, notify), first, others)
    if not found:
        raise UsageError(f"{first[0]} does not exist")
    typed = list(for_each(lambda file: _inspect_unless_text(file, board_column), found))
    puzzle = default_puzzle(goal, [file for file in typed if file])
    files = [
        (file or inspect_text(where.location, puzzle, board_column, notify)).with_layout(
            partition_values=where.partition_values
        )
        for file, where in zip(typed, found, strict=True)
    ]
    goals, files = settle_goals(files, puzzle, goal is not None, goal_column, notify)
    checked = _checked(goals, files, list(map(str, places)))
    _check_some_board_fits(checked, is_goal_named=bool(goal or goal_column))
    return checked


def inspect_frame(
    data: Any,
    *,
    goal: str | None = None,
    board_column: str | None = None,
    goal_column: str | None = None,
    notify: terminal.Notify = terminal.notify,
) -> Inputs:
    """The same for boards in memory. These may all be invalid, as in any batch of a stream."""
    frame = frame_input(data, board_column)
    puzzle = default_puzzle(goal, [frame])
    return _checked(*settle_goals([frame], puzzle, goal is not None, goal_column, notify), [])


def _checked(goals: Goals, files: Sequence[InputFile], places: list[str]) -> Inputs:
    schema = shared_schema((file.location, file.layout) for file in files)
    for file in files:  # a path that no row has is a typing error, not a column of invalid boards
        if file.layout.board.steps and not file.has(file.layout.board) and file.count_rows():
            board, others = file.layout.board.name, file.layout.extra_schema
            raise no_such_column(file.location, board, "--board-column", others)
    return Inputs(goals=goals, schema=schema, places=places, _files=files)


def _as_places(inputs: Any) -> list[PathLike | Location]:
    is_many = isinstance(inputs, Iterable) and not (isinstance(inputs, str) or is_frame(inputs))
    places = list(inputs) if is_many else [inputs]
    if not places:
        raise UsageError("no input was given")
    for place in places:
        if _is_data_not_path(place):
            given = repr(place[:100]) if isinstance(place, str) else f"a {type(place).__name__}"
            raise UsageError(
                f"an input is a file, a folder or a pattern, not {given}. For boards in memory use "
                "pipeline.solve_table or grade_table; `knightshift show` solves a single one."
            )
    return places


def _is_data_not_path(place: object) -> bool:
    if not isinstance(place, str):
        return not isinstance(place, os.PathLike | Location)
    # A board can pass for a pattern.
    return bool(looks_like_board(place) or fitting_goal(place)) and not glob.glob(place)


def _in_order(found: list[FoundFile], first: Sequence[str], others: bool) -> list[FoundFile]:
    """A file that is named twice is read twice, so each entry of `first` places one file."""
    positions = defaultdict[str, deque[int]](deque)
    for position, path in enumerate(first):
        positions[path].append(position)
    placed, rest = {}, []
    for file in found:
        if free := positions[str(file.location)]:
            placed[free.popleft()] = file
        else:
            rest.append(file)
    return [placed[position] for position in sorted(placed)] + (rest if others else [])


def _inspect_unless_text(file: FoundFile, board_column: str | None) -> InputFile | None:
    with reading(file.location):
        if file.in_table:
            return inspect_table_file(file.location, file.in_table, board_column)
        return inspect_binary(file.location, board_column, file.partition_values)


def _fingerprint(file: InputFile) -> dict[str, Any]:
    with reading(file.location), file.location.open() as stream:
        size, buffered = stream.size(), io.BufferedReader(stream, _HASH_BLOCK)
        digest = hashlib.file_digest(buffered, "sha256")
    return {
        "path": str(file.location),
        "bytes": size,
        "sha256": digest.hexdigest(),
        "board_column": file.layout.board.name,
        **file.beyond_bytes(),
    }


def _check_some_board_fits(inputs: Inputs, is_goal_named: bool) -> None:
    sample: list[tuple[str, Puzzle]] = []
    for text, puzzle in islice(_boards_with_goals(inputs), SAMPLE_ROWS):
        if is_board(puzzle, text):
            return
        sample.append((text, puzzle))
    if not is_goal_named and (fault := goal_column_fault(inputs._files, inputs.goals.default)):
        unfit = f"Nor do the boards fit the goal {inputs.goals.default.name}."
        raise UsageError(f"{fault}. {unfit if sample else 'Correct it, or give --goal.'}")
    if not sample:
        return
    example, puzzle = max(sample, key=lambda row: bool(row[0]))
    fitting = fitting_goal(example)
    advice = f"It fits --goal {fitting}." if fitting else "For another puzzle, give --goal."
    raise UsageError(
        f"{inputs.name}: no board in the first {terminal.counted(len(sample), 'row')} fits "
        f"{'its' if inputs.goals.mixed else 'the'} goal {puzzle.name}. One is {example[:100]!r}: "
        f"{board_fault(puzzle, example)}. {advice}"
    )


def _boards_with_goals(inputs: Inputs) -> Iterator[tuple[str, Puzzle]]:
    for table in inputs.batches():
        for at, board in enumerate(table[0]):
            named = table[ROW_GOAL][at].as_py() if inputs.goals.mixed else None
            goal = row_goal(inputs.goals.default, named)
            if isinstance(goal, Puzzle):
                yield board.as_py() or "", goal
