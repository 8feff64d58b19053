"""One pass over the results of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from pipeline.commands.measures.columns import Chunk, Place, stream
from pipeline.commands.measures.effort import Effort
from pipeline.commands.measures.leaders import LISTED, Leaders
from pipeline.commands.solve.summary import SUMS
from pipeline.store.locations import Location

_COLUMNS = (*Effort.COLUMNS, "heuristic", "lower_bound", "nodes_generated")
_GAVE_UP = ("timeout", "node_limit", "too_long")


class RunScan:
    def __init__(self, parts: Iterable[Location]) -> None:
        self.statuses = Counter[str]()
        self.lengths = Counter[int]()
        self.lower_bounds = Counter[int]()  # of the boards on which the search gave up
        self.sums = dict.fromkeys(SUMS, 0.0)
        # Of solved boards, by heuristic: a retry holds rows of several.
        self.efforts: defaultdict[str, Effort] = defaultdict(Effort)
        self.costliest, self.longest = Leaders(), Leaders()
        self.unsolved: dict[str, list[Place]] = {}  # the first few of each status
        for chunk in stream(parts, _COLUMNS):
            self._add(chunk)

    def _add(self, chunk: Chunk) -> None:
        statuses = chunk.counts("status")
        self.statuses.update(statuses)
        self.lengths.update(chunk.counts("length"))
        for name, column in SUMS.items():
            self.sums[name] += float(np.nansum(chunk.numbers(column)))
        for status in statuses:
            if status == "solved":
                self._add_solved(chunk)
            else:
                self._add_unsolved(chunk, status)

    def _add_solved(self, chunk: Chunk) -> None:
        solved = chunk.holds("status", "solved")
        for heuristic in chunk.counts("heuristic"):
            if (own := solved & chunk.holds("heuristic", heuristic)).any():
                self.efforts[heuristic].add(chunk, own)
        lengths, nodes = chunk.numbers("length"), chunk.numbers("nodes_expanded")
        self.costliest.add(chunk, np.where(solved, nodes, np.nan), lengths)
        self.longest.add(chunk, lengths, nodes)

    def _add_unsolved(self, chunk: Chunk, status: str) -> None:
        rows = np.flatnonzero(chunk.holds("status", status))
        examples = self.unsolved.setdefault(status, [])
        examples += map(chunk.place, rows[: LISTED - len(examples)])
        if status in _GAVE_UP:
            bounds = Chunk(chunk.start, chunk.batch.select(["lower_bound"]).take(rows))
            self.lower_bounds.update(bounds.counts("lower_bound"))
