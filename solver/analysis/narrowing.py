"""Closes jumps that are in none of a plan's solutions; docs/search.md has the arguments.

The plan must have no slack, and its board no shorter solution.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc, reverse, touching
from solver.ida.depth_first import EXHAUSTED, FOUND
from solver.jit import inline, routine
from solver.jit.instructions import copy_record
from solver.jit.vectors import Arcs, leaving, load, lone_tails, single, tails
from solver.results import SearchOutcome
from solver.routes.flaws import GOAL, START, Jumps, Problem
from solver.routes.islands import cheapest_jumps, cut_off
from solver.routes.plan import FAILED, Plan, avoid_jumps, fix_jump, route_of
from solver.routes.planner import UNEXAMINED, Planner, find_route
from solver.routes.spurs import neighbours_used


@routine
def narrow(geometry: Geometry, problem: Problem, plan: Plan) -> None:
    """Applies the rules to the jumps of all cheapest routes together, until they close no more."""
    while plan.slack == 0:
        white, black = kept = cheapest_jumps(geometry, plan)
        if problem.uses_spurs:
            onward = _without_dead_ends(geometry, problem, white | black)
            kept = _without_spurs(geometry, problem, (white & onward, black & onward))
        lost = touching(geometry, cut_off(geometry, problem, kept))
        closed = white & (lost | ~kept[WHITE]), black & (lost | ~kept[BLACK])
        if not tails(closed[WHITE] | closed[BLACK]):
            return
        for colour in range(2):
            if tails(closed[colour] & load(plan.colours[colour].fixed)):
                plan.slack = FAILED
            avoid_jumps(geometry, plan, colour, closed[colour])


@inline
def _without_dead_ends(geometry: Geometry, problem: Problem, jumps: Arcs) -> Arcs:
    """With one empty square, a jump follows one from its target, and one to its source follows it.

    Neither is the same jump reversed. The first move needs none before it, the last none after.
    """
    while True:
        back = reverse(geometry, jumps)
        one_way_out, one_way_in = lone_tails(jumps), lone_tails(back)
        can_follow = entering(geometry, tails(jumps) & ~one_way_out | problem.empty[START])
        can_follow |= entering(geometry, one_way_out) & ~back
        can_be_followed = leaving(tails(back) & ~one_way_in | problem.empty[GOAL])
        can_be_followed |= leaving(one_way_in) & ~back
        if not tails(jumps & ~(can_follow & can_be_followed)):
            return jumps
        jumps &= can_follow & can_be_followed


@inline
def _without_spurs(geometry: Geometry, problem: Problem, jumps: Jumps) -> Jumps:
    """A square that cannot turn from white to black has no black after white, and the reverse."""
    never_to_black = lone_tails(neighbours_used(geometry, jumps, WHITE))
    never_to_white = lone_tails(neighbours_used(geometry, jumps, BLACK))
    knights = problem.knights
    no_white = never_to_white & knights[START, BLACK] | never_to_black & knights[GOAL, BLACK]
    no_black = never_to_black & knights[START, WHITE] | never_to_white & knights[GOAL, WHITE]
    white, black = jumps
    return white & ~touching(geometry, no_white), black & ~touching(geometry, no_black)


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
            narrow(geometry, planner.problem, trial)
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
