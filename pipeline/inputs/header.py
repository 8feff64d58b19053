"""Where the header of a CSV or TSV file is, and what separates its fields."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from pipeline.inputs.columns import BOARD
from pipeline.inputs.paths import name_key, roots
from pipeline.inputs.textfiles import Line
from solver.board.puzzle import Puzzle
from solver.board.spellings import MAX_BOARD_TEXT, is_board, to_ascii

SEPARATORS = ",;\t|"

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BOARD_LIKE = re.compile(
    r"(?=.*[01Nn])(?:[01*#._ ]{5,}|(?=.*[/*])(?:[01*#._ /]+|[\dNn/]*[Nn][\dNn/]*))"
    r"|(?=.*[BW♘♞])(?=.*/)[BW♘♞*#._ /]+"
)


class Header(NamedTuple):
    line: int  # 0 if the rows start at once
    separator: str


def split_line(text: str, separator: str) -> list[str]:
    """Leniently, for a look at a line that may be anything."""
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [text]


def is_hint(line: Line) -> bool:
    return bool(_EXCEL_HINT.fullmatch(line.text))


def find_header(
    puzzle: Puzzle, head: list[Line], board_column: str | None, is_table: bool
) -> Header | None:
    """None for a file that is not a table. `is_table` is what the file's name says."""
    hint = _EXCEL_HINT.fullmatch(head[0].text) if head else None
    separators = hint[1] if hint and hint[1] not in '"\0' else SEPARATORS
    value = re.compile(rf'[^\s"{re.escape(separators)}]')
    lines = [line for line in head if value.search(to_ascii(line.text)) and not is_hint(line)]
    above, first_row = _split_at_cell(lines, separators, lambda cell: is_board(puzzle, cell))
    wanted = set(map(name_key, roots(board_column or BOARD)))
    # A title may be the word "board" too, so of the lines above the boards the last one counts.
    for line in reversed(above) if first_row else above:
        for separator in _likeliest(line, separators):
            if wanted & set(map(name_key, split_line(line.text, separator))):
                return Header(line.number, separator)
    return _unnamed_header(puzzle, lines, separators, is_table) if lines else None


def looks_like_board(text: str) -> bool:
    """Roughly: a faulty board, or one of another puzzle, is still not a header or a note."""
    return len(text) <= MAX_BOARD_TEXT and bool(_BOARD_LIKE.fullmatch(to_ascii(text)))


def _unnamed_header(
    puzzle: Puzzle, lines: list[Line], separators: str, is_table: bool
) -> Header | None:
    """No line names the column: it is the only one, or an error will list what there is."""
    above, first_row = _split_at_cell(
        lines, separators, lambda cell: looks_like_board(cell) or is_board(puzzle, cell)
    )
    example = first_row or lines[0]
    separator = _likeliest(example, separators)[0]
    has_fields = len(split_line(example.text, separator)) > 1 and not is_board(puzzle, example.text)
    if not (is_table or (first_row and has_fields and above)):
        return None
    return Header(above[-1 if first_row else 0].number if above else 0, separator)


def _likeliest(line: Line, separators: str) -> list[str]:
    return sorted(separators, key=lambda separator: -len(split_line(line.text, separator)))


def _split_at_cell(
    lines: list[Line], separators: str, is_wanted: Callable[[str], bool]
) -> tuple[list[Line], Line | None]:
    """The first line with such a cell, after those above it."""
    for at, line in enumerate(lines):
        cells = {cell for separator in separators for cell in split_line(line.text, separator)}
        if any(map(is_wanted, cells | {line.text})):
            return lines[:at], line
    return lines, None
