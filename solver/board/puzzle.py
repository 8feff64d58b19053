"""A puzzle: its grid, its knights and its goal.

Cells are numbered row by row from the top left. A *set* of cells is an integer with one bit a
cell, and a *board* is two sets: the white knights, then the black ones. In arrays the sets are
int64, so cell 63 is the sign bit.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import comb

import numpy as np
from numpy.typing import NDArray

Boards = NDArray[np.int64]  # one row a board, indexed by colour

WHITE, BLACK = 0, 1
MAX_CELLS, MAX_COLUMNS = 64, 26

GOALS = {
    "classic": "11111/01111/00*11/00001/00000",
    "6x6": "111111/011111/001111/000*11/000001/000000",
    "7x7": "1111111/0111111/0011111/000*111/0000011/0000001/0000000",
    "8x8": "11111111/01111111/00111111/00011111/0000*111/00000011/00000001/00000000",
    "guarini": "0*0/***/1*1",
    "six-knights": "000/***/***/111",
}

# Rows down and columns right. Direction 7 - d is the reverse of direction d.
JUMPS = ((-2, -1), (-2, 1), (-1, -2), (-1, 2), (1, -2), (1, 2), (2, -1), (2, 1))


class BoardError(ValueError):
    """The text is not a goal, or not a board of the puzzle."""


def signed(cells: int) -> int:
    """A set as it is held in an int64."""
    return (cells + 2**63) % 2**64 - 2**63


def members(cells: int) -> list[int]:
    return [cell for cell in range(MAX_CELLS) if cells >> cell & 1]


def _cells_holding(text: str, symbols: str) -> int:
    flat = text.replace("/", "")
    return signed(sum(1 << cell for cell, symbol in enumerate(flat) if symbol in symbols))


def _check_symbols(text: str) -> None:
    for position, symbol in enumerate(text, 1):
        if symbol not in "01*#/":
            raise BoardError(f"character {position} is {symbol!r}; a square is 0, 1, * or #")


@dataclass(frozen=True)
class Puzzle:
    """Everything that a goal defines. Make one with `from_goal`."""

    goal: str

    @staticmethod
    @lru_cache(maxsize=64)
    def from_goal(goal: str) -> "Puzzle":
        """The puzzle of a named goal, or of any board text."""
        text = GOALS.get(goal.strip().lower(), goal.strip())
        if not text or not set(text) <= set("01*#/"):
            raise BoardError(
                f"the goal {goal[:100]!r} is neither one of {', '.join(GOALS)} "
                "nor a board of 0, 1, * and # with / between its rows"
            )
        rows = text.split("/")
        for number, row in enumerate(rows, 1):
            if not row or len(row) != len(rows[0]):
                expected = f", but row 1 has {len(rows[0])}" if number > 1 else ""
                raise BoardError(f"row {number} of the goal has {len(row)} cells{expected}")
        if len(rows) * len(rows[0]) > MAX_CELLS or len(rows[0]) > MAX_COLUMNS:
            raise BoardError(
                f"the goal has {len(rows)} rows of {len(rows[0])} cells; "
                f"the limits are {MAX_CELLS} cells and {MAX_COLUMNS} columns"
            )
        if "*" not in text:
            raise BoardError("the goal has no empty square (*)")
        return Puzzle(text)

    @property
    def name(self) -> str:
        """What `--goal` would be given: the goal's name if it has one, else its text."""
        return next((name for name, text in GOALS.items() if text == self.goal), self.goal)

    @cached_property
    def grid(self) -> "Puzzle":
        """The same squares with no knights, for all that goals of one shape can share."""
        return Puzzle(self.goal.replace("0", "*").replace("1", "*"))

    @cached_property
    def rows(self) -> int:
        return self.goal.count("/") + 1

    @cached_property
    def columns(self) -> int:
        return len(self.goal.partition("/")[0])

    @cached_property
    def squares(self) -> int:
        """The set of cells that exist."""
        return _cells_holding(self.goal, "01*")

    @cached_property
    def goal_board(self) -> tuple[int, int]:
        return _cells_holding(self.goal, "0"), _cells_holding(self.goal, "1")

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """How many white knights, black knights and empty squares a board has."""
        return self.goal.count("0"), self.goal.count("1"), self.goal.count("*")

    @property
    def state_count(self) -> int:
        """How many boards there are, solvable or not."""
        whites, blacks, empties = self.counts
        return comb(whites + blacks + empties, empties) * comb(whites + blacks, blacks)

    def square_name(self, cell: int) -> str:
        row, column = divmod(cell, self.columns)
        return f"{chr(ord('a') + column)}{self.rows - row}"

    def landing(self, cell: int, direction: int) -> int | None:
        """Where a knight lands, or None if that is off the board."""
        row = cell // self.columns + JUMPS[direction][0]
        column = cell % self.columns + JUMPS[direction][1]
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            return None
        target = row * self.columns + column
        return target if self.squares >> cell & self.squares >> target & 1 else None

    def parse(self, text: str) -> tuple[int, int]:
        """The board written in the strict notation; a BoardError names what is wrong."""
        if not text:
            raise BoardError("the board is empty")
        _check_symbols(text)
        rows = text.split("/")
        if len(rows) != self.rows:
            raise BoardError(f"the board has {len(rows)} row(s), but the goal has {self.rows}")
        for number, row in enumerate(rows, 1):
            if len(row) != self.columns:
                raise BoardError(
                    f"row {number} has {len(row)} cell(s), but the goal's rows have {self.columns}"
                )
        if misfits := members(_cells_holding(text, "01*") ^ self.squares):
            here = "missing (#)" if self.squares >> misfits[0] & 1 else "a square"
            raise BoardError(f"{self.square_name(misfits[0])} is {here}, unlike in the goal")
        counts = text.count("0"), text.count("1"), text.count("*")
        if counts != self.counts:
            raise BoardError(
                "the board has {} white, {} black and {} empty, "
                "but the goal has {}, {} and {}".format(*counts, *self.counts)
            )
        return _cells_holding(text, "0"), _cells_holding(text, "1")

    def format(self, white: int, black: int) -> str:
        flat = "".join(
            "0" if white >> cell & 1 else "1" if black >> cell & 1 else "#" if at == "#" else "*"
            for cell, at in enumerate(self.goal.replace("/", ""))
        )
        return "/".join(flat[at : at + self.columns] for at in range(0, len(flat), self.columns))
