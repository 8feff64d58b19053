"""The connectivity rule.

A square is first emptied by the knight that stands there now, jumping to a square that was emptied
before. So each visited square depends on another, and so on back to an empty square. The same holds
from the goal's end, for the knight that lands on a square last. An *island* depends on nothing
outside itself, so no move can be its first.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import crossing_out, downstream, touched, touching, upstream
from solver.jit import inline, routine
from solver.jit.instructions import first
from solver.jit.vectors import Arcs
from solver.routes.flaws import (
    GOAL,
    START,
    Jumps,
    Problem,
    dependencies_of,
    first_moves,
    offer,
    seen_from,
)
from solver.routes.plan import FAILED, Plan, avoid_jumps, jumps_of_cheapest_routes, refresh


@inline
def connected(geometry: Geometry, problem: Problem, end: int, jumps: Jumps) -> int:
    return upstream(geometry, dependencies_of(geometry, problem, end, jumps), problem.empty[end])


@inline
def cut_off(geometry: Geometry, problem: Problem, jumps: Jumps) -> int:
    """The squares that the jumps visit, and do not connect to both ends."""
    both = connected(geometry, problem, START, jumps) & connected(geometry, problem, GOAL, jumps)
    return touched(geometry, jumps[WHITE] | jumps[BLACK]) & ~both


@inline
def cheapest_jumps(geometry: Geometry, plan: Plan) -> Jumps:
    """Those of every route that uses up no more slack."""
    refresh(geometry, plan.colours[WHITE])
    refresh(geometry, plan.colours[BLACK])
    return jumps_of_cheapest_routes(plan.colours[WHITE]), jumps_of_cheapest_routes(
        plan.colours[BLACK]
    )


@routine
def drop_unreachable(geometry: Geometry, problem: Problem, plan: Plan) -> None:
    """Without slack, avoids the squares that no cheapest route connects, until none is left."""
    while plan.slack == 0:
        lost = cut_off(geometry, problem, cheapest_jumps(geometry, plan))
        if not lost:
            return
        if lost & plan.required:
            plan.slack = FAILED
        for colour in range(2):
            avoid_jumps(geometry, plan, colour, touching(geometry, lost))


@routine
def offer_islands(geometry: Geometry, problem: Problem, plan: Plan, route: Jumps) -> None:
    visited = touched(geometry, route[WHITE] | route[BLACK])
    for end in range(2):
        dependencies = dependencies_of(geometry, problem, end, route)
        lost = visited & ~upstream(geometry, dependencies, problem.empty[end])
        if lost and plan.slack:
            # What even the other cheapest routes cannot connect is sure to cost slack.
            widest = dependencies_of(geometry, problem, end, cheapest_jumps(geometry, plan))
            unreachable = plan.required & ~upstream(geometry, widest, problem.empty[end])
            _offer_smallest(geometry, problem, plan, end, widest, unreachable)
        _offer_smallest(geometry, problem, plan, end, dependencies, lost)


@routine
def _offer_smallest(
    geometry: Geometry, problem: Problem, plan: Plan, end: int, dependencies: Arcs, lost: int
) -> None:
    rest = lost
    while rest:
        island = downstream(geometry, dependencies, 1 << first(rest))
        dependent = upstream(geometry, dependencies, 1 << first(rest))
        rest &= ~dependent
        if island & ~dependent & lost:
            continue  # a smaller island lies within
        out = crossing_out(geometry, island)
        white = seen_from(geometry, end, first_moves(problem, end, WHITE, out))
        black = seen_from(geometry, end, first_moves(problem, end, BLACK, out))
        visits = touching(geometry, 0 if island & plan.required else island)
        offer(problem, plan, first(island), (white, black), (visits, visits))
