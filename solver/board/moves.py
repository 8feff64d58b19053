"""Making moves on many boards at once, for knights and under any other rules."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import (
    Geometry,
    Moves,
    after_move,
    empties_of,
    ends_of,
    geometry_of,
    list_moves,
    pack_move,
)
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE, Boards, Puzzle, signed
from solver.jit import Array, BySquare, Record, inline, kernel, read_only
from solver.jit.instructions import count, first, without_first

EITHER = -1  # colour may move


class Successors(NamedTuple):
    boards: Boards
    parents: NDArray[np.int64]  # rising
    moves: Moves


def successors(puzzle: Puzzle, boards: Boards) -> Successors:
    """With turns, the boards that this returns belong to `puzzle.after(1)`."""
    boards = read_only(boards, np.int64)
    if puzzle.has_rules:
        return Successors(*_successors_by_rules(movement_of(puzzle), boards))
    return Successors(*_successors(geometry_of(puzzle), boards))


@kernel
def _successors(geometry: Geometry, boards: Boards) -> tuple[Boards, NDArray[np.int64], Moves]:
    most = len(boards) * 8 * count(empties_of(geometry, geometry.goal[WHITE], geometry.goal[BLACK]))
    children = np.empty((most, 2), np.int64)
    parents, moves = np.empty(most, np.int64), np.empty(most, np.uint16)
    size = 0
    for row in range(len(boards)):
        white, black = boards[row, WHITE], boards[row, BLACK]
        for _ in range(list_moves(geometry, white, black, moves[size:])):
            source, target = ends_of(moves[size])
            children[size, WHITE], children[size, BLACK] = after_move(white, black, source, target)
            parents[size] = row
            size += 1
    return children[:size], parents[:size], moves[:size]


def as_keys(boards: Boards) -> NDArray[np.bytes_]:
    """One value a board, for NumPy's sorting and set functions."""
    return np.ascontiguousarray(boards).view("S16").reshape(-1)


def nearest_layers(puzzle: Puzzle, widest: int) -> Iterator[Boards]:
    """All boards of length 0, 1, 2, ..., ending with the first layer that is empty or too wide."""
    puzzle.require_knights("a search without a table")
    previous, layer = np.empty((0, 2), np.int64), np.array([puzzle.goal_board])
    yield layer
    while 0 < len(layer) <= widest:
        following = np.setdiff1d(as_keys(successors(puzzle, layer).boards), as_keys(previous))
        previous, layer = layer, following.view(np.int64).reshape(-1, 2)
        yield layer


class Movement(Record):
    """Any rules, as data, so that the code for them is compiled only once."""

    squares: int
    to_move: int
    no_attack: int
    reach: BySquare  # the squares one move away, on an empty board
    between: Annotated[Array[int], np.int64, (MAX_CELLS, MAX_CELLS)]  # the squares passed over


@lru_cache(maxsize=64)
def movement_of(puzzle: Puzzle) -> Movement:
    movement, rules = Movement.new(), puzzle.rules
    reach, between = [0] * MAX_CELLS, movement.between
    for (source, target), passed in puzzle.paths.items():
        reach[source] |= signed(1 << target)
        between[source, target] = passed
    movement.squares, movement.reach[:], movement.no_attack = puzzle.squares, reach, rules.no_attack
    movement.to_move = EITHER if rules.to_move is None else rules.to_move
    return movement


@inline
def reachable(movement: Movement, source: int, wanted: int, pieces: int) -> int:
    """The squares among `wanted` that are one move from `source`, with no piece in the way."""
    found = rest = movement.reach[source] & wanted
    while rest:
        if movement.between[source, first(rest)] & pieces:
            found ^= 1 << first(rest)
        rest = without_first(rest)
    return found


@inline
def has_attack(movement: Movement, white: int, black: int) -> bool:
    """All pieces move alike, so an attack is always mutual, and one colour's is enough to find."""
    rest = white
    while rest and not reachable(movement, first(rest), black, white | black):
        rest = without_first(rest)
    return rest != 0


def have_attacks(puzzle: Puzzle, boards: Boards) -> NDArray[np.bool_]:
    found = np.empty(len(boards), np.bool_)
    _find_attacks(movement_of(puzzle), read_only(boards, np.int64), found)
    return found


@kernel
def _find_attacks(movement: Movement, boards: Boards, found: NDArray[np.bool_]) -> None:
    for row in range(len(boards)):
        found[row] = has_attack(movement, boards[row, WHITE], boards[row, BLACK])


@kernel
def _successors_by_rules(
    movement: Movement, boards: Boards
) -> tuple[Boards, NDArray[np.int64], NDArray[np.uint16]]:
    """The fields of `Successors`."""
    most = 0
    for row in range(len(boards)):
        pieces = boards[row, WHITE] | boards[row, BLACK]
        # A square can be entered from at most eight directions.
        most += min(count(pieces), 8) * count(movement.squares & ~pieces)
    children = np.empty((most, 2), np.int64)
    parents, moves = np.empty(most, np.int64), np.empty(most, np.uint16)
    size = 0
    for row in range(len(boards)):
        pieces = boards[row, WHITE] | boards[row, BLACK]
        sources = pieces if movement.to_move == EITHER else boards[row, movement.to_move]
        while sources:
            source, sources = first(sources), without_first(sources)
            targets = reachable(movement, source, ~pieces, pieces)
            while targets:
                target, targets = first(targets), without_first(targets)
                white, black = after_move(boards[row, WHITE], boards[row, BLACK], source, target)
                if not (movement.no_attack and has_attack(movement, white, black)):
                    children[size, WHITE], children[size, BLACK] = white, black
                    parents[size], moves[size] = row, pack_move(source, target)
                    size += 1
    return children[:size], parents[:size], moves[:size]
