"""One pass over the results of a run."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from pipeline.commands.measures.columns import Bookmark, Chunk, result_files, stream
from pipeline.commands.measures.distribution import Distribution
from pipeline.commands.measures.effort import SHORTEST_SECONDS, Effort
from pipeline.commands.measures.goals import by_goal, listed_goals
from pipeline.commands.measures.leaders import LISTED, Leaders
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.schema import RETRIED_STATUSES

SAMPLED = 1000  # boards, for plots that show each one

_COLUMNS = ("row", "status", "lower_bound", "upper_bound", *Effort.COLUMNS, *Effort.SUMMED)


class Tally:
    """The figures of some rows. `common` marks, by row, the boards that every cell solved."""

    def __init__(self, common: NDArray[np.bool_] | None) -> None:
        self.statuses = Counter[str]()
        self.lengths = Counter[int]()
        self.lower_bounds = Counter[int]()  # of unproven boards
        self.gaps = Counter[int]()  # of those that have a solution
        # Of solved boards, by heuristic: a retry holds rows of several.
        self.efforts: defaultdict[str, Effort] = defaultdict(Effort)
        # Only for a benchmark's cell, in place of `efforts`.
        self.common, self.solve_times = Effort(), Distribution(SHORTEST_SECONDS)
        self._is_common = common

    @property
    def unproven(self) -> int:
        return sum(self.statuses[status] for status in RETRIED_STATUSES)

    def add(self, status: str, chunk: Chunk) -> None:
        self.statuses[status] += len(chunk.batch)
        self.lengths.update(chunk.counts("length"))
        if status in RETRIED_STATUSES:
            self.lower_bounds.update(chunk.counts("lower_bound"))
            gaps = chunk.numbers("upper_bound") - chunk.numbers("lower_bound")
            self.gaps.update(gaps[np.isfinite(gaps)].astype(int).tolist())
        elif status == "solved" and self._is_common is None:
            for heuristic, own in chunk.by("heuristic"):
                self.efforts[heuristic].add(own)
        elif status == "solved" and self._is_common is not None:
            self.solve_times.add(chunk.numbers("seconds"))
            self.common.add(chunk.where(self._is_common[chunk.batch["row"].to_numpy()]))


class RunScan:
    def __init__(
        self, run: Location, manifest: Manifest, common: NDArray[np.bool_] | None = None
    ) -> None:
        self.whole, goals = Tally(common), listed_goals(manifest)
        self.sums = dict.fromkeys(Effort.SUMMED, 0.0)
        self.costliest, self.longest = Leaders(), Leaders()
        self.unsolved: dict[str, list[Bookmark]] = {}  # the first few of each status
        # The same rows in every run over the same boards.
        rows = 0 if common is None else len(common)
        self._sampled = np.random.default_rng(0).choice(rows, min(rows, SAMPLED), replace=False)
        self._sample: list[Chunk] = []
        tallies = {name: Tally(common) for name in goals.values()}
        for chunk in stream(result_files(run), [*_COLUMNS, *["goal"] * bool(goals)]):
            self._add(chunk)
            for name, own in by_goal(chunk, goals):
                for status, alike in own.by("status"):
                    tallies[name].add(status, alike)
        self.by_goal = {name: tally for name, tally in tallies.items() if tally.statuses}

    def sample(self, column: str) -> NDArray[np.float64]:
        return np.concatenate([chunk.numbers(column) for chunk in self._sample])

    def _add(self, chunk: Chunk) -> None:
        for column in self.sums:
            self.sums[column] += float(np.nansum(chunk.numbers(column)))
        if len(self._sampled):
            self._sample.append(chunk.where(np.isin(chunk.numbers("row"), self._sampled)))
        for status, own in chunk.by("status"):
            self.whole.add(status, own)
            if status == "solved":
                self.costliest.add(own, "nodes_expanded", "length")
                self.longest.add(own, "length", "nodes_expanded")
            else:
                examples = self.unsolved.setdefault(status, [])
                examples += own.marks(slice(LISTED - len(examples)))
