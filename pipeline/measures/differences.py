"""How two groups of answers differ on the boards that both answered."""

from collections.abc import Mapping
from itertools import combinations
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.measures.distribution import Figures

Z = NormalDist().inv_cdf(0.975)
MOST_COMPARED = 100  # groups, since the pairs grow as their square


class BoardMeans(NamedTuple):
    """Of one group: for each figure, the mean over each board's answers."""

    boards: NDArray[np.int64]  # a key for each, rising
    means: dict[str, NDArray[np.float64]]

    @classmethod
    def of(
        cls, boards: NDArray[np.int64], values: Mapping[str, NDArray[np.float64]]
    ) -> "BoardMeans":
        """From a key and the values of each answer."""
        keys, board_of, sizes = np.unique(boards, return_inverse=True, return_counts=True)
        means = {name: np.bincount(board_of, each) / sizes for name, each in values.items()}
        return cls(keys, means)


def paired_differences(groups: Mapping[str, BoardMeans]) -> list[Figures]:
    """For each pair, the first less the second."""
    found = []
    for (name, first), (other, second) in combinations(groups.items(), 2):
        _, own, theirs = np.intersect1d(first.boards, second.boards, True, True)
        estimates = {
            figure: mean_difference(means[own] - second.means[figure][theirs])
            for figure, means in first.means.items()
        }
        found.append({"groups": [name, other], "boards": len(own), **estimates})
    return found


def mean_difference(differences: NDArray[np.float64]) -> Figures | None:
    """With the interval of Bonett and Price, which adds one board that each side wins outright.

    Without those two, a few boards that all agree would give an interval of no width.
    """
    if not len(differences) or np.isnan(differences).any():  # the first release has no scores
        return None
    value, padded = float(differences.mean()), np.append(differences, [1, -1])
    centre, half_width = float(padded.mean()), Z * sqrt(padded.var() / len(padded))
    low, high = max(centre - half_width, -1.0), min(centre + half_width, 1.0)
    return {"value": value, "low": min(low, value), "high": max(high, value)}
