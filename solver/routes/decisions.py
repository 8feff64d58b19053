"""The decision search: one depth-first tree of yes-or-no decisions about jumps.

A decision either repairs a flaw of the route, or plays the next move from the start or from the
goal. It holds for the whole subtree, so nothing is planned twice, and any subtree can be handed to
another worker.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import MOST_MOVES, Geometry, Moves, pack_move
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, reverse, touched, touching
from solver.flows.min_cost import plan_flow, reroute
from solver.ida.depth_first import EXHAUSTED, FOUND, PAUSED
from solver.jit import Array, ByColour, ByDirection, Record, inline, routine
from solver.jit.instructions import copy_record, first, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, size, store, tails
from solver.results import SearchOutcome
from solver.routes.flaws import (
    GOAL,
    HAS_CHOICE,
    NO_FLAW,
    START,
    Jumps,
    Problem,
    bump_activity,
    possible_jumps,
    score_of,
    seen_from,
    set_end,
)
from solver.routes.lp_bound import JumpBounds, ruled_out
from solver.routes.narrowing import narrow
from solver.routes.plan import (
    FAILED,
    Plan,
    avoid_jumps,
    fix_jump,
    make_jump,
    refresh,
    route_of,
    start_colour,
)
from solver.routes.planner import Cursor, choose_flaw, pick
from solver.sharing import AT_SOME_TIME, COLOUR_SHIFT, DENIED, KIND_SHIFT, OPEN


class _End(Record):
    knights: ByColour
    asleep: ByDirection  # jumps that are not the next move from this end: a sleep set


class _DecisionNode(Record):
    plan: Plan  # for the moves between the two ends
    ends: Annotated[Array[_End], _End, 2]
    is_repairing: int  # whether the plan lists a flaw whose repairs are being decided
    moves_left: int
    decisions: int  # how much of the path leads here


class DecisionSearch(NamedTuple):
    geometry: Geometry
    problem: Problem
    nodes: Array[_DecisionNode]  # the one before each open decision, and last the one in hand
    path: NDArray[np.uint16]
    causes: NDArray[np.uint8]  # the square of the flaw or the move that called for each decision
    cursor: Cursor  # its level is the number of open decisions


def make_decision_search(depths: int) -> DecisionSearch:
    # A jump of a colour is decided twice, and again after it is played. Any move may be denied.
    most_open = 4 * MOST_MOVES + 2 * depths
    longest = most_open + depths * MOST_MOVES
    path, causes = np.zeros(longest, np.uint16), np.zeros(longest, np.uint8)
    return DecisionSearch(
        Geometry.new(), Problem.new(), _DecisionNode.many(most_open + 1), path, causes, Cursor.new()
    )


@routine
def begin_decisions(
    search: DecisionSearch, jump_bounds: JumpBounds, white: int, black: int, bound: int, share: int
) -> None:
    """Begins on the share of the tree that the path's first `share` decisions stand for."""
    geometry, root = search.geometry, search.nodes[0]
    search.cursor.level = root.decisions = root.is_repairing = search.causes[0] = 0
    root.moves_left = bound
    root.plan.slack = bound
    for colour, knights in enumerate((white, black)):
        own, home = root.plan.colours[colour], geometry.goal[colour]
        root.ends[START].knights[colour], root.ends[GOAL].knights[colour] = knights, home
        root.plan.slack -= plan_flow(geometry, own.flow, knights, home)
        start_colour(own)
    for colour in range(2):
        closed = ruled_out(jump_bounds, colour, bound)
        root.plan.slack -= reroute(
            geometry, root.plan.colours[colour].flow, closed, root.plan.slack
        )
    for end in range(2):
        store(root.ends[end].asleep, leaving(0))
    _note_required(geometry, root)
    for at in range(share):
        if search.nodes[search.cursor.level].plan.slack >= 0:
            search.causes[at] = _unpack(search.path[at])[3]
            _decide(search, search.path[at] + 0)  # as int64, or `_decide` is compiled twice


@inline
def path_size(search: DecisionSearch) -> int:
    return search.nodes[unsigned(search.cursor.level)].decisions


@routine
def decide_on(search: DecisionSearch, work: SearchOutcome, nodes: int) -> int:
    """Goes on for at most so many nodes. FOUND, EXHAUSTED or PAUSED."""
    pause_at = work.nodes_expanded + nodes
    while True:
        node = search.nodes[unsigned(search.cursor.level)]
        start, goal = node.ends[START].knights, node.ends[GOAL].knights
        if node.plan.slack < 0:
            if not search.cursor.level:
                return EXHAUSTED
            _backtrack(search, node)
        elif node.is_repairing:
            _decide_on_repair(search, node)
        elif start[WHITE] == goal[WHITE] and start[BLACK] == goal[BLACK]:
            return FOUND
        elif work.nodes_expanded >= pause_at:
            return PAUSED
        else:
            work.nodes_expanded += 1
            _examine(search, node)
        work.nodes_generated += 1


