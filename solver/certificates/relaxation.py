"""The linear programme of a case: the fewest moves that its facts allow, with fractional counts.

Its dual values are the weights of a sum of facts. They are rounded to integers, and the sum is
worked out again from the checker's own inequalities, so inexact arithmetic can only lose a proof.
"""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solver.certificates import simplex
from solver.certificates.check import COLOURS, EMPTY, Case, Inequality, fact
from solver.certificates.separation import GOAL_ISLAND, ISLAND, SPUR, broken_facts
from solver.certificates.simplex import ASSUMPTION, COUNT, EQUATION, Flags, Floats, Tableau
from solver.flows.min_cut import Integers

Weights = dict[str, int]
Cuts = dict[tuple[int, int], tuple[str, NDArray[np.int8], int]]  # a name, a row and a right side

CONTENTS = {content: number for number, content in enumerate((*COLOURS, EMPTY))}
# Each move costs a little more than 1, by its own amount. Otherwise ties stall the simplex method.
_PERTURBATION = 2e-5
_MARGIN = 1e-3  # by which a bound must pass the moves left, to survive rounding
_MOST_ROUNDS = 100
# Small weights make a short file, and one that can be followed by hand.
_SCALES = np.array([1, 2, 4, 12, 120, 10**4, 10**6, 10**8])


class JumpNumbering:
    """The squares and jumps of a puzzle as numbers, and facts as arrays."""

    def __init__(self, case: Case) -> None:
        self.squares, self.names = list(case.board), list(case.graph.jumps)
        self.jumps = list(case.graph.jumps.values())
        self.of_jump = {jump: number for number, jump in enumerate(self.jumps)}
        self.of_square = {square: number for number, square in enumerate(self.squares)}
        self.table = np.array(
            [
                (int(colour), self.of_square[a], self.of_square[b], self.names.index(f"0{b}{a}"))
                for colour, a, b in self.jumps
            ],
            np.int64,
        ).reshape(-1, 4)
        self.costs = 1 + _PERTURBATION * np.random.default_rng(0).random(len(self.jumps))
        self.flows = [f"flow {colour} {square}" for colour in COLOURS for square in self.squares]
        self.flow_matrix = np.array([self.row(fact(case, name)) for name in self.flows])

    def row(self, inequality: Inequality) -> NDArray[np.int8]:
        row = np.zeros(len(self.jumps), np.int8)
        for jump, coefficient in inequality.coefficients.items():
            row[self.of_jump[jump]] = coefficient
        return row

    def name(self, kind: int, number: int) -> str:
        if kind == ASSUMPTION:
            return f"assumption {number}"
        if kind in (ISLAND, GOAL_ISLAND):
            inside = [square for at, square in enumerate(self.squares) if number >> at & 1]
            return " ".join(["island" if kind == ISLAND else "goal-island", *inside])
        return f"spur {self.names[number]}" if kind == SPUR else f"onward {self.names[number][1:]}"


