"""A plan: jumps that a route must or must not use, and the cheapest flows that obey them."""

from typing import Annotated

from solver.board.geometry import Geometry
from solver.flows.arcs import downstream, entering, heads, upstream
from solver.flows.min_cost import Flow, drop_knight, free_arcs, send, take_jump
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import first, unsigned
from solver.jit.vectors import Arcs, directions, leaving, load, single, store, tails


class Share(Record):
    """One colour's part of a plan."""

    flow: Flow  # what remains once the fixed jumps are made
    fixed: ByDirection
    affordable: ByDirection  # the arcs that lie on some cheapest flow
    repairs: ByDirection  # untried ways to repair the chosen flaw
    is_stale: int  # whether `affordable` must be worked out again


class Plan(Record):
    shares: Annotated[Array[Share], Share, 2]
    slack: int
    required: int  # squares that every route must visit
    avoidable: int  # squares whose avoidance is one more repair
    flaw: int  # the square that names the chosen flaw


@inline
def route_of(share: Share) -> Arcs:
    return load(share.flow.used) | load(share.fixed)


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
    share = plan.shares[unsigned(colour)]
    plan.slack -= take_jump(geometry, share.flow, direction, source, plan.slack)
    store(share.fixed, load(share.fixed) | single(direction, source))
    plan.required |= 1 << source | 1 << source + geometry.offset[unsigned(direction)]
    share.is_stale = True


@inline
def close_jump(share: Share, direction: int, source: int) -> None:
    """Forbids a jump that the route does not have."""
    store(share.flow.open, load(share.flow.open) & ~single(direction, source))
    share.is_stale |= share.affordable[unsigned(direction)] >> source & 1


@routine
def avoid_squares(geometry: Geometry, plan: Plan, squares: int) -> None:
    """Sends round these squares the knights that pass through. None may be a required square."""
    touching = leaving(squares) | entering(geometry, squares)
    for colour in range(2):
        share = plan.shares[colour]
        flow = share.flow
        store(flow.open, load(flow.open) & ~touching)
        share.is_stale |= tails(load(share.affordable) & touching) != 0
        while plan.slack >= 0 and tails(load(flow.used)) & squares:
            square = first(tails(load(flow.used)) & squares)
            way_in = first(directions(load(flow.used) & entering(geometry, 1 << square)))
            way_out = first(directions(load(flow.used) & leaving(1 << square)))
            before, after = square - geometry.offset[way_in], square + geometry.offset[way_out]
            drop_knight(flow, way_in, before)
            drop_knight(flow, way_out, square)
            plan.slack -= send(geometry, flow, before, after, plan.slack)
            share.is_stale = True


@inline
def play_jump(share: Share, direction: int, source: int) -> None:
    """Takes out of the route a jump that it has."""
    if share.flow.knights[unsigned(direction), unsigned(source)]:
        drop_knight(share.flow, direction, source)
    else:
        store(share.fixed, load(share.fixed) & ~single(direction, source))
