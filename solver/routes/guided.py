"""One iteration of IDA* that expands only boards with a flawless route, and follows that first."""

from typing import NamedTuple

from solver.board.geometry import Geometry, after_move, empties_of, geometry_of, is_goal, pack_move
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE, Puzzle
from solver.flows.arcs import direction_of, entering
from solver.heuristics import flow
from solver.ida.descent import EXHAUSTED, FOUND, PAUSED
from solver.ida.transpositions import Transpositions, forget, seen_no_deeper
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import copy_record, count, first, unsigned, without_first
from solver.jit.vectors import leaving, tails
from solver.results import Outcome
from solver.routes.flaws import START, is_flawless, set_end
from solver.routes.plan import Plan, play_jump, route_of
from solver.routes.planner import Planner, find_route, make_planner, pick, pose, reset

_PLANNING, _ROUTED, _EXPANDED = range(3)


class _Frame(Record):
    route: Plan
    white: int
    black: int
    empty: int
    slack: int
    stage: int
    sources: int  # the knights still to be tried
    on_route: int  # those whose jump is in the route
    safe: int  # those that leave the rest of the route flawless


class _Dive(Record):
    depth: int
    began_at: int  # these three count nodes
    allowance: int
    restart_at: int


FIRST_ALLOWANCE, _ALLOWANCE_GROWTH = 5000, 1.3
_STRIDE = 19  # from one favourite square to the next


class GuidedDescent(NamedTuple):
    geometry: Geometry
    flow: flow.FlowEstimate
    planner: Planner
    seen: Transpositions
    path: Array[_Frame]
    dive: _Dive
    first_allowance: int

    def open_board(self, white: int, black: int) -> int:
        return self.flow.start(white, black)

    def begin(self, white: int, black: int, bound: int) -> None:
        _set_board(self, 0, white, black, bound - self.flow.start(white, black))
        reset(self.planner)  # a board's search must not depend on the one before
        _start_planning(self, 0)
        self.dive.depth, self.dive.began_at, self.dive.allowance = 0, -1, self.first_allowance

    def descend(self, outcome: Outcome, pause_at: int, longest: int) -> int:
        return _descend(self, outcome, pause_at)

    def copy_moves(self, moves: Moves, start: int) -> int:
        for depth in range(self.dive.depth):
            moves[start + depth] = pack_move(self.path[depth + 1].empty, self.path[depth].empty)
        return self.dive.depth


def make_guided_descent(
    puzzle: Puzzle, pruning: str, seen: Transpositions, depths: int
) -> GuidedDescent:
    planner, path = make_planner(puzzle, pruning, depths), _Frame.many(depths)
    flows, dive = flow.make(puzzle, depths), _Dive.new()
    return GuidedDescent(geometry_of(puzzle), flows, planner, seen, path, dive, FIRST_ALLOWANCE)


@routine
def _descend(search: GuidedDescent, outcome: Outcome, pause_at: int) -> int:
    planner, dive = search.planner, search.dive
    if dive.began_at < 0:
        dive.began_at = outcome.nodes_expanded
    while dive.depth >= 0:
        frame = search.path[unsigned(dive.depth)]
        if frame.stage == _PLANNING:
            result = find_route(planner, outcome, pause_at)
            if result == PAUSED:
                return PAUSED
            if result == FOUND:
                copy_record(frame.route, planner.plans[planner.cursor.level])
                frame.stage = _ROUTED
            else:
                dive.depth -= 1
        elif frame.stage == _ROUTED:
            if outcome.nodes_expanded == pause_at:
                return PAUSED
            if not dive.depth:  # a dive gets time in proportion to what its first plan took
                planning = outcome.nodes_expanded - dive.began_at
                dive.restart_at = outcome.nodes_expanded + 2 * planning + dive.allowance
            _expand(search, dive.depth)
            outcome.nodes_expanded += 1
            outcome.nodes_generated += count(frame.sources)
        elif not frame.sources:
            dive.depth -= 1
        elif outcome.nodes_expanded > dive.restart_at and len(search.seen.entries):
            _restart(search, outcome.nodes_expanded)
        elif _try_next_move(search, dive.depth):
            dive.depth += 1
            child = search.path[unsigned(dive.depth)]
            if is_goal(search.geometry, child.white, child.black):
                return FOUND
    return EXHAUSTED


