"""The meeting rule: spurs, for puzzles with several empty squares.

A square can change colour through a single neighbour only if the two are empty at once. So two
empty squares meet there. Take any set of squares around the pair. It begins with the empty squares
that it needs, or gains each by a jump out of it. A *pocket* is such a set that gets only one.
"""

from solver.board.geometry import Geometry
from solver.flows.arcs import crossing_out, downstream, entering, heads, reverse
from solver.jit import inline, routine
from solver.jit.instructions import first, scratch_sets, unsigned, without_first
from solver.jit.vectors import Arcs, directions, leaving, single
from solver.routes.flaws import START, Jumps, Problem, offer
from solver.routes.plan import Plan, uses_of
from solver.routes.spurs import neighbours_used, spur_repairs, spurs_of


@routine
def has_failed_meeting(
    geometry: Geometry, problem: Problem, plan: Plan, route: Jumps, offering: bool
) -> bool:
    """If `offering`, each spur in a pocket is offered as a flaw.

    Besides a spur's repairs, there is one more jump out of the pocket. That may be the jump that
    the route has already, made a second time.
    """
    found, jumps = False, route[0] | route[1]
    for old in range(2):
        spurs = spurs_of(geometry, problem, route, old)
        while spurs and (offering or not found):
            square, spurs = 1 << first(spurs), without_first(spurs)
            pair = square | heads(geometry, neighbours_used(geometry, route, old) & leaving(square))
            pocket = _smallest_pocket(geometry, plan, jumps, pair, problem.empty[START])
            found |= pocket != 0
            if pocket and offering:
                repairs, avoidable = spur_repairs(geometry, problem, plan, route, old, square)
                out = crossing_out(geometry, pocket)
                offer(problem, plan, first(square), (repairs[0] | out, repairs[1] | out), avoidable)
    return found


@inline
def _smallest_pocket(geometry: Geometry, plan: Plan, jumps: Arcs, pair: int, empty: int) -> int:
    """A minimum cut: what the jumps still reach once a path to one empty square is used up."""
    rings, reached, steps = scratch_sets(), pair, 0
    while not reached & empty:
        rings[unsigned(steps)] = reached
        reached |= heads(geometry, jumps & leaving(reached))
        if reached == rings[unsigned(steps)]:
            return 0  # an island, which is another rule's
        steps += 1
    square = nearest = first(reached & empty)
    residual = jumps
    for step in range(steps - 1, -1, -1):
        last = jumps & leaving(rings[unsigned(step)]) & entering(geometry, 1 << square)
        direction = first(directions(last))
        square -= geometry.offset[unsigned(direction)]
        jump = single(direction, square)
        if uses_of(plan, direction, square) == 1:
            residual &= ~jump
        residual |= reverse(geometry, jump)
    pocket = downstream(geometry, residual, pair)
    return 0 if pocket & empty & ~(1 << nearest) else pocket
