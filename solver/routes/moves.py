"""The move search: depth first within a bound, through only the boards with a flawless route.

It tries the route's own moves first, and plans again only when it leaves the route.
"""

from typing import NamedTuple

from solver.board.geometry import Geometry, Moves, after_move, empties_of, is_goal, pack_move
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc
from solver.flows.min_cost import reroute
from solver.heuristics.flow import FlowEstimate, make_flows
from solver.ida.depth_first import EXHAUSTED, FOUND, OVER_BUDGET, PAUSED
from solver.ida.transpositions import Transpositions, forget, seen_no_deeper
from solver.jit import Array, ByDirection, Record, inline, routine
from solver.jit.instructions import copy_record, unsigned
from solver.jit.vectors import leaving, load, single, size, store, tails
from solver.results import SearchOutcome
from solver.routes.flaws import START, PruningRules, seen_from, set_end, start_problem
from solver.routes.lp_bound import JumpBounds, ruled_out
from solver.routes.plan import Plan, play_jump, route_of
from solver.routes.planner import Planner, find_route, is_flawless, make_planner, pick, pose, reset

_PLANNING, _ROUTED, _EXPANDED = range(3)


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


class _SearchState(Record):
    depth: int
    is_backwards: int
    bound: int
    budget: int  # these count the nodes of `work`
    began_at: int
    restart_at: int


class MoveSearch(NamedTuple):
    geometry: Geometry  # its own, whose goal is the end that the search is heading for
    flow: FlowEstimate
    planner: Planner
    seen: Transpositions
    path: Array[_Frame]
    state: _SearchState
    work: SearchOutcome  # only its nodes are used


def make_move_search(seen: Transpositions, depths: int) -> MoveSearch:
    geometry = Geometry.new()
    flows, planner = make_flows(geometry, depths), make_planner(geometry)
    return MoveSearch(
        geometry,
        flows,
        planner,
        seen,
        _Frame.many(depths),
        _SearchState.new(),
        SearchOutcome.new(),
    )


@inline
def prepare_search(search: MoveSearch, rules: PruningRules, empty: int) -> None:
    """Forgets all that earlier searches have learnt, so that no board depends on another."""
    start_problem(search.planner.problem, rules, empty)
    search.state.is_backwards = False
    reset(search.planner.cursor)


@routine
def begin_search(
    search: MoveSearch,
    geometry: Geometry,
    jump_bounds: JumpBounds,
    white: int,
    black: int,
    bound: int,
) -> None:
    state, root = search.state, search.path[0]
    copy_record(search.geometry, geometry)
    root.white, root.black = white, black
    if state.is_backwards:
        root.white, root.black = geometry.goal[WHITE], geometry.goal[BLACK]
        search.geometry.goal[WHITE], search.geometry.goal[BLACK] = white, black
    root.slack = bound - search.flow.start(root.white, root.black)
    for colour in range(2):
        closed = seen_from(geometry, state.is_backwards, ruled_out(jump_bounds, colour, bound))
        root.slack -= reroute(geometry, search.flow.flows[colour], closed, root.slack)
    state.depth = 0 if root.slack >= 0 else -1
    state.bound, state.began_at = bound, search.work.nodes_expanded
    _start_planning(search, 0)


@routine
def abandon_search(search: MoveSearch) -> None:
    """The transposition table keeps the boards that are ruled out, and loses those in hand."""
    state = search.state
    for depth in range(1, state.depth + 1):
        white, black = _key(state, search.path[depth].white, search.path[depth].black)
        forget(search.seen, white, black)


@inline
def _key(state: _SearchState, white: int, black: int) -> tuple[int, int]:
    """Complements are never a board, so the two directions can share a table."""
    return (~white, ~black) if state.is_backwards else (white, black)


@routine
def copy_solution(search: MoveSearch, moves: Moves, start: int) -> int:
    length = search.state.depth
    for depth in range(length):
        frame = search.path[depth + 1]
        target = frame.source + search.geometry.offset[frame.direction]
        if search.state.is_backwards:
            moves[start + length - 1 - depth] = pack_move(target, frame.source)
        else:
            moves[start + depth] = pack_move(frame.source, target)
    return length


@inline
def search_on(search: MoveSearch, outcome: SearchOutcome, nodes: int) -> int:
    """Searches for at most so many more nodes, and adds them to the outcome's."""
    work = search.work
    expanded, generated = work.nodes_expanded, work.nodes_generated
    result = _go_on(search, expanded + nodes)
    outcome.nodes_expanded += work.nodes_expanded - expanded
    outcome.nodes_generated += work.nodes_generated - generated
    return result


