"""Exactly uniform boards: draw boards at random, and keep those of the lengths that are wanted."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pipeline.sampling.bounds import Integers, flow_bounds
from pipeline.sampling.jobs import DrawJob, boards_in
from pipeline.sampling.oracle import Oracle, OutOfBudget
from pipeline.sampling.populations import FAMILIES, Population
from pipeline.sampling.swaps import below
from solver.board.puzzle import Boards, Puzzle

LONGEST = 10_000  # no greater length is looked for

_SMALLEST_ROUND, _LARGEST_ROUND = 32, 2**24  # draws
_MOST_SEARCHED = 200_000  # in a round
_BENEFIT_OF_DOUBT = 3  # hits that a length is credited with, so that bad luck does not end it


class Patience(NamedTuple):
    """A length is given up once each of its boards costs more than this."""

    draws: int
    searches: int


# Beyond it, a board costs less by a step from the length below.
BREAK_EVEN = Patience(draws=3000, searches=200)


class Rejection:
    """Works in rounds, each on a range of lengths. Its arrays are by length."""

    def __init__(self, oracle: Oracle, seed: int) -> None:
        self._oracle, self._seed, self._drawn = oracle, seed, 0
        self._found = defaultdict[int, list[Boards]](list)
        self.hits = np.zeros(LONGEST + 1, np.int64)
        self.draws = np.zeros_like(self.hits)  # of the rounds that looked for the length
        self.undecided = np.zeros_like(self.hits)  # of those, the boards that may have it
        self._searches = np.zeros_like(self.hits)  # and the boards that its flow bound let pass

    def boards(self, length: int) -> Boards:
        """In the order of their draws. A board may have been drawn twice."""
        return np.vstack([np.empty((0, 2), np.int64), *self._found.get(length, [])])

    def population(self, length: int, random: Generator) -> Population:
        boards = self.boards(length)
        weights = np.full(len(boards), self._oracle.puzzle.state_count / int(self.draws[length]))
        doubt = 1 + self.undecided[length] / len(boards)
        return Population(length, boards, weights, below(FAMILIES, len(boards), random), doubt)

    def rounds(self, wanted: Mapping[int, int], patience: Patience) -> Iterator[None]:
        """Draws until each length has so many hits, or proves too rare. Pauses after each round."""
        aims = np.zeros_like(self.hits)
        aims[list(wanted)] = list(wanted.values())
        while True:
            credit = self.hits + _BENEFIT_OF_DOUBT
            searches_left = patience.searches * credit - self._searches
            share_searched = (self._searches + 1) / (self.draws + 1)
            left = np.minimum(patience.draws * credit - self.draws, searches_left / share_searched)
            lengths = np.flatnonzero((self.hits < aims) & (left > 0))
            if not len(lengths):
                return
            # Long boards are looked for apart, since any solution then dismisses a short one.
            long = lengths[lengths > self._oracle.middle]
            lengths, shortest = (long, long[0]) if len(long) else (lengths, 0)
            needed = 1.1 * (aims - self.hits) * (self.draws + 1) / (self.hits + 1)
            most = min(_LARGEST_ROUND, _MOST_SEARCHED / share_searched[lengths[-1]])
            draws = min(np.minimum(needed, left)[lengths].max(), 2 * self.draws[lengths[-1]], most)
            self._round(max(math.ceil(draws), _SMALLEST_ROUND), int(shortest), int(lengths[-1]))
            yield

    def _round(self, draws: int, shortest: int, longest: int) -> None:
        passed = self._draw(draws, longest)
        boards = self._oracle.affordable(passed)
        low, high = self._oracle.lengths(boards, shortest, longest)
        looked_for = slice(shortest, longest + 1)
        is_hit = (low == high) & (shortest <= low) & (low <= longest)
        for length in np.unique(low[is_hit]).tolist():
            self._found[length].append(boards[is_hit & (low == length)])
        self.hits += _histogram(low[is_hit])
        self.draws[looked_for] += draws
        flows = flow_bounds(self._oracle.puzzle, boards)
        self._searches[looked_for] += _histogram(flows).cumsum()[looked_for]
        for row in np.flatnonzero((low < high) & (low <= longest) & (high >= shortest)):
            first = max(low[row], shortest + (shortest + low[row]) % 2)  # parity is known
            self.undecided[first : min(high[row], longest) + 1 : 2] += 1
        if len(boards) < len(passed):
            raise OutOfBudget

    def _draw(self, draws: int, longest: int) -> Boards:
        oracle, numbers = self._oracle, range(self._drawn, self._drawn + draws)
        self._drawn += draws
        job = DrawJob(oracle.puzzle, self._seed, partial(_may_be_within, oracle.puzzle, longest))
        return boards_in(job.draw(numbers, oracle.run))


def _may_be_within(puzzle: Puzzle, longest: int, boards: Boards) -> NDArray[np.bool_]:
    return flow_bounds(puzzle, boards) <= longest


def _histogram(lengths: Integers) -> Integers:
    return np.bincount(lengths, minlength=LONGEST + 1)
