"""`show --all`: a solved board's optimal solutions, listed and counted."""

import math
import time
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pipeline.execution.tables import kept_exact_table
from pipeline.settings.search import Settings, puzzle_of
from pipeline.terminal import counted
from solver import Solution
from solver.counting import NO_LIMIT, SolutionGraph, has_table
from solver.results import UNKNOWN

DEFAULT_LIMIT = 20


@dataclass(frozen=True)
class AllSolutions:
    """`--json` adds these two keys."""

    optimal_solutions: int | None  # None if the count is not known
    solutions: list[tuple[str, ...]]  # the first ones, sorted


def find_all(solution: Solution, settings: Settings, limit: int) -> AllSolutions:
    """Without a table this takes many searches, which share one more --timeout."""
    if solution.length is None:
        return AllSolutions(0 if solution.status == "unsolvable" else None, [])
    puzzle = puzzle_of(settings.goal)
    if has_table(puzzle):
        graph = SolutionGraph(puzzle, kept_exact_table(puzzle))
    else:
        budget = NO_LIMIT if settings.max_nodes is None else min(settings.max_nodes, NO_LIMIT)
        deadline = time.monotonic() + (settings.timeout or math.inf)
        graph = SolutionGraph(puzzle, None, budget, deadline, settings.memory)
    board = puzzle.parse(solution.board)
    first = list(islice(graph.solutions(board, solution.length), limit))
    count = int(graph.count(np.array([board]), np.array([solution.length]))[0])
    return AllSolutions(None if count == UNKNOWN else count, first)


def describe_all(found: AllSolutions, solution: Solution, settings: Settings) -> list[str]:
    count, listed = found.optimal_solutions, len(found.solutions)
    length = counted(solution.length or 0, "move")
    if count is not None:
        heading = f"The board has {counted(count, 'optimal solution')} of {length}."
    elif has_table(puzzle_of(settings.goal)):
        heading = f"The board has at least 2^63 optimal solutions of {length}."
    else:
        limits = "--timeout" if settings.max_nodes is None else "--timeout and --max-nodes"
        heading = f"The optimal solutions have {length}, and were not counted within {limits}."
    if listed and listed != count:
        heading += f" The first {listed:,}:" if listed > 1 else " The first:"
    return [heading, *(" ".join(moves) for moves in found.solutions if moves)]
