"""The two flaws that keep a route from being played, and the jumps that would repair them.

*Cut off.* A square is first emptied by the knight that stands there now, jumping to a square that
was emptied before. So each visited square *leans* on another, and so on back to the empty square.
The same holds from the goal's end, for the knight that lands on a square last.

*Spur.* A square that must change colour cannot lose its knight to the only neighbour that could
replace it: the knight that leaves is the one that comes back.
"""

import numpy as np

from solver.board.puzzle import BLACK, MAX_CELLS, WHITE
from solver.flows.arcs import (
    Arcs,
    crossing_out,
    downstream,
    leaving,
    load,
    lone_tails,
    reverse,
    size,
    store,
    touched,
    upstream,
)
from solver.jit.decorators import Record, inline, routine
from solver.jit.instructions import first, unsigned, without_first
from solver.routes.plan import avoid_squares, refresh, route_of

START, GOAL = 0, 1

PROBLEM = np.dtype(
    [
        ("knights", np.int64, (2, 2)),  # by end and colour
        ("empty", np.int64, 2),  # by end
        ("uses_connectivity", np.int64),
        ("uses_spurs", np.int64),
        ("blame", np.float64, MAX_CELLS),  # for recent dead ends, by the square of their flaw
        ("blame_unit", np.float64),
        ("best_score", np.float64),
    ]
)
_NO_FLAW = np.inf
_FREE_REPAIR_WEIGHT = 4  # against one for a repair that uses up slack


@inline
def set_end(geometry: Record, problem: Record, end: int, white: int, black: int) -> None:
    problem.knights[end, WHITE], problem.knights[end, BLACK] = white, black
    problem.empty[end] = geometry.squares & ~(white | black)


@inline
def _leanings(geometry: Record, problem: Record, end: int, white: Arcs, black: Arcs) -> Arcs:
    """Given each colour's jumps: arcs from each square to those that it could lean on."""
    if end == GOAL:
        white, black = reverse(geometry, white), reverse(geometry, black)
    knights = problem.knights[unsigned(end)]
    return white & leaving(knights[WHITE]) | black & leaving(knights[BLACK])


@inline
def _spurs(problem: Record, leanings: Arcs) -> int:
    must_change: int = problem.knights[START, WHITE] ^ problem.knights[GOAL, WHITE]
    ends: int = problem.empty[START] | problem.empty[GOAL]
    return lone_tails(leanings) & must_change & ~ends if problem.uses_spurs else 0


@routine
def is_flawless(geometry: Record, problem: Record, plan: Record) -> bool:
    white, black = route_of(plan.shares[WHITE]), route_of(plan.shares[BLACK])
    at_start = _leanings(geometry, problem, START, white, black)
    at_goal = _leanings(geometry, problem, GOAL, white, black)
    connected = upstream(geometry, at_start, problem.empty[START])
    connected &= upstream(geometry, at_goal, problem.empty[GOAL])
    cut_off = touched(geometry, white | black) & ~connected & -problem.uses_connectivity
    return not cut_off | _spurs(problem, at_start | at_goal)


@inline
def _within_reach(plan: Record, colour: int) -> Arcs:
    return load(plan.shares[colour].affordable) | load(plan.shares[colour].fixed)


@routine
def drop_unreachable(geometry: Record, problem: Record, plan: Record) -> None:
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
def choose_flaw(geometry: Record, problem: Record, plan: Record) -> bool:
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
        cut_off = touched(geometry, white | black) & ~connected & -problem.uses_connectivity
        if cut_off and plan.slack:
            # What even the other cheapest routes cannot connect is sure to cost slack.
            widest = _leanings(
                geometry, problem, end, _within_reach(plan, WHITE), _within_reach(plan, BLACK)
            )
            stranded = plan.required & ~upstream(geometry, widest, problem.empty[end])
            _weigh_islands(geometry, problem, plan, end, widest, stranded)
        _weigh_islands(geometry, problem, plan, end, leanings, cut_off)
    spurs = _spurs(problem, either_end)
    while spurs:
        square = 1 << first(spurs)
        spurs = without_first(spurs)
        out = load(geometry.exits) & leaving(square) & ~either_end
        if problem.knights[START, WHITE] & square:
            _weigh(problem, plan, square, out, reverse(geometry, out))
        else:
            _weigh(problem, plan, square, reverse(geometry, out), out)
    return bool(problem.best_score < _NO_FLAW)


@routine
def _weigh_islands(
    geometry: Record, problem: Record, plan: Record, end: int, leanings: Arcs, cut_off: int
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
        _weigh(problem, plan, island, white, black)


@routine
def _weigh(problem: Record, plan: Record, squares: int, white: Arcs, black: Arcs) -> None:
    """Keeps the flaw with the fewest repairs, favouring squares that have caused dead ends."""
    whites, blacks = plan.shares[WHITE], plan.shares[BLACK]
    white &= load(whites.flow.open) if plan.slack else load(whites.affordable)
    black &= load(blacks.flow.open) if plan.slack else load(blacks.affordable)
    avoidable = 0 if squares & plan.required else squares
    free = size(white & load(whites.affordable)) + size(black & load(blacks.affordable))
    free += avoidable != 0
    score = free * _FREE_REPAIR_WEIGHT + (size(white) + size(black) if plan.slack else 0.0)
    if plan.slack or free > 1:
        score /= 1 + problem.blame[unsigned(first(squares))] / problem.blame_unit
    if free > (plan.slack == 0):
        score += 100  # after every flaw that leaves no choice, or that must use up slack
    if score < problem.best_score:
        problem.best_score, plan.flaw, plan.avoidable = score, first(squares), avoidable
        store(whites.repairs, white)
        store(blacks.repairs, black)
