"""The true length, from the exact table. IDA* then never strays, so it is a plain walk."""

import time

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import Boards
from solver.exact.table import Table
from solver.exact.walk import walk
from solver.jit import Array, kernel
from solver.results import UNKNOWN, Results, SearchOutcome, Status


def solve_exactly(table: Table, boards: Boards, max_length: int, max_nodes: int) -> Results:
    began = time.perf_counter()
    outcomes = np.zeros(len(boards), SearchOutcome.dtype)
    _grade_lengths(table.lengths(boards), max_length, max_nodes, outcomes)
    moves = np.empty(outcomes["nodes_expanded"].sum(), np.uint16)
    walk(table, boards, outcomes, moves)
    outcomes["seconds"] = (time.perf_counter() - began) / max(len(boards), 1)
    return Results.of(table.puzzle, outcomes, moves, None)


@kernel
def _grade_lengths(
    lengths: NDArray[np.int32], max_length: int, max_nodes: int, outcomes: Array[SearchOutcome]
) -> None:
    """Fills in all that follows from the length alone."""
    for row in range(len(lengths)):
        outcome, length = outcomes[row], lengths[row]
        outcome.initial_estimate = outcome.start_bound = outcome.lower_bound = length
        outcome.length = outcome.upper_bound = UNKNOWN
        if length == UNKNOWN:
            outcome.status = Status.UNSOLVABLE
        elif length > max_length:
            outcome.status = Status.TOO_LONG
        elif length > max_nodes:
            outcome.status = Status.NODE_LIMIT
        else:
            outcome.status, outcome.iterations = Status.SOLVED, 1
            outcome.length = outcome.upper_bound = outcome.nodes_expanded = length