@inline
def _backtrack(search: DecisionSearch, failed: _DecisionNode) -> None:
    """Takes the opposite of the last open decision."""
    search.cursor.level -= 1
    last_open = path_size(search)
    for at in range(last_open + 1, failed.decisions + 1):
        if at == failed.decisions or not search.path[unsigned(at)] & DENIED:
            bump_activity(search.problem, search.causes[unsigned(at)])
    _decide(search, search.path[unsigned(last_open)] ^ OPEN ^ DENIED)


@inline
def _examine(search: DecisionSearch, node: _DecisionNode) -> None:
    """Turns to a flaw or to the next move, whichever leaves less choice."""
    geometry, problem, plan = search.geometry, search.problem, node.plan
    for end in range(2):
        set_end(
            geometry, problem, end, node.ends[end].knights[WHITE], node.ends[end].knights[BLACK]
        )
    if problem.uses_connectivity:
        narrow(geometry, problem, plan)
    if plan.slack < 0:
        return
    refresh(geometry, plan.colours[WHITE])
    refresh(geometry, plan.colours[BLACK])
    at_start, at_goal = _score_of_moving(search, node, START), _score_of_moving(search, node, GOAL)
    end, score = (GOAL, at_goal) if at_goal < at_start else (START, at_start)
    white, black = _next_moves(search, node, end)
    is_forced = size(white | black) <= 1
    if score >= HAS_CHOICE and problem.projection.empty_squares > 1:
        score = NO_FLAW  # with several empty squares, a move settles too little
    if not is_forced and choose_flaw(geometry, problem, plan, score):
        node.is_repairing = True
        return
    search.causes[unsigned(node.decisions)] = first(problem.empty[end])
    if tails(white | black):
        on_route = route_of(plan.colours[WHITE]), route_of(plan.colours[BLACK])
        move = _best_of(search, plan, _preferring(on_route, (white, black)))
        _decide(search, move | end << KIND_SHIFT | OPEN * (not is_forced))
    else:
        plan.slack = FAILED


@inline
def _score_of_moving(search: DecisionSearch, node: _DecisionNode, end: int) -> float:
    """As if the moves from that end were the repairs of a flaw."""
    plan, (white, black) = node.plan, _next_moves(search, node, end)
    free = size(white & _free(plan, WHITE) | black & _free(plan, BLACK))
    square = first(search.problem.empty[end])
    return score_of(search.problem, square, free, size(white | black), plan.slack)


@inline
def _free(plan: Plan, colour: int) -> Arcs:
    """The jumps that use up no slack."""
    return load(plan.colours[colour].cheapest) | load(plan.colours[colour].fixed)


@inline
def _next_moves(search: DecisionSearch, node: _DecisionNode, end: int) -> Jumps:
    """The jumps that could be a solution's first move, or its last."""
    geometry, plan, here = search.geometry, node.plan, node.ends[unsigned(end)]
    possible, to_empty = possible_jumps(plan), entering(geometry, search.problem.empty[end])
    to_empty &= load(geometry.exits)
    white = seen_from(geometry, end, to_empty & leaving(here.knights[WHITE]))
    black = seen_from(geometry, end, to_empty & leaving(here.knights[BLACK]))
    white &= possible[WHITE] | load(plan.colours[WHITE].fixed)
    black &= possible[BLACK] | load(plan.colours[BLACK].fixed)
    return white & ~load(here.asleep), black & ~load(here.asleep)


@inline
def _preferring(preferred: Jumps, jumps: Jumps) -> Jumps:
    white, black = jumps[WHITE] & preferred[WHITE], jumps[BLACK] & preferred[BLACK]
    return (white, black) if tails(white | black) else jumps


@inline
def _best_of(search: DecisionSearch, plan: Plan, jumps: Jumps) -> int:
    """One of the jumps, as in a decision: if possible a free one, and a saved one."""
    saved = search.cursor.saved_phase
    jumps = _preferring((_free(plan, WHITE), _free(plan, BLACK)), jumps)
    white, black = _preferring((load(saved[WHITE].jumps), load(saved[BLACK].jumps)), jumps)
    direction, source = pick(search.cursor.tie_break, white | black)
    is_black = not tails(white & single(direction, source))
    return is_black << COLOUR_SHIFT | direction << 6 | source


