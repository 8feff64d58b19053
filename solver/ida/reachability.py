"""Proves a board unsolvable by visiting every board that it can reach."""

from functools import lru_cache

import numpy as np

from solver.board.geometry import (
    MOST_MOVES,
    Geometry,
    after_move,
    ends_of,
    geometry_of,
    is_goal,
    list_moves,
    rings,
)
from solver.board.puzzle import Puzzle, members, signed
from solver.jit import kernel
from solver.jit.instructions import now

UNREACHABLE, REACHABLE, UNDECIDED = range(3)
FEWEST_VISITS, MOST_VISITS = 1 << 12, 1 << 21  # boards visited


def may_be_unreachable(puzzle: Puzzle) -> bool:
    """Whether a board with the right knights in each component can still be unsolvable.

    By Wilson's theorem on sliding puzzles it cannot, unless a component is a plain cycle or has
    a square whose removal cuts it in two.
    """
    return _has_weak_component(puzzle.grid)


@lru_cache(maxsize=64)
def _has_weak_component(puzzle: Puzzle) -> bool:
    geometry = geometry_of(puzzle)
    for component in {int(geometry.component[cell]) for cell in members(puzzle.squares)}:
        cells = members(component)
        if len(cells) <= 2:
            continue
        if all(len(members(geometry.neighbours[cell])) == 2 for cell in cells):
            return True
        for cell in cells:
            rest = component & ~signed(1 << cell)
            if rings(geometry, signed(1 << members(rest)[0]), rest)[-1] != rest:
                return True
    return False


@kernel
def visit_reachable(geometry: Geometry, white: int, black: int, most: int, seconds: float) -> int:
    """Visits at most `most` boards. Only the last two layers are kept: moves can be undone."""
    deadline = now() + seconds
    previous, layer = {(white, black)}, {(white, black)}
    visited, moves = 0, np.empty(MOST_MOVES, np.int64)
    while layer:
        following = {(white, black)}
        following.clear()
        for white, black in layer:
            if is_goal(geometry, white, black):
                return REACHABLE
            visited += 1
            if visited > most or (visited % 1024 == 0 and now() > deadline):
                return UNDECIDED
            for at in range(list_moves(geometry, white, black, moves)):
                source, target = ends_of(moves[at])
                board = after_move(white, black, source, target)
                if board not in previous:
                    following.add(board)
        previous, layer = layer, following
    return UNREACHABLE
