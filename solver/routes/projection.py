"""The puzzle as seen on four squares alone: a projection, as in a pattern database.

The squares are the *corners* of a path or a cycle of jumps. Each holds white, black or nothing, so
there are 81 states. All jumps that do the same to them are one *action*, and a set of actions is a
set of bits. Outside the corners anything may happen, so every solution is a path here too.
"""

from itertools import product
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from solver.ida.transpositions import hash_of
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import first, unsigned, without_first

CORNERS = 4
# A knight leaves a corner for the outside, arrives from there, or jumps to the corner beside it.
LEAVE, ARRIVE, TO_NEXT, TO_PREVIOUS = range(4)
EMPTY = 2  # beside the two colours
NO_PATH = -1

_STATES, _ACTIONS = 3**CORNERS, CORNERS * 4 * 2
_FORWARDS, _BACKWARDS = range(2)
_CACHE_BITS = 14


@inline
def action_of(corner: int, kind: int, colour: int) -> int:
    return corner * 8 + kind * 2 + colour


def _transitions() -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """For each way in time: the state after an action, and the actions that a state allows.

    The second also goes by the puzzle's empty squares, which the corners cannot have more of.
    """
    states = list(product(range(3), repeat=CORNERS))
    after = np.zeros((2, _STATES, _ACTIONS), np.uint8)
    allowed = np.zeros((2, CORNERS + 1, _STATES), np.int64)
    for number, state in enumerate(states):
        for corner, kind, colour in product(range(CORNERS), range(4), range(2)):
            changes = {corner: (EMPTY, colour) if kind == ARRIVE else (colour, EMPTY)}
            if kind >= TO_NEXT:
                changes[(corner + (1 if kind == TO_NEXT else -1)) % CORNERS] = EMPTY, colour
            if all(state[at] == old for at, (old, _) in changes.items()):
                new = tuple(changes[at][1] if at in changes else state[at] for at in range(CORNERS))
                action, other = action_of(corner, kind, colour), states.index(new)
                empties = max(state.count(EMPTY), new.count(EMPTY))
                for way, here, there in (_FORWARDS, number, other), (_BACKWARDS, other, number):
                    after[way, here, action] = there
                    allowed[way, empties:, here] |= 1 << action
    return after, allowed


_AFTER, _ALLOWED = _transitions()


class Projection(Record):
    start: int  # states, with the first corner as the highest digit in base 3
    goal: int
    empty_squares: int  # of the puzzle, up to CORNERS
    searches: Annotated[Array[int], np.uint8, _STATES]  # how many of the two have met each state
    stack: Annotated[Array[int], np.uint8, _STATES + 1]
    cache: Annotated[Array[int], np.int64, (1 << _CACHE_BITS, 2)]  # a question, and its answer


@inline
def usable_actions(projection: Projection, actions: int) -> int:
    """Those that lie on some path from the start to the goal by these actions, or NO_PATH."""
    question = (projection.empty_squares * _STATES + projection.start) * _STATES + projection.goal
    question = question << _ACTIONS | actions
    slot = unsigned(hash_of(question, 0) & (1 << _CACHE_BITS) - 1)
    if projection.cache[slot, 0] != question:
        projection.cache[slot, 0] = question
        projection.cache[slot, 1] = _search_both_ways(projection, actions)
    return projection.cache[slot, 1]


@routine
def _search_both_ways(projection: Projection, actions: int) -> int:
    for state in range(_STATES):
        projection.searches[state] = 0
    _visit(projection, _FORWARDS, projection.start, actions)
    if not projection.searches[unsigned(projection.goal)]:
        return NO_PATH
    return _visit(projection, _BACKWARDS, projection.goal, actions)


@inline
def _visit(projection: Projection, way: int, state: int, actions: int) -> int:
    """Returns the actions used. Backwards, it keeps to the states that were met forwards."""
    searches, stack = projection.searches, projection.stack
    searches[unsigned(state)], stack[0], size, used = way + 1, state, 1, 0
    while size:
        size -= 1
        state = stack[unsigned(size)]
        rest = actions & _ALLOWED[way, unsigned(projection.empty_squares), state]
        while rest:
            other = _AFTER[way, state, unsigned(first(rest))]
            used |= (searches[other] >= way) << first(rest)
            is_new = searches[other] == way
            searches[other] += is_new
            stack[unsigned(size)] = other
            size, rest = size + is_new, without_first(rest)
    return used
