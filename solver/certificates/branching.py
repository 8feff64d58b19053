"""Chooses the step for a case that its linear programme does not refute.

Several steps are tried, by solving the programme of each case that they give (strong branching).
The one that leaves the fewest cases open is taken.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from solver.certificates import check
from solver.certificates.relaxation import CONTENTS, Relaxation
from solver.certificates.shortcuts import Shortcuts

Step = list[object]

_WORTH_CLOSING = 0.15  # of the open jumps; the step is as long as a refutation
_MOST_SPLITS_TRIED = 8
_WIDE_SLACK = 2
_TOLERANCE = 1e-4


class Branch(NamedTuple):
    step: Step
    cases: list[Relaxation | Step]  # a step stands for the case that it closes

    @property
    def open_cases(self) -> int:
        return sum(isinstance(case, Relaxation) and not case.is_impossible for case in self.cases)


class _Arrivals(NamedTuple):
    """The jumps to one square, by one colour or by both: what a split counts."""

    names: str
    square: int
    contents: int  # that the square holds if one of them is made


class Brancher:
    def __init__(self, root: Relaxation) -> None:
        self._shortcuts = Shortcuts()
        self._shortcuts.better_moves(root.case, "first")
        self._shortcuts.better_moves(root.case, "last")
        # In a small, cramped puzzle the bound is far too low. It is then cheapest to meet each
        # board once, by first moves alone.
        is_wide = root.slack >= _WIDE_SLACK
        self._visits_every_board = is_wide and self._shortcuts.search_breadth_first(root.case)
        self._arrivals: list[_Arrivals] = []
        rows = []
        for square, entering in enumerate(root.case.graph.entering.values()):
            for colours in ("0", "1", "01") if entering else ():
                jumps = [jump for jump in entering if jump.colour in colours]
                shown = {check.EMPTY, colours} & CONTENTS.keys()
                contents = sum(1 << CONTENTS[content] for content in shown)
                self._arrivals.append(_Arrivals(" ".join(map("".join, jumps)), square, contents))
                rows.append(root.numbering.row(check.inequality(jumps, [], 0)))
        self._matrix = np.array(rows, np.float64)
        self._failures: dict[tuple[int, int], float] = {}

    def branch(self, parent: Relaxation) -> Branch:
        if self._visits_every_board:
            return self._move(parent, "first")
        if parent.closable_share >= _WORTH_CLOSING and (weights := parent.best_sum()):
            return Branch(
                ["close", weights], [Relaxation(check.close(parent.case, weights), parent)]
            )
        tried = []
        for branch in self._candidates(parent):
            if branch.open_cases <= 1:
                return branch
            tried.append(branch)
        return min(tried, key=lambda branch: (branch.open_cases, branch.step[0] == "split"))

    def _candidates(self, parent: Relaxation) -> Iterator[Branch]:
        for number, most in self._promising_splits(parent)[:_MOST_SPLITS_TRIED]:
            names = self._arrivals[number].names
            cases = [Relaxation(case, parent) for case in check.split(parent.case, names, most)]
            branch = Branch(["split", names, most], [*cases])
            failures = self._failures.get((number, most), 2) / 2 + 1
            self._failures[number, most] = -1 if branch.open_cases <= 1 else failures
            yield branch
        yield self._move(parent, "first")
        yield self._move(parent, "last")

    def _promising_splits(self, parent: Relaxation) -> list[tuple[int, int]]:
        """Splits that rule out the present counts on both sides, the likeliest to help first."""
        totals, promise = np.einsum("sj,j", self._matrix, parent.counts), {}
        for number in np.flatnonzero(totals > _TOLERANCE).tolist():
            arrivals, total = self._arrivals[number], float(totals[number])
            if parent.would_be_cut(arrivals.square, arrivals.contents):
                promise[number, 0] = 1.0
            elif abs(total - round(total)) > _TOLERANCE:
                promise[number, int(total)] = abs(total - round(total))
        return sorted(promise, key=lambda split: (self._failures.get(split, 0), -promise[split]))

    def _move(self, parent: Relaxation, end: str) -> Branch:
        cases: list[Relaxation | Step] = []
        for case in check.move(parent.case, end):
            better = self._shortcuts.better_moves(case, end)
            if better is None:
                cases.append(Relaxation(case, parent))
            else:
                cases.append(["shortcut", end, " ".join(better)])
        return Branch(["move", end], cases)
