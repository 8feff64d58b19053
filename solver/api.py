"""One board in, one solution out."""

import threading
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from solver.board.puzzle import Puzzle
from solver.board.spellings import read_board
from solver.results import UNKNOWN, Status
from solver.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings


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


@lru_cache(maxsize=2)
def _searcher(puzzle: Puzzle, settings: SearchSettings) -> tuple[Searcher, threading.Lock]:
    return Searcher(puzzle, settings), threading.Lock()


def solve(
    board: str,
    goal: str = "classic",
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
    puzzle = Puzzle.from_goal(goal)
    white, black = read_board(puzzle, board)
    settings = SearchSettings(heuristic, memory, timeout, max_length, max_nodes, pruning)
    searcher, lock = _searcher(puzzle, settings)
    with lock:
        results = searcher.solve(np.array([[white, black]]))
    length, lower_bound, start_bound, estimate = (
        None if column[0] == UNKNOWN else int(column[0])
        for column in (
            results.length,
            results.lower_bound,
            results.start_bound,
            results.initial_estimate,
        )
    )
    return Solution(
        board=puzzle.format(white, black),
        status=Status(results.status[0]).name.lower(),
        length=length,
        moves=None if length is None else tuple(results.moves(0).split()),
        lower_bound=lower_bound,
        start_bound=start_bound,
        heuristic=searcher.heuristic,
        initial_estimate=estimate,
        iterations=int(results.iterations[0]),
        nodes_expanded=int(results.nodes_expanded[0]),
        nodes_generated=int(results.nodes_generated[0]),
        nodes_before_last=int(results.nodes_before_last[0]),
        seconds=float(results.seconds[0]),
    )
