"""Estimates how many boards there are at each length, within a budget."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from pipeline.execution.job import Job
from pipeline.sampling.importance import RAREST, ImportanceSample
from pipeline.sampling.intervals import Count, Tally
from pipeline.sampling.jobs import RunJob
from pipeline.sampling.listing import Listing
from pipeline.sampling.oracle import Oracle, OutOfBudget
from pipeline.sampling.populations import Population, mixed, next_length
from pipeline.sampling.rejection import LONGEST
from solver.board.moves import as_keys
from solver.board.puzzle import Boards, Puzzle

# Shares of the budget. What the climbs leave goes to more draws.
_FOR_DRAWS, _FOR_SHORT_CLIMBS, _FOR_LONG_CLIMBS = 0.55, 0.1, 0.35
_GROWTH, _SHARE_OF_THE_REST = 3, 0.7  # bound the size of a stage's next round
_LARGEST_ROUND = 10_000  # units of draws, or boards of a climb
# A search has so many nodes for each unit of the largest round, so that early rounds are quick.
_NODES_A_UNIT, _MOST_NODES = 20_000, 20_000_000
_PRECISE = 1.25  # high over low, at which drawing may end
_FEW = 1000  # boards, below which a count need not be precise
_WELL_DRAWN = 0.1  # a length's effective boards for each unit of size drawn; it needs no climb
_FIRST_POPULATION = 8
_FEWEST_TO_START, _START_A_UNIT = 4, 0.02  # drawn boards, from which the long climbs start
_MOST_A_START = 4  # boards of a climb for each that it starts from; more tell nothing new
_SWEEPS = 2


class Estimator:
    """Draws give most lengths. Climbs give those that are too rare to draw, at either end."""

    def __init__(
        self, puzzle: Puzzle, seed: int, run: RunJob, spent: Callable[[int], float]
    ) -> None:
        """`spent` gives the share of the budget that is gone, once so many nodes are searched."""
        self._run, self._spent, self._random = run, spent, np.random.default_rng([seed, 1])
        self._listing, self.oracle = Listing(puzzle), Oracle(puzzle, self._run_in_budget, 0)
        self._sample = ImportanceSample(self.oracle, seed)
        self._climbed = defaultdict[int, Tally](Tally)
        self._deaths: list[tuple[range, int]] = []  # lengths that a climb found empty, and its size
        self._met = defaultdict[int, list[Boards]](list)  # by the climbs

    @property
    def is_exact(self) -> bool:
        """Whether every solvable board is listed."""
        return not len(self._listing.all_layers()[-1])

    @property
    def has_reached_the_end(self) -> bool:
        """Whether the lengths found hold all but a few of the solvable boards."""
        return self.is_exact or any(lengths.stop == LONGEST for lengths, _ in self._deaths)

    def run(self) -> None:
        if self.is_exact:
            return
        with suppress(OutOfBudget):
            is_precise = self._repeat(self._draw, 1, _FOR_DRAWS)
            scale = self._now() / _FOR_DRAWS if is_precise else 1
            self._climb_to_the_middle(self._now() + scale * _FOR_SHORT_CLIMBS)
            self._climb_to_the_top(min(self._now() + scale * _FOR_LONG_CLIMBS, 1))
            if not is_precise:
                self._repeat(self._draw, 1 + self._units // _GROWTH**3, 1)

    def counts(self) -> dict[int, Count]:
        """Up to the longest length found. Of two estimates, the one with the narrower interval."""
        found = defaultdict[int, list[Count]](list)
        for length, population in self._sample.populations.items():
            boards, low, high = Tally().add(population).count()
            found[length].append(Count(boards + self._sample.undecided_weight(length), low, high))
        for length, tally in self._climbed.items():
            zeros = sum(size for lengths, size in self._deaths if length in lengths)
            found[length].append(tally.count(zeros))
        for length, layer in enumerate(filter(len, self._listing.all_layers())):
            found[length] = [Count(len(layer), len(layer), len(layer))]
        counts = {n: min(each, key=lambda count: count.spread) for n, each in sorted(found.items())}
        # A shortest solution passes every length, so one that was not met has a board too.
        logs = np.interp(range(max(counts)), list(counts), [np.log(n[0]) for n in counts.values()])
        most = self.oracle.puzzle.state_count
        return {n: Count(guess, 1, most) for n, guess in enumerate(np.exp(logs))} | counts

    def boards(self, length: int) -> Boards:
        """The distinct boards that are proven to have a length."""
        if (layer := self._listing.layer(length)) is not None:
            return layer
        drawn = self._sample.populations.get(length)
        met = [np.empty((0, 2), np.int64), *self._met[length], *([drawn.boards] if drawn else [])]
        return np.unique(as_keys(np.vstack(met))).view(np.int64).reshape(-1, 2)

    @property
    def _units(self) -> int:
        """The size drawn so far. A unit has about twenty boards searched."""
        return self._sample.draws // RAREST

    def _now(self) -> float:
        return self._spent(self.oracle.nodes)

    def _run_in_budget(self, job: Job, rows: pa.Table) -> pa.Table:
        found = self._run(job, rows)
        if self._now() >= 1:  # the job may have been cut short, which would favour easy boards
            raise OutOfBudget
        return found

    def _repeat(self, stage: Callable[[int], bool], smallest: int, end: float) -> bool:
        """Rounds that grow, and then shrink to fit what is left. True once one says so."""
        size = smallest
        while size >= smallest:
            before, over_budget = self._now(), self.oracle.over_budget
            if stage(size):
                return True
            room = _SHARE_OF_THE_REST * (end - self._now()) / max(self._now() - before, 1e-9)
            if room < 0.1:  # too little to be worth its jobs
                break
            if room > 1 and self.oracle.over_budget > over_budget:
                room **= 0.5  # a larger round has longer searches too
            size = min(int(size * min(room, _GROWTH)), _LARGEST_ROUND)
        return False

    def _draw(self, units: int) -> bool:
        if (nodes := min(units * _NODES_A_UNIT, _MOST_NODES)) >= 2 * self.oracle.max_nodes:
            self.oracle.max_nodes = nodes
        self._sample.grow(units * RAREST)
        counts = self.counts()
        drawn = [counts[length] for length in self._sample.populations]
        is_precise = all(count.spread < _PRECISE for count in drawn if count.boards > _FEW)
        return bool(drawn) and is_precise

    def _climb_to_the_middle(self, end: float) -> None:
        drawn, fewest = self._sample.populations, _WELL_DRAWN * self._units
        middle = min((n for n in drawn if drawn[n].effective_size() >= fewest), default=LONGEST)
        self._repeat(partial(self._climb, None, middle), _FIRST_POPULATION, end)

    def _climb_to_the_top(self, end: float) -> None:
        """Once from each of the few longest drawn boards, and then from the last fair sample."""
        drawn = list(self._sample.populations.values())
        fewest = max(_FEWEST_TO_START, _START_A_UNIT * self._units)
        while drawn and len(drawn[-1]) < fewest:
            few = drawn.pop()
            self._climb(few, LONGEST, len(few))
        start = drawn[-1] if drawn else None
        self._repeat(partial(self._climb, start, LONGEST), _FIRST_POPULATION, end)

    def _climb(self, start: Population | None, end: int, size: int) -> bool:
        """From drawn boards, or else from the listed ones. True if another is needless."""
        oracle, random = self.oracle, self._random
        population = start or self._listing.last_population(size, random)
        if population.length + 1 >= end:
            return True
        while population.length + 1 < end:
            over_budget = oracle.over_budget
            if population is start and size <= len(population):  # no two are relatives
                population = population.resampled(size, random)
            else:
                population = mixed(population, oracle, size, _SWEEPS, random)
            self._met[population.length].append(population.boards)
            population = next_length(population, oracle, size, random)
            if not len(population):
                if oracle.over_budget == over_budget:
                    self._deaths.append((range(population.length, end), size))
                break
            self._climbed[population.length].add(population, size)
            self._met[population.length].append(population.boards)
        return size >= (_MOST_A_START * len(start) if start else _LARGEST_ROUND)
