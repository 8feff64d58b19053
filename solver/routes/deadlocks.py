"""The deadlock rule.

If a square receives its goal's colour only once, that arrival is its *last* move. Take a set of
squares whose every leaning is the last move of a *gate* outside, and where each gate has another
move, a *link*, to or from the set. The link comes before the leaning, which comes before all else
in the set: no move can be the first. The same holds from the goal's end.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import crossing_out, entering, first_arc, heads, reverse, touched, touching
from solver.jit import inline, routine
from solver.jit.instructions import count, first, unsigned
from solver.jit.vectors import Arcs, leaving, load, lone_tails, single, size, tails
from solver.routes.plan import Plan, repeats_of, route_of
from solver.routes.problem import Problem, first_moves, offer, seen_from, set_branches


@inline
def _survey(geometry: Geometry, problem: Problem, plan: Plan, end: int) -> tuple[Arcs, Arcs, Arcs]:
    """The leanings; those of them that are last moves; and from each square, its links."""
    leanings = last_moves = links = leaving(0)
    for colour in range(2):
        route = seen_from(geometry, end, route_of(plan.shares[colour]))
        repeats = seen_from(geometry, end, repeats_of(plan.shares[colour]))
        once = lone_tails(reverse(geometry, route)) & ~heads(geometry, repeats)
        last = route & entering(geometry, once & problem.knights[unsigned(1 - end), colour])
        leanings |= first_moves(problem, end, colour, route)
        last_moves |= first_moves(problem, end, colour, last)
        links |= route | reverse(geometry, route & ~last)
    return leanings, last_moves, links


@inline
def _ways_in(geometry: Geometry, survey: tuple[Arcs, Arcs, Arcs], squares: int) -> Arcs:
    """The leanings that could be the first move to touch these squares."""
    leanings, last_moves, links = survey
    gates = tails(links & entering(geometry, squares))
    return leanings & crossing_out(geometry, squares) & ~(last_moves & entering(geometry, gates))


@inline
def _locked(geometry: Geometry, survey: tuple[Arcs, Arcs, Arcs], empty: int) -> int:
    """The squares that are left when all that can be entered have been."""
    locked = tails(survey[2]) & ~empty
    while True:
        entered = tails(_ways_in(geometry, survey, locked))
        if not entered:
            return locked
        locked &= ~entered


@routine
def has_deadlock(geometry: Geometry, problem: Problem, plan: Plan, end: int) -> bool:
    return _locked(geometry, _survey(geometry, problem, plan, end), problem.empty[end]) != 0


@routine
def offer_deadlocks(geometry: Geometry, problem: Problem, plan: Plan, end: int) -> None:
    """Grows a small set round each locked square that leans on a gate."""
    survey = _survey(geometry, problem, plan, end)
    leanings, _, links = survey
    locked = _locked(geometry, survey, problem.empty[end])
    seeds = tails(leanings & crossing_out(geometry, locked))
    while seeds:
        squares = 1 << first(seeds)
        while True:
            leaks = heads(geometry, _ways_in(geometry, survey, squares))
            if not leaks:
                break
            if leaks & locked:
                squares |= leaks & locked
            else:  # a gate, once one of its links is in the set
                squares |= 1 << first(heads(geometry, links & leaving(1 << first(leaks))) & locked)
        seeds &= ~squares
        _offer_set(geometry, problem, plan, end, squares, leanings)


@inline
def _offer_set(
    geometry: Geometry, problem: Problem, plan: Plan, end: int, squares: int, leanings: Arcs
) -> None:
    """A solution with these leanings and links has another leaning, or another arrival at a gate.

    Until the plan has fixed them, it branches on one of them: without it, or with it.
    """
    out = crossing_out(geometry, squares)
    gates = heads(geometry, out & leanings)
    between = (out | reverse(geometry, out)) & touching(geometry, gates)
    white = _part(geometry, problem, plan, end, WHITE, out, gates, between)
    black = _part(geometry, problem, plan, end, BLACK, out, gates, between)
    fixed = load(plan.shares[WHITE].fixed), load(plan.shares[BLACK].fixed)
    unlinked = gates & ~touched(geometry, white[2] & fixed[WHITE] | black[2] & fixed[BLACK])
    loose = white[1] & ~fixed[WHITE], black[1] & ~fixed[BLACK]
    doubts, nothing = size(loose[WHITE]) + size(loose[BLACK]) + count(unlinked), leaving(0)
    is_chosen = offer(problem, plan, first(gates), (white[0], black[0]), (nothing, nothing), doubts)
    if is_chosen and doubts:
        links = touching(geometry, unlinked)
        loose = loose[WHITE] | white[2] & links, loose[BLACK] | black[2] & links
        is_white = tails(loose[WHITE]) != 0
        direction, source = first_arc(loose[WHITE] if is_white else loose[BLACK])
        jump = single(direction, source)
        doubted = (jump, nothing) if is_white else (nothing, jump)
        set_branches(plan, doubted, doubted)


@inline
def _part(
    geometry: Geometry,
    problem: Problem,
    plan: Plan,
    end: int,
    colour: int,
    out: Arcs,
    gates: int,
    between: Arcs,
) -> tuple[Arcs, Arcs, Arcs]:
    """One colour's repairs, leanings and links, as they are played."""
    route = route_of(plan.shares[colour])
    ways_in = seen_from(geometry, end, first_moves(problem, end, colour, out))
    awaiting = gates & problem.knights[unsigned(1 - end), colour]
    arrivals = seen_from(geometry, end, load(geometry.exits) & entering(geometry, awaiting))
    return ways_in & ~route | arrivals, ways_in & route, between & route & ~ways_in
