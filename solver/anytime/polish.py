"""Shortens the best solution by solving stretches of it again. It proves nothing.

A stretch is a far easier puzzle than the whole. Where it has no shorter solution, another of the
same length takes its place: that changes the boards between which later stretches lie.
"""

from typing import NamedTuple

import numpy as np

from solver.board.geometry import Geometry, Moves, after_move, ends_of, is_goal
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.ida.depth_first import FOUND, PAUSED
from solver.ida.transpositions import begin_board, begin_iteration, hash_of, make_transpositions
from solver.jit import Record, inline, routine
from solver.jit.instructions import copy_record
from solver.results import SearchOutcome
from solver.routes.lp_bound import JumpBounds
from solver.routes.search import (
    RouteSearch,
    begin_search,
    copy_solution,
    make_route_search,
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


class _Best(Record):
    white: int
    black: int
    length: int


class Polisher(NamedTuple):
    best: _Best
    moves: Moves  # of the best solution
    geometry: Geometry  # whose goal is the board after the stretch
    search: RouteSearch
    no_jump_bounds: JumpBounds
    stretch: _Stretch
    tuning: Stretches


def make_polisher(most_moves: int, tuning: Stretches) -> Polisher:
    search = make_route_search(make_transpositions(1), tuning.longest + 2)
    moves = np.zeros(most_moves, np.uint16)
    return Polisher(
        _Best.new(), moves, Geometry.new(), search, JumpBounds.new(), _Stretch.new(), tuning
    )


@inline
def begin_polish(polisher: Polisher, white: int, black: int, length: int) -> None:
    """The board's solution must have been written into `moves`."""
    best = polisher.best
    best.white, best.black, best.length = white, black, length
    polisher.stretch.number = polisher.stretch.nodes_left = 0
    polisher.search.state.budget = polisher.tuning.nodes
    begin_board(polisher.search.seen)


@routine
def polish_on(polisher: Polisher, geometry: Geometry, work: SearchOutcome, nodes: int) -> int:
    """FOUND if the solution has become shorter."""
    stretch, search = polisher.stretch, polisher.search
    if not stretch.nodes_left:
        _choose_stretch(polisher, geometry)
        if is_goal(polisher.geometry, stretch.white, stretch.black):
            return _replace_stretch(polisher, 0)
        _begin_stretch(polisher, stretch.size - 2)
    before = work.nodes_expanded
    result = search_on(search, work, min(nodes, stretch.nodes_left))
    stretch.nodes_left -= work.nodes_expanded - before
    if result == FOUND:
        return _replace_stretch(polisher, search.state.depth)
    if result != PAUSED or not stretch.nodes_left:
        stretch.nodes_left = 0
        if stretch.bound < stretch.size:
            _begin_stretch(polisher, stretch.size)
    return PAUSED


@inline
def _choose_stretch(polisher: Polisher, geometry: Geometry) -> None:
    stretch, best, tuning = polisher.stretch, polisher.best, polisher.tuning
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
        source, target = ends_of(polisher.moves[at])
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
def _replace_stretch(polisher: Polisher, size: int) -> int:
    """By the search's moves, of which there are `size`."""
    stretch, moves = polisher.stretch, polisher.moves
    if size:
        copy_solution(polisher.search, moves, stretch.first)
    saved = stretch.size - size
    polisher.best.length, stretch.nodes_left = polisher.best.length - saved, 0
    for at in range(stretch.first + size, polisher.best.length):
        moves[at] = moves[at + saved]
    return FOUND if saved else PAUSED
