"""What every kind of flaw works with: the two ends of a solution, and the choice among flaws."""

from typing import Annotated, NamedTuple

import numpy as np

from solver.board.geometry import Geometry, empties_of
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.flows.arcs import reverse
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import count, unsigned
from solver.jit.vectors import Arcs, leaving, load, size, store, tails
from solver.routes.plan import Plan
from solver.routes.projection import CORNERS, Projection

START, GOAL = 0, 1
NO_FLAW = np.inf
HAS_CHOICE = 1000  # added to the score of a flaw that is not forced

Jumps = tuple[Arcs, Arcs]  # by colour

_FREE_REPAIR_WEIGHT = 8  # against one for a repair that uses up slack
_ACTIVITY_GROWTH = 1.01  # a conflict's weight halves in about 70 more
_MOST_ACTIVITY = 1e100


class PruningRules(NamedTuple):
    connectivity: bool
    spurs: bool
    patterns: bool


class Problem(Record):
    knights: Annotated[Array[int], np.int64, (2, 2)]  # by end and colour
    empty: Annotated[Array[int], np.int64, 2]  # by end
    uses_connectivity: int
    uses_spurs: int
    uses_meetings: int
    uses_patterns: int
    projection: Projection
    edges: ByDirection  # room for the pattern rule to work in
    activity: Annotated[Array[float], np.float64, MAX_CELLS]  # conflicts, by their flaw's square
    activity_unit: float
    best_score: float  # of the flaws offered so far


@inline
def start_problem(problem: Problem, rules: PruningRules, empty: int) -> None:
    """Forgets all that was learnt. Patterns stay off: they pay only once a board proves hard."""
    problem.uses_connectivity, problem.uses_patterns = rules.connectivity, False
    problem.uses_spurs = rules.spurs and count(empty) == 1
    problem.uses_meetings = rules.spurs and count(empty) > 1
    problem.projection.empty_squares = min(count(empty), CORNERS)
    for square in range(MAX_CELLS):
        problem.activity[square] = 0
    problem.activity_unit = 1


@inline
def set_end(geometry: Geometry, problem: Problem, end: int, white: int, black: int) -> None:
    problem.knights[end, WHITE], problem.knights[end, BLACK] = white, black
    problem.empty[end] = empties_of(geometry, white, black)


@inline
def seen_from(geometry: Geometry, end: int, arcs: Arcs) -> Arcs:
    """From the goal's end, a solution is played backwards."""
    return reverse(geometry, arcs) if end == GOAL else arcs


@inline
def first_moves(problem: Problem, end: int, colour: int, arcs: Arcs) -> Arcs:
    """Those of a colour's arcs that could be the first move out of their square."""
    return arcs & leaving(problem.knights[unsigned(end), unsigned(colour)])


@inline
def dependencies_of(geometry: Geometry, problem: Problem, end: int, jumps: Jumps) -> Arcs:
    """Arcs from each square to those that its first knight could leave for."""
    white, black = seen_from(geometry, end, jumps[WHITE]), seen_from(geometry, end, jumps[BLACK])
    return first_moves(problem, end, WHITE, white) | first_moves(problem, end, BLACK, black)


@inline
def possible_jumps(plan: Plan) -> Jumps:
    """All that a solution within the plan could add to the route."""
    whites, blacks = plan.colours[WHITE], plan.colours[BLACK]
    if plan.slack:
        return load(whites.flow.open), load(blacks.flow.open)
    return load(whites.cheapest), load(blacks.cheapest)


@routine
def offer(problem: Problem, plan: Plan, square: int, repairs: Jumps, avoidable: Jumps) -> None:
    """Puts a flaw in the plan, if it is the most pressing so far.

    The proof needs each solution to have one of the repairs, or else none of the avoidable jumps.
    Of the repairs, only closed jumps and those that cost more slack than there is are left out.
    Which flaw is kept does not matter to it.
    """
    whites, blacks = plan.colours[WHITE], plan.colours[BLACK]
    possible = possible_jumps(plan)
    white, black = repairs[WHITE] & possible[WHITE], repairs[BLACK] & possible[BLACK]
    free = size(white & load(whites.cheapest)) + size(black & load(blacks.cheapest))
    free += tails(avoidable[WHITE] | avoidable[BLACK]) != 0
    score = score_of(problem, square, free, size(white) + size(black), plan.slack)
    if score < problem.best_score:
        problem.best_score, plan.flaw = score, square
        store(whites.repairs, white)
        store(blacks.repairs, black)
        store(whites.avoidable, avoidable[WHITE])
        store(blacks.avoidable, avoidable[BLACK])


# The rest is tuning: it decides how long a proof takes, never what it proves.


@inline
def score_of(problem: Problem, square: int, free_repairs: int, repairs: int, slack: int) -> float:
    """The lowest goes first: few repairs, on squares that have caused conflicts."""
    score = float(free_repairs * _FREE_REPAIR_WEIGHT + (repairs if slack else 0))
    if slack or free_repairs > 1:
        score /= 1 + problem.activity[unsigned(square)] / problem.activity_unit
    return score + (HAS_CHOICE if free_repairs > (slack == 0) else 0)


@inline
def bump_activity(problem: Problem, square: int) -> None:
    problem.activity[unsigned(square)] += problem.activity_unit
    problem.activity_unit *= _ACTIVITY_GROWTH
    if problem.activity_unit > _MOST_ACTIVITY:
        for other in range(MAX_CELLS):
            problem.activity[other] /= problem.activity_unit
        problem.activity_unit = 1
