"""The cheapest way to carry one colour's knights to its goal squares, if nothing blocked them.

This is a minimum-cost flow, by successive shortest paths. Potentials on the squares prove it
cheapest, but only each jump's reduced cost is kept, in three grades: 0 (tight), 2, and 4 or more
(costly), which occurs only where the reverse jump is closed. Knights use tight jumps alone.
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
    tight: ByDirection  # reduced cost 0
    costly: ByDirection  # reduced cost 4 or more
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
def tight_residual_arcs(geometry: Geometry, flow: Flow) -> Arcs:
    """Where one more knight can go at no extra cost: by a tight jump, or against the flow."""
    return load(flow.tight) & load(flow.open) | reverse(geometry, load(flow.used))


@inline
def _raise_potentials(geometry: Geometry, flow: Flow, squares: int) -> None:
    """By two: the reduced costs of arcs out of the squares fall a grade, and of arcs in, rise."""
    outward = crossing_out(geometry, squares)
    inward = reverse(geometry, outward)
    tight, costly = load(flow.tight), load(flow.costly)
    store(flow.tight, tight & ~inward | outward & ~costly)
    store(flow.costly, costly & ~outward | inward & ~tight)


@routine
def augment(geometry: Geometry, flow: Flow, source: int, target: int, slack: int) -> int:
    """Sends one more knight. Returns the jumps that it costs beyond the difference in potential.

    Gives up, leaving the flow unfit for use, once that is above `slack`.
    """
    rings = scratch_sets()
    extra = 0
    while True:
        usable = tight_residual_arcs(geometry, flow)
        reached, steps = 1 << source, 0
        while not reached >> target & 1:
            rings[unsigned(steps)] = reached
            reached |= heads(geometry, usable & leaving(reached))
            if reached == rings[unsigned(steps)]:
                break
            steps += 1
        if reached >> target & 1:
            break
        extra += 2
        if extra > slack:
            return extra
        _raise_potentials(geometry, flow, reached)
    for step in range(steps - 1, -1, -1):
        last = usable & leaving(rings[unsigned(step)]) & entering(geometry, 1 << target)
        direction = first(directions(last))
        previous = target - geometry.offset[unsigned(direction)]
        if flow.knights[unsigned(7 - direction), unsigned(target)]:
            drop_knight(flow, 7 - direction, target)
        else:
            add_knight(flow, direction, previous)
        target = previous
    return extra


@inline
def take_jump(geometry: Geometry, flow: Flow, direction: int, source: int, slack: int) -> int:
    """Repairs the flow once a knight has jumped. Returns one, plus the change in its cost."""
    if flow.knights[unsigned(direction), unsigned(source)]:
        drop_knight(flow, direction, source)
        return 0
    loose, costly = ~flow.tight[unsigned(direction)], flow.costly[unsigned(direction)]
    reduced_cost = 2 * (loose >> source & 1) + 2 * (costly >> source & 1)
    if reduced_cost > slack:
        return reduced_cost
    target = source + geometry.offset[unsigned(direction)]
    return reduced_cost + augment(geometry, flow, target, source, slack - reduced_cost)


@routine
def reroute(geometry: Geometry, flow: Flow, jumps: Arcs, slack: int) -> int:
    """Closes the jumps, and sends the knights that used them another way, as `augment` does."""
    store(flow.open, load(flow.open) & ~jumps)
    extra = 0
    while extra <= slack and tails(load(flow.used) & jumps):
        start = end = first(tails(load(flow.used) & jumps))
        while tails(load(flow.used) & jumps) >> end & 1:
            direction = first(directions(load(flow.used) & jumps & leaving(1 << end)))
            drop_knight(flow, direction, end)
            end += geometry.offset[unsigned(direction)]
        while heads(geometry, load(flow.used) & jumps) >> start & 1:
            direction = first(directions(load(flow.used) & jumps & entering(geometry, 1 << start)))
            start -= geometry.offset[unsigned(direction)]
            drop_knight(flow, direction, start)
        extra += augment(geometry, flow, start, end, slack - extra)
    return extra


@routine
def plan_flow(geometry: Geometry, flow: Flow, knights: int, home: int) -> int:
    """Makes `flow` the cheapest, and returns its cost. Each component needs the right count."""
    store(flow.open, load(geometry.exits))
    store(flow.tight, load(geometry.exits) & leaving(geometry.dark))
    store(flow.costly, leaving(0))
    store(flow.used, leaving(0))
    for direction in range(8):
        for square in range(MAX_CELLS):
            flow.knights[direction, square] = 0
    misplaced, vacancies = knights & ~home, home & ~knights
    while misplaced:
        vacancy = first(vacancies & geometry.component[first(misplaced)])
        augment(geometry, flow, first(misplaced), vacancy, UNLIMITED)
        misplaced, vacancies = without_first(misplaced), vacancies ^ 1 << vacancy
    cost = 0
    for direction in range(8):
        for square in range(MAX_CELLS):
            cost += flow.knights[direction, square]
    return cost
