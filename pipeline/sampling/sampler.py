"""Boards of each length for a dataset, each length by the best method that can afford it."""

import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from pipeline.sampling.bounds import NO_BOUND
from pipeline.sampling.jobs import RunJob
from pipeline.sampling.listing import Listing
from pipeline.sampling.oracle import Oracle, OutOfBudget
from pipeline.sampling.populations import Population, mixed, next_length
from pipeline.sampling.rejection import BREAK_EVEN, LONGEST, Patience, Rejection
from pipeline.terminal import Notify, counted
from pipeline.terminal.progress import LINE_SECONDS
from solver.analysis.sampling import lowest_hashes, random_boards
from solver.board.moves import as_keys
from solver.board.puzzle import Boards, Puzzle

# All are part of what a seed means.
_FOR_UNIFORMITY = Patience(draws=30_000, searches=1000)
_SMALLEST_POPULATION, _POPULATION_A_BOARD = 60, 3
_SWEEPS = 3
_RUN_UP = 3  # lengths by which a second climb starts lower, so that it meets other boards
_LEAST_GAIN = 0.1  # of a length's missing boards, for which another climb is worth while
_ENOUGH_TO_JUDGE = 32  # uniform boards; twice the longest of them is out of reach


class Shortfall(StrEnum):
    """Why a length has fewer boards than were asked."""

    ALL_TAKEN = "all_taken"
    NO_MORE_FOUND = "no_more_found"
    MAX_CANDIDATES = "max_candidates"
    MAX_NODES = "max_nodes"


class Drawn(NamedTuple):
    boards: Boards  # distinct, in random order, and proven to have the length
    sampling: str  # uniform or approximate
    existing: int | None  # how many boards have the length, if all were listed
    shortfall: Shortfall | None


@dataclass
class _Stock:
    """The distinct boards found at one length, in the order in which they are handed out."""

    boards: Boards = field(default_factory=lambda: np.empty((0, 2), np.int64))
    uniform: int = 0  # how many of the first are an exactly uniform sample
    handed_out: int = 0
    wanted: int = 0  # with those handed out
    shortfall: Shortfall | None = None  # once set, no more are looked for

    @property
    def missing(self) -> int:
        return 0 if self.shortfall else max(self.wanted - len(self.boards), 0)

    def add(self, boards: Boards, is_uniform: bool) -> None:
        was_uniform, boards = self.uniform == len(self.boards), np.vstack([self.boards, boards])
        self.boards = boards[np.sort(np.unique(as_keys(boards), return_index=True)[1])]
        if is_uniform and was_uniform:
            self.uniform = len(self.boards)

    def hand_out(self, existing: int | None) -> Drawn:
        boards = self.boards[self.handed_out : self.wanted]
        self.handed_out += len(boards)
        sampling = "uniform" if self.handed_out <= self.uniform else "approximate"
        shortfall = self.shortfall if self.handed_out < self.wanted else None
        return Drawn(boards, sampling, existing, shortfall)


