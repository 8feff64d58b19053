"""Counts a board's optimal solutions by depth-first search; docs/search.md has the arguments.

Each frame has a board and a plan, and divides the solutions that obey the plan among its children:
by the repairs of a flaw while there is slack, and then by the next move.
"""

import time
from itertools import cycle
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.analysis.probing import probe
from solver.board.geometry import MOST_MOVES, Geometry, after_move, empties_of, is_goal
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc, reverse, touched
from solver.flows.min_cost import plan_flow
from solver.ida.transpositions import hash_of
from solver.jit import Array, ByDirection, Record, inline, kernel, routine
from solver.jit.instructions import copy_record, unsigned
from solver.jit.vectors import Arcs, leaving, load, single, size, store, tails
from solver.results import UNKNOWN, SearchOutcome
from solver.routes.flaws import (
    GOAL,
    NO_FLAW,
    START,
    PruningRules,
    bump_activity,
    possible_jumps,
    set_end,
    start_problem,
)
from solver.routes.narrowing import narrow
from solver.routes.plan import (
    FAILED,
    Plan,
    avoid_jumps,
    close_jumps,
    fix_jump,
    make_jump,
    start_colour,
)
from solver.routes.planner import Planner, choose_flaw, make_planner

_TOO_MANY = 2**63 - 1  # a sum stops here
_UNEXAMINED, _REPAIRING, _MOVING = range(3)
_NO_SLOT = -1
_FIRST_ENTRIES, _NODES_AN_ENTRY = 512, 6


class Tuning(NamedTuple):
    """It decides how long a count takes, never what it is."""

    # Two searches take turns: whether each turn's uses flaws. In corridors and with many empty
    # squares, flaws only divide the solutions that the table could count together.
    turns: tuple[bool, ...] = (True,) * 7 + (False,)
    nodes_a_turn: int = 4096
    probe_from: int = 1000  # nodes that a frame is expected to take
    nodes_a_jump: int = 40  # of a probe
    moves_between_probes: int = 3
    long_from: int = 30  # moves left, from which a frame is expected to be worth a probe at first


TUNING = Tuning()


class _Count(Record):
    """All that decides the number of solutions, and that number."""

    white: int
    black: int
    moves_left: int
    jumps: Annotated[Array[int], np.int64, (4, 8)]  # each colour's possible ones, then its fixed
    solutions: int


class _Frame(Record):
    count: _Count  # so far
    plan: Plan
    stage: int
    untried: ByDirection  # moves; until the stage of moving, all jumps but the way back
    slot: int  # of the table, for the finished count
    began_at: int  # in nodes
    probe_at: int  # the most moves left at which the next probe may be


class _State(Record):
    level: int
    uses_flaws: int


class _Search(NamedTuple):
    planner: Planner
    frames: Array[_Frame]
    table: Array[_Count]  # a collision loses only time
    usual_nodes: NDArray[np.int64]  # of the latest frames, by their moves left
    state: _State
    work: SearchOutcome  # only its nodes are used
    tuning: Tuning


def count_solutions(
    geometry: Geometry,
    board: tuple[int, int],
    length: int,
    most: int,
    budget: int,
    deadline: float,
    mebibytes: int,
) -> int:
    """`length` must be optimal. UNKNOWN past the budget, the deadline or int64, or `most` + 1."""
    table, nodes = _Count.many(_FIRST_ENTRIES), 0
    searches: dict[bool, _Search] = {}
    for uses_flaws in cycle(TUNING.turns):
        if uses_flaws not in searches:
            searches[uses_flaws] = _make_search(geometry, board, length, table, uses_flaws)
        search = searches[uses_flaws]._replace(table=table)
        pause_at = search.work.nodes_expanded + min(TUNING.nodes_a_turn, budget + 1 - nodes)
        is_done = _count_on(search, pause_at)
        nodes = sum(each.work.nodes_expanded for each in searches.values())
        # No solution is counted in two frames at once.
        counts = np.asarray(search.frames)["count"]["solutions"][: search.state.level + 1]
        found = min(sum(counts.tolist()), _TOO_MANY)
        if found > most:
            return most + 1
        if is_done and found < _TOO_MANY and nodes <= budget:
            return int(found)
        if found == _TOO_MANY or nodes > budget or time.monotonic() > deadline:
            break
        entries = np.asarray(table)
        if len(table) * _NODES_AN_ENTRY < nodes and 3 * entries.nbytes <= mebibytes * 2**20:
            # An entry's place is the low bits of a hash, so one of its two copies is found.
            table = np.tile(entries.view(np.int64), 2).view(entries.dtype)
    return UNKNOWN


