"""Where the header of a CSV or TSV file is, and what separates its fields."""

import csv
import re
from typing import NamedTuple

from pipeline.inputs.columns import BOARD, name_key
from pipeline.textfiles import Line
from solver.dialects import is_board, to_ascii
from solver.puzzle import Puzzle

SEPARATORS = ",;\t|"

_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BOARD_LIKE = re.compile(r"(?=.*[01])[01*#._ /]{9,}")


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
    lines = [line for line in head if line.text.strip(separators + ' "') and not is_hint(line)]
    first_row = next((line for line in lines if _holds_board(puzzle, line, separators)), None)
    above = [line for line in lines if first_row is None or line.number < first_row.number]
    # A title may be the word "board" too, so of the lines above the boards the last one counts.
    for line in reversed(above) if first_row else above:
        for separator in _likeliest(line, separators):
            if name_key(board_column or BOARD) in map(name_key, split_line(line.text, separator)):
                return Header(line.number, separator)
    if not lines:
        return None
    separator = _likeliest(first_row or lines[0], separators)[0]
    has_fields = (
        first_row is not None
        and len(split_line(first_row.text, separator)) > 1
        and not is_board(puzzle, first_row.text)
    )
    if not (is_table or has_fields):
        return None
    # No line names the column, so it is the only one, or the error will list what there is.
    if not above:
        return Header(0, separator)
    return Header(above[-1 if first_row else 0].number, separator)


def _likeliest(line: Line, separators: str) -> list[str]:
    return sorted(separators, key=lambda separator: -len(split_line(line.text, separator)))


def _holds_board(puzzle: Puzzle, line: Line, separators: str) -> bool:
    """Roughly, since a faulty board or one of another puzzle is still not a header."""
    cells = {cell for separator in separators for cell in split_line(line.text, separator)}
    return any(
        is_board(puzzle, cell) or _BOARD_LIKE.fullmatch(to_ascii(cell))
        for cell in cells | {line.text}
    )
