"""The two flaws that keep a route from being played, and the jumps that would repair them.

*Cut off.* A square is first emptied by the knight that stands there now, jumping to a square that
was emptied before. So each visited square *leans* on another, and so on back to the empty square.
The same holds from the goal's end, for the knight that lands on a square last.

*Spur.* A square that must change colour cannot lose its knight to the only neighbour that could
replace it: the knight that leaves is the one that comes back.
"""

from typing import Annotated

import numpy as np

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.flows.arcs import crossing_out, downstream, reverse, touched, upstream
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import first, unsigned, without_first
from solver.jit.vectors import Arcs, leaving, load, lone_tails, size, store
from solver.routes.plan import Plan, avoid_squares, refresh, route_of

START, GOAL = 0, 1


class Problem(Record):
    knights: Annotated[Array[int], np.int64, (2, 2)]  # by end and colour
    empty: Annotated[Array[int], np.int64, 2]  # by end
    uses_connectivity: int
    uses_spurs: int
    blame: Annotated[Array[float], np.float64, MAX_CELLS]  # for dead ends, by their flaw's square
    blame_unit: float
    best_score: float


_NO_FLAW = np.inf
_FREE_REPAIR_WEIGHT = 4  # against one for a repair that uses up slack


@inline
def set_end(geometry: Geometry, problem: Problem, end: int, white: int, black: int) -> None:
    problem.knights[end, WHITE], problem.knights[end, BLACK] = white, black
    problem.empty[end] = geometry.squares & ~(white | black)


@inline
def _leanings(geometry: Geometry, problem: Problem, end: int, white: Arcs, black: Arcs) -> Arcs:
    """Given each colour's jumps: arcs from each square to those that it could lean on."""
    if end == GOAL:
        white, black = reverse(geometry, white), reverse(geometry, black)
    whites, blacks = problem.knights[unsigned(end), WHITE], problem.knights[unsigned(end), BLACK]
    return white & leaving(whites) | black & leaving(blacks)


@inline
def _cut_off(geometry: Geometry, problem: Problem, route: Arcs, connected: int) -> int:
    return touched(geometry, route) & ~connected if problem.uses_connectivity else 0


@inline
def _spurs(problem: Problem, leanings: Arcs) -> int:
    must_change = problem.knights[START, WHITE] ^ problem.knights[GOAL, WHITE]
    ends = problem.empty[START] | problem.empty[GOAL]
    return lone_tails(leanings) & must_change & ~ends if problem.uses_spurs else 0


@routine
def is_flawless(geometry: Geometry, problem: Problem, plan: Plan) -> bool:
    white, black = route_of(plan.shares[WHITE]), route_of(plan.shares[BLACK])
    at_start = _leanings(geometry, problem, START, white, black)
    at_goal = _leanings(geometry, problem, GOAL, white, black)
    connected = upstream(geometry, at_start, problem.empty[START])
    connected &= upstream(geometry, at_goal, problem.empty[GOAL])
    cut_off = _cut_off(geometry, problem, white | black, connected)
    return not cut_off | _spurs(problem, at_start | at_goal)


@inline
def _within_reach(plan: Plan, colour: int) -> Arcs:
    return load(plan.shares[colour].affordable) | load(plan.shares[colour].fixed)


@routine
def drop_unreachable(geometry: Geometry, problem: Problem, plan: Plan) -> None:
    """Without slack, avoids the squares that no cheapest route connects, until none is left."""
    while plan.slack == 0:
        refresh(geometry, plan.shares[WHITE])
        refresh(geometry, plan.shares[BLACK])
        white, black = _within_reach(plan, WHITE), _within_reach(plan, BLACK)
        connected = geometry.squares
        for end in range(2):
            leanings = _leanings(geometry, problem, end, white, black)
            connected &= upstream(geometry, leanings, problem.empty[end])
        if plan.required & ~connected:
            plan.slack = -2
        elif touched(geometry, white | black) & ~connected:
            avoid_squares(geometry, plan, geometry.squares & ~connected)
        else:
            return


