"""Answers to the two contest problems. Imports neither Ray nor Arrow, so that it starts at once."""

import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from pipeline.inputs.contests import BoardLines, Contest, read_counted_grids, row_lines
from pipeline.inputs.textfiles import at_line, numbered, read_blocks
from solver.board.puzzle import BoardError, Puzzle
from solver.board.spellings import read_board
from solver.results import Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings


def judge(contest: Contest, stream: IO[bytes], name: str) -> Iterator[str]:
    """A line for each board. All are read first, so that a malformed input gets no answer."""
    puzzle = Puzzle.from_goal("classic")
    lines = row_lines(puzzle, numbered(read_blocks(stream, name)))
    grids = read_counted_grids(puzzle, lines, name)
    boards = np.fromiter((_board(puzzle, contest, grid, name) for grid in grids), (np.int64, 2))
    # Within the caps the simplest search is quick enough, and much the quickest to compile.
    settings = SearchSettings("misplaced", memory=0, timeout=0, max_length=contest.max_length)
    for results in Searcher(puzzle, settings).stream(boards):
        for status, length in zip(results.status.tolist(), results.length.tolist(), strict=True):
            yield contest.answer(length if status == Status.SOLVED else None)


def _board(puzzle: Puzzle, contest: Contest, grid: BoardLines, name: str) -> tuple[int, int]:
    # A row's last square may be a space that was lost, but only if the board lacks its empty one.
    may_end_in_space = contest.empty_square == " " and len(re.findall("[*._ ]", grid.text)) == 1
    for number, row in grid.lines:
        if stray := re.search("[^01*._ ]", row):
            expected = f"0, 1 or {contest.empty_square!r}"
            raise at_line(name, number, f"{stray[0]!r} is not a square; a square is {expected}")
        if (size := len(row if may_end_in_space else row.rstrip())) != puzzle.columns:
            raise at_line(name, number, f"the row has {size} squares, not {puzzle.columns}")
    try:
        return read_board(puzzle, grid.text)
    except BoardError as error:
        first, last = grid.lines[0].number, grid.lines[-1].number
        raise at_line(name, first, f"from here to line {last}, {error}") from None