@routine
def _go_on(search: MoveSearch, pause_at: int) -> int:
    planner, state, work = search.planner, search.state, search.work
    while state.depth >= 0:
        frame = search.path[unsigned(state.depth)]
        if frame.stage == _PLANNING:
            result = find_route(planner, work, pause_at)
            if result == FOUND:
                copy_record(frame.route, planner.plans[planner.cursor.level])
                frame.stage = _ROUTED
            elif result == PAUSED:
                return PAUSED
            else:
                state.depth -= 1
        elif frame.stage == _ROUTED:
            if work.nodes_expanded == pause_at:
                return PAUSED
            if not state.depth:  # a search gets nodes in proportion to what its first plan took
                planning = work.nodes_expanded - state.began_at
                state.restart_at = work.nodes_expanded + 2 * planning + state.budget
            _expand(search, state.depth)
            work.nodes_expanded += 1
            work.nodes_generated += size(load(frame.untried))
        elif not tails(load(frame.untried)):
            state.depth -= 1
        elif work.nodes_expanded > state.restart_at and len(search.seen.entries):
            return OVER_BUDGET
        elif _try_next_move(search, state.depth):
            state.depth += 1
            child = search.path[unsigned(state.depth)]
            if is_goal(search.geometry, child.white, child.black):
                return FOUND
    return EXHAUSTED


@routine
def _start_planning(search: MoveSearch, depth: int) -> None:
    frame, flows = search.path[unsigned(depth)], search.flow
    for colour in range(2):
        flow = flows.flows[flows.latest[depth, colour]]
        copy_record(search.planner.plans[0].colours[colour].flow, flow)
    pose(search.planner, frame.white, frame.black, frame.slack)
    frame.stage = _PLANNING


@inline
def _step(geometry: Geometry, frame: _Frame, child: _Frame, direction: int, source: int) -> None:
    target = source + geometry.offset[unsigned(direction)]
    child.white, child.black = after_move(frame.white, frame.black, source, target)
    child.direction, child.source = direction, source


@inline
def _hand_down_route(frame: _Frame, child: _Frame) -> None:
    copy_record(child.route, frame.route)
    own = child.route.colours[unsigned(frame.black >> child.source & 1)]
    play_jump(own, child.direction, child.source)


@inline
def _expand(search: MoveSearch, depth: int) -> None:
    geometry, problem = search.geometry, search.planner.problem
    frame, child = search.path[unsigned(depth)], search.path[unsigned(depth + 1)]
    empty = empties_of(geometry, frame.white, frame.black)
    moves = load(search.flow.flows[WHITE].open) & leaving(frame.white)
    moves |= load(search.flow.flows[BLACK].open) & leaving(frame.black)
    moves &= entering(geometry, empty)
    if depth:  # not the way back
        moves &= ~single(7 - frame.direction, frame.source + geometry.offset[frame.direction])
    jumps = route_of(frame.route.colours[WHITE]) & leaving(frame.white)
    jumps |= route_of(frame.route.colours[BLACK]) & leaving(frame.black)
    rest, safe = jumps & moves, leaving(0)
    store(frame.untried, moves)
    store(frame.on_route, rest)
    while tails(rest):
        direction, source = first_arc(rest)
        rest &= ~single(direction, source)
        _step(geometry, frame, child, direction, source)
        _hand_down_route(frame, child)
        set_end(geometry, problem, START, child.white, child.black)
        changed = frame.white ^ child.white | frame.black ^ child.black
        if is_flawless(geometry, problem, child.route, changed):
            safe |= single(direction, source)
    store(frame.safe, safe)
    frame.stage = _EXPANDED


@inline
def _try_next_move(search: MoveSearch, depth: int) -> bool:
    """Sets up the next frame, unless the move is over the bound or leads to a known board."""
    frame, child = search.path[unsigned(depth)], search.path[unsigned(depth + 1)]
    untried = load(frame.untried)
    safe, on_route = untried & load(frame.safe), untried & load(frame.on_route)
    best = safe if tails(safe) else on_route if tails(on_route) else untried
    direction, source = pick(search.planner.cursor.tie_break, best)
    store(frame.untried, untried & ~single(direction, source))
    colour, target = frame.black >> source & 1, source + search.geometry.offset[unsigned(direction)]
    child.slack = frame.slack - search.flow.move(depth, colour, source, target, frame.slack)
    # With closed jumps a cost may be understated, so the depth is checked too.
    if child.slack < 0 or depth == search.state.bound:
        return False
    _step(search.geometry, frame, child, direction, source)
    white, black = _key(search.state, child.white, child.black)
    if len(search.seen.entries) and seen_no_deeper(search.seen, white, black, depth):
        return False
    if tails(safe):
        _hand_down_route(frame, child)
        child.stage = _ROUTED
    else:
        _start_planning(search, depth + 1)
    return True
