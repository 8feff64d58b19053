"""The linear programme of a case: the fewest moves that its facts allow, with fractional counts."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from solver.certificates import simplex
from solver.certificates.check import COLOURS, EMPTY, Board, Case, Inequality, Jump, flow
from solver.certificates.separation import broken_facts, rows_of
from solver.certificates.simplex import ASSUMPTION, COUNT, EQUATION, Flags, Floats, Tableau
from solver.flows.min_cut import Integers

CONTENTS = {content: number for number, content in enumerate((*COLOURS, EMPTY))}
# Each move costs a little more than 1, by its own amount. Otherwise ties stall the simplex method.
_PERTURBATION = 2e-5
_MARGIN = 1e-3  # by which a bound must pass the moves left, to survive rounding
_MOST_ROUNDS = 100


class JumpNumbering:
    """The squares and jumps of a puzzle as numbers, and facts as arrays."""

    def __init__(self, case: Case) -> None:
        self.squares, self.names = list(case.board), list(case.graph.jumps)
        self.jumps = list(case.graph.jumps.values())
        self.of_jump = {jump: number for number, jump in enumerate(self.jumps)}
        self.of_square = {square: number for number, square in enumerate(self.squares)}
        self.table = np.array(
            [
                (int(colour), self.of_square[a], self.of_square[b], self.of_jump[Jump("0", b, a)])
                for colour, a, b in self.jumps
            ],
            np.int64,
        ).reshape(-1, 4)
        self.costs = 1 + _PERTURBATION * np.random.default_rng(0).random(len(self.jumps))

    def matrix(self, inequalities: Iterable[Inequality]) -> NDArray[np.int8]:
        rows = [each.coefficients for each in inequalities]
        matrix = np.zeros((len(rows), len(self.jumps)), np.int8)
        for row, coefficients in zip(matrix, rows, strict=True):
            for jump, coefficient in coefficients.items():
                row[self.of_jump[jump]] = coefficient
        return matrix


class Relaxation:
    """It is solved when it is made, from the tableau of the case that this one came from."""

    def __init__(self, case: Case, parent: "Relaxation | None" = None) -> None:
        self.case = case
        self.numbering: JumpNumbering = parent.numbering if parent else JumpNumbering(case)
        self.is_closed: Flags = self._closed_flags(parent)
        # The known moves' jumps, and the two ends as they were before each and are now.
        self.made: Integers = parent.made if parent else np.zeros(0, np.int64)
        self.ends: Integers = parent.ends if parent else _numbered(case.board, case.goal)
        self.tableau: Tableau = self._first_tableau(parent)
        if len(case.history) > len(self.made):
            jump = self.numbering.of_jump[case.history[-1][1]]
            self.made = np.append(self.made, jump)
            self.ends = np.concatenate((self.ends, _numbered(case.board, case.goal)))
            simplex.take_one(*self.tableau, jump, self.numbering.costs[jump])
        self._held = self._held_sets()
        self._most = case.moves_left + max(case.moves_left, 0) * _PERTURBATION + _MARGIN
        self.outcome = self._solve()

    @property
    def is_impossible(self) -> bool:
        return self.outcome >= 0

    @property
    def slack(self) -> float:
        """The moves left, less the bound."""
        return float(self._most - self.tableau.cells[0, 0])

    @property
    def counts(self) -> Floats:
        return simplex.values(self.tableau.cells, self.tableau.basic, len(self.is_closed))

    @property
    def closable_share(self) -> float:
        """Of the open jumps, those whose reduced cost is above the slack."""
        cells, _, nonbasic = self.tableau
        closable = np.count_nonzero((nonbasic[:, 0] == COUNT) & (cells[0] > self.slack))
        return float(closable / max(int(np.count_nonzero(~self.is_closed)), 1))

    def losses(self) -> Integers:
        """The right sides of the flows."""
        holds = self.ends[-1][:, None, :] == np.arange(len(COLOURS))[:, None]
        return np.ravel(holds[0].astype(np.int64) - holds[1])

    def would_be_cut(self, square: int, contents: int) -> bool:
        """Whether the counts would break a fact if a square were known to hold these contents."""
        if not contents & ~self._held[square]:
            return False
        held = self._held.copy()
        held[square] |= contents
        return len(broken_facts(self.numbering.table, self.ends[-1], held, self.counts, 0)) > 0

    def _solve(self) -> int:
        jumps, ends, known = self.numbering.table, self.ends[-1], len(self.made)
        for _ in range(_MOST_ROUNDS):
            outcome = simplex.optimise(*self.tableau, self._most)
            if outcome != simplex.OPTIMAL:
                return outcome
            if not len(cuts := broken_facts(jumps, ends, self._held, self.counts, known)):
                return outcome
            rows = rows_of(jumps, self.ends, self.made, cuts)
            self.tableau = simplex.extended(self.tableau, self.is_closed, *rows, cuts)
        return simplex.optimise(*self.tableau, self._most)

    def _first_tableau(self, parent: "Relaxation | None") -> Tableau:
        if not parent:
            flows = [flow(self.case, colour, at) for colour in COLOURS for at in self.case.board]
            return self._with(simplex.empty_tableau(self.numbering.costs), EQUATION, flows, 0)
        inherited = len(parent.case.assumptions)
        new = [each.inequality for each in self.case.assumptions[inherited:]]
        return self._with(parent.tableau, ASSUMPTION, new, inherited)

    def _with(self, tableau: Tableau, kind: int, facts: list[Inequality], first: int) -> Tableau:
        matrix, least = self.numbering.matrix(facts), np.array([f.least for f in facts], float)
        surpluses = np.array([(kind, first + at, 0) for at in range(len(facts))], np.int64)
        return simplex.extended(tableau, self.is_closed, matrix, least, surpluses.reshape(-1, 3))

    def _closed_flags(self, parent: "Relaxation | None") -> Flags:
        if not parent:
            return np.zeros(len(self.numbering.jumps), np.bool_)
        if parent.case.possible is self.case.possible:
            return parent.is_closed
        flags, closed = parent.is_closed.copy(), parent.case.possible - self.case.possible
        flags[[self.numbering.of_jump[jump] for jump in closed]] = True
        return flags

    def _held_sets(self) -> Integers:
        held: Integers = 1 << self.ends[-1, 0] | 1 << self.ends[-1, 1]
        for inequality, shown in self.case.assumptions:
            for square, content in shown if inequality.least > 0 else ():
                held[self.numbering.of_square[square]] |= 1 << CONTENTS[content]
        return held


def _numbered(*ends: Board) -> Integers:
    return np.array([[[CONTENTS[content] for content in end.values()] for end in ends]], np.int64)
