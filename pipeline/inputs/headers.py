"""Where a text table's header is, below any title, and what separates its values."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from pipeline.inputs.columns import BOARD, name_key, roots
from pipeline.inputs.likeness import is_misspelt, looks_like_board
from pipeline.inputs.textfiles import TextLine
from solver.board.puzzle import Puzzle
from solver.board.spellings import is_board, to_ascii

_SEPARATORS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_SPACED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+')  # as R writes them


class Header(NamedTuple):
    line: int  # 0 if the rows start at once
    separator: str


def split_line(text: str, separator: str) -> list[str]:
    """The fields of a line that may not be CSV at all, so this never fails."""
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [text]


def is_excel_hint(line: TextLine) -> bool:
    return bool(_EXCEL_HINT.fullmatch(line.text))


def find_header(
    puzzle: Puzzle, head: list[TextLine], board_column: str | None, is_table: bool
) -> Header | None:
    """None for a file that is not a table. `is_table` is what the file's name says."""
    separators = _separators(head[0].text if head else "")
    value = re.compile(rf'[^\s"{re.escape(separators)}]')
    lines = [line for line in head if value.search(to_ascii(line.text)) and not is_excel_hint(line)]
    above, board = _split_at_field(lines, separators, lambda field: is_board(puzzle, field))
    wanted = set(map(name_key, roots(board_column or BOARD)))

    def is_meant_as_board(field: str) -> bool:
        examples = [puzzle.board_text, board or ""]
        return looks_like_board(field) or is_misspelt(field, examples) or is_board(puzzle, field)

    header = None
    for line in above:  # a title may be the word "board" too, so the last above the rows counts
        if header and any(map(is_meant_as_board, _fields(line, separators))):
            break
        for separator in _by_most_fields([line, *lines[len(above) :][:1]], separators):
            if wanted & set(map(name_key, split_line(line.text, separator))):
                header = Header(line.number, separator)
                break
        if header and board is None:
            break
    if header or not lines:
        return header
    # No line names the board column. If there are several columns, an error will list them.
    above, board = _split_at_field(lines, separators, is_meant_as_board)
    example = lines[0 if board is None else len(above)]
    separator = _by_most_fields([example], separators)[0]
    has_fields = len(split_line(example.text, separator)) > 1 and not is_board(puzzle, example.text)
    if not (is_table or (board is not None and has_fields and above)):
        return None
    return Header(above[0 if board is None else -1].number if above else 0, separator)


def _separators(first_line: str) -> str:
    if (hint := _EXCEL_HINT.fullmatch(first_line)) and hint[1] not in '"\0':
        return hint[1]
    return " " if _SPACED_NAMES.fullmatch(first_line) else _SEPARATORS


def _by_most_fields(lines: list[TextLine], separators: str) -> list[str]:
    return sorted(separators, key=lambda one: [-len(split_line(line.text, one)) for line in lines])


def _fields(line: TextLine, separators: str) -> list[str]:
    """Under any of the separators, or none."""
    fields = (field for separator in separators for field in split_line(line.text, separator))
    return list(dict.fromkeys([*fields, line.text]))


def _split_at_field(
    lines: list[TextLine], separators: str, is_wanted: Callable[[str], bool]
) -> tuple[list[TextLine], str | None]:
    """The lines above the first that has a wanted field, and that field."""
    for at, line in enumerate(lines):
        for field in filter(is_wanted, _fields(line, separators)):
            return lines[:at], field
    return lines, None
