"""The narrowing rule: closes the jumps that could never come up, whatever the order of the moves.

Without slack, a solution has only the jumps of cheapest routes. One of them is *playable* if its
source can hold its colour, and its target can be empty: either from the start, or by a playable
jump. If that is the same jump reversed, the knight that it brought must have moved on, since no
shortest solution undoes a move. All jumps of such a solution are playable, from either end.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, heads, reverse
from solver.jit import inline, routine
from solver.jit.vectors import leaving, load, siblings, tails
from solver.routes.flaws import GOAL, START, Jumps, Problem
from solver.routes.plan import FAILED, Plan, avoid_jumps, cheapest_jumps


@routine
def narrow(geometry: Geometry, problem: Problem, plan: Plan) -> None:
    """Closing some jumps leaves others on no cheapest route, so it goes on until none is closed."""
    while plan.slack == 0:
        jumps = cheapest_jumps(geometry, plan)
        closed = _without(jumps, _playable(geometry, problem, jumps))
        if not tails(closed[WHITE] | closed[BLACK]):
            return
        for colour in range(2):
            if tails(closed[colour] & load(plan.colours[colour].fixed)):
                plan.slack = FAILED
            avoid_jumps(geometry, plan, colour, closed[colour])


@inline
def _playable(geometry: Geometry, problem: Problem, jumps: Jumps) -> Jumps:
    """From both ends. The processor follows the two in the time of one."""
    reversed_jumps = reverse(geometry, jumps[WHITE]), reverse(geometry, jumps[BLACK])
    forwards = backwards = leaving(0), leaving(0)
    while True:
        more_forwards = _enabled(geometry, problem, START, jumps, forwards)
        more_backwards = _enabled(geometry, problem, GOAL, reversed_jumps, backwards)
        new, new_backwards = _without(more_forwards, forwards), _without(more_backwards, backwards)
        if not tails(new[WHITE] | new[BLACK] | new_backwards[WHITE] | new_backwards[BLACK]):
            white, black = reverse(geometry, backwards[WHITE]), reverse(geometry, backwards[BLACK])
            return forwards[WHITE] & white, forwards[BLACK] & black
        forwards, backwards = more_forwards, more_backwards


@inline
def _enabled(geometry: Geometry, problem: Problem, end: int, jumps: Jumps, known: Jumps) -> Jumps:
    """Those that are playable from that end, given that the `known` ones are."""
    either = known[WHITE] | known[BLACK]
    elsewhere = siblings(either)
    to_empty = reverse(geometry, elsewhere) | entering(geometry, problem.empty[end])
    # With one empty square, no knight can move on between a jump and its reverse.
    to_empty |= reverse(geometry, either) & elsewhere & leaving(0 if problem.uses_spurs else -1)
    white = leaving(problem.knights[end, WHITE] | heads(geometry, known[WHITE]))
    black = leaving(problem.knights[end, BLACK] | heads(geometry, known[BLACK]))
    return jumps[WHITE] & white & to_empty, jumps[BLACK] & black & to_empty


@inline
def _without(jumps: Jumps, others: Jumps) -> Jumps:
    return jumps[WHITE] & ~others[WHITE], jumps[BLACK] & ~others[BLACK]
