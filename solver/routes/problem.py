"""What every kind of flaw works with: the two ends of a solution, and the choice among flaws."""

from typing import Annotated

import numpy as np

from solver.board.geometry import Geometry, empties_of
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.flows.arcs import reverse
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import unsigned
from solver.jit.vectors import Arcs, leaving, load, size, store, tails
from solver.routes.plan import Plan, Share

START, GOAL = 0, 1
NO_FLAW = np.inf

Jumps = tuple[Arcs, Arcs]  # by colour

_FREE_REPAIR_WEIGHT = 8  # against one for a repair that uses up slack
_LAST = 1000  # above the score of any flaw that leaves no choice
_BLAME_GROWTH = 1.01  # a dead end's weight halves in about 70 more
_MOST_BLAME = 1e100


class Problem(Record):
    knights: Annotated[Array[int], np.int64, (2, 2)]  # by end and colour
    empty: Annotated[Array[int], np.int64, 2]  # by end
    uses_connectivity: int
    uses_spurs: int
    blame: Annotated[Array[float], np.float64, MAX_CELLS]  # for dead ends, by their flaw's square
    blame_unit: float
    best_score: float  # of the flaws offered so far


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
def leanings_of(geometry: Geometry, problem: Problem, end: int, jumps: Jumps) -> Arcs:
    """Arcs from each square to those that it could lean on."""
    white, black = seen_from(geometry, end, jumps[WHITE]), seen_from(geometry, end, jumps[BLACK])
    return first_moves(problem, end, WHITE, white) | first_moves(problem, end, BLACK, black)


@inline
def _possible(plan: Plan, share: Share, jumps: Arcs) -> Arcs:
    return jumps & (load(share.flow.open) if plan.slack else load(share.affordable))


@routine
def offer(problem: Problem, plan: Plan, square: int, repairs: Jumps, culprits: Jumps) -> None:
    """Puts a flaw in the plan, if it is the most pressing so far.

    The proof needs each solution to have one of the repairs, or else none of the culprits. Of the
    repairs, only closed jumps and those that cost more slack than there is are left out. Which
    flaw is kept does not matter to it.
    """
    whites, blacks = plan.shares[WHITE], plan.shares[BLACK]
    white, black = _possible(plan, whites, repairs[WHITE]), _possible(plan, blacks, repairs[BLACK])
    free = size(white & load(whites.affordable)) + size(black & load(blacks.affordable))
    free += tails(culprits[WHITE] | culprits[BLACK]) != 0
    blame = problem.blame[unsigned(square)] / problem.blame_unit
    score = _score(free, size(white) + size(black), plan.slack, blame)
    if score < problem.best_score:
        problem.best_score, plan.flaw = score, square
        store(whites.repairs, white)
        store(blacks.repairs, black)
        store(whites.culprits, culprits[WHITE])
        store(blacks.culprits, culprits[BLACK])


# The rest is tuning: it decides how long a proof takes, never what it proves.


@inline
def _score(free_repairs: int, repairs: int, slack: int, blame: float) -> float:
    """The lowest goes first: few repairs, on squares that have caused dead ends."""
    score = float(free_repairs * _FREE_REPAIR_WEIGHT + (repairs if slack else 0))
    if slack or free_repairs > 1:
        score /= 1 + blame
    return score + (_LAST if free_repairs > (slack == 0) else 0)


@inline
def clear_blame(problem: Problem) -> None:
    for square in range(MAX_CELLS):
        problem.blame[square] = 0
    problem.blame_unit = 1


@inline
def add_blame(problem: Problem, square: int) -> None:
    problem.blame[unsigned(square)] += problem.blame_unit
    problem.blame_unit *= _BLAME_GROWTH
    if problem.blame_unit > _MOST_BLAME:
        for other in range(MAX_CELLS):
            problem.blame[other] /= problem.blame_unit
        problem.blame_unit = 1
