"""Which puzzle each row of the inputs belongs to. docs/inputs.md has the rules."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import chain, filterfalse
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import UsageError
from pipeline.inputs.arrays import board_text, holds_boards, is_text
from pipeline.inputs.columns import GOAL, ROW_GOAL, ColumnPath, find_path, no_such_column
from pipeline.inputs.decoding import row_goal
from pipeline.inputs.files import SAMPLE_ROWS, InputFile, for_each
from pipeline.inputs.likeness import is_misspelt, looks_like_board
from pipeline.store.goals import Goals
from pipeline.terminal import Notify, counted
from solver.board.puzzle import GOALS, BoardError, Puzzle, split_rules
from solver.board.spellings import read_goal

MOST_GOALS_COUNTED = 10_000

_FEWEST_CELLS = 9  # a shorter list of ones and zeros is more likely a position or a label
_SIZE = re.compile(r"[0-9]+ ?[xX×] ?[0-9]+")  # a name such as 9x9
_NUMBER_OR_DATE = re.compile(r"[0-9]{1,8}(\.[0-9]*|/[0-9]{1,3})?|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2,4}")
# A name, rows, or nothing but the symbols of squares.
_MAY_BE_GOAL = rf"{'|'.join(GOALS)}|/.*/|^[^3-9ac-mo-vx-z]{{5,}}(\+|$)"


def default_puzzle(goal: str | None, files: Sequence[InputFile]) -> Puzzle:
    """`--goal`; else the one goal that files name; else classic."""
    named = {file.layout.named_goal: file.location for file in files if file.layout.named_goal}
    place = ""
    try:
        if goal is not None:
            return read_goal(goal)
        puzzles = set()
        for text, location in named.items():
            place = f"{location}: "
            puzzles.add(Puzzle.from_goal(text))
    except BoardError as error:
        raise UsageError(f"{place}{error}") from None
    return puzzles.pop() if len(puzzles) == 1 else Puzzle.from_goal("classic")


def settle_goals(
    files: Sequence[InputFile], default: Puzzle, is_given: bool, path: str | None, notify: Notify
) -> tuple[Goals, list[InputFile]]:
    """The inputs' goals, and the files, set up to read each row's goal where that is needed.

    `is_given` says that `default` came from --goal, and `path` is --goal-column.
    """
    columns = _named_columns(files, path) if path else _usual_columns(files, default)
    files = [file.with_layout(goal=column) for file, column in zip(files, columns, strict=True)]
    if not any(columns) and (is_given or len({f.layout.named_goal for f in files} - {None}) < 2):
        is_foreign = any(GOAL in file.layout.extra_keys for file in files)
        return Goals(default, foreign_column=is_foreign), files
    rows = _rows_by_goal(files, default, is_given)
    if is_given and (others := rows.total() - rows[default]):
        notify(
            f"--goal overrides the column {next(filter(None, columns)).name!r}, which differs in "
            f"{counted(others, 'row')}. Its values are kept as input_{GOAL}."
        )
        name = GOAL
        while any(name in file.layout.extra_keys for file in files):
            name = f"input_{name}"
        return Goals(default), [file.with_layout(goal_kept_as=name) for file in files]
    if len(rows) <= 1 and None not in rows:
        return Goals(next(filter(None, rows), default)), files
    counts = {puzzle: count for puzzle, count in rows.most_common() if puzzle}
    mixed = Goals(default, mixed=True, counts=counts)
    return mixed, [file.with_layout(goal_kept_as=ROW_GOAL) for file in files]


def _named_columns(files: Sequence[InputFile], path: str) -> list[ColumnPath | None]:
    columns = [find_path(file.layout.full_schema, path, file.location) for file in files]
    for file, column in zip(files, columns, strict=True):
        if column and (column == file.layout.board or not holds_boards(column.type)):
            raise UsageError(
                f"{file.location}: the column {column.name!r} cannot be --goal-column, since it "
                f"holds {'the boards' if column == file.layout.board else column.type}"
            )
    if not any(column and file.has(column) for file, column in zip(files, columns, strict=True)):
        raise no_such_column(files[0].location, path, "--goal-column", files[0].layout.extra_schema)
    return columns


def _usual_columns(files: Sequence[InputFile], default: Puzzle) -> list[ColumnPath | None]:
    """Each file's column `goal`; or, if the board is nested as `doc.board`, its `doc.goal`."""
    own = [_column_at(file, GOAL) for file in files]
    nested = [_column_at(file, _nested_goal_path(file.layout.board)) for file in files]
    own_hold, nested_hold = (_hold_goals(files, each, default) for each in (own, nested))
    if not nested_hold:
        return [None] * len(files) if own_hold is False else own
    return [(top if own_hold else None) or inner for top, inner in zip(own, nested, strict=True)]


