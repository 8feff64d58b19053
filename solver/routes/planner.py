"""Looks for a flawless route within the bound: a depth-first branch and bound over plans."""

from typing import Annotated, NamedTuple

from solver.board.geometry import MOST_MOVES, Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import first_arc
from solver.ida.descent import EXHAUSTED, FOUND, PAUSED
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import copy_record, first, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, store, tails
from solver.results import Outcome
from solver.routes.islands import cut_off, drop_unreachable, offer_islands
from solver.routes.plan import (
    Plan,
    avoid_jumps,
    close_jumps,
    fix_jump,
    refresh,
    route_of,
    start_share,
)
from solver.routes.problem import (
    GOAL,
    NO_FLAW,
    START,
    Problem,
    add_blame,
    clear_blame,
    set_end,
)
from solver.routes.spurs import offer_spurs, spurs_of

_UNEXAMINED = -1
_MOST_PLANS = 2 * MOST_MOVES + 2  # each fixes or closes another jump of one colour


class _Liking(Record):
    jumps: ByDirection


class _Cursor(Record):
    level: int
    favourite: int  # the square from which ties are broken
    last_route: Annotated[Array[_Liking], _Liking, 2]  # by colour


class Planner(NamedTuple):
    geometry: Geometry
    problem: Problem
    plans: Array[Plan]  # each adds one repair to the one before
    cursor: _Cursor


def make_planner(geometry: Geometry) -> Planner:
    return Planner(geometry, Problem.new(), Plan.many(_MOST_PLANS), _Cursor.new())


@inline
def pick(planner: Planner, arcs: Arcs) -> tuple[int, int]:
    """Breaks a tie: the direction and the source of the first arc from the favourite square on."""
    from_favourite = tails(arcs) & -1 << planner.cursor.favourite  # -1 << n: the squares from n on
    return first_arc(arcs & leaving(1 << first(from_favourite or tails(arcs))))


@inline
def reset(planner: Planner) -> None:
    """Forgets all that one board's search has learnt, so that the next does not depend on it."""
    planner.cursor.favourite = 0
    clear_blame(planner.problem)
    for colour in range(2):
        store(planner.cursor.last_route[colour].jumps, leaving(0))


@inline
def pose(planner: Planner, white: int, black: int, slack: int) -> None:
    """Begins on a board whose cheapest flows have been copied into the first plan."""
    goal, plan = planner.geometry.goal, planner.plans[0]
    set_end(planner.geometry, planner.problem, START, white, black)
    set_end(planner.geometry, planner.problem, GOAL, goal[WHITE], goal[BLACK])
    plan.required = white ^ goal[WHITE] | black ^ goal[BLACK]
    plan.slack, plan.flaw, planner.cursor.level = slack, _UNEXAMINED, 0
    start_share(plan.shares[WHITE])
    start_share(plan.shares[BLACK])


@routine
def is_flawless(geometry: Geometry, problem: Problem, plan: Plan) -> bool:
    route = route_of(plan.shares[WHITE]), route_of(plan.shares[BLACK])
    if problem.uses_connectivity and cut_off(geometry, problem, route):
        return False
    spurs = spurs_of(geometry, problem, route, WHITE) | spurs_of(geometry, problem, route, BLACK)
    return not (problem.uses_spurs and spurs)


@inline
def _choose_flaw(geometry: Geometry, problem: Problem, plan: Plan) -> bool:
    """Lists in the plan the repairs of its most pressing flaw. False if it has no flaw."""
    refresh(geometry, plan.shares[WHITE])
    refresh(geometry, plan.shares[BLACK])
    route = route_of(plan.shares[WHITE]), route_of(plan.shares[BLACK])
    problem.best_score = NO_FLAW
    if problem.uses_spurs:
        offer_spurs(geometry, problem, plan, route)
    if problem.uses_connectivity and problem.best_score:  # 0 is a flaw with no repair
        offer_islands(geometry, problem, plan, route)
    return problem.best_score < NO_FLAW


@routine
def find_route(planner: Planner, work: Outcome, pause_at: int) -> int:
    """Each plan examined counts as a node. A route that is found is the plan at the cursor."""
    geometry, problem, cursor = planner.geometry, planner.problem, planner.cursor
    while cursor.level >= 0:
        plan = planner.plans[unsigned(cursor.level)]
        if plan.flaw == _UNEXAMINED:
            if work.nodes_expanded >= pause_at:
                return PAUSED
            work.nodes_expanded += 1
            if problem.uses_connectivity:
                drop_unreachable(geometry, problem, plan)
            if plan.slack < 0:
                cursor.level -= 1
                continue
            if not _choose_flaw(geometry, problem, plan):
                for colour in range(2):
                    store(cursor.last_route[colour].jumps, route_of(plan.shares[colour]))
                return FOUND
        repaired = planner.plans[unsigned(cursor.level + 1)]
        if _try_next_repair(planner, plan, repaired):
            work.nodes_generated += 1
            repaired.flaw = _UNEXAMINED
            cursor.level += repaired.slack >= 0
        else:
            add_blame(problem, plan.flaw)
            cursor.level -= 1
    return EXHAUSTED


@inline
def _try_next_repair(planner: Planner, plan: Plan, repaired: Plan) -> bool:
    """In this order: what the last route found had; no culprit; jumps that cost nothing; others."""
    for choice in range(6):
        rank, colour = choice >> 1, choice & 1
        share = plan.shares[colour]
        if rank == 1 and tails(
            load(plan.shares[WHITE].culprits) | load(plan.shares[BLACK].culprits)
        ):
            copy_record(repaired, plan)
            for each in range(2):
                avoid_jumps(planner.geometry, repaired, each, load(plan.shares[each].culprits))
                store(plan.shares[each].culprits, leaving(0))
            return True
        jumps = load(share.repairs)
        if rank == 0:
            jumps &= load(planner.cursor.last_route[colour].jumps)
        elif rank == 1:
            jumps &= load(share.affordable)
        if tails(jumps):
            direction, source = pick(planner, jumps)
            copy_record(repaired, plan)
            fix_jump(planner.geometry, repaired, colour, direction, source)
            store(share.repairs, load(share.repairs) & ~single(direction, source))
            close_jumps(share, single(direction, source))  # routes with this jump are dealt with
            return True
    return False
