"""Sets of jumps on a puzzle's grid. An arc goes from its *tail* to its *head*."""

from solver.board.geometry import Geometry
from solver.jit import inline
from solver.jit.instructions import first
from solver.jit.vectors import (
    Arcs,
    directions,
    leaving,
    load,
    opposite_directions,
    rotate_left,
    rotate_right,
    tails,
)


@inline
def entering(geometry: Geometry, squares: int) -> Arcs:
    """Every jump to these squares, even from off the board: for use as a mask."""
    return rotate_right(leaving(squares), load(geometry.offset))


@inline
def heads(geometry: Geometry, arcs: Arcs) -> int:
    """The squares that the arcs land on."""
    return tails(rotate_left(arcs, load(geometry.offset)))


@inline
def reverse(geometry: Geometry, arcs: Arcs) -> Arcs:
    return opposite_directions(rotate_left(arcs, load(geometry.offset)))


@inline
def touched(geometry: Geometry, arcs: Arcs) -> int:
    return tails(arcs) | heads(geometry, arcs)


@inline
def touching(geometry: Geometry, squares: int) -> Arcs:
    """Every jump from or to these squares: for use as a mask."""
    return leaving(squares) | entering(geometry, squares)


@inline
def first_arc(arcs: Arcs) -> tuple[int, int]:
    """The direction and the tail of an arc that has the lowest tail."""
    tail = first(tails(arcs))
    return first(directions(arcs & leaving(1 << tail))), tail


@inline
def crossing_out(geometry: Geometry, squares: int) -> Arcs:
    """Every jump from these squares to others."""
    return load(geometry.exits) & leaving(squares) & ~entering(geometry, squares)


@inline
def direction_of(geometry: Geometry, source: int, target: int) -> int:
    jump = load(geometry.exits) & leaving(1 << source) & entering(geometry, 1 << target)
    return first(directions(jump))


@inline
def downstream(geometry: Geometry, arcs: Arcs, squares: int) -> int:
    """`squares`, and all that the arcs lead to from them."""
    while True:
        wider = squares | heads(geometry, arcs & leaving(squares))
        if wider == squares:
            return squares
        squares = wider


@inline
def both_ways(geometry: Geometry, arcs: Arcs, squares: int) -> tuple[int, int]:
    """What is downstream and what is upstream. The processor follows both in the time of one."""
    return upstream_of_each(geometry, reverse(geometry, arcs), squares, arcs, squares)


@inline
def upstream_of_each(
    geometry: Geometry, arcs: Arcs, squares: int, other_arcs: Arcs, others: int
) -> tuple[int, int]:
    while True:
        wider = squares | tails(arcs & entering(geometry, squares))
        other_wider = others | tails(other_arcs & entering(geometry, others))
        if (wider ^ squares) | (other_wider ^ others) == 0:
            return squares, others
        squares, others = wider, other_wider


@inline
def upstream(geometry: Geometry, arcs: Arcs, squares: int) -> int:
    """`squares`, and all from which the arcs lead to them."""
    while True:
        wider = squares | tails(arcs & entering(geometry, squares))
        if wider == squares:
            return squares
        squares = wider
