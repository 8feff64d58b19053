"""The optimal solutions of a board: their moves, their number, and each of them in turn."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.analysis.count_search import count_solutions
from solver.analysis.sampling import scramble
from solver.board.geometry import ends_of, geometry_of
from solver.board.moves import Successors, successors
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.exact.table import Table
from solver.heuristics import EXACT
from solver.jit import kernel
from solver.results import UNKNOWN, Status
from solver.search.kept import kept_searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

NO_LIMIT = 2**62

_ANY_NUMBER = 2**63  # of solutions
_WIDEST_SHARED_LAYER = 10_000  # keeps the work within the processor's cache
_BOARDS_REMEMBERED = 100_000  # while solutions are listed, since they share most of their boards


class _Layer(NamedTuple):
    owner: Integers  # the board whose solutions pass here; rising
    boards: Boards
    ways: NDArray[np.uint64]  # exact, modulo 2**64
    rough_ways: NDArray[np.float64]

    def select(self, mask: Mask) -> "_Layer":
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


def has_table(puzzle: Puzzle) -> bool:
    """Whether the default heuristic is the exact table."""
    return SearchSettings().heuristic_for(puzzle) == EXACT


@dataclass(frozen=True)
class SolutionGraph:
    """Follows the moves that lead closer to the goal. The table tells which, or else a search.

    Every length that it is given must be optimal. Without a table, the boards of one call of
    `optimal_moves` share a budget.
    """

    puzzle: Puzzle
    table: Table | None
    budget: int = NO_LIMIT  # nodes for one board
    deadline: float = math.inf  # by time.monotonic(); past it, a search is over its budget
    memory: int = DEFAULT_MEMORY  # MiB for the searches

    def optimal_moves(self, boards: Boards, lengths: Integers, depth: int = 0) -> Successors | None:
        """From boards that are `depth` moves into a solution. None if a search ran out."""
        after = successors(self.puzzle.after(depth), boards)
        closer = self._have_length(after.boards, lengths[after.parents] - 1, depth + 1)
        return None if closer is None else Successors._make(column[closer] for column in after)

    def count(self, boards: Boards, lengths: Integers, most: int = _ANY_NUMBER) -> Integers:
        """UNKNOWN past the budget or past int64. A count above `most` is only a lower bound."""
        if self.table is not None:
            return self._count_by_layers(self.table, boards, lengths, most)
        geometry, limits = geometry_of(self.puzzle), (self.budget, self.deadline, self.memory)
        counts = [
            count_solutions(geometry, board, length, most, *limits)
            for board, length in zip(boards.tolist(), lengths.tolist(), strict=True)
        ]
        return np.array(counts, np.int64)

    def _count_by_layers(
        self, table: Table, boards: Boards, lengths: Integers, most: int
    ) -> Integers:
        size = len(boards)
        counts, spent = np.full(size, UNKNOWN), np.zeros(size)
        ones = np.ones(size, np.uint64), np.ones(size)
        pending = [(0, _Layer(np.arange(size), boards.copy(), *ones))]
        while pending:
            depth, layer = pending.pop()
            if (arrived := lengths[layer.owner] == depth).any():
                is_exact = (layer.rough_ways < 1.5 * 2**63) & (layer.ways < 2**63)
                fits = layer.select(arrived & is_exact)
                counts[fits.owner] = fits.ways
                layer = layer.select(~arrived)
            if not len(layer.owner):
                continue
            if len(layer.owner) > _WIDEST_SHARED_LAYER and layer.owner[0] != layer.owner[-1]:
                early = layer.owner <= (layer.owner[0] + layer.owner[-1]) // 2
                pending += [(depth, layer.select(early)), (depth, layer.select(~early))]
                continue
            after = successors(self.puzzle.after(depth), layer.boards)
            layer, depth = _merge(layer, after.boards, after.parents), depth + 1
            closer = table.after(depth).have_length(layer.boards, lengths[layer.owner] - depth)
            spent += np.bincount(layer.owner, minlength=size)
            layer = layer.select(closer & (spent[layer.owner] <= self.budget))
            if most < 2**53:  # each way so far starts at least one solution
                ways = np.bincount(layer.owner, layer.rough_ways, size)
                counts[ways > most] = most + 1
                layer = layer.select(ways[layer.owner] <= most)
            pending.append((depth, layer))
        return counts

    def solutions(self, board: Sequence[int], length: int) -> Iterator[tuple[str, ...]]:
        """Sorted, by a depth-first walk that meets no dead end. Ends early if a search runs out."""
        name = self.puzzle.square_name

        @lru_cache(_BOARDS_REMEMBERED)
        def steps(board: tuple[int, int], depth: int) -> list[tuple[str, tuple[int, int]]] | None:
            found = self.optimal_moves(np.array([board]), np.array([length - depth]), depth)
            if found is None:
                return None
            names = ("".join(map(name, ends_of(move))) for move in found.moves.tolist())
            return sorted(zip(names, map(tuple, found.boards.tolist()), strict=True), reverse=True)

        pending: list[tuple[tuple[str, ...], tuple[int, int]]] = [
            ((), (board[WHITE], board[BLACK]))
        ]
        while pending:
            moves, reached = pending.pop()
            if len(moves) == length:
                yield moves
            elif (following := steps(reached, len(moves))) is None:
                return
            else:
                pending += [((*moves, move), after) for move, after in following]

    def _have_length(self, boards: Boards, lengths: Integers, depth: int) -> Mask | None:
        """For boards with at least these lengths. None if the searches ran out."""
        if self.table is not None:
            return self.table.after(depth).have_length(boards, lengths)
        closer, nodes = np.zeros(len(boards), np.bool_), 0
        for length in np.unique(lengths).tolist():
            rows = np.flatnonzero(lengths == length)
            limits = SearchSettings("flow", self.memory, 0, length, max_nodes=self.budget + 1)
            with kept_searcher(self.puzzle, limits) as searcher:
                for results in searcher.stream(boards[rows], lengths[rows].astype(np.int32)):
                    done, rows = rows[: len(results)], rows[len(results) :]
                    closer[done] = results.status == Status.SOLVED
                    nodes += results.nodes_expanded.sum() + len(results)
                    if nodes > self.budget or time.monotonic() > self.deadline:
                        return None
        return closer
