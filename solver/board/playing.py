"""Moves by name, on one board, without compiled code."""

import re
from collections.abc import Iterable
from functools import lru_cache

from solver.board.puzzle import BLACK, WHITE, BoardError, Puzzle, signed
from solver.board.rules import COLOURS, KNIGHT

_Path = tuple[int, int, int]  # the source, the target, and the set of cells between


@lru_cache(maxsize=64)
def _named_paths(puzzle: Puzzle) -> dict[str, _Path]:
    """In the order of their names."""
    paths = {
        puzzle.square_name(source) + puzzle.square_name(target): (source, target, between)
        for (source, target), between in puzzle.paths.items()
    }
    return dict(sorted(paths.items()))


def ends_of_moves(puzzle: Puzzle, names: Iterable[str]) -> list[tuple[int, int]]:
    """The source and the target of each move, which must be one of the puzzle's."""
    return [_named_paths(puzzle)[name][:2] for name in names]


def _moved(white: int, black: int, path: _Path) -> tuple[int, int]:
    both_ends = signed(1 << path[0] | 1 << path[1])
    return (white ^ both_ends, black) if white >> path[0] & 1 else (white, black ^ both_ends)


def _fault(puzzle: Puzzle, white: int, black: int, path: _Path) -> str | None:
    (source, target, between), rules, pieces = path, puzzle.rules, white | black
    if not pieces >> source & 1:
        return "starts from an empty square"
    if pieces >> target & 1:
        return f"lands on a {rules.piece}"
    if pieces & between:
        return f"is blocked by a {rules.piece}"
    if rules.to_move == (BLACK if white >> source & 1 else WHITE):
        return f"is out of turn: {COLOURS[rules.to_move]} is to move"
    if rules.no_attack and (attack := puzzle.forbidden_attack(*_moved(white, black, path))):
        return f"breaks the rule no-attack: {attack}"
    return None


def moves_from(puzzle: Puzzle, white: int, black: int) -> tuple[str, ...]:
    pieces = white | black
    return tuple(
        name
        for name, path in _named_paths(puzzle).items()
        if not pieces >> path[1] & 1 and not _fault(puzzle, white, black, path)
    )


def board_after(
    puzzle: Puzzle, white: int, black: int, moves: str | Iterable[str]
) -> tuple[int, int]:
    """A BoardError names the first move that cannot be made."""
    names = re.findall(r"[^\s,]+", moves) if isinstance(moves, str) else moves
    paths = _named_paths(puzzle)
    for made, name in enumerate(names):
        path = paths.get(str(name).lower())
        fault = _fault(puzzle.after(made), white, black, path) if path else _no_such_move(puzzle)
        if fault or not path:
            raise BoardError(f"move {made + 1}, {str(name)[:40]!r}, {fault}")
        white, black = _moved(white, black, path)
    return white, black


def _no_such_move(puzzle: Puzzle) -> str:
    piece = puzzle.rules.piece
    move = "a knight's jump" if piece == KNIGHT else f"a {piece}'s move"
    return f"is not {move} between two squares of the board, written as in b1c3"
