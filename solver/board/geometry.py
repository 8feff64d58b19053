"""What compiled code needs to know of a puzzle of knights, computed once."""

from copy import copy
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import BLACK, JUMPS, MAX_CELLS, WHITE, Puzzle, members, signed
from solver.jit import Array, ByColour, ByDirection, BySquare, Record, inline
from solver.jit.instructions import count, first, without_first

Moves = NDArray[np.uint16]  # as `pack_move` packs them

MOST_MOVES = len(JUMPS) * MAX_CELLS


class Geometry(Record):
    squares: int
    dark: int
    goal: ByColour
    neighbours: BySquare  # the squares one jump away
    component: BySquare  # the squares any number of jumps away
    exits: ByDirection  # the squares from which a jump in each direction exists
    offset: ByDirection  # what that jump adds to the cell's number


@lru_cache(maxsize=64)
def geometry_of(puzzle: Puzzle) -> Geometry:
    puzzle.require_knights("this search")
    geometry = copy(_geometry_of_grid(puzzle.grid))
    geometry.goal[:] = puzzle.goal_board
    return geometry


@lru_cache(maxsize=64)
def _geometry_of_grid(puzzle: Puzzle) -> Geometry:
    dark, exits, neighbours = 0, [0] * len(JUMPS), [0] * MAX_CELLS
    for cell in members(puzzle.squares):
        dark |= signed(sum(divmod(cell, puzzle.columns)) % 2 << cell)
        for direction in range(len(JUMPS)):
            if (target := puzzle.landing(cell, direction)) is not None:
                exits[direction] |= signed(1 << cell)
                neighbours[cell] |= signed(1 << target)
    geometry = Geometry.new()
    geometry.squares, geometry.dark = puzzle.squares, dark
    geometry.exits[:], geometry.neighbours[:] = exits, neighbours
    geometry.offset[:] = [down * puzzle.columns + right for down, right in JUMPS]
    rest = puzzle.squares
    while rest:
        component = rings(geometry, signed(1 << members(rest)[0]), puzzle.squares)[-1]
        geometry.component[members(component)] = component
        rest &= ~component
    return geometry


def rings(geometry: Geometry, start: int, within: int) -> list[int]:
    """The squares at most 0, 1, 2, ... jumps from `start`, until the set stops growing."""
    reached, neighbours = [start], np.asarray(geometry.neighbours).tolist()
    while True:
        wider = reached[-1]
        for cell in members(wider):
            wider |= neighbours[cell] & within
        if wider == reached[-1]:
            return reached
        reached.append(wider)


@inline
def empties_of(geometry: Geometry, white: int, black: int) -> int:
    return geometry.squares & ~(white | black)


@inline
def is_goal(geometry: Geometry, white: int, black: int) -> bool:
    return bool(white == geometry.goal[WHITE] and black == geometry.goal[BLACK])


@inline
def after_move(white: int, black: int, source: int, target: int) -> tuple[int, int]:
    both_ends = 1 << source | 1 << target
    # Multiplying by the colour's bit moves the right set without a branch.
    return white ^ (white >> source & 1) * both_ends, black ^ (black >> source & 1) * both_ends


@inline
def pack_move(source: int, target: int) -> int:
    return source * MAX_CELLS + target


@inline
def ends_of(move: int) -> tuple[int, int]:
    """The source and the target."""
    return move >> 6, move & 63


@inline
def list_moves(geometry: Geometry, white: int, black: int, moves: Array[int]) -> int:
    """Writes the legal moves, of which there are at most MOST_MOVES, and returns their number."""
    size, targets = 0, empties_of(geometry, white, black)
    while targets:
        sources = geometry.neighbours[first(targets)] & (white | black)
        while sources:
            moves[size] = pack_move(first(sources), first(targets))
            size += 1
            sources = without_first(sources)
        targets = without_first(targets)
    return size


@inline
def length_parity(geometry: Geometry, white: int, black: int) -> int:
    """Each move changes by one the number of knights on dark squares."""
    return count((white ^ black ^ geometry.goal[WHITE] ^ geometry.goal[BLACK]) & geometry.dark) & 1


@inline
def components_match(geometry: Geometry, white: int, black: int) -> bool:
    """Knights never leave their component, and never move in one without an empty square."""
    rest = geometry.squares
    while rest:
        component = geometry.component[first(rest)]
        rest &= ~component
        for colour, knights in enumerate((white, black)):
            wanted = geometry.goal[colour] & component
            if count(knights & component) != count(wanted):
                return False
            if not empties_of(geometry, white, black) & component and wanted & ~knights:
                return False
    return True
