"""The spur rule, for puzzles with one empty square.

Where a square changes colour, for good or for a while, one knight leaves and the other arrives with
the very next move. They cannot use the same neighbour: the knight that left is standing on it.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import heads, reverse, touched, touching
from solver.jit import inline, routine
from solver.jit.instructions import first, without_first
from solver.jit.vectors import Arcs, leaving, load, lone_tails, tails
from solver.routes.flaws import GOAL, START, Jumps, Problem, offer
from solver.routes.plan import Plan


@inline
def neighbours_used(geometry: Geometry, route: Jumps, old: int) -> Arcs:
    """From each square to the neighbours by which the colour `old` leaves or the other arrives."""
    return route[old] | reverse(geometry, route[1 - old])


@inline
def spurs_of(geometry: Geometry, problem: Problem, route: Jumps, old: int) -> int:
    """The squares that must change from the colour `old` to the other, through one neighbour."""
    changing = problem.knights[START, old] & heads(geometry, route[1 - old])
    changing |= problem.knights[GOAL, 1 - old] & tails(route[old])
    return changing & lone_tails(neighbours_used(geometry, route, old))


@routine
def offer_spurs(geometry: Geometry, problem: Problem, plan: Plan, route: Jumps) -> None:
    """A solution uses another neighbour, or keeps from the square a colour that only passes."""
    for old in range(2):
        spurs = spurs_of(geometry, problem, route, old)
        while spurs:
            square = 1 << first(spurs)
            spurs = without_first(spurs)
            repairs, avoidable = spur_repairs(geometry, problem, plan, route, old, square)
            offer(problem, plan, first(square), repairs, avoidable)


@inline
def spur_repairs(
    geometry: Geometry, problem: Problem, plan: Plan, route: Jumps, old: int, square: int
) -> tuple[Jumps, Jumps]:
    """The jumps by another neighbour, and those of a colour that only passes."""
    out = load(geometry.exits) & leaving(square) & ~neighbours_used(geometry, route, old)
    repairs = (reverse(geometry, out), out) if old else (out, reverse(geometry, out))
    white = _passing(geometry, problem, plan, WHITE, square)
    return repairs, (white, _passing(geometry, problem, plan, BLACK, square))


@inline
def _passing(geometry: Geometry, problem: Problem, plan: Plan, colour: int, square: int) -> Arcs:
    """The colour's jumps at the square, unless the plan needs that colour there."""
    needed = problem.knights[START, colour] | problem.knights[GOAL, colour]
    needed |= touched(geometry, load(plan.colours[colour].fixed))
    return touching(geometry, square & ~needed)
