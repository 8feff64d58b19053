"""A beam search: a layer at a time, keeping only the most promising boards. It proves nothing.

Boards are ranked by `flow`, and by how many squares that must change are out of reach of every
cheapest route. Without that, a beam takes the easy moves first, and pays for the rest at the end.
"""

from typing import Annotated, NamedTuple

import numpy as np

from solver.board.geometry import Geometry, Moves, after_move, empties_of, pack_move
from solver.board.puzzle import BLACK, WHITE
from solver.flows.arcs import entering, first_arc
from solver.flows.min_cost import UNLIMITED, plan_flow, take_jump
from solver.ida.depth_first import EXHAUSTED, FOUND, PAUSED
from solver.ida.transpositions import (
    Transpositions,
    begin_board,
    begin_iteration,
    hash_of,
    make_transpositions,
    seen_no_deeper,
)
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import copy_record, count, unsigned
from solver.jit.vectors import leaving, load, single, tails
from solver.results import SearchOutcome
from solver.routes.flaws import GOAL, START, Problem, set_end
from solver.routes.islands import connected
from solver.routes.plan import Plan, cheapest_jumps, start_colour

WIDEST = 1024
_CHILDREN_A_BOARD = 8  # at most
_CANDIDATES_A_PLACE = 3
_LAYER = _CANDIDATES_A_PLACE * WIDEST + _CHILDREN_A_BOARD
_STEPS = 1 << 18  # in all layers together
_MOVE_WEIGHT = 5  # of one move in the estimate, against one square out of reach
_PLACES = 1 << 16  # a rank is a score, a hash that breaks ties, and a place, in this base


class _Node(Record):
    plan: Plan  # with nothing fixed
    white: int
    black: int
    estimate: int
    parent: int  # in `steps`
    move: int


class _TreeEdge(Record):
    parent: Annotated[int, np.int32]
    move: Annotated[int, np.int32]


class _BeamState(Record):
    width: int
    depth: int  # of the layer being expanded
    size: int  # of that layer
    expanded: int
    children: int
    steps: int


class Beam(NamedTuple):
    problem: Problem
    layers: Array[_Node]  # two, used in turn
    ranks: Array[int]  # likewise
    steps: Array[_TreeEdge]  # a tree of the moves to every board expanded
    seen: Transpositions
    state: _BeamState


def make_beam() -> Beam:
    layers, ranks = _Node.many(2 * _LAYER), np.zeros(2 * _LAYER, np.int64)
    return Beam(
        Problem.new(),
        layers,
        ranks,
        _TreeEdge.many(_STEPS),
        make_transpositions(6),
        _BeamState.new(),
    )


@routine
def begin_beam(beam: Beam, geometry: Geometry, white: int, black: int, width: int) -> None:
    root, state = beam.layers[0], beam.state
    root.white, root.black, root.estimate = white, black, 0
    for colour, knights in enumerate((white, black)):
        own = root.plan.colours[colour]
        root.estimate += plan_flow(geometry, own.flow, knights, geometry.goal[colour])
        start_colour(own)
    cheapest_jumps(geometry, root.plan)
    set_end(geometry, beam.problem, GOAL, geometry.goal[WHITE], geometry.goal[BLACK])
    state.width, state.size, beam.ranks[0] = width, 1, 0
    state.depth = state.expanded = state.children = state.steps = 0
    begin_board(beam.seen)
    begin_iteration(beam.seen)


@routine
def beam_on(
    beam: Beam, geometry: Geometry, work: SearchOutcome, pause_at: int, longest: int
) -> int:
    """Seeks a solution of up to `longest` moves. Each board expanded counts as a node."""
    state = beam.state
    while state.size and state.steps + 2 <= _STEPS:
        here = (state.depth & 1) * _LAYER
        if state.expanded == state.size or state.children >= _CANDIDATES_A_PLACE * state.width:
            _sort(beam.ranks, _LAYER - here, state.children)
            state.size, state.depth = min(state.children, state.width), state.depth + 1
            state.expanded = state.children = 0
        elif work.nodes_expanded >= pause_at:
            return PAUSED
        else:
            node = beam.layers[here + beam.ranks[here + state.expanded] % _PLACES]
            state.expanded += 1
            work.nodes_expanded += 1
            if _expand(beam, geometry, node, work, longest - state.depth - node.estimate):
                return FOUND
    return EXHAUSTED


@inline
def _add_step(beam: Beam, node: _Node) -> None:
    step = beam.steps[beam.state.steps]
    step.parent, step.move = node.parent, node.move
    beam.state.steps += 1


@inline
def _expand(beam: Beam, geometry: Geometry, node: _Node, work: SearchOutcome, slack: int) -> bool:
    """Adds children to the next layer, those that lower the estimate first. True at the goal."""
    state, there = beam.state, (~beam.state.depth & 1) * _LAYER
    _add_step(beam, node)
    empty = empties_of(geometry, node.white, node.black)
    moves = load(geometry.exits) & leaving(~empty) & entering(geometry, empty)
    free = load(node.plan.colours[WHITE].cheapest) & leaving(node.white)
    free |= load(node.plan.colours[BLACK].cheapest) & leaving(node.black)
    moves &= leaving(-1) if slack >= 2 else free if slack >= 0 else leaving(0)
    full = state.children + _CHILDREN_A_BOARD
    while tails(moves) and state.children < full:
        direction, source = first_arc(moves & free if tails(moves & free) else moves)
        moves &= ~single(direction, source)
        target = source + geometry.offset[unsigned(direction)]
        white, black = after_move(node.white, node.black, source, target)
        if seen_no_deeper(beam.seen, white, black, state.depth):
            continue
        work.nodes_generated += 1
        child = beam.layers[there + state.children]
        copy_record(child, node)
        child.white, child.black = white, black
        child.parent, child.move = state.steps - 1, pack_move(source, target)
        own = child.plan.colours[unsigned(node.black >> source & 1)]
        child.estimate += take_jump(geometry, own.flow, direction, source, UNLIMITED) - 1
        own.is_stale = True
        if not child.estimate:
            _add_step(beam, child)
            return True
        tie_break = hash_of(white, black) % _PLACES
        rank = (_score(beam.problem, geometry, child) * _PLACES + tie_break) * _PLACES
        beam.ranks[there + state.children] = rank + state.children
        state.children += 1
    return False


@inline
def _score(problem: Problem, geometry: Geometry, node: _Node) -> int:
    set_end(geometry, problem, START, node.white, node.black)
    jumps, score = cheapest_jumps(geometry, node.plan), _MOVE_WEIGHT * node.estimate
    wrong = node.white ^ geometry.goal[WHITE] | node.black ^ geometry.goal[BLACK]
    to_start, to_goal = connected(geometry, problem, jumps)
    return score + count(wrong & ~to_start) + count(wrong & ~to_goal)


@inline
def _sort(values: Array[int], start: int, size: int) -> None:
    """Shell's sort. NumPy's allocates, which a routine may not."""
    gap = size
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for place in range(start + gap, start + size):
            value = values[place]
            while place >= start + gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value


@routine
def copy_beam_solution(beam: Beam, moves: Moves, start: int) -> int:
    length, step = beam.state.depth + 1, beam.steps[beam.state.steps - 1]
    for depth in range(length - 1, -1, -1):
        moves[start + depth] = step.move
        step = beam.steps[step.parent]
    return length
