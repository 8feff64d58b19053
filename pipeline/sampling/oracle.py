"""Answers the sampler's questions about lengths, and searches only where it must."""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.sampling.bounds import NO_BOUND, Integers, flow_bounds, typical_flow
from pipeline.sampling.jobs import RunJob, SearchJob, board_table
from solver.board.moves import as_keys
from solver.board.puzzle import Boards, Puzzle
from solver.results import UNKNOWN, Status

_MOST_REMEMBERED = 1_000_000  # lengths, at about 100 bytes each
_QUICK_NODES = 1500  # with moves to spare, nine searches in ten find a solution by then


class OutOfBudget(Exception):
    """No more may be searched."""


class Bounds(NamedTuple):
    """Proven of each board's length."""

    low: Integers
    high: Integers

    def are(self, length: int) -> NDArray[np.bool_]:
        return np.asarray((self.low == length) & (self.high == length))


class Oracle:
    """What it searches depends only on the questions so far, so a resume repeats the same jobs."""

    def __init__(
        self, puzzle: Puzzle, run: RunJob, max_nodes: int, max_candidates: int | None = None
    ) -> None:
        self.puzzle, self.run, self.max_nodes = puzzle, run, max_nodes
        self._max_candidates = math.inf if max_candidates is None else max_candidates
        self.candidates = self.over_budget = 0  # boards searched, and those left undecided
        self.nodes = 0  # with one for each flow bound, which takes about as long
        self.middle = typical_flow(puzzle)
        self.longest = 0  # of the lengths proven
        self._lengths: dict[bytes, int] = {}  # the oldest first

    def affordable(self, boards: Boards) -> Boards:
        """As many of the first boards as may still be searched."""
        return boards[: int(min(len(boards), self._max_candidates - self.candidates))]

    def remember(self, boards: Boards, lengths: Integers | int) -> None:
        values = np.broadcast_to(lengths, len(boards)).tolist()
        self._lengths.update(zip(as_keys(boards).tolist(), values, strict=True))
        if len(self._lengths) > _MOST_REMEMBERED:
            oldest = len(self._lengths) - _MOST_REMEMBERED // 2
            self._lengths = dict(islice(self._lengths.items(), oldest, None))

    def long_boards(self) -> tuple[Boards, Integers]:
        """Those that are remembered to be longer than the `middle`, and their lengths."""
        found = {key: n for key, n in self._lengths.items() if self.middle < n < NO_BOUND}
        return np.array(list(found), "S16").view(np.int64).reshape(-1, 2), np.array(
            [*found.values()]
        )

    def lengths(self, boards: Boards, shortest: int, longest: int) -> Bounds:
        """Exact from `shortest` to `longest`, unless a search runs out of nodes."""
        return self._settle(boards, shortest, longest, 0, NO_BOUND)

    def lengths_next_to(self, boards: Boards, length: int) -> Bounds:
        """Of boards one move from this length. Each has one more or one less."""
        return self._settle(boards, 0, length - 1, length - 1, length + 1)

    def _settle(self, boards: Boards, shortest: int, longest: int, least: int, most: int) -> Bounds:
        """All lengths are known to lie from `least` to `most`."""
        keys, places = np.unique(as_keys(boards), return_inverse=True)
        boards = keys.view(np.int64).reshape(-1, 2)
        known = np.array([self._lengths.get(key, UNKNOWN) for key in keys.tolist()], np.int64)
        is_new = known == UNKNOWN
        low, high = known.copy(), np.where(is_new, most, known)
        low[is_new] = np.maximum(flow_bounds(self.puzzle, boards[is_new]), least)
        rows = np.flatnonzero(is_new & (low <= longest))
        if self.candidates + len(rows) > self._max_candidates:
            raise OutOfBudget
        self.candidates += len(rows)
        self.nodes += len(boards)
        if shortest:
            # Any solution shows that a board is too short, and is far cheaper than the best one.
            quick = rows[low[rows] < shortest]
            nodes = min(_QUICK_NODES, self.max_nodes)
            high[quick] = self._search(boards[quick], shortest - 1, nodes, shortest - 2).high
            rows = rows[high[rows] >= shortest]
        found = self._search(boards[rows], longest, self.max_nodes, least)
        low[rows], high[rows] = np.maximum(found.low, low[rows]), np.minimum(found.high, most)
        self.over_budget += int(np.sum((low < high) & (low <= longest) & (high >= shortest)))
        is_proven = is_new & (low == high)
        self.remember(boards[is_proven], low[is_proven])
        self.longest = int(low[is_proven & (low < NO_BOUND)].max(initial=self.longest))
        return Bounds(low[places], high[places])

    def _search(self, boards: Boards, max_length: int, max_nodes: int, start_bound: int) -> Bounds:
        if not len(boards):
            return Bounds(np.empty(0, np.int64), np.empty(0, np.int64))
        job = SearchJob(self.puzzle, max_length, max_nodes, max(start_bound, 0))
        found = self.run(job, board_table(boards))
        status, _, low, high, nodes = (np.asarray(column, np.int64) for column in found.columns)
        self.nodes += int(nodes.sum())
        return Bounds(
            np.where(status == Status.UNSOLVABLE, NO_BOUND, low),
            np.where(high == UNKNOWN, NO_BOUND, high),
        )
