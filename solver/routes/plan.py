"""A plan: jumps that a route must or must not use, and the cheapest flows that obey them."""

from typing import Annotated

from solver.board.geometry import Geometry
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import both_ways, entering, heads
from solver.flows.min_cost import Flow, drop_knight, reroute, take_jump, tight_residual_arcs
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import first, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, store, tails

FAILED = -2  # as a slack


class ColourPlan(Record):
    """One colour's part of a plan."""

    flow: Flow  # what remains once the fixed jumps are made
    fixed: ByDirection
    twice: ByDirection  # those of them that are fixed a second time
    cheapest: ByDirection  # the arcs that lie on some cheapest flow
    repairs: ByDirection  # jumps that would each repair the chosen flaw, and are untried
    avoidable: ByDirection  # one more repair is to do without all of these, in both colours
    is_stale: int  # whether `cheapest` must be worked out again


class Plan(Record):
    colours: Annotated[Array[ColourPlan], ColourPlan, 2]
    slack: int
    required: int  # squares that every route must visit
    flaw: int  # the square that names the chosen flaw


@inline
def route_of(own: ColourPlan) -> Arcs:
    return load(own.flow.used) | load(own.fixed)


@inline
def uses_of(plan: Plan, direction: int, source: int) -> int:
    """How often the route makes a jump, in either colour."""
    uses, at = 0, unsigned(direction)
    for colour in range(2):
        own = plan.colours[colour]
        uses += own.flow.knights[at, unsigned(source)]
        uses += (own.fixed[at] >> source & 1) + (own.twice[at] >> source & 1)
    return uses


@inline
def cheapest_jumps(geometry: Geometry, plan: Plan) -> tuple[Arcs, Arcs]:
    """By colour, those of every route that uses up no more slack."""
    whites, blacks = plan.colours[WHITE], plan.colours[BLACK]
    refresh(geometry, whites)
    refresh(geometry, blacks)
    return load(whites.cheapest) | load(whites.fixed), load(blacks.cheapest) | load(blacks.fixed)


@inline
def start_colour(own: ColourPlan) -> None:
    store(own.fixed, leaving(0))
    store(own.twice, leaving(0))
    own.is_stale = True


@routine
def refresh(geometry: Geometry, own: ColourPlan) -> None:
    """An arc is on a cheapest flow if it is tight and tight residual arcs lead back to its tail."""
    if not own.is_stale:
        return
    free, rest, cyclic = tight_residual_arcs(geometry, own.flow), geometry.squares, leaving(0)
    while rest:
        free &= leaving(rest) & entering(geometry, rest)
        passable = tails(free) & heads(geometry, free)
        if passable == rest:
            # One strongly connected component: all that both follows and leads to a square.
            square = 1 << first(rest)
            after, before = both_ways(geometry, free, square)
            component = after & before
            cyclic |= leaving(component) & entering(geometry, component)
            passable &= ~component
        rest = passable
    store(own.cheapest, cyclic & load(own.flow.tight) & load(own.flow.open))
    own.is_stale = False


@inline
def fix_jump(geometry: Geometry, plan: Plan, colour: int, direction: int, source: int) -> None:
    """Requires one more use of a jump, which the plan has not fixed twice."""
    own, jump = plan.colours[unsigned(colour)], single(direction, source)
    plan.slack -= take_jump(geometry, own.flow, direction, source, plan.slack)
    store(own.twice, load(own.twice) | load(own.fixed) & jump)
    store(own.fixed, load(own.fixed) | jump)
    plan.required |= 1 << source | 1 << source + geometry.offset[unsigned(direction)]
    own.is_stale = True


@inline
def close_jumps(own: ColourPlan, jumps: Arcs) -> None:
    """Forbids jumps that the route does not have."""
    store(own.flow.open, load(own.flow.open) & ~jumps)
    own.is_stale |= tails(load(own.cheapest) & jumps) != 0


@inline
def avoid_jumps(geometry: Geometry, plan: Plan, colour: int, jumps: Arcs) -> None:
    """Forbids jumps that the flow may have. One that is fixed is made no more often than that."""
    own = plan.colours[unsigned(colour)]
    own.is_stale |= tails((load(own.cheapest) | load(own.flow.used)) & jumps) != 0
    plan.slack -= reroute(geometry, own.flow, jumps, plan.slack)


@inline
def make_jump(geometry: Geometry, plan: Plan, colour: int, direction: int, source: int) -> None:
    """Leaves a plan for the other moves. A jump that is not fixed may use up slack."""
    own, jump = plan.colours[unsigned(colour)], single(direction, source)
    if tails(load(own.fixed) & jump):
        _unfix(own, jump)
    else:
        plan.slack -= take_jump(geometry, own.flow, direction, source, plan.slack)
        own.is_stale = True


@inline
def play_jump(own: ColourPlan, direction: int, source: int) -> None:
    """Takes out of the route a jump that it has."""
    if own.flow.knights[unsigned(direction), unsigned(source)]:
        drop_knight(own.flow, direction, source)
    else:
        _unfix(own, single(direction, source))


@inline
def _unfix(own: ColourPlan, jump: Arcs) -> None:
    store(own.fixed, load(own.fixed) & ~jump | load(own.twice) & jump)
    store(own.twice, load(own.twice) & ~jump)
