"""Shortens the best solution by solving stretches of it again. It proves nothing.

A stretch is a far easier puzzle than the whole. Where it has no shorter solution, another of the
same length takes its place: that changes the boards between which later stretches lie.
"""

from typing import NamedTuple

from solver.board.geometry import Geometry, Moves, after_move, ends_of, is_goal
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.ida.depth_first import FOUND, PAUSED
from solver.ida.transpositions import begin_board, begin_iteration, hash_of, make_transpositions
from solver.jit import Record, inline, routine
from solver.jit.instructions import copy_record
from solver.results import SearchOutcome
from solver.routes.lp_bound import JumpBounds
from solver.routes.moves import (
    MoveSearch,
    begin_search,
    copy_solution,
    make_move_search,
    search_on,
)

_OVERHANG = 8  # moves by which a stretch may pass an end, so that the ends get their share


class Stretches(NamedTuple):
    """Tuning: their lengths in moves, and the nodes for one search."""

    shortest: int = 30
    longest: int = 60
    nodes: int = 300


class _Stretch(Record):
    number: int
    first: int  # move
    size: int
    white: int  # the board before it
    black: int
    bound: int
    nodes_left: int  # of the search in hand; 0 if there is none


class Best(Record):
    """The board, and the length of its best solution. The moves lie beside it."""

    white: int
    black: int
    length: int


class Polisher(NamedTuple):
    geometry: Geometry  # whose goal is the board after the stretch
    search: MoveSearch
    no_jump_bounds: JumpBounds
    stretch: _Stretch
    tuning: Stretches


def make_polisher(tuning: Stretches) -> Polisher:
    search = make_move_search(make_transpositions(1), tuning.longest + 2)
    return Polisher(Geometry.new(), search, JumpBounds.new(), _Stretch.new(), tuning)


@inline
def begin_polish(polisher: Polisher, seed: int) -> None:
    """Each seed gives other stretches."""
    polisher.stretch.number, polisher.stretch.nodes_left = seed << 32, 0
    polisher.search.state.budget = polisher.tuning.nodes
    begin_board(polisher.search.seen)


@routine
def polish_on(
    polisher: Polisher,
    geometry: Geometry,
    best: Best,
    moves: Moves,
    work: SearchOutcome,
    nodes: int,
) -> int:
    """FOUND if the solution has become shorter."""
    stretch, search = polisher.stretch, polisher.search
    if not stretch.nodes_left:
        _choose_stretch(polisher, geometry, best, moves)
        if is_goal(polisher.geometry, stretch.white, stretch.black):
            return _replace_stretch(polisher, best, moves, 0)
        _begin_stretch(polisher, stretch.size - 2)
    before = work.nodes_expanded
    result = search_on(search, work, min(nodes, stretch.nodes_left))
    stretch.nodes_left -= work.nodes_expanded - before
    if result == FOUND:
        return _replace_stretch(polisher, best, moves, search.state.depth)
    if result != PAUSED or not stretch.nodes_left:
        stretch.nodes_left = 0
        if stretch.bound < stretch.size:
            _begin_stretch(polisher, stretch.size)
    return PAUSED


@inline
def _choose_stretch(polisher: Polisher, geometry: Geometry, best: Best, moves: Moves) -> None:
    stretch, tuning = polisher.stretch, polisher.tuning
    stretch.number += 1
    size = tuning.shortest + hash_of(stretch.number, 0) % (tuning.longest - tuning.shortest + 1)
    stretch.size = min(size, best.length)
    last = best.length - stretch.size
    first = hash_of(0, stretch.number) % (last + 2 * _OVERHANG + 1) - _OVERHANG
    stretch.first = min(max(first, 0), last)
    white, black = best.white, best.black
    for at in range(stretch.first + stretch.size):
        if at == stretch.first:
            stretch.white, stretch.black = white, black
        source, target = ends_of(moves[at])
        white, black = after_move(white, black, source, target)
    copy_record(polisher.geometry, geometry)
    polisher.geometry.goal[WHITE], polisher.geometry.goal[BLACK] = white, black


@routine
def _begin_stretch(polisher: Polisher, bound: int) -> None:
    stretch, search = polisher.stretch, polisher.search
    stretch.bound, stretch.nodes_left = bound, polisher.tuning.nodes
    random_bits = hash_of(stretch.number, bound)
    search.state.is_backwards = random_bits & 1
    search.planner.cursor.tie_break = (random_bits >> 1) % MAX_CELLS
    begin_iteration(search.seen)
    begin_search(
        search, polisher.geometry, polisher.no_jump_bounds, stretch.white, stretch.black, bound
    )


@inline
def _replace_stretch(polisher: Polisher, best: Best, moves: Moves, size: int) -> int:
    """By the search's moves, of which there are `size`."""
    stretch = polisher.stretch
    if size:
        copy_solution(polisher.search, moves, stretch.first)
    saved = stretch.size - size
    best.length, stretch.nodes_left = best.length - saved, 0
    for at in range(stretch.first + size, best.length):
        moves[at] = moves[at + saved]
    return FOUND if saved else PAUSED
