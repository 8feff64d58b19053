"""Checks that runs over the same boards agree, and finds the boards that all of them solved."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pipeline.commands.measures.columns import Chunk, Place, fetch, stream
from pipeline.errors import KnightshiftError, UsageError
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts
from pipeline.terminal import counted, plain

_ENDLESS = np.iinfo(np.int32).max
_CLAIM = ("status", "length", "lower_bound")


def numbered(run: Location, columns: tuple[str, ...]) -> Iterator[tuple[slice, Chunk]]:
    """A run's results, with the rows that each chunk covers."""
    for part in list_parts(run / "results"):
        for chunk in stream([part.location], columns):
            first = part.first + chunk.start.offset
            if first + len(chunk.batch) > part.end:
                raise UsageError(f"{part.location} is damaged: it has more rows than its name says")
            yield slice(first, first + len(chunk.batch)), chunk


class Disagreement(KnightshiftError):
    """Two runs contradict each other, so one of them is wrong. Resuming cannot mend that."""


class Agreement:
    """Every result narrows its board's length to a range; an empty range is a disagreement.

    So a length is checked against other lengths, and against a timeout's lower bound too.
    """

    def __init__(self, rows: int) -> None:
        self.solved_by_all = np.ones(rows, bool)
        self._at_least = np.zeros(rows, np.int32)
        self._at_most = np.full(rows, _ENDLESS, np.int32)
        self._runs: list[Location] = []

    def add(self, run: Location) -> None:
        self._runs.append(run)
        for rows, chunk in numbered(run, _CLAIM):
            solved = chunk.holds("status", "solved")
            length = chunk.numbers("length")
            bound = np.nan_to_num(np.where(solved, length, chunk.numbers("lower_bound")))
            bound[chunk.holds("status", "unsolvable")] = _ENDLESS
            self.solved_by_all[rows] &= solved
            self._at_least[rows] = np.maximum(self._at_least[rows], bound)
            self._at_most[rows] = np.fmin(self._at_most[rows], length)
        if len(disputed := np.flatnonzero(self._at_least > self._at_most)):
            raise Disagreement(self._describe(int(disputed[0]), len(disputed)))

    def _describe(self, row: int, disputes: int) -> str:
        results = [_result(run, row) for run in self._runs]
        claims = [
            f"  {run.name}: {_claim(result)}"
            for run, result in zip(self._runs, results, strict=True)
        ]
        return "\n".join(
            [
                f"the cells disagree on {counted(disputes, 'board')}, so no figure can be trusted. "
                f"The first is row {row}, {plain(results[0]['board'])}:",
                *claims,
            ]
        )


def _result(run: Location, row: int) -> dict[str, Any]:
    part = next(part for part in list_parts(run / "results") if part.first <= row < part.end)
    return fetch([Place(part.location, row - part.first)], ("board", *_CLAIM))[0]


def _claim(result: dict[str, Any]) -> str:
    if result["status"] == "solved":
        return f"length {result['length']}"
    bound = "" if result["lower_bound"] is None else f", at least {result['lower_bound']} moves"
    return f"{result['status']}{bound}"