def _nested_goal_path(board: ColumnPath) -> str | None:
    record = board.name.rpartition(".")[0]
    return f"{record}.{GOAL}" if record else None


def _column_at(file: InputFile, path: str | None) -> ColumnPath | None:
    column = find_path(file.layout.extra_schema, path, file.location) if path else None
    return column if column and holds_boards(column.type) else None


def _hold_goals(
    files: Sequence[InputFile], columns: Sequence[ColumnPath | None], default: Puzzle
) -> bool | None:
    """Whether any value in the columns is a goal, or was meant as one. None if they are empty.

    A faulty goal counts, or its rows would be solved for another.
    """
    others: set[str] = set()
    for file, column in zip(files, columns, strict=True):
        if column is None or not (texts := _first_texts(file, column)):
            continue
        if any(_is_goal(default, text) for text in chain(texts, _possible_goals(file, column))):
            return True
        if new := [text for text in texts if text not in others][: SAMPLE_ROWS - len(others)]:
            boards = [default.board_text, *_first_texts(file, file.layout.board)[:1]]
            if any(_is_faulty_goal(default, text, boards) for text in new):
                return True
            others.update(new)
    return False if others else None


def _is_faulty_goal(default: Puzzle, text: str, boards: list[str]) -> bool:
    board = split_rules(text)[0].strip()
    if board and _is_goal(default, board):
        return True
    if _NUMBER_OR_DATE.fullmatch(board):
        return False
    is_name = _SIZE.fullmatch(board) or get_close_matches(board[:40].lower(), GOALS, cutoff=0.75)
    is_board = len(board) >= _FEWEST_CELLS and looks_like_board(board)
    return bool(is_name) or is_board or is_misspelt(board, boards)


def _possible_goals(file: InputFile, column: ColumnPath) -> Iterator[str]:
    """Of a whole column. Arrow sifts it, since it may hold millions of different values."""
    for values in file.values(column):
        texts = pc.unique(board_text(values))
        sifted = texts.filter(pc.match_substring_regex(texts, _MAY_BE_GOAL, ignore_case=True))
        yield from filterfalse(_NUMBER_OR_DATE.fullmatch, sifted.to_pylist())


def _first_texts(file: InputFile, column: ColumnPath) -> list[str]:
    filled = (list(filter(str.strip, _count_texts(values))) for values in file.values(column))
    return next(filter(None, filled), [])[:SAMPLE_ROWS]


def _is_goal(default: Puzzle, text: str) -> bool:
    return isinstance(row_goal(default, text), Puzzle)


def goal_column_fault(files: Sequence[InputFile], default: Puzzle) -> str | None:
    """Why a column of goals gave none, for when no board fits."""
    for file in files:
        nested = _nested_goal_path(file.layout.board)
        column = file.layout.goal or _column_at(file, GOAL) or _column_at(file, nested)
        texts = _first_texts(file, column) if column else []
        if column and texts and not any(_is_goal(default, text) for text in texts):
            cause = row_goal(default, texts[0])
            return f"{file.location}: the column {column.name!r} holds no goal: {cause}"
    return None


def _count_texts(values: pa.Array | pa.ChunkedArray) -> dict[str, int]:
    texts, counts = pc.value_counts(
        values if is_text(values.type) else board_text(values)
    ).flatten()
    rows = Counter[str]()
    for text, count in zip(board_text(texts).to_pylist(), counts.to_pylist(), strict=True):
        rows[text or ""] += count
    return rows


def _rows_by_goal(
    files: Sequence[InputFile], default: Puzzle, is_given: bool
) -> Counter[Puzzle | None]:
    """The rows of each goal. Under None are invalid goals, and those too rare to be counted."""
    rows = Counter[Puzzle | None]()
    for file, texts in zip(files, for_each(_rows_by_text, files), strict=True):
        named = "" if is_given else file.layout.named_goal or ""
        for text, count in texts.items():
            goal = None if text is None else row_goal(default, text if text.strip() else named)
            rows[goal if isinstance(goal, Puzzle) else None] += count
        _keep_commonest(rows)
    return rows


def _rows_by_text(file: InputFile) -> Counter[str | None]:
    if file.layout.goal is None:
        return +Counter[str | None]({"": file.count_rows()})
    rows = Counter[str | None]()
    for values in file.values(file.layout.goal):
        rows.update(_count_texts(values))
        _keep_commonest(rows)
    return rows


def _keep_commonest(rows: Counter[Any]) -> None:
    if len(rows) > MOST_GOALS_COUNTED:
        for key, _ in rows.most_common()[MOST_GOALS_COUNTED:]:
            rows[None] += rows.pop(key) if key is not None else 0