def _make_search(
    geometry: Geometry, board: tuple[int, int], length: int, table: Array[_Count], uses_flaws: bool
) -> _Search:
    frames = _Frame.many(2 * length + 2 * MOST_MOVES + 2)  # each plays a move or fixes a jump
    root, state = np.asarray(frames)["count"][0], _State.new()
    root["white"], root["black"], root["moves_left"], state.uses_flaws = *board, length, uses_flaws
    usual_nodes = np.where(np.arange(length + 1) < TUNING.long_from, 0, 2 * TUNING.probe_from)
    planner, work = make_planner(geometry), SearchOutcome.new()
    return _Search(planner, frames, table, usual_nodes, state, work, TUNING)


@kernel
def _count_on(search: _Search, pause_at: int) -> bool:
    """Returns whether the count is complete."""
    state = search.state
    if not search.work.nodes_expanded:
        _begin(search)
    while True:
        frame = search.frames[unsigned(state.level)]
        if frame.plan.slack < 0:
            if not state.level:
                return True
            _finish(search, frame)
        elif search.work.nodes_expanded >= pause_at:
            return False
        elif frame.stage == _UNEXAMINED:
            _examine(search, frame)
        elif frame.stage == _REPAIRING:
            _try_next_repair(search, frame)
        else:
            _try_next_move(search, frame)


@inline
def _begin(search: _Search) -> None:
    geometry, problem, root = search.planner.geometry, search.planner.problem, search.frames[0]
    white, black = root.count.white, root.count.black
    start_problem(problem, PruningRules(True, True, True), empties_of(geometry, white, black))
    problem.uses_meetings = False  # the table's keys do not say which jumps are fixed twice
    set_end(geometry, problem, GOAL, geometry.goal[WHITE], geometry.goal[BLACK])
    root.plan.slack = root.probe_at = root.count.moves_left
    for colour, knights in enumerate((white, black)):
        own = root.plan.colours[colour]
        root.plan.slack -= plan_flow(geometry, own.flow, knights, geometry.goal[colour])
        start_colour(own)
    store(root.untried, leaving(-1))
    root.slot = _NO_SLOT
    if is_goal(geometry, white, black):
        root.count.solutions, root.plan.slack = 1, FAILED


@inline
def _examine(search: _Search, frame: _Frame) -> None:
    geometry, problem, tuning = search.planner.geometry, search.planner.problem, search.tuning
    plan, count = frame.plan, frame.count
    search.work.nodes_expanded += 1
    set_end(geometry, problem, START, count.white, count.black)
    plan.required = count.white ^ geometry.goal[WHITE] | count.black ^ geometry.goal[BLACK]
    plan.required |= touched(geometry, _fixed_jumps(plan))
    narrow(geometry, problem, plan)
    if plan.slack < 0 or (frame.slot == _NO_SLOT and _look_up(search, frame)):
        plan.slack = FAILED
        return
    problem.uses_patterns = plan.slack > 0 or not problem.uses_spurs
    is_large = search.usual_nodes[unsigned(count.moves_left)] >= tuning.probe_from
    if plan.slack == 0 and is_large and count.moves_left <= frame.probe_at:
        probe(search.planner, plan, search.work, tuning.nodes_a_jump)
        frame.probe_at = count.moves_left - tuning.moves_between_probes
        frame.began_at = search.work.nodes_expanded
    if plan.slack > 0 and search.state.uses_flaws and choose_flaw(geometry, problem, plan, NO_FLAW):
        frame.stage = _REPAIRING
    else:
        frame.stage = _MOVING
        store(frame.untried, load(frame.untried) & _moves_of(geometry, frame))


@inline
def _fixed_jumps(plan: Plan) -> Arcs:
    return load(plan.colours[WHITE].fixed) | load(plan.colours[BLACK].fixed)


@inline
def _moves_of(geometry: Geometry, frame: _Frame) -> Arcs:
    plan, count, possible = frame.plan, frame.count, possible_jumps(frame.plan)
    moves = (possible[WHITE] | load(plan.colours[WHITE].fixed)) & leaving(count.white)
    moves |= (possible[BLACK] | load(plan.colours[BLACK].fixed)) & leaving(count.black)
    return moves & entering(geometry, empties_of(geometry, count.white, count.black))


