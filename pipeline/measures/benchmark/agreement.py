"""Checks that runs over the same boards agree, and finds the boards that all of them solved."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.errors import KnightshiftError
from pipeline.measures.benchmark.cases import BenchCase
from pipeline.measures.distribution import Figures
from pipeline.measures.scan import result_files, stream
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.reader import Damaged
from pipeline.terminal import counted, plain
from solver.results import UNKNOWN

NO_SOLUTION = np.iinfo(np.int32).max  # as a length; as an upper bound, none is known
GIVEN_LENGTHS = "length_column"  # in `details`: the input's, if it is a dataset or a run
_CLAIM = ("row", "status", "length", "lower_bound", "upper_bound")


class Disagreement(KnightshiftError):
    """Two runs contradict each other, so one of them is wrong. Resuming cannot mend that."""


class Agreement:
    """Every result narrows its board's length to a range; an empty range is a disagreement.

    So a length is checked against other lengths, and against an unproven board's two bounds too.
    """

    def __init__(self, rows: int) -> None:
        self.solved_by_all = np.ones(rows, bool)
        self._at_least = np.zeros(rows, np.int32)
        self._at_most = np.full(rows, NO_SOLUTION, np.int32)
        self._runs: list[Location] = []

    @classmethod
    def among(cls, benchmark: Location, runs: Mapping[BenchCase, Manifest]) -> Self:
        agreement = cls(max((run.rows or 0 for run in runs.values()), default=0))
        for case in runs:
            agreement.add(case.folder(benchmark))
        return agreement

    def lengths(self, benchmark: Manifest) -> NDArray[np.int32]:
        """Each row's, or UNKNOWN. Where no case has proven it, the input's serves if it fits."""
        lengths = np.where(self._at_least == self._at_most, self._at_least, UNKNOWN)
        if self._runs and (column := benchmark.details.get(GIVEN_LENGTHS)):
            for chunk in stream(result_files(self._runs[0]), ["row", column]):
                rows, given = chunk.batch["row"].to_numpy(), chunk.numbers(column)
                fits = (self._at_least[rows] <= given) & (given <= self._at_most[rows])
                lengths[rows[fits]] = given[fits]
        return lengths

    def add(self, run: Location) -> None:
        self._runs.append(run)
        for chunk in stream(result_files(run), _CLAIM):
            if not np.all(chunk.numbers("row") < len(self._at_most)):
                raise Damaged(chunk.file, "it has rows past the last")
            rows, length = chunk.batch["row"].to_numpy(), chunk.numbers("length")
            bound = np.fmax(length, chunk.numbers("lower_bound"))
            best = np.fmin(length, chunk.numbers("upper_bound"))
            bound[chunk.holds("status", "unsolvable")] = NO_SOLUTION
            self.solved_by_all[rows] &= chunk.holds("status", "solved")
            self._at_least[rows] = np.fmax(self._at_least[rows], bound)
            self._at_most[rows] = np.fmin(self._at_most[rows], best)
        if len(disputed := np.flatnonzero(self._at_least > self._at_most)):
            results = {run.name: _result(run, disputed[0]) for run in self._runs}
            raise Disagreement(
                f"the cases disagree on {counted(len(disputed), 'board')}, so no figure can be "
                f"trusted. The first is row {disputed[0]}, {plain(results[run.name]['board'])}:"
                + "".join(f"\n  {name}: {_claim(result)}" for name, result in results.items())
            )


def _result(run: Location, row: int) -> Figures:
    chunks = stream(result_files(run), ("board", *_CLAIM))
    return next(dict(r) for c in chunks for r in c.batch.filter(pc.field("row") == row).to_pylist())


def _claim(result: Figures) -> str:
    if result["status"] == "solved":
        return f"length {result['length']}"
    bounds = {"at least": result["lower_bound"], "at most": result["upper_bound"]}
    known = [f"{words} {bound} moves" for words, bound in bounds.items() if bound is not None]
    return ", ".join([result["status"], *known])
