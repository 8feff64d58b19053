"""One pass over the results of a run, a batch at a time, for the figures that papers give."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import value_counts
from pipeline.measures.distribution import ByLength, Distribution, Figures, Floats, spread
from pipeline.store import layout
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.parts import list_parts
from pipeline.store.reader import read_rows
from pipeline.store.schema import OPEN_STATUSES, RESULT_SCHEMA, RETRIED_STATUSES
from solver.heuristics import EXACT

LISTED = 10  # rows in a table of examples
MOST_OPEN = 10_000  # boards in the list of open ones
SAMPLED = 1000  # boards, for plots that show each one
SHORTEST_SECONDS = 1e-7  # below any real search; a board at the goal may be timed as 0
SHAPE = ("branching_factor", "iteration_growth", "estimate_share")

_BISECTIONS = 24
_SUMMED = ("nodes_expanded", "nodes_generated", "seconds")
_COLUMNS = (
    *("row", "status", "length", "lower_bound", "upper_bound"),
    *("heuristic", "initial_estimate", "nodes_by_bound", *_SUMMED),
)


class RowAddress(NamedTuple):
    file: Location
    offset: int


class Chunk(NamedTuple):
    """Some rows of one file."""

    file: Location
    offsets: NDArray[np.intp]  # of its rows in the file
    batch: pa.RecordBatch

    def addresses(self, positions: NDArray[np.intp] | slice) -> list[RowAddress]:
        return [RowAddress(self.file, offset) for offset in self.offsets[positions].tolist()]

    def where(self, wanted: NDArray[np.bool_]) -> "Chunk":
        if wanted.all():
            return self
        return Chunk(self.file, self.offsets[wanted], self.batch.filter(wanted))

    def by(self, column: str) -> Iterator[tuple[Any, "Chunk"]]:
        """The rows of each value."""
        return ((value, self.where(self.holds(column, value))) for value in self.counts(column))

    def by_goal(self, goals: Goals) -> Iterator[tuple[str, "Chunk"]]:
        """The rows under each of the goals' labels; nothing if there is only one goal."""
        for label, rows in goals.by_label(self.batch):
            yield label, Chunk(self.file, self.offsets[rows], self.batch.take(rows))

    def numbers(self, column: str) -> Floats:
        """With NaN for null."""
        return np.asarray(self.batch[column].to_numpy(zero_copy_only=False), np.float64)

    def holds(self, column: str, text: str) -> NDArray[np.bool_]:
        matches = pc.equal(self.batch[column], text).fill_null(False)
        return np.asarray(matches.to_numpy(zero_copy_only=False))

    def counts(self, column: str) -> dict[Any, int]:
        return value_counts(self.batch[column])


def stream(
    files: Iterable[Location], columns: Sequence[str], schema: pa.Schema = RESULT_SCHEMA
) -> Iterator[Chunk]:
    for location in files:
        offset = 0
        for batch in read_rows(location, schema, columns):
            yield Chunk(location, np.arange(offset, offset + len(batch)), batch)
            offset += len(batch)


def fetch(
    addresses: Sequence[RowAddress], columns: Sequence[str], schema: pa.Schema = RESULT_SCHEMA
) -> list[Figures]:
    """A few rows, in the order asked for. Each file is read once, and no further than needed."""
    rows: dict[RowAddress, Figures] = {}
    for file in {address.file for address in addresses}:
        offsets = [address.offset for address in addresses if address.file == file]
        for chunk in stream([file], columns, schema):
            wanted = chunk.where(np.isin(chunk.offsets, offsets))
            rows.update(zip(wanted.addresses(slice(None)), wanted.batch.to_pylist(), strict=True))
            if chunk.offsets[-1] >= max(offsets):
                break
    return [rows[address] for address in addresses]


def result_files(folder: Location) -> list[Location]:
    return [part.location for part in list_parts(folder / layout.RESULTS)]


class TopRows:
    """The LISTED rows with the highest score; among equals, the earliest. Nulls are left out."""

    def __init__(self) -> None:
        self._best: list[tuple[float, float, RowAddress]] = []

    def add(self, chunk: Chunk, score: str, tie_break: str) -> None:
        least = self._best[-1][0] if len(self._best) == LISTED else -np.inf
        candidates = chunk.where(chunk.numbers(score) >= least)
        scores, ties = candidates.numbers(score), np.nan_to_num(candidates.numbers(tie_break))
        top = np.lexsort((-ties, -scores))[:LISTED]
        self._best += zip(scores[top], ties[top], candidates.addresses(top), strict=True)
        self._best = sorted(self._best, key=lambda entry: entry[:2], reverse=True)[:LISTED]

    @property
    def addresses(self) -> list[RowAddress]:
        return [address for _, _, address in self._best]


class Effort:
    """What solving a set of boards cost."""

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

    @property
    def mean_length(self) -> float | None:
        counts = {length: each.count for length, each in self.nodes_by_length.items()}
        mean: float | None = spread(counts)["mean"]
        return mean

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
    for _ in range(_BISECTIONS):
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
    """The tallies of a run, whole and by goal, and where its notable rows are."""

    def __init__(
        self, run: Location, manifest: Manifest, common: NDArray[np.bool_] | None = None
    ) -> None:
        self.whole, goals = RunTally(common), Goals.of(manifest)
        self.sums = dict.fromkeys(_SUMMED, 0.0)
        self.costliest, self.longest = TopRows(), TopRows()
        self.unsolved: dict[str, list[RowAddress]] = {}  # the first few of each status
        self.open: list[RowAddress] = []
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

    def sample(self, column: str) -> Floats:
        return np.concatenate([chunk.numbers(column) for chunk in self._sample])

    def _add(self, chunk: Chunk) -> None:
        for column in self.sums:
            self.sums[column] += float(np.nansum(chunk.numbers(column)))
        if len(self._sampled):
            self._sample.append(chunk.where(np.isin(chunk.numbers("row"), self._sampled)))
        is_open = np.any([chunk.holds("status", status) for status in OPEN_STATUSES], axis=0)
        self.open += chunk.addresses(np.flatnonzero(is_open)[: MOST_OPEN - len(self.open)])
        for status, own in chunk.by("status"):
            self.whole.add(status, own)
            if status == "solved":
                self.costliest.add(own, "nodes_expanded", "length")
                self.longest.add(own, "length", "nodes_expanded")
            else:
                examples = self.unsolved.setdefault(status, [])
                examples += own.addresses(slice(LISTED - len(examples)))