class Relaxation:
    """It is solved when it is made, from the tableau of the case that this one came from."""

    def __init__(self, case: Case, parent: "Relaxation | None" = None) -> None:
        self.case = case
        self.numbering: JumpNumbering = parent.numbering if parent else JumpNumbering(case)
        has_moved = not parent or len(case.history) > len(parent.case.history)
        self._ends: Integers = parent._ends if parent and not has_moved else self._numbered_ends()
        # For each number of known moves, the cuts worked out so far. Cases share them.
        self._cuts: tuple[Cuts, ...] = (*(parent._cuts if parent else ()), *[Cuts()] * has_moved)
        self._is_closed: Flags = self._closed_flags(parent)
        self._held = self._held_sets()
        self._tableau: Tableau = self._first_tableau(parent)
        if parent and has_moved:
            jump = self.numbering.of_jump[case.history[-1][1]]
            simplex.take_one(self._tableau, jump, self.numbering.costs[jump])
        self._most = case.moves_left + max(case.moves_left, 0) * _PERTURBATION + _MARGIN
        self._outcome = self._solve()

    @property
    def is_impossible(self) -> bool:
        return self._outcome >= 0

    @property
    def slack(self) -> float:
        """The moves left, less the bound."""
        return float(self._most - self._tableau.cells[0, 0])

    @cached_property
    def counts(self) -> Floats:
        return simplex.values(self._tableau, len(self._is_closed))

    @property
    def closable_share(self) -> float:
        """Of the open jumps, those whose reduced cost is above the slack."""
        cells, _, nonbasic = self._tableau
        closable = np.count_nonzero((nonbasic[:, 0] == COUNT) & (cells[0] > self.slack))
        return float(closable / max(int(np.count_nonzero(~self._is_closed)), 1))

    def would_be_cut(self, square: int, contents: int) -> bool:
        """Whether the counts would break a fact if a square were known to hold these contents."""
        if not contents & ~self._held[square]:
            return False
        held = self._held.copy()
        held[square] |= contents
        return len(broken_facts(self.numbering.table, self._ends, held, self.counts, 0)[1]) > 0

    def best_sum(self) -> Weights | None:
        """The sum with the smallest weights that refutes the case or, if that is possible, closes
        as many jumps as any. None if rounding leaves no such sum."""
        names, matrix, least, duals = self._facts_with_duals()
        weights = np.rint(_SCALES[:, None] * duals).astype(np.int64)
        sums = weights @ matrix[:, ~self._is_closed].astype(np.int64)
        length = sums.max(axis=1, initial=int(self.case.moves_left < 0))  # leaves none positive
        right = weights @ least - length * self.case.moves_left
        gains = right > 0 if self.is_impossible else (sums < (right + length)[:, None]).sum(axis=1)
        best = int(np.argmax(gains))
        named = Counter(length=int(length[best]))
        for name, weight in zip(names, weights[best].tolist(), strict=True):
            named[name] += weight  # a cut may be in the tableau twice
        return +named if gains[best] else None

    def _facts_with_duals(self) -> tuple[list[str], NDArray[np.int8], Integers, Floats]:
        cells, basic, nonbasic = self._tableau
        row = max(self._outcome, 0)
        variables, duals = nonbasic, cells[0]
        if row:  # this row's own variable, and those that would have to be below 0 to meet it
            variables, duals = np.vstack([nonbasic, basic[row]]), np.append(cells[row], -1)
            duals *= np.sign(cells[row, 0])
        is_flow = variables[:, 0] == EQUATION
        potentials = np.zeros((len(COLOURS), len(self.numbering.squares)))
        potentials.flat[variables[is_flow, 1]] = duals[is_flow]
        potentials -= potentials.min(axis=1, keepdims=True)  # a colour's flows add up to nothing
        used = (variables[:, 0] >= ASSUMPTION) & (duals > 1e-9)
        made = [self.numbering.of_jump[jump] for _, jump in self.case.history]
        names, rows = [*self.numbering.flows], [self.numbering.flow_matrix]
        sides = self._losses().tolist()
        for kind, number, known in variables[used].tolist():
            known = len(made) if kind == ASSUMPTION else known
            name, coefficients, least = self._fact(kind, number, known)
            names.append(name + f" @{known}" * (known < len(made)))
            rows.append(coefficients)
            sides.append(least - sum(map(coefficients.item, made[known:])))
        return names, np.vstack(rows), np.array(sides, np.int64), np.append(potentials, duals[used])

    def _fact(self, kind: int, number: int, known: int) -> tuple[str, NDArray[np.int8], int]:
        """As it stood when so many moves were known."""
        cuts = {} if kind == ASSUMPTION else self._cuts[known]
        if (kind, number) not in cuts:
            name, history = self.numbering.name(kind, number), self.case.history
            inequality = fact(history[known][0] if known < len(history) else self.case, name)
            cuts[kind, number] = name, self.numbering.row(inequality), inequality.least
        return cuts[kind, number]

    def _solve(self) -> int:
        for _ in range(_MOST_ROUNDS):
            outcome = simplex.optimise(*self._tableau, self._most)
            if outcome != simplex.OPTIMAL:
                return outcome
            counts = simplex.values(self._tableau, len(self._is_closed))
            known = len(self.case.history)
            cuts = broken_facts(self.numbering.table, self._ends, self._held, counts, known)
            if not len(cuts[1]):
                return outcome
            self._tableau = simplex.extended(self._tableau, self._is_closed, *cuts)
        return simplex.optimise(*self._tableau, self._most)

    def _first_tableau(self, parent: "Relaxation | None") -> Tableau:
        if parent:
            tableau, inherited = parent._tableau, len(parent.case.assumptions)
        else:
            flows = self.numbering.flow_matrix, self._losses(), range(len(self.numbering.flows))
            tableau = self._with(simplex.empty_tableau(self.numbering.costs), EQUATION, *flows)
            inherited = 0
        numbers = range(inherited, len(self.case.assumptions))
        new = [self.case.assumptions[number].inequality for number in numbers]
        rows = [self.numbering.row(inequality) for inequality in new]
        return self._with(tableau, ASSUMPTION, rows, [least for _, least in new], numbers)

    def _with(
        self, tableau: Tableau, kind: int, rows: ArrayLike, least: ArrayLike, numbers: range
    ) -> Tableau:
        matrix = np.array(rows, np.int8).reshape(len(numbers), len(self._is_closed))
        surpluses = np.array([(kind, number, 0) for number in numbers], np.int64).reshape(-1, 3)
        return simplex.extended(tableau, self._is_closed, matrix, np.array(least, float), surpluses)

    def _losses(self) -> Integers:
        """The right sides of the flows."""
        holds = self._ends[:, None, :] == np.arange(len(COLOURS))[:, None]
        return np.ravel(holds[0].astype(np.int64) - holds[1])

    def _numbered_ends(self) -> Integers:
        ends = self.case.board, self.case.goal
        return np.array([[CONTENTS[content] for content in end.values()] for end in ends], np.int64)

    def _closed_flags(self, parent: "Relaxation | None") -> Flags:
        if parent and parent.case.closed is self.case.closed:
            return parent._is_closed
        return np.array([jump in self.case.closed for jump in self.numbering.jumps], np.bool_)

    def _held_sets(self) -> Integers:
        held: Integers = 1 << self._ends[0] | 1 << self._ends[1]
        for inequality, shown in self.case.assumptions:
            for square, content in shown if inequality.least > 0 else ():
                held[self.numbering.of_square[square]] |= 1 << CONTENTS[content]
        return held