@inline
def _restart(search: GuidedDescent, nodes: int) -> None:
    """An early move may have led where routes exist but none can be played. So begin again with
    other ties broken; the transposition table keeps what has been ruled out."""
    dive, cursor = search.dive, search.planner.cursor
    for depth in range(1, dive.depth + 1):
        forget(search.seen, search.path[depth].white, search.path[depth].black)
    dive.depth, dive.began_at = 0, nodes
    dive.allowance = int(dive.allowance * _ALLOWANCE_GROWTH) + 1
    cursor.favourite = (cursor.favourite + _STRIDE) % count(search.geometry.squares)
    _start_planning(search, 0)


@inline
def _set_board(search: GuidedDescent, depth: int, white: int, black: int, slack: int) -> None:
    frame = search.path[unsigned(depth)]
    frame.white, frame.black, frame.slack = white, black, slack
    frame.empty = first(empties_of(search.geometry, white, black))


@inline
def _start_planning(search: GuidedDescent, depth: int) -> None:
    frame, flows = search.path[unsigned(depth)], search.flow
    for colour in range(2):
        cheapest = flows.flows[flows.latest[depth, colour]]
        copy_record(search.planner.plans[0].shares[colour].flow, cheapest)
    pose(search.planner, frame.white, frame.black, frame.slack)
    frame.stage = _PLANNING


@inline
def _hand_down_route(geometry: Geometry, frame: _Frame, child: _Frame, source: int) -> None:
    copy_record(child.route, frame.route)
    share = child.route.shares[unsigned(frame.black >> source & 1)]
    play_jump(share, direction_of(geometry, source, frame.empty), source)


@inline
def _expand(search: GuidedDescent, depth: int) -> None:
    geometry, problem = search.geometry, search.planner.problem
    frame, child = search.path[unsigned(depth)], search.path[unsigned(depth + 1)]
    frame.sources = geometry.neighbours[frame.empty]
    if depth:
        frame.sources &= ~(1 << search.path[depth - 1].empty)
    jumps = route_of(frame.route.shares[WHITE]) & leaving(frame.white)
    jumps |= route_of(frame.route.shares[BLACK]) & leaving(frame.black)
    rest = frame.on_route = tails(jumps & entering(geometry, 1 << frame.empty)) & frame.sources
    frame.safe, frame.stage = 0, _EXPANDED
    while rest:
        _hand_down_route(geometry, frame, child, first(rest))
        white, black = after_move(frame.white, frame.black, first(rest), frame.empty)
        set_end(geometry, problem, START, white, black)
        frame.safe |= is_flawless(geometry, problem, child.route) << first(rest)
        rest = without_first(rest)


@inline
def _try_next_move(search: GuidedDescent, depth: int) -> bool:
    """Sets up the next frame, unless the move is over the bound or leads to a known board."""
    frame, child = search.path[unsigned(depth)], search.path[unsigned(depth + 1)]
    best = frame.sources & frame.safe or frame.sources & frame.on_route or frame.sources
    source = pick(search.planner, best)
    frame.sources ^= 1 << source
    colour = frame.black >> source & 1
    slack = frame.slack - search.flow.move(depth, colour, source, frame.empty, frame.slack)
    white, black = after_move(frame.white, frame.black, source, frame.empty)
    if slack < 0 or (len(search.seen.entries) and seen_no_deeper(search.seen, white, black, depth)):
        return False
    _set_board(search, depth + 1, white, black, slack)
    if frame.safe >> source & 1:
        _hand_down_route(search.geometry, frame, child, source)
        child.stage = _ROUTED
    else:
        _start_planning(search, depth + 1)
    return True
