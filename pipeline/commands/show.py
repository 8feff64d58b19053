"""`show`: one board, solved and drawn."""

import math
import os
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np

import solver
from pipeline.errors import UsageError
from pipeline.execution.tables import kept_exact_table
from pipeline.pictures import solution_picture
from pipeline.settings.search import Settings, puzzle_of
from pipeline.terminal import counted, print_json
from solver.analysis.counting import NO_LIMIT, SolutionGraph, has_table
from solver.board.playing import ends_of_moves
from solver.board.puzzle import GOALS, BoardError, Puzzle, split_rules
from solver.board.spellings import fitting_goal, read_board, read_goal
from solver.results import UNKNOWN
from solver.settings import SEARCH_SETTINGS

DEFAULT_LIMIT = 20  # of the solutions that --all lists

_QUICK_NODES = 200_000
_GAP = "   "
_SQUARE_WIDTH = 3
# Colours of the 256 that terminals share. White and black pieces show on all of them.
_SHADES, _MOVED = (180, 137), 71
_INKS = {"0": 231, "1": 16, "*": 16}
_GLYPHS = {"knight": "♞", "bishop": "♝", "rook": "♜", "queen": "♛", "king": "♚"}


def show(
    board: str, svg: Path | None, every: bool, limit: int | None, as_json: bool, **options: Any
) -> None:
    if limit is not None and not every:
        raise UsageError("--limit goes with --all")
    settings = Settings.load(heuristic="flow", **options)  # which needs no table
    if svg:
        _require_picture_file(svg)
    puzzle = puzzle_of(settings.goal)
    solution = _solve(puzzle, board, settings)
    if svg:
        svg.write_text(picture(solution, puzzle), encoding="utf-8")
    most = DEFAULT_LIMIT if limit is None else limit
    count, listed = _all_solutions(puzzle, solution, settings, most) if every else (None, [])
    if as_json:
        added = {"optimal_solutions": count, "solutions": listed} if every else {}
        print_json(asdict(solution) | added)
    elif every and solution.length is not None:
        heading = _heading_of_all(puzzle, solution.length, count, len(listed), settings)
        click.echo("\n".join([heading, *(" ".join(moves) for moves in listed if moves)]))
    else:
        frames = _frames(puzzle, solution.board, solution.moves or solution.best_moves or ())
        click.echo("\n".join([_outcome(solution, settings), *_side_by_side(puzzle, list(frames))]))


def _solve(puzzle: Puzzle, board: str, settings: Settings) -> solver.Solution:
    search = {name: getattr(settings, name) for name in SEARCH_SETTINGS}
    start = _read(puzzle, board)
    if puzzle.has_rules:
        kept_exact_table(puzzle)  # here, so that a long build says what it is doing
        search["heuristic"] = "exact"
        return solver.solve(start, puzzle.goal, **search)
    # The simplest search compiles in a fraction of the time, and settles a board near the goal.
    nodes = min(_QUICK_NODES, _QUICK_NODES if settings.max_nodes is None else settings.max_nodes)
    simplest: dict[str, Any] = search | {"heuristic": "misplaced", "memory": 0, "max_nodes": nodes}
    quick = solver.solve(start, puzzle.goal, **simplest)
    return quick if quick.status == "solved" else solver.solve(start, puzzle.goal, **search)


def _all_solutions(
    puzzle: Puzzle, solution: solver.Solution, settings: Settings, limit: int
) -> tuple[int | None, list[tuple[str, ...]]]:
    """How many optimal solutions there are, if that is known, and the first ones, sorted.

    Without a table this takes many searches, which share one more --timeout.
    """
    if solution.length is None:
        return 0 if solution.status == "unsolvable" else None, []
    if has_table(puzzle):
        graph = SolutionGraph(puzzle, kept_exact_table(puzzle))
    else:
        budget = NO_LIMIT if settings.max_nodes is None else min(settings.max_nodes, NO_LIMIT)
        deadline = time.monotonic() + (settings.timeout or math.inf)
        graph = SolutionGraph(puzzle, None, budget, deadline, settings.memory)
    board = puzzle.parse(solution.board)
    first = list(islice(graph.solutions(board, solution.length), limit))
    count = int(graph.count(np.array([board]), np.array([solution.length]))[0])
    return None if count == UNKNOWN else count, first


