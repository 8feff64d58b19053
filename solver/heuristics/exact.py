"""The true length, from the exact table. IDA* then never strays, so it is a plain walk."""

import time

import numpy as np

from solver.compiling import read_only
from solver.geometry import geometry_of
from solver.numbering import numbering_of
from solver.puzzle import Boards
from solver.results import OUTCOME, Results
from solver.table import Table
from solver.walk import grade_lengths, walk


def solve_exactly(table: Table, boards: Boards, max_length: int, max_nodes: int) -> Results:
    began = time.perf_counter()
    puzzle, planes = table.puzzle, read_only(table.planes, np.int64)
    outcomes = np.zeros(len(boards), OUTCOME)
    grade_lengths(table.lengths(boards), max_length, max_nodes, outcomes)
    moves = np.empty(outcomes["nodes_expanded"].sum(), np.uint16)
    walk(geometry_of(puzzle), numbering_of(puzzle), planes, boards, outcomes, moves)
    outcomes["seconds"] = (time.perf_counter() - began) / max(len(boards), 1)
    return Results.of(puzzle, outcomes, moves)
