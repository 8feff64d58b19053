"""Looks for a flawless route within the bound: a depth-first branch and bound over plans."""

from typing import Annotated, NamedTuple

from solver.board.geometry import MOST_MOVES, Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import first_arc
from solver.ida.depth_first import EXHAUSTED, FOUND, PAUSED
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import copy_record, first, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, store, tails
from solver.results import SearchOutcome
from solver.routes.flaws import (
    GOAL,
    HAS_CHOICE,
    NO_FLAW,
    START,
    Problem,
    bump_activity,
    set_end,
)
from solver.routes.islands import cut_off, offer_islands
from solver.routes.meetings import has_failed_meeting
from solver.routes.narrowing import narrow
from solver.routes.patterns import has_dead_jump
from solver.routes.plan import (
    Plan,
    avoid_jumps,
    close_jumps,
    fix_jump,
    refresh,
    route_of,
    start_colour,
)
from solver.routes.spurs import offer_spurs, spurs_of

UNEXAMINED = -1
_MOST_PLANS = 4 * MOST_MOVES + 2  # each fixes or closes a jump of one colour, at most twice


class _SavedPhase(Record):
    jumps: ByDirection


class Cursor(Record):
    level: int
    tie_break: int  # the square from which ties are broken
    saved_phase: Annotated[Array[_SavedPhase], _SavedPhase, 2]  # the jumps last chosen, by colour


class Planner(NamedTuple):
    geometry: Geometry
    problem: Problem
    plans: Array[Plan]  # each adds one repair to the one before
    cursor: Cursor


def make_planner(geometry: Geometry) -> Planner:
    return Planner(geometry, Problem.new(), Plan.many(_MOST_PLANS), Cursor.new())


@inline
def pick(tie_break: int, arcs: Arcs) -> tuple[int, int]:
    """Breaks a tie: the direction and the source of the first arc from that square on."""
    later = tails(arcs) & -1 << tie_break  # -1 << n: the squares from n on
    return first_arc(arcs & leaving(1 << first(later or tails(arcs))))


@inline
def reset(cursor: Cursor) -> None:
    cursor.tie_break = 0
    for colour in range(2):
        store(cursor.saved_phase[colour].jumps, leaving(0))


@inline
def pose(planner: Planner, white: int, black: int, slack: int) -> None:
    """Begins on a board whose cheapest flows have been copied into the first plan."""
    goal, plan = planner.geometry.goal, planner.plans[0]
    set_end(planner.geometry, planner.problem, START, white, black)
    set_end(planner.geometry, planner.problem, GOAL, goal[WHITE], goal[BLACK])
    plan.required = white ^ goal[WHITE] | black ^ goal[BLACK]
    plan.slack, plan.flaw, planner.cursor.level = slack, UNEXAMINED, 0
    start_colour(plan.colours[WHITE])
    start_colour(plan.colours[BLACK])


@routine
def is_flawless(geometry: Geometry, problem: Problem, plan: Plan, near: int) -> bool:
    route = route_of(plan.colours[WHITE]), route_of(plan.colours[BLACK])
    if problem.uses_connectivity and cut_off(geometry, problem, route):
        return False
    spurs = spurs_of(geometry, problem, route, WHITE) | spurs_of(geometry, problem, route, BLACK)
    if problem.uses_spurs and spurs:
        return False
    if problem.uses_meetings and has_failed_meeting(geometry, problem, plan, route, False):
        return False
    return not (
        problem.uses_patterns and has_dead_jump(geometry, problem, plan, route, near, False)
    )


@routine
def choose_flaw(geometry: Geometry, problem: Problem, plan: Plan, to_beat: float) -> bool:
    """Lists in the plan the repairs of its most pressing flaw, if any beats that score."""
    refresh(geometry, plan.colours[WHITE])
    refresh(geometry, plan.colours[BLACK])
    route = route_of(plan.colours[WHITE]), route_of(plan.colours[BLACK])
    problem.best_score = to_beat
    if problem.uses_spurs:
        offer_spurs(geometry, problem, plan, route)
    if problem.uses_connectivity and problem.best_score:  # 0 is a flaw with no repair
        offer_islands(geometry, problem, plan, route)
    if problem.uses_meetings and problem.best_score >= HAS_CHOICE:
        has_failed_meeting(geometry, problem, plan, route, True)
    if problem.uses_patterns and problem.best_score >= HAS_CHOICE:
        has_dead_jump(geometry, problem, plan, route, -1, True)
    return problem.best_score < to_beat


@routine
def find_route(planner: Planner, work: SearchOutcome, pause_at: int) -> int:
    """Each plan examined counts as a node. A route that is found is the plan at the cursor."""
    geometry, problem, cursor = planner.geometry, planner.problem, planner.cursor
    while cursor.level >= 0:
        plan = planner.plans[unsigned(cursor.level)]
        if plan.flaw == UNEXAMINED:
            if work.nodes_expanded >= pause_at:
                return PAUSED
            work.nodes_expanded += 1
            if problem.uses_connectivity:
                narrow(geometry, problem, plan)
            if plan.slack < 0:
                cursor.level -= 1
                continue
            if not choose_flaw(geometry, problem, plan, NO_FLAW):
                for colour in range(2):
                    store(cursor.saved_phase[colour].jumps, route_of(plan.colours[colour]))
                return FOUND
        repaired = planner.plans[unsigned(cursor.level + 1)]
        if _try_next_repair(planner, plan, repaired):
            work.nodes_generated += 1
            repaired.flaw = UNEXAMINED
            cursor.level += repaired.slack >= 0
        else:
            bump_activity(problem, plan.flaw)
            cursor.level -= 1
    return EXHAUSTED


@inline
def _try_next_repair(planner: Planner, plan: Plan, repaired: Plan) -> bool:
    """In this order: the saved phase; avoiding the flaw; jumps that cost nothing; the others."""
    if plan.slack < 0:  # the repairs tried so far were on all of its routes
        return False
    for choice in range(6):
        rank, colour = choice >> 1, choice & 1
        own = plan.colours[colour]
        if rank == 1 and tails(
            load(plan.colours[WHITE].avoidable) | load(plan.colours[BLACK].avoidable)
        ):
            copy_record(repaired, plan)
            for each in range(2):
                avoid_jumps(planner.geometry, repaired, each, load(plan.colours[each].avoidable))
                store(plan.colours[each].avoidable, leaving(0))
                own = repaired.colours[each]  # the later branches deal with its untried repairs
                close_jumps(own, load(own.repairs) & ~load(own.flow.used))
            return True
        jumps = load(own.repairs)
        if rank == 0:
            jumps &= load(planner.cursor.saved_phase[colour].jumps)
        elif rank == 1:
            jumps &= load(own.cheapest)
        if tails(jumps):
            direction, source = pick(planner.cursor.tie_break, jumps)
            copy_record(repaired, plan)
            fix_jump(planner.geometry, repaired, colour, direction, source)
            store(own.repairs, load(own.repairs) & ~single(direction, source))
            # Routes with this jump are dealt with.
            avoid_jumps(planner.geometry, plan, colour, single(direction, source))
            return True
    return False
