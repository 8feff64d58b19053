"""Proves a board unsolvable by visiting every board that it can reach."""

from functools import lru_cache

from solver.board.geometry import after_move, empties_of, geometry_of, is_goal, rings
from solver.board.puzzle import Puzzle, members, signed
from solver.jit.decorators import Record, kernel
from solver.jit.instructions import first, now, without_first

STRANDED, CONNECTED, UNDECIDED = range(3)
FIRST_FLOOD, LARGEST_FLOOD = 1 << 12, 1 << 21  # boards visited


@lru_cache(maxsize=64)
def may_strand(puzzle: Puzzle) -> bool:
    """Whether a board with the right knights in each component can still be unsolvable.

    By Wilson's theorem on sliding puzzles it cannot, unless a component is a plain cycle or has
    a square whose removal cuts it in two.
    """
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
def flood(geometry: Record, white: int, black: int, most: int, seconds: float) -> int:
    """Visits at most `most` boards. Only the last two layers are kept: moves can be undone."""
    deadline = now() + seconds
    previous, layer = {(white, black)}, {(white, black)}
    visited = 0
    while layer:
        following = {(white, black)}
        following.clear()
        for white, black in layer:
            if is_goal(geometry, white, black):
                return CONNECTED
            visited += 1
            if visited > most or (visited % 1024 == 0 and now() > deadline):
                return UNDECIDED
            targets = empties_of(geometry, white, black)
            while targets:
                sources = geometry.neighbours[first(targets)] & (white | black)
                while sources:
                    board = after_move(white, black, first(sources), first(targets))
                    if board not in previous:
                        following.add(board)
                    sources = without_first(sources)
                targets = without_first(targets)
        previous, layer = layer, following
    return STRANDED
