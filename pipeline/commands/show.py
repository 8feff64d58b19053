"""`show`: one board, solved and drawn."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import solver
from pipeline.commands.pictures import solution_picture
from pipeline.errors import UsageError
from pipeline.execution.tables import kept_exact_table
from pipeline.settings.search import SEARCH_SETTINGS, Settings, puzzle_of
from pipeline.terminal import counted
from solver.board.puzzle import GOALS, BoardError, Puzzle, split_rules
from solver.board.spellings import fitting_goal, read_board, read_goal

_GLANCE_NODES = 200_000
_GAP = "   "
_SQUARE_WIDTH = 3
# Colours of the 256 that terminals share. White and black pieces show on all of them.
_SHADES, _MOVED = (180, 137), 71
_INKS = {"0": 231, "1": 16, "*": 16}
_GLYPHS = {"knight": "♞", "bishop": "♝", "rook": "♜", "queen": "♛", "king": "♚"}


def solve_one(board: str, settings: Settings) -> solver.Solution:
    puzzle = puzzle_of(settings.goal)
    search = {name: getattr(settings, name) for name in SEARCH_SETTINGS}
    start = _read(puzzle, board)
    if puzzle.has_rules:
        kept_exact_table(puzzle)  # here, so that a long build says what it is doing
        search["heuristic"] = "exact"
        return solver.solve(start, puzzle.goal, **search)
    # The simplest search compiles in a fraction of the time, and settles a board near the goal.
    nodes = min(_GLANCE_NODES, _GLANCE_NODES if settings.max_nodes is None else settings.max_nodes)
    simplest: dict[str, Any] = search | {"heuristic": "misplaced", "memory": 0, "max_nodes": nodes}
    glance = solver.solve(start, puzzle.goal, **simplest)
    return glance if glance.status == "solved" else solver.solve(start, puzzle.goal, **search)


def describe(solution: solver.Solution, settings: Settings) -> Iterator[str]:
    puzzle = puzzle_of(settings.goal)
    moves = solution.moves or solution.best_moves or ()
    yield _outcome(solution, settings)
    frames = list(_frames(puzzle, solution.board, moves, _in_colour()))
    yield from _side_by_side(frames, _frame_width(puzzle))


def picture(solution: solver.Solution, puzzle: Puzzle) -> str:
    moves = solution.moves or solution.best_moves or ()
    if solution.status == "solved":
        caption = f"{counted(len(moves), 'move')}, the fewest possible"
    elif moves:
        caption = f"{counted(len(moves), 'move')}, the fewest found"
    else:
        caption = "No solution" if solution.status == "unsolvable" else "Not solved"
    return solution_picture(puzzle, solution.board, moves, caption)


def require_picture_file(file: Path) -> None:
    """Checked before the search, so that neither the search nor some other file is lost."""
    if not file.parent.is_dir():
        raise UsageError(f"--svg cannot write {file}: there is no folder {file.parent}")
    if file.exists() and file.suffix.lower() != ".svg":
        raise UsageError(f"{file} exists and is no SVG file; give --svg another name")


def _read(puzzle: Puzzle, text: str) -> str:
    try:
        return puzzle.format(*read_board(puzzle, text))
    except BoardError as error:
        raise UsageError(
            f"this is not a board of the goal {puzzle.name}: {error}{_advice(puzzle, text)}"
        ) from None


def _advice(puzzle: Puzzle, text: str) -> str:
    if name := fitting_goal(text):
        return f". It fits --goal {name}." if name != split_rules(puzzle.name)[0] else ""
    with suppress(BoardError):
        grid = read_goal(text).grid
        for goal in map(Puzzle.from_goal, GOALS):
            if goal.grid == grid != puzzle.grid:
                pieces = "{} white, {} black and {} empty".format(*goal.counts)
                return f". It has the shape of --goal {goal.name}, which has {pieces}."
    return ""


def _outcome(solution: solver.Solution, settings: Settings) -> str:
    if solution.moves == ():
        return "Solved in 0 moves: the board is the goal."
    if solution.moves:
        moves = counted(len(solution.moves), "move")
        return f"Solved in {moves}, the fewest possible: {' '.join(solution.moves)}"
    if solution.status == "unsolvable":
        return "The board is unsolvable: no moves lead to the goal."
    cause = {
        "too_long": f"There is no solution within --max-length {settings.max_length}",
        "timeout": f"Not solved within --timeout {settings.timeout:g}",
        "node_limit": f"Not solved within --max-nodes {settings.max_nodes}",
    }[solution.status]
    least = solution.lower_bound or 0
    outcome = f"{cause}. Any solution has at least {counted(least, 'move')}."
    if not (best := solution.best_moves):
        return outcome
    gap = f"at most {len(best) - least} more than the fewest"
    return f"{outcome}\nThe best found has {counted(len(best), 'move')}, {gap}: {' '.join(best)}"


def _in_colour() -> bool:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    return sys.stdout.isatty() and is_unicode and not os.environ.get("NO_COLOR")


def _frame_width(puzzle: Puzzle) -> int:
    return max(len(str(puzzle.rows)) + 1 + _SQUARE_WIDTH * puzzle.columns, len("100. a10b12"))


def _frames(puzzle: Puzzle, start: str, moves: Sequence[str], colour: bool) -> Iterator[list[str]]:
    """The board at the start and after each move."""
    cells = {puzzle.square_name(cell): cell for cell in range(puzzle.rows * puzzle.columns)}
    symbols = list(start.replace("/", ""))
    yield ["start", *_drawing(puzzle, symbols, (), colour)]
    for number, move in enumerate(moves, 1):
        origin, target = (cells[square] for square in re.findall(r"[a-z]\d+", move))
        symbols[origin], symbols[target] = symbols[target], symbols[origin]
        yield [f"{number}. {move}", *_drawing(puzzle, symbols, (origin, target), colour)]


def _drawing(puzzle: Puzzle, symbols: list[str], moved: Sequence[int], colour: bool) -> list[str]:
    margin = len(str(puzzle.rows))
    lines = []
    for row in range(puzzle.rows):
        squares = (
            _square(
                puzzle,
                symbols[cell],
                cell in moved,
                _SHADES[(row + column) % 2] if colour else None,
            )
            for column, cell in enumerate(range(row * puzzle.columns, (row + 1) * puzzle.columns))
        )
        lines.append(f"{puzzle.rows - row:>{margin}} {''.join(squares)}")
    files = "".join(f" {puzzle.square_name(column)[0]} " for column in range(puzzle.columns))
    return [*lines, f"{'':{margin}} {files}"]


def _square(puzzle: Puzzle, symbol: str, has_moved: bool, shade: int | None) -> str:
    if symbol == "#":
        return " " * _SQUARE_WIDTH
    if shade is None:
        return f"[{symbol}]" if has_moved and symbol != "*" else f" {symbol} "
    glyph = " " if symbol == "*" else _GLYPHS[puzzle.rules.piece]
    return click.style(f" {glyph} ", fg=_INKS[symbol], bg=_MOVED if has_moved else shade)


def _side_by_side(frames: list[list[str]], width: int) -> Iterator[str]:
    across = max((shutil.get_terminal_size().columns + len(_GAP)) // (width + len(_GAP)), 1)
    for first in range(0, len(frames), across):
        yield ""
        for parts in zip(*frames[first : first + across], strict=True):
            padded = (part + " " * (width - len(click.unstyle(part))) for part in parts)
            yield _GAP.join(padded).rstrip()
