"""A puzzle as a planning task in plain STRIPS: no types, no costs, no negative conditions."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from solver.board.puzzle import JUMPS, Puzzle, members

DOMAIN_FILE = "domain.pddl"
FILE_NAME = re.compile(r"(domain|row-[0-9]{6,})\.pddl")

_ACTION = """
  (:action move-{colour}
    :parameters (?from ?to)
    :precondition (and (jump ?from ?to) ({colour} ?from) (empty ?to))
    :effect (and ({colour} ?to) (empty ?from) (not ({colour} ?from)) (not (empty ?to))))"""

DOMAIN = f"""(define (domain knights)
  (:requirements :strips)
  (:predicates (jump ?from ?to) (white ?square) (black ?square) (empty ?square))\
{_ACTION.format(colour="white")}{_ACTION.format(colour="black")})
"""

_HOLDS = {"0": "white", "1": "black", "*": "empty"}


def files(rows: Iterable[tuple[str, str]]) -> Iterator[tuple[str, bytes]]:
    """A problem for each board and goal, and then the domain."""
    for row, (board, goal) in enumerate(rows):
        name = f"row-{row:06}"
        yield f"{name}.pddl", problem(name, Puzzle.from_goal(goal), board).encode()
    yield DOMAIN_FILE, DOMAIN.encode()


def problem(name: str, puzzle: Puzzle, board: str) -> str:
    squares, jumps = _geometry(puzzle)
    return f"""; {board} to {puzzle.goal}
(define (problem {name})
  (:domain knights)
  (:objects {squares})
  (:init
{_facts(puzzle, board)}
{jumps})
  (:goal (and
{_facts(puzzle, puzzle.goal)})))
"""


def _facts(puzzle: Puzzle, board: str) -> str:
    """A line for each row."""
    return "\n".join(
        "   "
        + "".join(
            f" ({_HOLDS[symbol]} {puzzle.square_name(cell)})"
            for cell, symbol in enumerate(row, number * puzzle.columns)
            if symbol in _HOLDS
        )
        for number, row in enumerate(board.split("/"))
    )


@lru_cache(maxsize=64)
def _geometry(puzzle: Puzzle) -> tuple[str, str]:
    """The squares, and a line of jumps for each."""
    name, cells, lines = puzzle.square_name, members(puzzle.squares), []
    for cell in cells:
        targets = (puzzle.landing(cell, direction) for direction in range(len(JUMPS)))
        jumps = (f" (jump {name(cell)} {name(to)})" for to in targets if to is not None)
        lines.append("   " + "".join(jumps))
    return " ".join(map(name, cells)), "\n".join(lines)
