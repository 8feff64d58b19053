"""One board at a time: its solution, its legal moves, and what a move makes of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from solver.analysis.counting import SolutionGraph, has_table
from solver.analysis.sampling import random_boards
from solver.board.moves import nearest_layers
from solver.board.playing import board_after, moves_from
from solver.board.puzzle import Puzzle
from solver.board.spellings import Spelling, read_board, read_goal
from solver.heuristics import UserEstimate, load_estimate
from solver.heuristics.trial import try_on_boards
from solver.results import UNKNOWN
from solver.search.kept import kept_searcher, kept_table
from solver.settings import DEFAULT_MEMORY, SearchSettings

_TRIAL_BOARDS = 20_000


@dataclass(frozen=True)
class Solution:
    """A board's row of a run, as docs/runs.md describes it, with the moves as a tuple."""

    board: str
    status: str
    length: int | None
    moves: tuple[str, ...] | None
    lower_bound: int | None
    start_bound: int | None
    heuristic: str
    initial_estimate: int | None
    iterations: int
    nodes_expanded: int
    nodes_generated: int
    nodes_before_last: int
    seconds: float
    upper_bound: int | None = None
    best_moves: tuple[str, ...] | None = None
    nodes_by_bound: tuple[int, ...] | None = None


@lru_cache(maxsize=1024)
def check_estimate(puzzle: Puzzle, estimate: UserEstimate) -> None:
    """Compiles a user's estimate, and tries it near the goal and on uniform boards.

    Raises EstimateError.
    """
    layers = list(nearest_layers(puzzle, _TRIAL_BOARDS))
    boards = np.concatenate(layers)
    lengths = np.repeat(np.arange(len(layers)), list(map(len, layers)))
    if len(layers[-1]):
        uniform = random_boards(puzzle, 0, 0, 4 * _TRIAL_BOARDS)
        known = np.full(len(uniform), UNKNOWN)
        if has_table(puzzle):
            known = kept_table(puzzle).lengths(uniform)
            uniform, known = uniform[known != UNKNOWN], known[known != UNKNOWN]
        boards, lengths = np.concatenate([boards, uniform]), np.concatenate([lengths, known])
    try_on_boards(estimate, puzzle, boards, lengths)


def solve(
    board: Spelling,
    goal: Spelling = "classic",
    *,
    heuristic: str = "auto",
    memory: int = DEFAULT_MEMORY,
    timeout: float = 60.0,
    max_length: int | None = None,
    max_nodes: int | None = None,
    pruning: str = "all",
) -> Solution:
    """Finds the fewest moves from `board` to `goal`.

    Raises BoardError if either cannot be read, and ValueError for a bad setting.
    """
    puzzle = read_goal(goal)
    white, black = read_board(puzzle, board)
    settings = SearchSettings(heuristic, memory, timeout, max_length, max_nodes, pruning)
    heuristic = settings.heuristic_for(puzzle)
    if ":" in heuristic:
        settings = replace(settings, estimate=(own := load_estimate(heuristic)))
        check_estimate(puzzle, own)
    with kept_searcher(puzzle, settings) as searcher:
        row = searcher.solve(np.array([[white, black]])).row(0)
    for name in "moves", "best_moves":
        row[name] = None if row[name] is None else tuple(row[name].split())
    if row["nodes_by_bound"] is not None:
        row["nodes_by_bound"] = tuple(row["nodes_by_bound"])
    return Solution(board=puzzle.format(white, black), heuristic=heuristic, **row)


def solutions(board: Spelling, goal: Spelling = "classic") -> Iterator[tuple[str, ...]]:
    """Every optimal solution, sorted. Each is found only when it is asked for.

    There is none for an unsolvable board. No limit of time applies.
    """
    puzzle = read_goal(goal)
    start, length = read_board(puzzle, board), solve(board, goal, timeout=0).length
    graph = SolutionGraph(puzzle, kept_table(puzzle) if has_table(puzzle) else None)
    return iter(()) if length is None else graph.solutions(start, length)


def legal_moves(board: Spelling, goal: Spelling = "classic") -> tuple[str, ...]:
    """Every move that can be made on `board`, sorted."""
    puzzle = read_goal(goal)
    return moves_from(puzzle, *read_board(puzzle, board))


def play(board: Spelling, moves: str | Iterable[str], goal: Spelling = "classic") -> str:
    """The board after `moves`, a text or a list. A BoardError names the first illegal move."""
    puzzle = read_goal(goal)
    return puzzle.format(*board_after(puzzle, *read_board(puzzle, board), moves))
