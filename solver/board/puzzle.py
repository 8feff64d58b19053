"""A puzzle: its grid, its pieces, its goal and its rules.

A *cell* is a place on the grid: a square, or a hole (#). Cells are numbered row by row from the
top left. A *set* of cells is an integer with one bit a cell, and a *board* is two sets: the white
pieces, then the black ones. In arrays the sets are int64, so cell 63 is the sign bit.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from math import comb

import numpy as np
from numpy.typing import NDArray

from solver.board.rules import BLACK as BLACK
from solver.board.rules import DIRECTIONS, SLIDERS, Rules
from solver.board.rules import JUMPS as JUMPS
from solver.board.rules import WHITE as WHITE
from solver.board.rules import BoardError as BoardError

Boards = NDArray[np.int64]  # one row a board, indexed by colour
Paths = dict[tuple[int, int], int]  # for a move's source and target, the set of cells between

MAX_CELLS, MAX_COLUMNS = 64, 26

GOALS = {
    "classic": "11111/01111/00*11/00001/00000",
    "6x6": "111111/011111/001111/000*11/000001/000000",
    "7x7": "1111111/0111111/0011111/000*111/0000011/0000001/0000000",
    "8x8": "11111111/01111111/00111111/00011111/0000*111/00000011/00000001/00000000",
    "guarini": "0*0/***/1*1",
    "six-knights": "000/***/***/111",
    "4x4": "1111/0111/00*1/0000",
    "5x5": "11111/01111/00*11/00001/00000",  # a goal is called by the first of its names
}


class KnightsOnly(ValueError):
    """What was asked for cannot follow the goal's rules."""


def signed(cells: int) -> int:
    """A set as it is held in an int64."""
    return (cells + 2**63) % 2**64 - 2**63


def members(cells: int) -> list[int]:
    return [cell for cell in range(MAX_CELLS) if cells >> cell & 1]


def _cells_holding(text: str, symbols: str) -> int:
    flat = text.replace("/", "")
    return signed(sum(1 << cell for cell, symbol in enumerate(flat) if symbol in symbols))


def split_rules(goal: str) -> tuple[str, str]:
    """The board or name, and the rules with their + signs."""
    board, plus, rules = goal.partition("+")
    return board, plus + rules


def _check_symbols(text: str) -> None:
    for position, symbol in enumerate(text, 1):
        if symbol not in "01*#/":
            raise BoardError(f"character {position} is {symbol!r}; a square is 0, 1, * or #")