@routine
def choose_flaw(geometry: Geometry, problem: Problem, plan: Plan) -> bool:
    """Lists in the plan the repairs of its most pressing flaw. False if it has no flaw."""
    refresh(geometry, plan.shares[WHITE])
    refresh(geometry, plan.shares[BLACK])
    white, black = route_of(plan.shares[WHITE]), route_of(plan.shares[BLACK])
    problem.best_score = _NO_FLAW
    either_end = leaving(0)
    for end in range(2):
        leanings = _leanings(geometry, problem, end, white, black)
        either_end |= leanings
        connected = upstream(geometry, leanings, problem.empty[end])
        cut_off = _cut_off(geometry, problem, white | black, connected)
        if cut_off and plan.slack:
            # What even the other cheapest routes cannot connect is sure to cost slack.
            widest = _leanings(
                geometry, problem, end, _within_reach(plan, WHITE), _within_reach(plan, BLACK)
            )
            stranded = plan.required & ~upstream(geometry, widest, problem.empty[end])
            _offer_islands(geometry, problem, plan, end, widest, stranded)
        _offer_islands(geometry, problem, plan, end, leanings, cut_off)
    spurs = _spurs(problem, either_end)
    while spurs:
        square = 1 << first(spurs)
        spurs = without_first(spurs)
        out = load(geometry.exits) & leaving(square) & ~either_end
        if problem.knights[START, WHITE] & square:
            _offer(problem, plan, square, out, reverse(geometry, out))
        else:
            _offer(problem, plan, square, reverse(geometry, out), out)
    return bool(problem.best_score < _NO_FLAW)


@routine
def _offer_islands(
    geometry: Geometry, problem: Problem, plan: Plan, end: int, leanings: Arcs, cut_off: int
) -> None:
    """An island is a smallest set round a cut-off square that leans on nothing outside itself."""
    rest = cut_off
    while rest:
        island = downstream(geometry, leanings, 1 << first(rest))
        dependent = upstream(geometry, leanings, 1 << first(rest))
        rest &= ~dependent
        if island & ~dependent & cut_off:
            continue  # a smaller island lies within
        out = crossing_out(geometry, island)
        white = out & leaving(problem.knights[unsigned(end), WHITE])
        black = out & leaving(problem.knights[unsigned(end), BLACK])
        if end == GOAL:
            white, black = reverse(geometry, white), reverse(geometry, black)
        _offer(problem, plan, island, white, black)


@routine
def _offer(problem: Problem, plan: Plan, squares: int, white: Arcs, black: Arcs) -> None:
    """Lists the flaw's repairs in the plan, if it is the most pressing so far.

    The proof needs the list to be whole: it lacks only closed jumps, and those that cost more
    slack than there is. Which flaw is kept does not matter to it.
    """
    whites, blacks = plan.shares[WHITE], plan.shares[BLACK]
    white &= load(whites.flow.open) if plan.slack else load(whites.affordable)
    black &= load(blacks.flow.open) if plan.slack else load(blacks.affordable)
    avoidable = 0 if squares & plan.required else squares
    free = size(white & load(whites.affordable)) + size(black & load(blacks.affordable))
    blame = problem.blame[unsigned(first(squares))] / problem.blame_unit
    score = _score(free + (avoidable != 0), size(white) + size(black), plan.slack, blame)
    if score < problem.best_score:
        problem.best_score, plan.flaw, plan.avoidable = score, first(squares), avoidable
        store(whites.repairs, white)
        store(blacks.repairs, black)


@inline
def _score(free_repairs: int, repairs: int, slack: int, blame: float) -> float:
    """Tuning alone. The lowest goes first: few repairs, on squares that have caused dead ends."""
    score = float(free_repairs * _FREE_REPAIR_WEIGHT + (repairs if slack else 0))
    if slack or free_repairs > 1:
        score /= 1 + blame
    if free_repairs > (slack == 0):
        score += 100  # after every flaw that leaves no choice, or that must use up slack
    return score
