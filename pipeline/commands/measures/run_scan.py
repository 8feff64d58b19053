"""One pass over the results of a run."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from pipeline.commands.measures.columns import Bookmark, Chunk, result_files, stream
from pipeline.commands.measures.distribution import ByLength, Distribution
from pipeline.commands.measures.leaders import LISTED, Leaders
from pipeline.store.locations import Location

_SUMMED = ("nodes_expanded", "nodes_generated", "seconds")
_COLUMNS = ("row", "status", "length", "heuristic", "lower_bound", *_SUMMED)
_GAVE_UP = ("timeout", "node_limit", "too_long")
_SHORTEST_SECONDS = 1e-7  # below any real search; a board at the goal may be timed as 0


class Effort:
    """What solving a set of boards cost."""

    def __init__(self) -> None:
        self.nodes = Distribution()
        self.seconds = Distribution(_SHORTEST_SECONDS)
        self.nodes_by_length = ByLength()

    def add(self, chunk: Chunk) -> None:
        self.nodes.add(nodes := chunk.numbers("nodes_expanded"))
        self.seconds.add(chunk.numbers("seconds"))
        self.nodes_by_length.add(chunk.numbers("length"), nodes)

    def figures(self) -> dict[str, dict[str, float | None]]:
        return {"nodes": self.nodes.figures(), "seconds": self.seconds.figures()}


class RunScan:
    """`common` marks the rows whose effort is also wanted by itself."""

    def __init__(self, run: Location, common: NDArray[np.bool_] | None = None) -> None:
        self.statuses = Counter[str]()
        self.lengths = Counter[int]()
        self.lower_bounds = Counter[int]()  # of the boards on which the search gave up
        self.sums = dict.fromkeys(_SUMMED, 0.0)
        # Of solved boards, by heuristic: a retry holds rows of several.
        self.efforts: defaultdict[str, Effort] = defaultdict(Effort)
        self.common, self.solve_times = Effort(), Distribution(_SHORTEST_SECONDS)
        self.costliest, self.longest = Leaders(), Leaders()
        self.unsolved: dict[str, list[Bookmark]] = {}  # the first few of each status
        for chunk in stream(result_files(run), _COLUMNS):
            self._add(chunk)
            if common is not None:
                self.common.add(chunk.where(common[chunk.batch["row"].to_numpy()]))

    def _add(self, chunk: Chunk) -> None:
        self.lengths.update(chunk.counts("length"))
        for column in self.sums:
            self.sums[column] += float(np.nansum(chunk.numbers(column)))
        for status, own in chunk.by("status"):
            self.statuses[status] += len(own.batch)
            if status == "solved":
                self._add_solved(own)
            else:
                examples = self.unsolved.setdefault(status, [])
                examples += own.marks(slice(LISTED - len(examples)))
            if status in _GAVE_UP:
                self.lower_bounds.update(own.counts("lower_bound"))

    def _add_solved(self, solved: Chunk) -> None:
        for heuristic, own in solved.by("heuristic"):
            self.efforts[heuristic].add(own)
        self.solve_times.add(solved.numbers("seconds"))
        self.costliest.add(solved, "nodes_expanded", "length")
        self.longest.add(solved, "length", "nodes_expanded")
