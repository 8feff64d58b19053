"""Chooses the step for a case that its linear programme does not refute.

Several steps are tried, by solving the programmes of the cases that they give (strong branching).
The one that leaves the fewest cases open is taken. Near the root, every jump is first tried alone
(probing), since one that is closed there need not be refuted again in each case below.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from solver.certificates import check
from solver.certificates.check import EMPTY, Case
from solver.certificates.relaxation import CONTENTS, Relaxation
from solver.certificates.shortcuts import Shortcuts
from solver.certificates.sums import best_sum

Step = list[object]

_WORTH_CLOSING = 0.15  # of the open jumps; the step is as long as a refutation
_MOST_SPLITS_TRIED = 2
_SPLIT_COST = 2.1  # of an open case, against one after a move, which has fewer moves left
_LEAST_SHARE_PROBED = 1 / 4
_DEAD_END_DECAY = 0.95
_WIDE_SLACK = 2
_TOLERANCE = 1e-4


class Branch:
    """A step, and the cases that it leaves. Their programmes are solved only on demand."""

    def __init__(
        self, step: Step, parent: Relaxation, cases: Iterable[Case | Relaxation | Step]
    ) -> None:
        self.step, self._parent = step, parent
        self.cases = [*cases]  # a step stands for the case that it closes
        self.open_cases = 0  # of those solved
        self._unsolved = [at for at, case in enumerate(self.cases) if isinstance(case, Case)]
        if step[0] == "move":  # a jump that the parent's counts make is likely to stay open
            counts, of_jump = parent.counts, parent.numbering.of_jump
            self._unsolved.sort(key=lambda at: counts[of_jump[self._case(at).history[-1][1]]])

    @property
    def is_solved(self) -> bool:
        return not self._unsolved

    @property
    def cost(self) -> float:
        return self.open_cases * (_SPLIT_COST if self.step[0] == "split" else 1)

    def solve(self, most_open: float = math.inf) -> "Branch":
        """Stops once more cases than that are open."""
        while self._unsolved and self.open_cases <= most_open:
            at = self._unsolved.pop()
            self.cases[at] = solved = Relaxation(self._case(at), self._parent)
            self.open_cases += not solved.is_impossible
        return self

    def _case(self, at: int) -> Case:
        return cast(Case, self.cases[at])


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
                shown = {EMPTY, colours} & CONTENTS.keys()
                contents = sum(1 << CONTENTS[content] for content in shown)
                self._arrivals.append(_Arrivals(" ".join(map("".join, jumps)), square, contents))
                rows.append(check.inequality(jumps, [], 0))
        self._matrix = np.ascontiguousarray(root.numbering.matrix(rows).T)  # a row for each jump
        self._failures: dict[int, float] = {}
        self._dead_ends = {"first": 0.0, "last": 0.0}  # lately met at each end
        self._probes: list[str] = []  # yet to be tried
        self._has_probed = False  # since the tree last forked

    def branch(self, parent: Relaxation, share: float) -> Branch:
        """Cases come depth first. `share` is this one's share of the tree, were forks even."""
        if self._visits_every_board:
            return self._move(parent, "first").solve()
        branch = self._closing(parent) or self._probe(parent) or self._cheapest(parent)
        if branch.open_cases > 1 and share >= _LEAST_SHARE_PROBED and not self._has_probed:
            self._probes = [*parent.case.graph.jumps, *(each.names for each in self._arrivals)]
            self._has_probed = True
            branch = self._probe(parent) or branch
        if branch.open_cases != 1:
            self._probes, self._has_probed = [], False
        return branch

    def _closing(self, parent: Relaxation) -> Branch | None:
        if parent.closable_share < _WORTH_CLOSING or not (weights := best_sum(parent)):
            return None
        return Branch(["close", weights], parent, [check.close(parent.case, weights)]).solve()

    def _probe(self, parent: Relaxation) -> Branch | None:
        """The next split that closes jumps, because none of them can be made."""
        case = parent.case
        while self._probes:
            names = self._probes.pop()
            if any(case.graph.jumps[name] in case.possible for name in names.split()):
                unmade, made = check.split(case, names, 0)
                if (refuted := Relaxation(made, parent)).is_impossible:
                    return Branch(["split", names, 0], parent, [unmade, refuted]).solve()
        return None

    def _cheapest(self, parent: Relaxation) -> Branch:
        """Only as many cases are solved as it takes to tell which step that is."""
        tried = []
        for branch in self._candidates(parent):
            if branch.open_cases <= 1:
                return branch
            tried.append(branch)
        while not (best := min(tried, key=lambda branch: branch.cost)).is_solved:
            best.solve(most_open=best.open_cases)
        return best

    def _candidates(self, parent: Relaxation) -> Iterator[Branch]:
        """Each is solved until two cases are open. The end that has been in more trouble leads."""
        for end in sorted(self._dead_ends, key=lambda end: -self._dead_ends[end]):
            branch = self._move(parent, end).solve(most_open=1)
            if not branch.open_cases:
                for each, count in self._dead_ends.items():
                    self._dead_ends[each] = count * _DEAD_END_DECAY + (each == end)
            yield branch
        for number, most in islice(self._promising_splits(parent), _MOST_SPLITS_TRIED):
            names = self._arrivals[number].names
            branch = Branch(["split", names, most], parent, check.split(parent.case, names, most))
            failures = self._failures.get(number, 2) / 2 + 1
            self._failures[number] = -1 if branch.solve().open_cases <= 1 else failures
            yield branch

    def _promising_splits(self, parent: Relaxation) -> Iterator[tuple[int, int]]:
        """Splits that rule out the present counts on both sides; first those that last helped."""
        counts = parent.counts
        totals = np.einsum("j,js", counts[counts > 0], self._matrix[counts > 0])
        used = np.flatnonzero(totals > _TOLERANCE).tolist()
        for number in sorted(used, key=lambda number: self._failures.get(number, 0)):
            arrivals, total = self._arrivals[number], float(totals[number])
            if parent.would_be_cut(arrivals.square, arrivals.contents):
                yield number, 0
            elif abs(total - round(total)) > _TOLERANCE:
                yield number, int(total)

    def _move(self, parent: Relaxation, end: str) -> Branch:
        cases: list[Case | Step] = []
        for case in check.move(parent.case, end):
            better = self._shortcuts.better_moves(case, end)
            cases.append(case if better is None else ["shortcut", end, " ".join(better)])
        return Branch(["move", end], parent, cases)
