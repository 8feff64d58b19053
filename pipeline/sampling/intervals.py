"""From weighted populations to a count of boards, with its 95% interval."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.sampling.bounds import Floats
from pipeline.sampling.populations import FAMILIES, Population

_Z = 1.96


class Count(NamedTuple):
    boards: float
    low: float
    high: float

    @property
    def spread(self) -> float:
        return self.high / max(self.low, 1)


@dataclass
class Tally:
    """Estimates of one length's count, each of which has a say by its size."""

    weights: Floats = field(default_factory=lambda: np.zeros(FAMILIES))
    doubted_weight: float = 0  # were every undecided search to go in the length's favour
    size: int = 0

    def add(self, population: Population, size: int = 1) -> "Tally":
        self.weights += size * population.family_weights()
        self.doubted_weight += size * population.weights.sum() * population.doubt
        self.size += size
        return self

    def count(self, size_of_zeros: int = 0) -> Count:
        """The interval is Poisson's, for as many independent boards as would vary so much."""
        total = self.weights.sum()
        # Few families measure their own spread badly, so it is widened as by Student's t.
        widening = 1 + 1.2 * np.square(self.weights).sum() / total**2
        variance = FAMILIES * self.weights.var(ddof=1) * widening**2
        hits, boards = 1 / max(variance / total**2, 1e-9), total / (self.size + size_of_zeros)
        low, high = _poisson_limit(hits, -_Z) / hits, _poisson_limit(hits + 1, _Z) / hits
        return Count(boards, boards * low, boards * high * self.doubted_weight / total)


def _poisson_limit(hits: float, z: float) -> float:
    """By Byar's approximation."""
    return hits * max(1 - 1 / (9 * hits) + z / (3 * math.sqrt(hits)), 0) ** 3
