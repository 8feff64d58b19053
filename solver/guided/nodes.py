"""The nodes of one A* search: their tree, a hash table of their boards, and the open list."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from solver.analysis.sampling import scramble
from solver.board.geometry import Moves
from solver.board.moves import Successors
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.jit import Array, Record, inline, kernel
from solver.jit.instructions import copy_record, prefetch, shift_right, unsigned

Numbers = NDArray[np.int64]  # of nodes

_START, _NONE = 0, -1
_FIRST_CAPACITY = 2**12


class _Node(Record):
    white: int
    black: int
    parent: Annotated[int, np.int32]
    depth: Annotated[int, np.int32]
    move: Annotated[int, np.uint16]
    is_stale: Annotated[bool, np.bool_]  # a later node reaches its board in fewer moves


class _Slot(Record):
    """Of the hash table. With the hash at hand, most probes need not read a node."""

    hashed: Annotated[int, np.int32]
    node: Annotated[int, np.int32]


class _Open(Record):
    """An entry of the open list, which is a binary heap."""

    priority: float
    estimate: Annotated[float, np.float32]  # breaks ties
    node: Annotated[int, np.int32]


class _State(Record):
    goal_white: int
    goal_black: int
    turns: int  # 1 if the colours take turns, so that odd and even depths are different states
    stored: int
    pushed: int  # nodes before this one have been on the open list
    open_size: int
    best: int  # the cheapest goal, or else the node with the least estimate
    best_estimate: float
    entry: _Open  # room for the one being pushed


def bytes_needed(puzzle: Puzzle, max_nodes: int) -> int:
    """For the children of so many boards, just after the arrays have doubled."""
    whites, blacks, empties = puzzle.counts
    pieces, squares = whites + blacks, whites + blacks + empties
    moves_a_board = len(puzzle.paths) * pieces * empties / max(squares * (squares - 1), 1)
    nodes = min(max_nodes * moves_a_board, 2 * puzzle.state_count)
    return int(3 * nodes * (_Node.dtype.itemsize + _Open.dtype.itemsize + 2 * _Slot.dtype.itemsize))


class Nodes:
    def __init__(self, puzzle: Puzzle, start: tuple[int, int]) -> None:
        # Unlike `_State.new()`, this is quick to pass to a kernel.
        state: Any = _State.many(1)[0]
        self._state = state
        state["goal_white"], state["goal_black"] = puzzle.goal_board
        state["turns"], state["open_size"] = puzzle.rules.has_turns, 1
        state["stored"] = state["pushed"] = 1
        self._nodes: Any = np.array([(*start, _NONE, 0, 0, False)], _Node.dtype)
        self._heap: Any = np.zeros(1, _Open.dtype)
        self._slots: Any = np.empty(0, _Slot.dtype)
        self._grow(_FIRST_CAPACITY)
        _enter_start(state, self._nodes, self._slots)

    def pop(self, most: int) -> tuple[Numbers, Boards]:
        """Takes the best nodes off the open list, but none that is behind the goal."""
        return _pop(self._state, self._nodes, self._heap, most)

    def depths(self, numbers: Numbers) -> NDArray[np.int32]:
        return np.asarray(self._nodes["depth"][numbers])

    def add(self, parents: Numbers, children: Successors) -> Boards:
        """Keeps and returns the children that are new, or reached in fewer moves than before."""
        while self._state["stored"] + len(children.boards) > len(self._nodes):
            self._grow(2 * len(self._nodes))
        return children.boards[: _add(self._state, self._nodes, self._slots, parents, *children)]

    def push(self, estimates: NDArray[np.float64], weight: float) -> None:
        """Opens the nodes that the last `add` returned."""
        _push(self._state, self._nodes, self._heap, estimates, weight)

    def moves_to_best(self) -> list[int]:
        moves, parents, node = self._nodes["move"], self._nodes["parent"], self._state["best"]
        backwards = []
        while node != _START:
            backwards.append(int(moves[node]))
            node = parents[node]
        return backwards[::-1]

    def _grow(self, capacity: int) -> None:
        self._nodes, self._heap = _widened(self._nodes, capacity), _widened(self._heap, capacity)
        old, self._slots = self._slots, np.full(2 * capacity, _NONE).view(_Slot.dtype)
        _rehash(old, self._slots)


def _widened(records: NDArray[np.void], size: int) -> NDArray[np.void]:
    wider = np.empty(size, records.dtype)
    wider.view(np.uint8)[: records.nbytes] = records.view(np.uint8)  # NumPy copies field by field
    return wider


@inline
def _is_goal(state: _State, node: _Node) -> bool:
    return node.white == state.goal_white and node.black == state.goal_black


@inline
def _hash_of(white: int, black: int) -> int:
    return shift_right(scramble(scramble(white) ^ black), 33)


@inline
def _slot_for(state: _State, nodes: Array[_Node], slots: Array[_Slot], wanted: _Node) -> _Slot:
    """The slot that holds the node of the same state, or else the free one for it."""
    at = hashed = _hash_of(wanted.white, wanted.black)
    while slots[unsigned(at & len(slots) - 1)].node != _NONE:
        slot = slots[unsigned(at & len(slots) - 1)]
        if slot.hashed == hashed:
            node = nodes[unsigned(slot.node)]
            is_same_turn = not (node.depth ^ wanted.depth) & state.turns
            if node.white == wanted.white and node.black == wanted.black and is_same_turn:
                return slot
        at += 1
    slot = slots[unsigned(at & len(slots) - 1)]
    slot.hashed = hashed
    return slot


@kernel
def _enter_start(state: _State, nodes: Array[_Node], slots: Array[_Slot]) -> None:
    _slot_for(state, nodes, slots, nodes[_START]).node = _START


@kernel
def _rehash(old: Array[_Slot], slots: Array[_Slot]) -> None:
    for number in range(len(old)):
        if old[number].node != _NONE:
            at = old[number].hashed
            while slots[unsigned(at & len(slots) - 1)].node != _NONE:
                at += 1
            copy_record(slots[unsigned(at & len(slots) - 1)], old[number])


@kernel
def _add(
    state: _State,
    nodes: Array[_Node],
    slots: Array[_Slot],
    parents: Numbers,
    boards: Boards,
    parent_of: Numbers,
    moves: Moves,
) -> int:
    """Moves the boards that it keeps to the front, and returns their number."""
    for at in range(len(boards)):
        prefetch(slots, _hash_of(boards[at, WHITE], boards[at, BLACK]) & len(slots) - 1)
    kept = 0
    for at in range(len(boards)):
        node, parent = nodes[unsigned(state.stored)], parents[parent_of[at]]
        node.white, node.black = boards[at, WHITE], boards[at, BLACK]
        node.parent, node.depth = parent, nodes[parent].depth + 1
        node.move, node.is_stale = moves[at], False
        slot = _slot_for(state, nodes, slots, node)
        if slot.node != _NONE:
            if nodes[slot.node].depth <= node.depth:
                continue
            nodes[slot.node].is_stale = True
        slot.node = state.stored
        boards[kept, WHITE], boards[kept, BLACK] = node.white, node.black
        state.stored, kept = state.stored + 1, kept + 1
    return kept


@inline
def _is_before(one: _Open, other: _Open) -> bool:
    if one.priority != other.priority:
        return one.priority < other.priority
    return one.estimate < other.estimate


@kernel
def _push(
    state: _State,
    nodes: Array[_Node],
    heap: Array[_Open],
    estimates: NDArray[np.float64],
    weight: float,
) -> None:
    entry = state.entry
    for estimate in estimates:
        node = nodes[unsigned(state.pushed)]
        if _is_goal(state, node):
            estimate = min(estimate, 0.0)  # whatever the model says
            if not _is_goal(state, nodes[state.best]) or node.depth < nodes[state.best].depth:
                state.best, state.best_estimate = state.pushed, -np.inf
        elif estimate < state.best_estimate or state.best == _START:
            state.best, state.best_estimate = state.pushed, estimate
        entry.priority, entry.estimate = weight * node.depth + estimate, estimate
        entry.node, at = state.pushed, state.open_size
        while at and _is_before(entry, heap[unsigned(at - 1 >> 1)]):
            copy_record(heap[unsigned(at)], heap[unsigned(at - 1 >> 1)])
            at = at - 1 >> 1
        copy_record(heap[unsigned(at)], entry)
        state.pushed, state.open_size = state.pushed + 1, state.open_size + 1


@kernel
def _pop(
    state: _State, nodes: Array[_Node], heap: Array[_Open], most: int
) -> tuple[Numbers, Boards]:
    popped, size = np.empty(min(most, state.open_size), np.int64), 0
    boards = np.empty((len(popped), 2), np.int64)
    while size < len(popped) and state.open_size and not _is_goal(state, nodes[heap[0].node]):
        node = nodes[heap[0].node]
        if not node.is_stale:
            popped[size], boards[size, WHITE], boards[size, BLACK] = (
                heap[0].node,
                node.white,
                node.black,
            )
            size += 1
        state.open_size -= 1
        last, at = heap[unsigned(state.open_size)], 0
        while 2 * at + 1 < state.open_size:
            child = 2 * at + 1
            child += _is_before(heap[unsigned(child + 1)], heap[unsigned(child)])
            if not _is_before(heap[unsigned(child)], last):
                break
            copy_record(heap[unsigned(at)], heap[unsigned(child)])
            at = child
        copy_record(heap[unsigned(at)], last)
    return popped[:size], boards[:size]
