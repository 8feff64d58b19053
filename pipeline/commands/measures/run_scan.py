"""One pass over the results of a run, for the figures that papers on search give."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.measures.columns import (
    LISTED,
    Bookmark,
    Chunk,
    Figures,
    Leaders,
    result_files,
    stream,
)
from pipeline.commands.measures.distribution import ByLength, Distribution, Floats
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.schema import RETRIED_STATUSES
from solver.heuristics import EXACT

SHORTEST_SECONDS = 1e-7  # below any real search; a board at the goal may be timed as 0
SHAPE = ("branching_factor", "iteration_growth", "estimate_share")

SAMPLED = 1000  # boards, for plots that show each one

_HALVINGS = 24


class Effort:
    """What solving a set of boards cost."""

    COLUMNS = ("length", "heuristic", "initial_estimate", "nodes_by_bound")
    SUMMED = ("nodes_expanded", "nodes_generated", "seconds")

    def __init__(self) -> None:
        self.nodes, self.seconds = Distribution(), Distribution(SHORTEST_SECONDS)
        self.nodes_by_length, self.estimates_by_length = ByLength(), ByLength()
        self._branching, self._growth, self._shares = (Distribution(0.001) for _ in SHAPE)

    def add(self, solved: Chunk) -> None:
        self.nodes.add(nodes := solved.numbers("nodes_expanded"))
        self.seconds.add(solved.numbers("seconds"))
        self.nodes_by_length.add(solved.numbers("length"), nodes)
        searched = solved.where(~solved.holds("heuristic", EXACT) & (solved.numbers("length") > 0))
        lengths, estimates = searched.numbers("length"), searched.numbers("initial_estimate")
        self.estimates_by_length.add(lengths, estimates)
        self._shares.add(estimates / lengths)
        self._branching.add(branching_factors(searched.numbers("nodes_generated"), lengths))
        self._growth.add(_iteration_growth(searched))

    def figures(self) -> Figures:
        return {
            "nodes": self.nodes.figures(),
            "seconds": self.seconds.figures(),
            "branching_factor": self._branching.figures()["mean"],
            "iteration_growth": self._growth.figures()["geomean"],
            "estimate_share": self._shares.figures()["mean"],
        }


def branching_factors(nodes: Floats, depths: Floats) -> Floats:
    """The b, at least 1, at which b + b^2 + ... + b^depth is `nodes`: by bisection on log b."""
    low, high = np.zeros(len(nodes)), np.log(np.maximum(nodes, 2)) / depths
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        too_few = np.expm1(middle * depths) / -np.expm1(-middle) < nodes
        low, high = np.where(too_few, middle, low), np.where(too_few, high, middle)
    return np.asarray(np.exp(low))


def _iteration_growth(solved: Chunk) -> Floats:
    """Between the last two whole iterations, since the very last ends at the first solution."""
    counts = solved.batch["nodes_by_bound"]
    sizes = pc.list_value_length(counts).fill_null(0).to_numpy()
    nodes, ends = np.maximum(counts.flatten().to_numpy(), 1), sizes.cumsum()[sizes >= 3]
    return np.asarray(nodes[ends - 2] / nodes[ends - 3])


_COLUMNS = ("row", "status", "lower_bound", "upper_bound", *Effort.COLUMNS, *Effort.SUMMED)


class RunTally:
    """The figures of some rows. `common` marks, by row, the boards that every case solved."""

    def __init__(self, common: NDArray[np.bool_] | None) -> None:
        self.statuses = Counter[str]()
        self.lengths = Counter[int]()
        self.lower_bounds = Counter[int]()  # of unproven boards
        self.gaps = Counter[int]()  # of those that have a solution
        # Of solved boards, by heuristic: a retry holds rows of several.
        self.efforts: defaultdict[str, Effort] = defaultdict(Effort)
        # Only for a benchmark's case, in place of `efforts`.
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
        self.whole, goals = RunTally(common), Goals.of(manifest)
        self.sums = dict.fromkeys(Effort.SUMMED, 0.0)
        self.costliest, self.longest = Leaders(), Leaders()
        self.unsolved: dict[str, list[Bookmark]] = {}  # the first few of each status
        # The same rows in every run over the same boards.
        rows = 0 if common is None else len(common)
        self._sampled = np.random.default_rng(0).choice(rows, min(rows, SAMPLED), replace=False)
        self._sample: list[Chunk] = []
        tallies = {name: RunTally(common) for name in goals.labels()}
        for chunk in stream(result_files(run), [*_COLUMNS, *["goal"] * goals.mixed]):
            self._add(chunk)
            for name, own in chunk.by_goal(goals):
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
