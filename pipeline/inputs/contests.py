"""The two contest problems: their input, a count and then a line a row, and their answers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.inputs.textfiles import TextLine, at_line
from pipeline.terminal import counted
from solver.board.puzzle import Puzzle
from solver.board.spellings import to_ascii

_END_OF_FILE = "\x1a"  # DOS's mark, still found in old test data


@dataclass(frozen=True)
class Contest:
    empty_square: str
    max_length: int
    solved: str
    unsolved: str

    def answer(self, length: int | None) -> str:
        return self.unsolved if length is None else self.solved.format(length)


CONTESTS = {
    "scoi": Contest("*", 15, "{}", "-1"),
    "uva": Contest(" ", 10, "Solvable in {} move(s).", "Unsolvable in less than 11 move(s)."),
}


class BoardLines(NamedTuple):
    """A board written a line a row."""

    lines: list[TextLine]

    @property
    def text(self) -> str:
        return "/".join(line.text for line in self.lines)


def read_count(text: str) -> int | None:
    digits = re.fullmatch(r"[0-9]{1,18}", to_ascii(text).strip())
    return int(digits[0]) if digits else None


def row_lines(puzzle: Puzzle, lines: Iterable[TextLine]) -> Iterator[TextLine]:
    """The count and the rows, a line each. A row of spaces counts where the puzzle can have one."""
    empty_row = " " * puzzle.columns if puzzle.counts[2] >= puzzle.columns else None
    for number, raw in lines:
        text = to_ascii(raw).rstrip(_END_OF_FILE)
        words = text.split()
        rows = words[1:] if len(words) > 1 and read_count(words[0]) else words
        if len(words) > 1 and all(len(row) == puzzle.columns for row in rows):
            yield from (TextLine(number, word) for word in words)  # as scanf would read them
        elif len(words) == puzzle.columns == len("".join(words)):
            yield TextLine(number, "".join(words))
        elif words or (empty_row and text.startswith(empty_row)):
            yield TextLine(number, text)


def read_grids(puzzle: Puzzle, rows: Iterable[TextLine], name: object) -> Iterator[BoardLines]:
    """The boards in the output of `row_lines`."""
    lines: list[TextLine] = []
    for number, text in rows:
        lines.append(TextLine(number, _as_row(text, puzzle.columns)))
        if len(lines) == puzzle.rows:
            yield BoardLines(lines)
            lines = []
    if lines:
        cause = f"the input ends after {len(lines)} of this board's {puzzle.rows} rows"
        raise at_line(name, lines[0].number, cause)


def read_counted_grids(
    puzzle: Puzzle, rows: Iterator[TextLine], name: object
) -> Iterator[BoardLines]:
    """The boards after a count, which must be right: a wrong one means that lines were lost."""
    first = next(rows, TextLine(1, ""))
    count = read_count(first.text)
    if count is None:
        found = repr(first.text[:40]) if first.text else "nothing"
        raise at_line(name, first.number, f"expected the number of boards, but found {found}")
    seen = 0
    for seen, grid in enumerate(read_grids(puzzle, rows, name), 1):
        if seen > count:
            cause = f"this is board {seen:,}, but line {first.number} announces only {count:,}"
            raise at_line(name, grid.lines[0].number, cause)
        yield grid
    if seen < count:
        cause = f"{counted(count, 'board')} announced, but the input ends after {seen:,}"
        raise at_line(name, first.number, cause)


def _as_row(text: str, columns: int) -> str:
    """Spaces that end a line come and go, but a leading one is a square unless it cannot be."""
    core = text.strip()
    if len(core) == columns:
        return core
    if len(core) < columns and any(mark in core for mark in "*._"):
        return text.rstrip()  # its empty squares are not spaces, so it is just short
    return text.rstrip().ljust(columns)
