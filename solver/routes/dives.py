"""A *dive*: depth first within a bound, through boards with a flawless route, following that first.

Dives take turns to start from the board and from the goal, since an obstacle is cheap to find near
the start, and each breaks its ties another way.
"""

from typing import NamedTuple

from solver.board.geometry import Geometry, after_move, empties_of, is_goal, pack_move
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc
from solver.flows.min_cost import reroute
from solver.heuristics.flow import FlowEstimate, make_flows
from solver.ida.descent import EXHAUSTED, FOUND, PAUSED
from solver.ida.transpositions import Transpositions, forget, seen_no_deeper
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import copy_record, count, unsigned
from solver.jit.vectors import leaving, load, single, size, store, tails
from solver.results import Outcome
from solver.routes.plan import Plan, play_jump, route_of
from solver.routes.planner import Planner, find_route, is_flawless, make_planner, pick, pose
from solver.routes.prices import Prices, too_dear
from solver.routes.problem import START, seen_from, set_end

SPENT = 3  # beside FOUND, EXHAUSTED and PAUSED: the dive has used its allowance

_PLANNING, _ROUTED, _EXPANDED = range(3)
_STRIDE = 19  # from one favourite square to the next


class _Frame(Record):
    route: Plan
    untried: ByDirection  # moves
    on_route: ByDirection
    safe: ByDirection  # those that leave the rest of the route flawless
    white: int
    black: int
    slack: int
    stage: int
    direction: int  # of the move that led here
    source: int


class Dive(Record):
    depth: int
    is_backwards: int
    bound: int
    allowance: int  # these count the nodes of `work`
    began_at: int
    spent_at: int


class Diver(NamedTuple):
    geometry: Geometry  # its own, whose goal is the end that the dive is heading for
    flow: FlowEstimate
    planner: Planner
    seen: Transpositions
    path: Array[_Frame]
    dive: Dive
    work: Outcome  # only its nodes are used


def make_diver(seen: Transpositions, depths: int) -> Diver:
    geometry = Geometry.new()
    flows, planner = make_flows(geometry, depths), make_planner(geometry)
    return Diver(geometry, flows, planner, seen, _Frame.many(depths), Dive.new(), Outcome.new())


@routine
def begin_dive(
    diver: Diver, geometry: Geometry, prices: Prices, white: int, black: int, bound: int
) -> None:
    dive, root = diver.dive, diver.path[0]
    copy_record(diver.geometry, geometry)
    root.white, root.black = white, black
    if dive.is_backwards:
        root.white, root.black = geometry.goal[WHITE], geometry.goal[BLACK]
        diver.geometry.goal[WHITE], diver.geometry.goal[BLACK] = white, black
    root.slack = bound - diver.flow.start(root.white, root.black)
    for colour in range(2):
        closed = seen_from(geometry, dive.is_backwards, too_dear(prices, colour, bound))
        root.slack -= reroute(geometry, diver.flow.flows[colour], closed, root.slack)
    dive.depth = 0 if root.slack >= 0 else -1
    dive.bound, dive.began_at = bound, diver.work.nodes_expanded
    _start_planning(diver, 0)


@routine
def end_dive(diver: Diver) -> None:
    """The transposition table keeps the boards that are ruled out, and loses those in hand."""
    dive, cursor = diver.dive, diver.planner.cursor
    for depth in range(1, dive.depth + 1):
        white, black = _key(dive, diver.path[depth].white, diver.path[depth].black)
        forget(diver.seen, white, black)
    dive.is_backwards ^= 1
    cursor.favourite = (cursor.favourite + _STRIDE) % count(diver.geometry.squares)


@inline
def _key(dive: Dive, white: int, black: int) -> tuple[int, int]:
    """Complements are never a board, so the two directions can share a table."""
    return (~white, ~black) if dive.is_backwards else (white, black)


@routine
def copy_dive(diver: Diver, moves: Moves, start: int) -> int:
    length = diver.dive.depth
    for depth in range(length):
        frame = diver.path[depth + 1]
        target = frame.source + diver.geometry.offset[frame.direction]
        if diver.dive.is_backwards:
            moves[start + length - 1 - depth] = pack_move(target, frame.source)
        else:
            moves[start + depth] = pack_move(frame.source, target)
    return length


@inline
def dive_on(diver: Diver, outcome: Outcome, nodes: int) -> int:
    """Searches for at most so many more nodes, and adds them to the outcome's."""
    work = diver.work
    expanded, generated = work.nodes_expanded, work.nodes_generated
    result = _go_on(diver, expanded + nodes)
    outcome.nodes_expanded += work.nodes_expanded - expanded
    outcome.nodes_generated += work.nodes_generated - generated
    return result


