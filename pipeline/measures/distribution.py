"""Quantiles and means of a stream of numbers, in bounded memory."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_EXACT_VALUES = 50_000  # distinct ones; past this they are rounded
_DROPPED_BITS = 41  # of a float's 52, so that rounding moves a value by under 0.025%

Floats = NDArray[np.float64]
Figures = dict[str, Any]  # by their names in --json


def ratio(amount: float | None, per: float | None) -> float | None:
    return amount / per if amount is not None and per else None


def spread(counts: Mapping[int, int]) -> Figures:
    mean = ratio(sum(value * count for value, count in counts.items()), sum(counts.values()))
    return {"min": min(counts, default=None), "mean": mean, "max": max(counts, default=None)}


def _rounded(values: Floats) -> Floats:
    bits = values.view(np.int64) + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float64)


class Distribution:
    """Counts each distinct value. Every figure of an empty one is None.

    `floor` stands in for smaller values in the geometric mean, which one zero would wipe out.
    """

    def __init__(self, floor: float = 1.0) -> None:
        self.count = 0
        self.floor = floor
        self._sum = self._log_sum = 0.0
        self._least, self._most = math.inf, -math.inf
        self._values: Floats = np.empty(0)
        self._counts = np.empty(0, np.int64)
        self._waiting: list[Floats] = []
        self._merged = 0
        self._rounds = False

    def add(self, numbers: ArrayLike) -> None:
        """NaN, as a null becomes, is left out."""
        values = np.asarray(numbers, np.float64)
        values = values[np.isfinite(values)]
        if not len(values):
            return
        self.count += len(values)
        self._sum += float(values.sum())
        self._log_sum += float(np.log(np.maximum(values, self.floor)).sum())
        self._least = min(self._least, float(values.min()))
        self._most = max(self._most, float(values.max()))
        self._waiting.append(values)
        if self.count - self._merged > MOST_EXACT_VALUES:
            self._merge()

    def quantile(self, share: float, above: int = 0) -> float | None:
        """Interpolated between neighbours, as NumPy does by default.

        `above` more values are known only to exceed these. If it depends on them, it is None.
        """
        rank = share * (self.count + above - 1)
        if not self.count or rank > self.count - 1:
            return None
        values, at_most = self.cumulative()
        low, high = values[np.searchsorted(at_most, [int(rank), math.ceil(rank)], "right")]
        return float(low + (high - low) * (rank - int(rank)))

    def cumulative(self) -> tuple[Floats, NDArray[np.int64]]:
        """The distinct values in order, and how many are at most each."""
        self._merge()
        return self._values.clip(self._least, self._most), self._counts.cumsum()

    def figures(self) -> dict[str, float | None]:
        known = self.count > 0
        return {
            "mean": ratio(self._sum, self.count),
            "geomean": math.exp(self._log_sum / self.count) if known else None,
            "median": self.quantile(0.5),
            "p95": self.quantile(0.95),
            "max": self._most if known else None,
        }

    def _merge(self) -> None:
        if not self._waiting:
            return
        fresh = np.concatenate(self._waiting)
        fresh, counts = np.unique(_rounded(fresh) if self._rounds else fresh, return_counts=True)
        self._waiting, self._merged = [], self.count
        self._tally(np.concatenate([self._values, fresh]), np.concatenate([self._counts, counts]))
        if not self._rounds and len(self._values) > MOST_EXACT_VALUES:
            self._rounds = True
            self._tally(_rounded(self._values), self._counts)

    def _tally(self, values: Floats, counts: NDArray[np.int64]) -> None:
        self._values, places = np.unique(values, return_inverse=True)
        self._counts = np.bincount(places, counts).astype(np.int64)


class ByLength(dict[int, Distribution]):
    """A distribution for each optimal length."""

    def add(self, lengths: Floats, values: Floats) -> None:
        known = np.isfinite(lengths) & np.isfinite(values)
        lengths, values = lengths[known].astype(np.uint16), values[known]
        order = lengths.argsort(kind="stable")  # a radix sort, for so small a type
        for length, group in enumerate(np.split(values[order], np.bincount(lengths).cumsum())):
            if len(group):
                self.setdefault(length, Distribution()).add(group)
