"""Greedy play, and batched weighted A*.

Each is a generator: it yields after every call of the model, so that its caller can report
progress, and it returns an `Attempt`.
"""

from collections.abc import Callable, Generator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.moves import successors
from solver.board.puzzle import Boards, Puzzle
from solver.guided.nodes import Nodes

Board = tuple[int, int]
Estimate = Callable[[Boards], NDArray[np.float64]]  # the moves that each board still needs


class Attempt(NamedTuple):
    moves: list[int]  # packed; to the goal, or else to the board with the least estimate
    nodes_expanded: int


def astar(
    puzzle: Puzzle, start: Board, estimate: Estimate, max_nodes: int, batch: int, weight: float
) -> Generator[None, None, Attempt]:
    """Expands the `batch` boards with the least `weight` * moves so far + estimate, in one go.

    It ends only once the goal has the least of all. So with a weight of 1 and an estimate that is
    never too high, its solutions are optimal whatever the batch.
    """
    nodes, expanded = Nodes(puzzle, start), 0
    while True:
        parents, boards = nodes.pop(min(batch, max_nodes - expanded))
        if not len(parents):
            return Attempt(nodes.moves_to_best(), expanded)
        expanded += len(parents)
        for to_play, which in _by_turn(puzzle, nodes, parents):
            if len(new := nodes.add(parents[which], successors(to_play, boards[which]))):
                nodes.push(estimate(new), weight)
        yield


def _by_turn(
    puzzle: Puzzle, nodes: Nodes, parents: NDArray[np.int64]
) -> list[tuple[Puzzle, NDArray[np.bool_] | slice]]:
    """Where the colours take turns, a board's depth says which of them is to move."""
    if not puzzle.rules.has_turns:
        return [(puzzle, slice(None))]
    return [(puzzle.after(odd), nodes.depths(parents) % 2 == odd) for odd in (0, 1)]


def greedy(
    puzzle: Puzzle, start: Board, estimate: Estimate, max_nodes: int
) -> Generator[None, None, Attempt]:
    """Plays the move with the least estimate, among those to a board that it has not visited."""
    board, moves, estimates = start, list[int](), list[float]()
    visited, expanded = {(puzzle, start)}, 0  # with turns, the puzzle says who is to move
    while board != puzzle.goal_board and expanded < max_nodes:
        expanded += 1
        found = successors(puzzle, np.array([board]))
        puzzle, boards = puzzle.after(1), [(white, black) for white, black in found.boards.tolist()]
        if not (new := [at for at, each in enumerate(boards) if (puzzle, each) not in visited]):
            break
        values = estimate(found.boards[new])
        values[[boards[at] == puzzle.goal_board for at in new]] = -np.inf
        chosen = new[values.argmin()]
        visited.add((puzzle, board := boards[chosen]))
        moves.append(int(found.moves[chosen]))
        estimates.append(values.min())
        yield
    best = len(moves) if board == puzzle.goal_board or not moves else np.argmin(estimates) + 1
    return Attempt(moves[:best], expanded)