@inline
def _decide_on_repair(search: DecisionSearch, node: _DecisionNode) -> None:
    """Once every repair is denied, the flaw must be avoided. That is tried first, if it can be."""
    plan, whites, blacks = node.plan, node.plan.colours[WHITE], node.plan.colours[BLACK]
    repairs = load(whites.repairs), load(blacks.repairs)
    choices = size(repairs[WHITE]) + size(repairs[BLACK])
    can_avoid = tails(load(whites.avoidable) | load(blacks.avoidable)) != 0
    search.causes[unsigned(node.decisions)] = plan.flaw
    if choices:
        decision = _best_of(search, plan, repairs) | AT_SOME_TIME << KIND_SHIFT
        _decide(search, decision | OPEN * (can_avoid or choices > 1) | DENIED * can_avoid)
    elif can_avoid:
        node.is_repairing = False
        for colour in range(2):
            avoid_jumps(search.geometry, plan, colour, load(plan.colours[colour].avoidable))
    else:
        plan.slack = FAILED


@routine
def _decide(search: DecisionSearch, decision: int) -> None:
    """Adds a decision to the path. Only an open one needs the node as it was."""
    geometry, cursor = search.geometry, search.cursor
    if decision & OPEN:
        copy_record(search.nodes[unsigned(cursor.level + 1)], search.nodes[unsigned(cursor.level)])
        cursor.level += 1
    node = search.nodes[unsigned(cursor.level)]
    search.path[unsigned(node.decisions)] = decision
    search.causes[unsigned(node.decisions + 1)] = search.causes[unsigned(node.decisions)]
    node.decisions += 1
    node.is_repairing &= decision & DENIED != 0
    kind, colour, direction, source = _unpack(decision)
    plan, jump = node.plan, single(direction, source)
    own, saved = plan.colours[unsigned(colour)], cursor.saved_phase[unsigned(colour)]
    if decision & DENIED and kind == AT_SOME_TIME:
        store(own.repairs, load(own.repairs) & ~jump)
        store(saved.jumps, load(saved.jumps) & ~jump)
        avoid_jumps(geometry, plan, colour, jump)
    elif decision & DENIED:
        store(node.ends[unsigned(kind)].asleep, load(node.ends[unsigned(kind)].asleep) | jump)
    elif not tails(jump & (load(own.flow.open) | load(own.fixed))):
        plan.slack = FAILED  # the worker that made this share had not ruled the jump out
    elif kind == AT_SOME_TIME:
        store(saved.jumps, load(saved.jumps) | jump)
        fix_jump(geometry, plan, colour, direction, source)
    else:
        _play(search, node, kind, colour, direction, source)


@inline
def _unpack(decision: int) -> tuple[int, int, int, int]:
    """Its kind, and its jump's colour, direction and source."""
    return (
        decision >> KIND_SHIFT & 3,
        decision >> COLOUR_SHIFT & 1,
        decision >> 6 & 7,
        decision & 63,
    )


@inline
def _play(
    search: DecisionSearch, node: _DecisionNode, end: int, colour: int, direction: int, source: int
) -> None:
    """From either end, a move takes the same jump out of the route."""
    geometry, plan, here = search.geometry, node.plan, node.ends[unsigned(end)]
    jump = single(direction, source)
    make_jump(geometry, plan, colour, direction, source)
    squares = touched(geometry, jump)
    here.knights[unsigned(colour)] ^= squares
    # A move wakes those that it does not commute with. No shortest solution undoes it.
    store(here.asleep, load(here.asleep) & ~touching(geometry, squares) | reverse(geometry, jump))
    node.moves_left -= 1
    if node.moves_left < 0:  # with closed jumps, a cost may be understated
        plan.slack = FAILED
    _note_required(geometry, node)


@inline
def _note_required(geometry: Geometry, node: _DecisionNode) -> None:
    plan, start, goal = node.plan, node.ends[START].knights, node.ends[GOAL].knights
    fixed = load(plan.colours[WHITE].fixed) | load(plan.colours[BLACK].fixed)
    plan.required = (
        start[WHITE] ^ goal[WHITE] | start[BLACK] ^ goal[BLACK] | touched(geometry, fixed)
    )


@routine
def copy_decided_moves(search: DecisionSearch, moves: Moves, bound: int) -> int:
    length = bound - search.nodes[search.cursor.level].moves_left
    next_first, next_last = 0, length - 1
    for at in range(path_size(search)):
        kind, _, direction, source = _unpack(search.path[at])
        if kind != AT_SOME_TIME and not search.path[at] & DENIED:
            move = pack_move(source, source + search.geometry.offset[direction])
            moves[next_last if kind == GOAL else next_first] = move
            next_first, next_last = next_first + (kind == START), next_last - (kind == GOAL)
    return length
