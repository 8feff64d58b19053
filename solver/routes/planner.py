"""Looks for a flawless route within the bound: a depth-first branch and bound over plans."""

from typing import NamedTuple

from solver.board.geometry import Geometry, geometry_of
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE, Puzzle
from solver.ida.descent import EXHAUSTED, FOUND, PAUSED
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import copy_record, first, unsigned
from solver.jit.vectors import directions, leaving, load, single, store, tails
from solver.results import Outcome
from solver.routes.flaws import GOAL, START, Problem, choose_flaw, drop_unreachable, set_end
from solver.routes.plan import Plan, avoid_squares, close_jump, fix_jump, start_share

_UNEXAMINED = -1
_BLAME_GROWTH = 1.01  # a dead end's weight halves in about 70 more
_MOST_BLAME = 1e100


class _Cursor(Record):
    level: int
    favourite: int  # the square from which ties are broken


class Planner(NamedTuple):
    geometry: Geometry
    problem: Problem
    plans: Array[Plan]  # each adds one repair to the one before
    cursor: _Cursor


def make_planner(puzzle: Puzzle, pruning: str, depths: int) -> Planner:
    problem = Problem.new()
    problem.uses_connectivity = pruning in ("all", "connectivity")
    problem.uses_spurs = pruning in ("all", "spurs")
    set_end(geometry_of(puzzle), problem, GOAL, *puzzle.goal_board)
    # A repair fixes one of the route's moves or takes away a square.
    plans = Plan.many(depths + MAX_CELLS)
    return Planner(geometry_of(puzzle), problem, plans, _Cursor.new())


@inline
def pick(planner: Planner, squares: int) -> int:
    """Breaks a tie: the first of the squares from the favourite on."""
    from_favourite = squares & -1 << planner.cursor.favourite  # -1 << n is every square from n on
    return first(from_favourite or squares)


@inline
def reset(planner: Planner) -> None:
    planner.cursor.favourite = 0
    for square in range(MAX_CELLS):
        planner.problem.blame[square] = 0
    planner.problem.blame_unit = 1


@inline
def pose(planner: Planner, white: int, black: int, slack: int) -> None:
    """Begins on a board whose cheapest flows have been copied into the first plan."""
    set_end(planner.geometry, planner.problem, START, white, black)
    goal, plan = planner.geometry.goal, planner.plans[0]
    plan.required = white ^ goal[WHITE] | black ^ goal[BLACK]
    plan.slack, plan.flaw, planner.cursor.level = slack, _UNEXAMINED, 0
    start_share(plan.shares[WHITE])
    start_share(plan.shares[BLACK])


@routine
def find_route(planner: Planner, outcome: Outcome, pause_at: int) -> int:
    """Each plan examined counts as a node. A route that is found is the plan at the cursor."""
    geometry, problem, cursor = planner.geometry, planner.problem, planner.cursor
    while cursor.level >= 0:
        plan = planner.plans[unsigned(cursor.level)]
        if plan.flaw == _UNEXAMINED:
            if outcome.nodes_expanded == pause_at:
                return PAUSED
            outcome.nodes_expanded += 1
            if problem.uses_connectivity:
                drop_unreachable(geometry, problem, plan)
            if plan.slack < 0:
                cursor.level -= 1
                continue
            if not choose_flaw(geometry, problem, plan):
                return FOUND
        repaired = planner.plans[unsigned(cursor.level + 1)]
        if _try_next_repair(planner, plan, repaired):
            outcome.nodes_generated += 1
            repaired.flaw = _UNEXAMINED
            cursor.level += repaired.slack >= 0
        else:
            _blame(problem, plan.flaw)
            cursor.level -= 1
    return EXHAUSTED


@inline
def _try_next_repair(planner: Planner, plan: Plan, repaired: Plan) -> bool:
    """Avoiding the flaw comes first, then the jumps that cost nothing, then the others."""
    if plan.avoidable:
        copy_record(repaired, plan)
        avoid_squares(planner.geometry, repaired, plan.avoidable)
        plan.avoidable = 0
        return True
    for choice in range(4):
        colour, is_free = choice & 1, choice < 2
        share = plan.shares[colour]
        jumps = load(share.repairs) & load(share.affordable) if is_free else load(share.repairs)
        if tails(jumps):
            source = pick(planner, tails(jumps))
            direction = first(directions(jumps & leaving(1 << source)))
            copy_record(repaired, plan)
            fix_jump(planner.geometry, repaired, colour, direction, source)
            store(share.repairs, load(share.repairs) & ~single(direction, source))
            close_jump(share, direction, source)  # routes with this jump are dealt with
            return True
    return False


@inline
def _blame(problem: Problem, square: int) -> None:
    problem.blame[unsigned(square)] += problem.blame_unit
    problem.blame_unit *= _BLAME_GROWTH
    if problem.blame_unit > _MOST_BLAME:
        for other in range(MAX_CELLS):
            problem.blame[other] /= problem.blame_unit
        problem.blame_unit = 1