class LengthSampler:
    """The same calls give the same jobs and boards, whatever the clock and the workers."""

    def __init__(
        self,
        puzzle: Puzzle,
        seed: int,
        run: RunJob,
        *,
        max_nodes: int,
        max_candidates: int | None = None,
        notify: Notify = lambda _: None,
    ) -> None:
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._notify, self._reported = notify, time.monotonic()
        self._oracle = Oracle(puzzle, run, max_nodes, max_candidates)
        self._listing, self._rejection = Listing(puzzle), Rejection(self._oracle, seed)
        self._stocks = defaultdict[int, _Stock](_Stock)
        self._populations: dict[int, Population] = {}  # the latest of each length

    @property
    def candidates(self) -> int:
        """How many boards have been searched."""
        return self._oracle.candidates

    @property
    def over_budget(self) -> int:
        """How many of them `max_nodes` left undecided."""
        return self._oracle.over_budget

    @property
    def longest(self) -> int:
        """The greatest length that a board is proven to have."""
        stocked = (length for length, stock in self._stocks.items() if len(stock.boards))
        return max([self._oracle.longest, *stocked])

    def draw(self, counts: Mapping[int, int], onwards: int = 0) -> dict[int, Drawn]:
        """So many boards at each length, and `onwards` at each greater length that is found.

        No board is returned twice, however often this is called.
        """
        beyond = range(max(counts) + 1, LONGEST + 1) if onwards else ()
        existing = {}
        for length, count in sorted((dict.fromkeys(beyond, onwards) | dict(counts)).items()):
            stock = self._stocks[length]
            stock.wanted = stock.handed_out + count
            if (layer := self._listing.layer(length)) is not None:
                stock.boards = layer[lowest_hashes(self._seed, layer, stock.wanted)]
                stock.uniform = existing[length] = len(layer)
                stock.shortfall = Shortfall.ALL_TAKEN
        try:
            self._end_those_out_of_reach()
            self._reject({n: self._stocks[n].missing for n in self._short()}, _FOR_UNIFORMITY)
            while self._short():
                self._climb()
        except OutOfBudget:
            self._end(self._short(), Shortfall.MAX_CANDIDATES)
        lengths = [*counts, *(n for n in beyond if len(self._stocks[n].boards))]
        return {n: self._stocks[n].hand_out(existing.get(n)) for n in lengths}

    def _short(self) -> list[int]:
        return sorted(length for length, stock in self._stocks.items() if stock.missing)

    def _end(self, lengths: list[int], shortfall: Shortfall) -> None:
        for length in lengths:
            self._stocks[length].shortfall = shortfall

    def _end_those_out_of_reach(self) -> None:
        """Uniform boards lie close together in length, so a few show what none will reach."""
        short = self._short()
        for length in sorted(set(short) - {each + 1 for each in short}):
            if length > max(2 * self._oracle.middle, self.longest):
                boards = random_boards(self._oracle.puzzle, ~self._seed, 0, _ENOUGH_TO_JUDGE)
                low, high = self._oracle.lengths(boards, length // 2 + 1, length // 2)
                if len(highs := high[low < NO_BOUND]) and highs.max() <= length // 2:
                    return self._end(short[short.index(length) :], Shortfall.NO_MORE_FOUND)

    def _reject(self, more: Mapping[int, int], patience: Patience) -> None:
        rejection = self._rejection
        wanted = {length: rejection.hits[length] + count for length, count in more.items()}
        try:
            for _ in rejection.rounds(wanted, patience):
                self._report("Drawing uniform boards")
        finally:
            for length in np.flatnonzero(rejection.hits).tolist():
                if self._listing.layer(length) is None:
                    is_uniform = not rejection.undecided[length]
                    self._stocks[length].add(rejection.boards(length), is_uniform)

    def _climb(self) -> None:
        """Steps up to each short length. Ends them all unless another climb is likely to help."""
        missing = max(self._stocks[length].missing for length in self._short())
        size = max(_POPULATION_A_BOARD * missing, _SMALLEST_POPULATION)
        self._draw_a_start(size)
        before = {length: self._stocks[length].missing for length in self._short()}
        over_budget, population = self.over_budget, None
        for length in before:
            start = self._start_for(length, size, population)
            population = self._step_up(start, length, size)
            if not len(population):
                break
            order = np.argsort(self._random.random(len(population)))
            self._stocks[length].add(population.boards[order], is_uniform=False)
        after = {length: self._stocks[length].missing for length in before}
        if not any(0 < _LEAST_GAIN * after[n] <= before[n] - after[n] for n in before):
            is_limited = self.over_budget > over_budget
            self._end(self._short(), Shortfall.MAX_NODES if is_limited else Shortfall.NO_MORE_FOUND)

    def _draw_a_start(self, size: int) -> None:
        """Long boards are reached from the longest uniform ones that are cheap to draw."""
        middle, hits = self._oracle.middle, self._rejection.hits
        if first := next((length for length in self._short() if length > middle), None):
            lengths = range(self._last_drawn(first, size, middle) + 1, first)
            self._reject({length: size - hits[length] for length in lengths}, BREAK_EVEN)

    def _last_drawn(self, end: int, size: int, otherwise: int) -> int:
        """The last length before `end` at which enough uniform boards are at hand."""
        enough = np.flatnonzero(self._rejection.hits[:end] >= size / 2)
        return int(enough.max(initial=otherwise))

    def _start_for(self, length: int, size: int, in_hand: Population | None) -> Population:
        """The nearest population below a length."""
        earlier = (each for n, each in self._populations.items() if n <= length - _RUN_UP)
        start = in_hand or max(earlier, key=lambda each: each.length, default=None)
        start = start or self._listing.last_population(size, self._random)
        if (drawn := self._last_drawn(length, size, 0)) > start.length:
            return self._rejection.population(drawn, self._random).resampled(size, self._random)
        return start

    def _step_up(self, population: Population, length: int, size: int) -> Population:
        while len(population) and population.length < length:
            self._report(f"Stepping up to length {population.length + 1}")
            population = next_length(population, self._oracle, size, self._random)
            population = mixed(population, self._oracle, size, _SWEEPS, self._random)
            if len(population):
                self._populations[population.length] = population
        return population

    def _report(self, doing: str) -> None:
        if time.monotonic() > self._reported + LINE_SECONDS:
            self._notify(f"{doing}; {counted(self.candidates, 'board')} searched so far.")
            self._reported = time.monotonic()
