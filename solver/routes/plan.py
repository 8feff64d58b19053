"""A plan: jumps that a route must or must not use, and the cheapest flows that obey them."""

from typing import Annotated

from solver.board.geometry import Geometry
from solver.flows.arcs import downstream, entering, heads, upstream
from solver.flows.min_cost import Flow, drop_knight, free_arcs, reroute, take_jump
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import first, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, store, tails


class Share(Record):
    """One colour's part of a plan."""

    flow: Flow  # what remains once the fixed jumps are made
    fixed: ByDirection
    affordable: ByDirection  # the arcs that lie on some cheapest flow
    repairs: ByDirection  # jumps that would each repair the chosen flaw, and are untried
    culprits: ByDirection  # one more repair is to do without all of these, in both colours
    is_stale: int  # whether `affordable` must be worked out again


class Plan(Record):
    shares: Annotated[Array[Share], Share, 2]
    slack: int
    required: int  # squares that every route must visit
    flaw: int  # the square that names the chosen flaw


@inline
def route_of(share: Share) -> Arcs:
    return load(share.flow.used) | load(share.fixed)


@inline
def within_reach(share: Share) -> Arcs:
    """The jumps of all routes that cost no more than this one."""
    return load(share.affordable) | load(share.fixed)


@inline
def start_share(share: Share) -> None:
    store(share.fixed, leaving(0))
    share.is_stale = True


@routine
def refresh(geometry: Geometry, share: Share) -> None:
    """An arc is on a cheapest flow if it is downhill and free arcs lead back to its start."""
    if not share.is_stale:
        return
    free, rest, cyclic = free_arcs(geometry, share.flow), geometry.squares, leaving(0)
    while rest:
        free &= leaving(rest) & entering(geometry, rest)
        passable = tails(free) & heads(geometry, free)
        if passable == rest:
            # One strongly connected component: all that both follows and leads to a square.
            square = 1 << first(rest)
            component = downstream(geometry, free, square) & upstream(geometry, free, square)
            cyclic |= leaving(component) & entering(geometry, component)
            passable &= ~component
        rest = passable
    store(share.affordable, cyclic & load(share.flow.downhill) & load(share.flow.open))
    share.is_stale = False


@inline
def fix_jump(geometry: Geometry, plan: Plan, colour: int, direction: int, source: int) -> None:
    """Requires a jump that the route does not have yet."""
    share, jump = plan.shares[unsigned(colour)], single(direction, source)
    plan.slack -= take_jump(geometry, share.flow, direction, source, plan.slack)
    store(share.fixed, load(share.fixed) | jump)
    plan.required |= 1 << source | 1 << source + geometry.offset[unsigned(direction)]
    share.is_stale = True


@inline
def close_jumps(share: Share, jumps: Arcs) -> None:
    """Forbids jumps that the route does not have."""
    store(share.flow.open, load(share.flow.open) & ~jumps)
    share.is_stale |= tails(load(share.affordable) & jumps) != 0


@inline
def avoid_jumps(geometry: Geometry, plan: Plan, colour: int, jumps: Arcs) -> None:
    """Forbids jumps that the flow may have. None may be a fixed one."""
    share = plan.shares[unsigned(colour)]
    share.is_stale |= tails((load(share.affordable) | load(share.flow.used)) & jumps) != 0
    plan.slack -= reroute(geometry, share.flow, jumps, plan.slack)


@inline
def play_jump(share: Share, direction: int, source: int) -> None:
    """Takes out of the route a jump that it has."""
    if share.flow.knights[unsigned(direction), unsigned(source)]:
        drop_knight(share.flow, direction, source)
    else:
        store(share.fixed, load(share.fixed) & ~single(direction, source))
