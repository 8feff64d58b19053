"""Closes jumps that are in none of a plan's solutions; docs/search.md has the arguments.

The plan must have no slack, and its board no shorter solution.
"""

from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import first_arc
from solver.ida.depth_first import EXHAUSTED, FOUND
from solver.jit import routine
from solver.jit.instructions import copy_record
from solver.jit.vectors import leaving, load, single, tails
from solver.results import SearchOutcome
from solver.routes.narrowing import narrow
from solver.routes.plan import Plan, avoid_jumps, fix_jump, route_of
from solver.routes.planner import UNEXAMINED, Planner, find_route


@routine
def probe(planner: Planner, plan: Plan, work: SearchOutcome, nodes_a_jump: int) -> None:
    """Fixes each jump in turn, and closes it if the planner soon shows that no route is left."""
    geometry, trial = planner.geometry, planner.plans[0]
    passed = leaving(0), leaving(0)
    while plan.slack == 0:
        colour = WHITE if tails(load(plan.colours[WHITE].cheapest) & ~passed[WHITE]) else BLACK
        own = plan.colours[colour]
        untried = load(own.cheapest) & ~passed[colour]
        if not tails(untried):
            return
        direction, source = first_arc(untried)
        jump = single(direction, source)
        white, black = (leaving(0), jump) if colour else (jump, leaving(0))
        if not tails(jump & load(own.fixed)):
            copy_record(trial, plan)
            fix_jump(geometry, trial, colour, direction, source)
            trial.flaw, planner.cursor.level = UNEXAMINED, 0
            result = find_route(planner, work, work.nodes_expanded + nodes_a_jump)
            if result == EXHAUSTED:
                avoid_jumps(geometry, plan, colour, jump)
                narrow(geometry, planner.problem, plan)
            elif result == FOUND:  # it vouches for its other jumps too
                found = planner.plans[planner.cursor.level]
                white |= route_of(found.colours[WHITE])
                black |= route_of(found.colours[BLACK])
        passed = passed[WHITE] | white, passed[BLACK] | black