@dataclass(frozen=True)
class Puzzle:
    """Everything that a goal defines. Make one with `from_goal`."""

    goal: str  # as it is stored: the board's text, then any rules

    @staticmethod
    @lru_cache(maxsize=64)
    def from_goal(goal: str) -> "Puzzle":
        """The puzzle of a named goal, or of any board text. Either may end in rules."""
        board, rules = split_rules(goal)
        text = GOALS.get(board.strip().lower(), board.strip())
        if re.fullmatch(r"(?=.*[2-9])(?=.*/)(?=.*\*)[0-9*#/]+", text):
            raise BoardError(
                f"the goal {goal[:100]!r} has numbered pieces, which are not supported: "
                "a piece is 0 (white) or 1 (black)"
            )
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
        puzzle = Puzzle(f"{text}{Rules.parse(rules)}")
        if attack := puzzle.forbidden_attack(*puzzle.goal_board):
            raise BoardError(f"the goal breaks its own rule no-attack: {attack}")
        return puzzle

    @property
    def name(self) -> str:
        """What `--goal` would be given: the goal's name if it has one, else its text."""
        names = (name for name, text in GOALS.items() if text == self.board_text)
        return f"{next(names, self.board_text)}{self.rules}"

    @cached_property
    def board_text(self) -> str:
        """The goal without its rules."""
        return split_rules(self.goal)[0]

    @cached_property
    def rules(self) -> Rules:
        return Rules.parse(split_rules(self.goal)[1])

    @property
    def has_rules(self) -> bool:
        """False for knights that move in any order."""
        return self.goal != self.board_text

    def require_knights(self, feature: str) -> None:
        if self.has_rules:
            raise KnightsOnly(
                f"{feature} is only for knights with no other rules, and the goal has {self.rules}"
            )

    def after(self, moves: int) -> "Puzzle":
        """The puzzle once so many moves are made. With turns, the other colour may be to move."""
        if not self.rules.has_turns:
            return self
        return Puzzle.from_goal(f"{self.board_text}{self.rules.after(moves)}")

    @cached_property
    def grid(self) -> "Puzzle":
        """The same squares with no pieces or rules, for all that goals of one shape can share."""
        return Puzzle(self.board_text.replace("0", "*").replace("1", "*"))

    @cached_property
    def rows(self) -> int:
        return self.board_text.count("/") + 1

    @cached_property
    def columns(self) -> int:
        return len(self.board_text.partition("/")[0])

    @cached_property
    def squares(self) -> int:
        """The set of cells that are not holes."""
        return _cells_holding(self.board_text, "01*")

    @cached_property
    def goal_board(self) -> tuple[int, int]:
        return _cells_holding(self.board_text, "0"), _cells_holding(self.board_text, "1")

    @cached_property
    def counts(self) -> tuple[int, int, int]:
        """How many white pieces, black pieces and empty squares a board has."""
        text = self.board_text
        return text.count("0"), text.count("1"), text.count("*")

    @property
    def state_count(self) -> int:
        """How many ways there are to place the pieces, solvable or not."""
        whites, blacks, empties = self.counts
        return comb(whites + blacks + empties, empties) * comb(whites + blacks, blacks)

    def square_name(self, cell: int) -> str:
        row, column = divmod(cell, self.columns)
        return f"{chr(ord('a') + column)}{self.rows - row}"

    def landing(self, cell: int, direction: int) -> int | None:
        """Where a knight lands, or None if that is off the board."""
        return self.step(cell, *JUMPS[direction])

    def step(self, cell: int, down: int, right: int) -> int | None:
        """The square at this offset from a square, if there is one."""
        row, column = cell // self.columns + down, cell % self.columns + right
        if not (0 <= row < self.rows and 0 <= column < self.columns):
            return None
        target = row * self.columns + column
        return target if self.squares >> cell & self.squares >> target & 1 else None

    @property
    def paths(self) -> Paths:
        """Every move that a piece could make on an empty board."""
        return _paths(self.grid, self.rules.piece)

    def forbidden_attack(self, white: int, black: int) -> str | None:
        """Under no-attack, names two pieces that break it."""
        for (source, target), between in self.paths.items() if self.rules.no_attack else ():
            if white >> source & black >> target & 1 and not between & (white | black):
                names = self.square_name(source), self.square_name(target)
                return "the {}s on {} and {} attack each other".format(self.rules.piece, *names)
        return None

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
        white, black = _cells_holding(text, "0"), _cells_holding(text, "1")
        if attack := self.forbidden_attack(white, black):
            raise BoardError(f"the board breaks the rule no-attack: {attack}")
        return white, black

    def format(self, white: int, black: int) -> str:
        flat = "".join(
            "0" if white >> cell & 1 else "1" if black >> cell & 1 else "#" if at == "#" else "*"
            for cell, at in enumerate(self.board_text.replace("/", ""))
        )
        return "/".join(flat[at : at + self.columns] for at in range(0, len(flat), self.columns))


@lru_cache(maxsize=64)
def _paths(grid: Puzzle, piece: str) -> Paths:
    paths = {}
    for source, direction in product(members(grid.squares), DIRECTIONS[piece]):
        target, between = grid.step(source, *direction), 0
        while target is not None:
            paths[source, target] = signed(between)
            between |= 1 << target
            target = grid.step(target, *direction) if piece in SLIDERS else None
    return paths
