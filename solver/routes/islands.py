"""The connectivity rule.

A square is first emptied by the knight that stands there now, jumping to a square that was emptied
before. So each visited square depends on another, and so on back to an empty square. The same holds
from the goal's end, for the knight that lands on a square last. An *island* depends on nothing
outside itself, so no move can be its first.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import both_ways, crossing_out, touched, touching, upstream, upstream_of_each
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
from solver.routes.plan import Plan, cheapest_jumps


@inline
def connected(geometry: Geometry, problem: Problem, jumps: Jumps) -> tuple[int, int]:
    """The squares that the jumps connect to the start, and those that they connect to the goal."""
    forwards = dependencies_of(geometry, problem, START, jumps)
    backwards = dependencies_of(geometry, problem, GOAL, jumps)
    return upstream_of_each(
        geometry, forwards, problem.empty[START], backwards, problem.empty[GOAL]
    )


@inline
def cut_off(geometry: Geometry, problem: Problem, jumps: Jumps) -> int:
    """The squares that the jumps visit, and do not connect to both ends."""
    to_start, to_goal = connected(geometry, problem, jumps)
    return touched(geometry, jumps[WHITE] | jumps[BLACK]) & ~(to_start & to_goal)


@routine
def offer_islands(geometry: Geometry, problem: Problem, plan: Plan, route: Jumps) -> None:
    visited = touched(geometry, route[WHITE] | route[BLACK])
    reached = connected(geometry, problem, route)
    for end in range(2):
        dependencies, lost = dependencies_of(geometry, problem, end, route), visited & ~reached[end]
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
    rest, within = lost, 0
    while rest:
        island, dependent = both_ways(geometry, dependencies, 1 << first(within & rest or rest))
        rest, within = rest & ~dependent, island & ~dependent & lost
        if within:
            continue  # a smaller island lies within
        out = crossing_out(geometry, island)
        white = seen_from(geometry, end, first_moves(problem, end, WHITE, out))
        black = seen_from(geometry, end, first_moves(problem, end, BLACK, out))
        visits = touching(geometry, 0 if island & plan.required else island)
        offer(problem, plan, first(island), (white, black), (visits, visits))
