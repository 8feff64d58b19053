"""The pattern rule: on any few squares, the route's jumps must fit into some order.

A *pattern* is up to four squares. A jump of the route is *dead* if, in the pattern's projection,
the route's jumps give no way through it from the start to the goal. A solution then has some other
jump there, or does without the dead one. Most dead jumps lie where the route turns on itself, so
those are the patterns that are tried: two squares that trade colours, and cycles of four.
"""

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc, heads, reverse
from solver.jit import inline, routine
from solver.jit.instructions import count, first, shift_right, unsigned, without_first
from solver.jit.vectors import Arcs, directions, leaving, load, single, store, tails
from solver.routes.flaws import GOAL, START, Jumps, Problem, offer, possible_jumps
from solver.routes.plan import Plan
from solver.routes.projection import (
    ARRIVE,
    CORNERS,
    EMPTY,
    LEAVE,
    NO_PATH,
    TO_NEXT,
    TO_PREVIOUS,
    action_of,
    usable_actions,
)

Pattern = tuple[int, int, int, int]  # each corner as a set of one square, or of none


@routine
def has_dead_jump(
    geometry: Geometry, problem: Problem, plan: Plan, route: Jumps, near: int, offering: bool
) -> bool:
    """In a pattern with a square of `near`. If `offering`, each one is offered as a flaw."""
    white = route[WHITE] | reverse(geometry, route[WHITE])
    black = route[BLACK] | reverse(geometry, route[BLACK])
    found, shared, edges = False, white & black, problem.edges
    store(edges, white | black)
    while tails(shared):
        direction, source = first_arc(shared)
        target = source + geometry.offset[unsigned(direction)]
        shared &= ~(single(direction, source) | single(7 - direction, target))
        one, other = 1 << source, 1 << target
        if _check(geometry, problem, plan, route, (one, other, 0, 0), near, offering):
            found = True
        elif problem.projection.empty_squares > 1:  # with one, these cost more than they save
            found |= _check_paths(geometry, problem, plan, route, one, other, near, offering)
    for direction in range(4, 8):  # those that lead down the board
        for turn in range(4, direction):
            step, side = geometry.offset[direction] & 63, geometry.offset[turn] & 63
            tops = edges[direction] & shift_right(edges[turn], step)
            tops &= edges[turn] & shift_right(edges[direction], side)
            while tops:
                top, tops = 1 << first(tops), without_first(tops)
                cycle = top, top << step, top << step << side, top << side
                found |= _check(geometry, problem, plan, route, cycle, near, offering)
    return found


@inline
def _check_paths(
    geometry: Geometry,
    problem: Problem,
    plan: Plan,
    route: Jumps,
    one: int,
    other: int,
    near: int,
    offering: bool,
) -> bool:
    """The two squares, with each neighbour on the route at either side, if there is any."""
    found, edges = False, load(problem.edges)
    befores = heads(geometry, edges & leaving(one)) & ~other
    for _ in range(max(count(befores), 1)):
        afters = heads(geometry, edges & leaving(other)) & ~one
        for _ in range(max(count(afters), 1)):
            path = one, other, afters ^ without_first(afters), befores ^ without_first(befores)
            found |= _check(geometry, problem, plan, route, path, near, offering)
            afters = without_first(afters)
        befores = without_first(befores)
    return found


@routine
def _check(
    geometry: Geometry,
    problem: Problem,
    plan: Plan,
    route: Jumps,
    pattern: Pattern,
    near: int,
    offering: bool,
) -> bool:
    if not (pattern[0] | pattern[1] | pattern[2] | pattern[3]) & near:
        return False
    projection = problem.projection
    projection.start, projection.goal = (
        _state(problem, START, pattern),
        _state(problem, GOAL, pattern),
    )
    actions = _actions(geometry, pattern, route)
    usable = usable_actions(projection, actions)
    if usable == actions:
        return False
    if offering:
        _offer(geometry, problem, plan, pattern, actions, usable)
    return True


@inline
def _offer(
    geometry: Geometry, problem: Problem, plan: Plan, pattern: Pattern, actions: int, usable: int
) -> None:
    """Allows one more action after another while the jump stays dead. The others are repairs."""
    whites, blacks = plan.colours[WHITE], plan.colours[BLACK]
    fixed = _actions(geometry, pattern, (load(whites.fixed), load(blacks.fixed)))
    free = _actions(geometry, pattern, (load(whites.cheapest), load(blacks.cheapest)))
    others = _actions(geometry, pattern, possible_jumps(plan)) & ~actions
    dead = 0 if usable == NO_PATH else actions & ~usable
    dead, repairs = dead & fixed or dead, 0
    while others:
        action = first(others & free & 0x0F0F0F0F or others & free or others & 0x0F0F0F0F or others)
        others ^= 1 << action
        usable = usable_actions(problem.projection, actions | 1 << action)
        if usable == NO_PATH or dead & ~usable:
            actions |= 1 << action
            dead &= -1 if usable == NO_PATH else ~usable
        else:
            repairs |= 1 << action
    square = first(pattern[unsigned(first(dead) >> 3 if dead else 0)])
    avoidable = _jumps(geometry, pattern, 0 if dead & fixed else dead)
    offer(problem, plan, square, _jumps(geometry, pattern, repairs), avoidable)


@inline
def _state(problem: Problem, end: int, pattern: Pattern) -> int:
    state = 0
    for corner in range(CORNERS):
        is_black = problem.knights[end, BLACK] & pattern[corner] != 0
        state = 3 * state + is_black + EMPTY * (problem.empty[end] & pattern[corner] != 0)
    return state


@inline
def _kinds(geometry: Geometry, pattern: Pattern, corner: int) -> tuple[Arcs, Arcs, Arcs]:
    """The jumps from a corner: to the outside, to the next corner, and to the previous one."""
    out = load(geometry.exits) & leaving(pattern[unsigned(corner)])
    to_next = out & entering(geometry, pattern[unsigned(corner + 1 & 3)])
    to_previous = out & entering(geometry, pattern[unsigned(corner + 3 & 3)])
    return out & ~(to_next | to_previous), to_next, to_previous


@routine
def _actions(geometry: Geometry, pattern: Pattern, jumps: Jumps) -> int:
    actions = 0
    for corner in range(CORNERS):
        outside, to_next, to_previous = _kinds(geometry, pattern, corner)
        for colour in range(2):
            own, back = jumps[colour], reverse(geometry, jumps[colour])
            actions |= (directions(own & outside) != 0) << action_of(corner, LEAVE, colour)
            actions |= (directions(back & outside) != 0) << action_of(corner, ARRIVE, colour)
            actions |= (directions(own & to_next) != 0) << action_of(corner, TO_NEXT, colour)
            actions |= (directions(own & to_previous) != 0) << action_of(
                corner, TO_PREVIOUS, colour
            )
    return actions


@routine
def _jumps(geometry: Geometry, pattern: Pattern, actions: int) -> Jumps:
    white = black = leaving(0)
    while actions:
        action, actions = first(actions), without_first(actions)
        outside, to_next, to_previous = _kinds(geometry, pattern, action >> 3)
        jumps = (outside, reverse(geometry, outside), to_next, to_previous)[action >> 1 & 3]
        white |= jumps & leaving((action & 1) - 1)  # all squares, or none
        black |= jumps & leaving(-(action & 1))
    return white, black
