"""Counts optimal solutions, by following every move that leads closer, a layer at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.moves import successors
from solver.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.results import UNKNOWN, Status
from solver.searcher import Searcher
from solver.table import Table

Integers = NDArray[np.int64]
# Given boards and for each a length that it has or exceeds: whether it has it, and at what cost.
Judge = Callable[[Boards, Integers], tuple[NDArray[np.bool_], Integers]]

_WIDEST_SHARED_LAYER = 200_000


class Solutions(NamedTuple):
    count: Integers  # UNKNOWN past the budget, or past int64
    first_moves: list[list[int] | None]  # None past the budget


class _Layer(NamedTuple):
    owner: Integers  # the board whose solutions pass here; rising
    boards: Boards
    ways: NDArray[np.uint64]  # exact, modulo 2**64
    rough_ways: NDArray[np.float64]

    def select(self, rows: NDArray[np.bool_] | Integers) -> "_Layer":
        return _Layer(self.owner[rows], self.boards[rows], self.ways[rows], self.rough_ways[rows])

    def merged(self) -> "_Layer":
        layer = self.select(np.lexsort((self.boards[:, BLACK], self.boards[:, WHITE], self.owner)))
        differs = (layer.boards[1:] != layer.boards[:-1]).any(axis=1) | (np.diff(layer.owner) != 0)
        starts = np.flatnonzero(np.concatenate([[True], differs]))
        return layer.select(starts)._replace(
            ways=np.add.reduceat(layer.ways, starts),
            rough_ways=np.add.reduceat(layer.rough_ways, starts),
        )


def judge_by_table(table: Table) -> Judge:
    return lambda boards, lengths: (table.lengths(boards) == lengths, np.ones_like(lengths))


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
    pending = [(0, _Layer(np.arange(size), boards, np.ones(size, np.uint64), np.ones(size)))]
    while pending:
        depth, layer = pending.pop()
        arrived = lengths[layer.owner] == depth
        fits = layer.select(arrived & (layer.rough_ways < 1.5 * 2**63) & (layer.ways < 2**63))
        found.count[fits.owner] = fits.ways
        layer = layer.select(~arrived)
        if not len(layer.owner):
            continue
        if len(layer.owner) > _WIDEST_SHARED_LAYER and layer.owner[0] != layer.owner[-1]:
            early = layer.owner <= (layer.owner[0] + layer.owner[-1]) // 2
            pending += [(depth, layer.select(early)), (depth, layer.select(~early))]
            continue
        after = successors(puzzle, layer.boards)
        layer = layer.select(after.parents)._replace(boards=after.boards)
        layer = layer.merged() if depth else layer
        closer, nodes = judge(layer.boards, lengths[layer.owner] - depth - 1)
        np.add.at(spent, layer.owner, nodes)
        closer &= spent[layer.owner] <= budget
        if not depth:
            for owner, move in zip(layer.owner[closer], after.moves[closer].tolist(), strict=True):
                found.first_moves[owner] = [*(found.first_moves[owner] or []), move]
        pending.append((depth + 1, layer.select(closer)))
    return found
