"""The one rule for which of the boards drawn at a length a dataset keeps."""

from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from math import ceil

import numpy as np
from numpy.typing import NDArray

from pipeline.settings.dataset import ANY_SPLIT, Quotas
from pipeline.store.goals import Positions
from solver.analysis.counting import Mask

Candidates = NDArray[np.void]

CANDIDATE = np.dtype(
    [
        ("board", np.int64, 2),
        ("length", np.int16),
        ("split", np.int16),  # its place among the splits
        ("sampling", np.int8),  # and among SAMPLINGS
        ("is_screened", np.bool_),  # one that fails is removed
        ("is_leaked", np.bool_),  # it is outside train, and on a training solution
        ("is_followed", np.bool_),  # its solution is among the training solutions
        ("effort", np.int64),  # -1 until it is needed
    ],
    align=True,
)

_FASTEST_GROWTH = 3  # of the boards tried at a length, while few of them pass


class Selection:
    """Each quota takes the first boards that pass the screen and are not leaked.

    With one quota for all splits, the first boards decide each split's size, so a leaked board is
    replaced by one of its own split. Only if there is none does another split fill the length.

    `taken` is final once nothing is left `to_screen`, and nothing `to_draw` or no more to be had.
    """

    def __init__(
        self,
        candidates: Candidates,
        splits: Mapping[str, Mask],
        shares: Mapping[str, Fraction],
        quotas: Quotas,
        *,
        rejected: int,
        is_leaked: Mask,
        is_last_draw: bool,
    ) -> None:
        self._is_screened, self._rejected = candidates["is_screened"], rejected
        self.taken, self.to_screen = np.zeros((2, len(candidates)), np.bool_)
        self.to_draw = 0
        self.passed_over = Counter[str]()  # leaked boards that a split would have taken
        self.sizes = quotas
        if total := quotas.get(ANY_SPLIT):
            first = self._first(np.ones(len(candidates), np.bool_), total)
            self.sizes = {name: int(own[first].sum()) for name, own in splits.items()}
        for name, size in self.sizes.items():
            rows = self._first(splits[name] & ~is_leaked, size, shares[name])
            self.taken[rows] = True
            end = len(candidates) if len(rows) < size else rows.max(initial=0)
            self.passed_over[name] = int(np.sum((splits[name] & is_leaked)[:end]))
        self.held = {name: int(own[self.taken].sum()) for name, own in splits.items()}
        if total and is_last_draw:
            self.taken[self._first(~is_leaked & ~self.taken, total - int(self.taken.sum()))] = True

    def _first(self, is_eligible: Mask, count: int, share: Fraction = Fraction(1)) -> Positions:
        """Also notes what it would take to be sure of `count`, by the rates seen so far."""
        eligible = np.flatnonzero(is_eligible)
        if missing := count - int(self._is_screened[eligible[:count]].sum()):
            passed = int(self._is_screened.sum())
            tried = passed + self._rejected
            to_try = min(missing * (tried + 1) // (passed + 1), missing + _FASTEST_GROWTH * tried)
            waiting = eligible[~self._is_screened[eligible]][:to_try]
            self.to_screen[waiting] = True
            rate = (len(eligible) + share) / (len(is_eligible) + 1)
            self.to_draw = max(self.to_draw, ceil((to_try - len(waiting)) / rate))
        return eligible[:count]
