"""Moves by name, on one board, without compiled code."""

import re
from collections.abc import Iterable
from functools import lru_cache

from solver.board.puzzle import JUMPS, BoardError, Puzzle, members, signed


@lru_cache(maxsize=64)
def _jumps(puzzle: Puzzle) -> dict[str, tuple[int, int]]:
    """The source and the target of every jump on the grid, in the order of their names."""
    jumps = {
        puzzle.square_name(source) + puzzle.square_name(target): (source, target)
        for source in members(puzzle.squares)
        for direction in range(len(JUMPS))
        if (target := puzzle.landing(source, direction)) is not None
    }
    return dict(sorted(jumps.items()))


def moves_from(puzzle: Puzzle, white: int, black: int) -> tuple[str, ...]:
    knights = white | black
    return tuple(
        name
        for name, (source, target) in _jumps(puzzle.grid).items()
        if knights >> source & 1 and not knights >> target & 1
    )


def board_after(
    puzzle: Puzzle, white: int, black: int, moves: str | Iterable[str]
) -> tuple[int, int]:
    """A BoardError names the first move that cannot be made."""
    names = re.findall(r"[^\s,]+", moves) if isinstance(moves, str) else moves
    for number, name in enumerate(names, 1):
        jump = _jumps(puzzle.grid).get(str(name).lower())
        if jump is None:
            fault = "is not a knight's jump between two squares of the board, written as in b1c3"
        elif not (white | black) >> jump[0] & 1:
            fault = "starts from an empty square"
        elif (white | black) >> jump[1] & 1:
            fault = "lands on a knight"
        else:
            both_ends = signed(1 << jump[0] | 1 << jump[1])
            is_white = white >> jump[0] & 1
            white, black = (white ^ both_ends, black) if is_white else (white, black ^ both_ends)
            continue
        raise BoardError(f"move {number}, {str(name)[:40]!r}, {fault}")
    return white, black