@inline
def _look_up(search: _Search, frame: _Frame) -> bool:
    """Takes the count from the table, or else notes where it will go."""
    count, possible = frame.count, possible_jumps(frame.plan)
    mixed = hash_of(count.white, count.black) ^ count.moves_left
    for colour in range(2):
        store(count.jumps[colour], possible[colour])
        store(count.jumps[2 + colour], load(frame.plan.colours[colour].fixed))
    for direction in range(8):
        white, black = count.jumps[0, direction], count.jumps[1, direction]
        mixed = hash_of(
            mixed ^ white ^ count.jumps[3, direction], black ^ count.jumps[2, direction]
        )
    slot = mixed & len(search.table) - 1
    known = search.table[unsigned(slot)]
    differs = known.white ^ count.white | known.black ^ count.black
    differs |= known.moves_left ^ count.moves_left
    for kind in range(4):
        for direction in range(8):
            differs |= known.jumps[kind, direction] ^ count.jumps[kind, direction]
    if differs:
        frame.slot, frame.began_at = slot, search.work.nodes_expanded
    else:
        count.solutions = known.solutions
    return not differs


@inline
def _finish(search: _Search, frame: _Frame) -> None:
    count = frame.count
    if frame.slot != _NO_SLOT:
        copy_record(search.table[unsigned(frame.slot)], count)
        usual, nodes = search.usual_nodes[count.moves_left], search.work.nodes_expanded
        search.usual_nodes[count.moves_left] = (3 * usual + nodes - frame.began_at) // 4
    if frame.stage == _REPAIRING and not count.solutions:
        bump_activity(search.planner.problem, frame.plan.flaw)
    search.state.level -= 1
    parent = search.frames[unsigned(search.state.level)].count
    parent.solutions += min(count.solutions, _TOO_MANY - parent.solutions)


@routine
def _push(search: _Search, frame: _Frame) -> None:
    search.state.level += 1
    child = search.frames[unsigned(search.state.level)]
    copy_record(child, frame)
    child.stage, child.slot, child.count.solutions = _UNEXAMINED, _NO_SLOT, 0


@inline
def _try_next_repair(search: _Search, frame: _Frame) -> None:
    """A solution is counted under the first repair that it has, or else it avoids the flaw."""
    geometry, plan = search.planner.geometry, frame.plan
    colour = WHITE if tails(load(plan.colours[WHITE].repairs)) else BLACK
    own = plan.colours[colour]
    if tails(load(own.repairs)):
        direction, source = first_arc(load(own.repairs))
        _push(search, frame)
        fix_jump(geometry, search.frames[search.state.level].plan, colour, direction, source)
        store(own.repairs, load(own.repairs) & ~single(direction, source))
        close_jumps(own, single(direction, source))
    elif tails(load(plan.colours[WHITE].avoidable) | load(plan.colours[BLACK].avoidable)):
        for each in range(2):
            avoid_jumps(geometry, plan, each, load(plan.colours[each].avoidable))
        frame.stage = _UNEXAMINED
    else:
        plan.slack = FAILED


@inline
def _try_next_move(search: _Search, frame: _Frame) -> None:
    if not tails(load(frame.untried)):
        frame.plan.slack = FAILED
        return
    geometry, (direction, source) = search.planner.geometry, first_arc(load(frame.untried))
    jump = single(direction, source)
    store(frame.untried, load(frame.untried) & ~jump)
    _push(search, frame)
    child = search.frames[unsigned(search.state.level)]
    plan, count = child.plan, child.count
    make_jump(geometry, plan, count.black >> source & 1, direction, source)
    target = source + geometry.offset[unsigned(direction)]
    count.white, count.black = after_move(count.white, count.black, source, target)
    count.moves_left -= 1
    store(child.untried, ~reverse(geometry, jump))
    if not count.moves_left:
        has_arrived = is_goal(geometry, count.white, count.black)
        count.solutions, plan.slack = has_arrived and not tails(_fixed_jumps(plan)), FAILED
    elif frame.plan.slack == 0:
        # Where the parent's jumps leave no choice, a move is cheaper than a look at the rules.
        moves = load(child.untried) & _moves_of(geometry, child)
        if size(moves) <= 1:
            child.stage = _MOVING
            store(child.untried, moves)
            search.work.nodes_expanded += 1