@routine
def _go_on(diver: Diver, pause_at: int) -> int:
    planner, dive, work = diver.planner, diver.dive, diver.work
    while dive.depth >= 0:
        frame = diver.path[unsigned(dive.depth)]
        if frame.stage == _PLANNING:
            result = find_route(planner, work, pause_at)
            if result == FOUND:
                copy_record(frame.route, planner.plans[planner.cursor.level])
                frame.stage = _ROUTED
            elif result == PAUSED:
                return PAUSED
            else:
                dive.depth -= 1
        elif frame.stage == _ROUTED:
            if work.nodes_expanded == pause_at:
                return PAUSED
            if not dive.depth:  # a dive gets time in proportion to what its first plan took
                planning = work.nodes_expanded - dive.began_at
                dive.spent_at = work.nodes_expanded + 2 * planning + dive.allowance
            _expand(diver, dive.depth)
            work.nodes_expanded += 1
            work.nodes_generated += size(load(frame.untried))
        elif not tails(load(frame.untried)):
            dive.depth -= 1
        elif work.nodes_expanded > dive.spent_at and len(diver.seen.entries):
            return SPENT
        elif _try_next_move(diver, dive.depth):
            dive.depth += 1
            child = diver.path[unsigned(dive.depth)]
            if is_goal(diver.geometry, child.white, child.black):
                return FOUND
    return EXHAUSTED


@routine
def _start_planning(diver: Diver, depth: int) -> None:
    frame, flows = diver.path[unsigned(depth)], diver.flow
    for colour in range(2):
        cheapest = flows.flows[flows.latest[depth, colour]]
        copy_record(diver.planner.plans[0].shares[colour].flow, cheapest)
    pose(diver.planner, frame.white, frame.black, frame.slack)
    frame.stage = _PLANNING


@inline
def _step(geometry: Geometry, frame: _Frame, child: _Frame, direction: int, source: int) -> None:
    target = source + geometry.offset[unsigned(direction)]
    child.white, child.black = after_move(frame.white, frame.black, source, target)
    child.direction, child.source = direction, source


@inline
def _hand_down_route(frame: _Frame, child: _Frame) -> None:
    copy_record(child.route, frame.route)
    share = child.route.shares[unsigned(frame.black >> child.source & 1)]
    play_jump(share, child.direction, child.source)


@inline
def _expand(diver: Diver, depth: int) -> None:
    geometry, problem = diver.geometry, diver.planner.problem
    frame, child = diver.path[unsigned(depth)], diver.path[unsigned(depth + 1)]
    empty = empties_of(geometry, frame.white, frame.black)
    moves = load(diver.flow.flows[WHITE].open) & leaving(frame.white)
    moves |= load(diver.flow.flows[BLACK].open) & leaving(frame.black)
    moves &= entering(geometry, empty)
    if depth:  # not the way back
        moves &= ~single(7 - frame.direction, frame.source + geometry.offset[frame.direction])
    jumps = route_of(frame.route.shares[WHITE]) & leaving(frame.white)
    jumps |= route_of(frame.route.shares[BLACK]) & leaving(frame.black)
    rest, safe = jumps & moves, leaving(0)
    store(frame.untried, moves)
    store(frame.on_route, rest)
    while tails(rest):
        direction, source = first_arc(rest)
        rest &= ~single(direction, source)
        _step(geometry, frame, child, direction, source)
        _hand_down_route(frame, child)
        set_end(geometry, problem, START, child.white, child.black)
        if is_flawless(geometry, problem, child.route):
            safe |= single(direction, source)
    store(frame.safe, safe)
    frame.stage = _EXPANDED


@inline
def _try_next_move(diver: Diver, depth: int) -> bool:
    """Sets up the next frame, unless the move is over the bound or leads to a known board."""
    frame, child = diver.path[unsigned(depth)], diver.path[unsigned(depth + 1)]
    untried = load(frame.untried)
    safe, on_route = untried & load(frame.safe), untried & load(frame.on_route)
    best = safe if tails(safe) else on_route if tails(on_route) else untried
    direction, source = pick(diver.planner, best)
    store(frame.untried, untried & ~single(direction, source))
    colour, target = frame.black >> source & 1, source + diver.geometry.offset[unsigned(direction)]
    child.slack = frame.slack - diver.flow.move(depth, colour, source, target, frame.slack)
    # With closed jumps a loss may be understated, so the depth is checked too.
    if child.slack < 0 or depth == diver.dive.bound:
        return False
    _step(diver.geometry, frame, child, direction, source)
    white, black = _key(diver.dive, child.white, child.black)
    if len(diver.seen.entries) and seen_no_deeper(diver.seen, white, black, depth):
        return False
    if tails(safe):
        _hand_down_route(frame, child)
        child.stage = _ROUTED
    else:
        _start_planning(diver, depth + 1)
    return True
