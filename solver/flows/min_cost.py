"""The cheapest way to carry one colour's knights to its goal squares, if nothing blocked them.

This is a minimum-cost flow, by successive shortest paths. Its proof of being cheapest is a *height*
(a potential) for each square, one apart across every jump, such that knights only go downhill. Only
each jump's *slope* (its reduced cost) is kept: using it loses nothing (downhill), two moves, or,
where the way back is closed, four or more (steep). docs/search.md has a glossary.
"""

from typing import Annotated

import numpy as np

from solver.board.geometry import Geometry
from solver.board.puzzle import MAX_CELLS
from solver.flows.arcs import crossing_out, entering, heads, reverse
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import first, scratch_sets, unsigned, without_first
from solver.jit.vectors import Arcs, directions, leaving, load, single, store, tails


class Flow(Record):
    open: ByDirection  # the arcs that may be used
    downhill: ByDirection
    steep: ByDirection
    used: ByDirection  # the arcs that carry a knight
    knights: Annotated[Array[int], np.int8, (8, MAX_CELLS)]  # how many each one carries


UNLIMITED = 2**62


@inline
def add_knight(flow: Flow, direction: int, square: int) -> None:
    flow.knights[unsigned(direction), unsigned(square)] += 1
    store(flow.used, load(flow.used) | single(direction, square))


@inline
def drop_knight(flow: Flow, direction: int, square: int) -> None:
    left = flow.knights[unsigned(direction), unsigned(square)] - 1
    flow.knights[unsigned(direction), unsigned(square)] = left
    # The mask is of all squares if no knight is left on the arc, and else of none.
    store(flow.used, load(flow.used) & ~(single(direction, square) & leaving(-(left == 0))))


@inline
def free_arcs(geometry: Geometry, flow: Flow) -> Arcs:
    """Where one more knight can go at no loss: downhill, or against a knight already sent."""
    return load(flow.downhill) & load(flow.open) | reverse(geometry, load(flow.used))


@inline
def _raise(geometry: Geometry, flow: Flow, squares: int) -> None:
    """Adds two to their height: arcs out of them get easier by a grade, and arcs in, harder."""
    outward = crossing_out(geometry, squares)
    inward = reverse(geometry, outward)
    downhill, steep = load(flow.downhill), load(flow.steep)
    store(flow.downhill, downhill & ~inward | outward & ~steep)
    store(flow.steep, steep & ~outward | inward & ~downhill)


@routine
def send(geometry: Geometry, flow: Flow, source: int, target: int, slack: int) -> int:
    """Sends one more knight. Returns the jumps that it costs beyond the difference in height.

    Gives up, leaving the flow unfit for use, once that is above `slack`.
    """
    rings = scratch_sets()
    loss = 0
    while True:
        free = free_arcs(geometry, flow)
        reached, steps = 1 << source, 0
        while not reached >> target & 1:
            rings[unsigned(steps)] = reached
            reached |= heads(geometry, free & leaving(reached))
            if reached == rings[unsigned(steps)]:
                break
            steps += 1
        if reached >> target & 1:
            break
        loss += 2
        if loss > slack:
            return loss
        _raise(geometry, flow, reached)
    for step in range(steps - 1, -1, -1):
        last = free & leaving(rings[unsigned(step)]) & entering(geometry, 1 << target)
        direction = first(directions(last))
        previous = target - geometry.offset[unsigned(direction)]
        if flow.knights[unsigned(7 - direction), unsigned(target)]:
            drop_knight(flow, 7 - direction, target)
        else:
            add_knight(flow, direction, previous)
        target = previous
    return loss


@inline
def take_jump(geometry: Geometry, flow: Flow, direction: int, source: int, slack: int) -> int:
    """Repairs the flow once a knight has jumped. Returns one, plus the change in its cost."""
    if flow.knights[unsigned(direction), unsigned(source)]:
        drop_knight(flow, direction, source)
        return 0
    uphill, steep = ~flow.downhill[unsigned(direction)], flow.steep[unsigned(direction)]
    climb = 2 * (uphill >> source & 1) + 2 * (steep >> source & 1)
    if climb > slack:
        return climb
    target = source + geometry.offset[unsigned(direction)]
    return climb + send(geometry, flow, target, source, slack - climb)


@routine
def reroute(geometry: Geometry, flow: Flow, jumps: Arcs, slack: int) -> int:
    """Closes the jumps, and sends each knight that made a run of them another way, as `send`."""
    store(flow.open, load(flow.open) & ~jumps)
    loss = 0
    while loss <= slack and tails(load(flow.used) & jumps):
        start = end = first(tails(load(flow.used) & jumps))
        while tails(load(flow.used) & jumps) >> end & 1:
            direction = first(directions(load(flow.used) & jumps & leaving(1 << end)))
            drop_knight(flow, direction, end)
            end += geometry.offset[unsigned(direction)]
        while heads(geometry, load(flow.used) & jumps) >> start & 1:
            direction = first(directions(load(flow.used) & jumps & entering(geometry, 1 << start)))
            start -= geometry.offset[unsigned(direction)]
            drop_knight(flow, direction, start)
        loss += send(geometry, flow, start, end, slack - loss)
    return loss


@routine
def plan_flow(geometry: Geometry, flow: Flow, knights: int, home: int) -> int:
    """Makes `flow` the cheapest, and returns its cost. Each component needs the right count."""
    store(flow.open, load(geometry.exits))
    store(flow.downhill, load(geometry.exits) & leaving(geometry.dark))
    store(flow.steep, leaving(0))
    store(flow.used, leaving(0))
    for direction in range(8):
        for square in range(MAX_CELLS):
            flow.knights[direction, square] = 0
    strays, vacancies = knights & ~home, home & ~knights
    while strays:
        vacancy = first(vacancies & geometry.component[first(strays)])
        send(geometry, flow, first(strays), vacancy, UNLIMITED)
        strays, vacancies = without_first(strays), vacancies ^ 1 << vacancy
    cost = 0
    for direction in range(8):
        for square in range(MAX_CELLS):
            cost += flow.knights[direction, square]
    return cost