def _heading_of_all(
    puzzle: Puzzle, moves: int, count: int | None, listed: int, settings: Settings
) -> str:
    length = counted(moves, "move")
    if count is not None:
        heading = f"The board has {counted(count, 'optimal solution')} of {length}."
    elif has_table(puzzle):
        heading = f"The board has at least 2^63 optimal solutions of {length}."
    else:
        limits = "--timeout" if settings.max_nodes is None else "--timeout and --max-nodes"
        heading = f"The optimal solutions have {length}, and were not counted within {limits}."
    if listed and listed != count:
        heading += f" The first {listed:,}:" if listed > 1 else " The first:"
    return heading


def picture(solution: solver.Solution, puzzle: Puzzle) -> str:
    moves = solution.moves or solution.best_moves or ()
    if solution.status == "solved":
        caption = f"{counted(len(moves), 'move')}, the fewest possible"
    elif moves:
        caption = f"{counted(len(moves), 'move')}, the fewest found"
    else:
        caption = "No solution" if solution.status == "unsolvable" else "Not solved"
    return solution_picture(puzzle, solution.board, moves, caption)


def _require_picture_file(file: Path) -> None:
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


def _frames(puzzle: Puzzle, start: str, moves: Sequence[str]) -> Iterator[list[str]]:
    """The board at the start and after each move."""
    symbols, colour = list(start.replace("/", "")), _in_colour()
    yield ["start", *_drawing(puzzle, symbols, (), colour)]
    for at, (origin, target) in enumerate(ends_of_moves(puzzle, moves)):
        symbols[origin], symbols[target] = symbols[target], symbols[origin]
        yield [f"{at + 1}. {moves[at]}", *_drawing(puzzle, symbols, (origin, target), colour)]


def _drawing(puzzle: Puzzle, symbols: list[str], moved: Sequence[int], colour: bool) -> list[str]:
    margin = len(str(puzzle.rows))
    lines = []
    for row in range(puzzle.rows):
        line = f"{puzzle.rows - row:>{margin}} "
        for column in range(puzzle.columns):
            cell = row * puzzle.columns + column
            shade = _SHADES[(row + column) % 2] if colour else None
            line += _square(puzzle, symbols[cell], cell in moved, shade)
        lines.append(line)
    files = "".join(f" {puzzle.square_name(column)[0]} " for column in range(puzzle.columns))
    return [*lines, f"{'':{margin}} {files}"]


def _square(puzzle: Puzzle, symbol: str, has_moved: bool, shade: int | None) -> str:
    if symbol == "#":
        return " " * _SQUARE_WIDTH
    if shade is None:
        return f"[{symbol}]" if has_moved and symbol != "*" else f" {symbol} "
    glyph = " " if symbol == "*" else _GLYPHS[puzzle.rules.piece]
    return click.style(f" {glyph} ", fg=_INKS[symbol], bg=_MOVED if has_moved else shade)


def _side_by_side(puzzle: Puzzle, frames: list[list[str]]) -> Iterator[str]:
    width = max(len(str(puzzle.rows)) + 1 + _SQUARE_WIDTH * puzzle.columns, len("100. a10b12"))
    across = max((shutil.get_terminal_size().columns + len(_GAP)) // (width + len(_GAP)), 1)
    for first in range(0, len(frames), across):
        yield ""
        for parts in zip(*frames[first : first + across], strict=True):
            padded = (part + " " * (width - len(click.unstyle(part))) for part in parts)
            yield _GAP.join(padded).rstrip()
