"""Counts optimal solutions, by following every move that leads closer, a layer at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.moves import successors
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.exact.table import Table
from solver.jit import kernel
from solver.results import UNKNOWN, Status
from solver.sampling import scramble
from solver.searcher import Searcher

Integers = NDArray[np.int64]
# Given boards and for each a length that it has or exceeds: whether it has it, and at what cost.
Judge = Callable[[Boards, Integers], tuple[NDArray[np.bool_], Integers]]

_WIDEST_SHARED_LAYER = 10_000  # keeps the work within the processor's cache


class Solutions(NamedTuple):
    counts: Integers  # UNKNOWN past the budget, or past int64
    first_moves: list[list[int] | None]  # None past the budget


class _Layer(NamedTuple):
    owner: Integers  # the board whose solutions pass here; rising
    boards: Boards
    ways: NDArray[np.uint64]  # exact, modulo 2**64
    rough_ways: NDArray[np.float64]

    def select(self, mask: NDArray[np.bool_]) -> "_Layer":
        rows = np.flatnonzero(mask)
        return _Layer._make(column.take(rows, axis=0) for column in self)


@kernel
def _merge(layer: _Layer, children: Boards, parents: Integers) -> _Layer:
    """The children, each once for its owner and in their first order, with their ways added up."""
    most, size, room = len(children), 0, 2
    while room < 2 * most:
        room *= 2
    places = np.full(room, -1, np.int32)  # a hash table of rows
    owner, boards = np.empty(most, np.int64), np.empty((most, 2), np.int64)
    ways, rough_ways = np.zeros(most, np.uint64), np.zeros(most)
    for child, parent in enumerate(parents):
        key = layer.owner[parent], children[child, WHITE], children[child, BLACK]
        slot = scramble(scramble(scramble(key[0]) ^ key[1]) ^ key[2]) & room - 1
        row = places[slot]
        while row >= 0 and (owner[row], boards[row, WHITE], boards[row, BLACK]) != key:
            slot = slot + 1 & room - 1
            row = places[slot]
        if row < 0:
            row = places[slot] = size
            owner[row], boards[row, WHITE], boards[row, BLACK] = key
            size += 1
        ways[row] += layer.ways[parent]
        rough_ways[row] += layer.rough_ways[parent]
    return _Layer(owner[:size], boards[:size], ways[:size], rough_ways[:size])


def judge_by_table(table: Table) -> Judge:
    return lambda boards, lengths: (table.have_length(boards, lengths), np.ones_like(lengths))


def judge_by_search(searcher: Searcher, budget: int) -> Judge:
    """For the layers of one board at a time, in which all lengths are equal."""

    def judge(boards: Boards, lengths: Integers) -> tuple[NDArray[np.bool_], Integers]:
        closer, nodes, done = np.zeros(len(boards), np.bool_), np.zeros_like(lengths), 0
        searcher.limit(int(lengths[0]), budget + 1)
        for results in searcher.stream(boards, lengths.astype(np.int32)):
            rows = slice(done, done := done + len(results))
            closer[rows], nodes[rows] = results.status == Status.SOLVED, results.nodes_expanded + 1
            if nodes.sum() > budget:
                break
        return closer, nodes

    return judge


def count_solutions(
    puzzle: Puzzle, boards: Boards, lengths: Integers, judge: Judge, budget: int
) -> Solutions:
    """`lengths` must be optimal. `budget` is the nodes that each board may cost."""
    size = len(boards)
    found = Solutions(np.full(size, UNKNOWN), [[] if not length else None for length in lengths])
    spent = np.zeros(size, np.int64)
    pending = [(0, _Layer(np.arange(size), boards.copy(), np.ones(size, np.uint64), np.ones(size)))]
    while pending:
        depth, layer = pending.pop()
        arrived = lengths[layer.owner] == depth
        if arrived.any():
            fits = layer.select(arrived & (layer.rough_ways < 1.5 * 2**63) & (layer.ways < 2**63))
            found.counts[fits.owner] = fits.ways
            layer = layer.select(~arrived)
        if not len(layer.owner):
            continue
        if len(layer.owner) > _WIDEST_SHARED_LAYER and layer.owner[0] != layer.owner[-1]:
            early = layer.owner <= (layer.owner[0] + layer.owner[-1]) // 2
            pending += [(depth, layer.select(early)), (depth, layer.select(~early))]
            continue
        after = successors(puzzle, layer.boards)
        layer = _merge(layer, after.boards, after.parents)
        closer, nodes = judge(layer.boards, lengths[layer.owner] - depth - 1)
        np.add.at(spent, layer.owner, nodes)
        closer &= spent[layer.owner] <= budget
        if not depth:  # the children of one board are distinct, so none was merged
            for owner, move in zip(layer.owner[closer], after.moves[closer].tolist(), strict=True):
                found.first_moves[owner] = [*(found.first_moves[owner] or []), move]
        pending.append((depth + 1, layer.select(closer)))
    return found
