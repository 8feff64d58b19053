"""How far from the goal each answer starts, and how far it ends."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.playing import Answers
from pipeline.answers.texts import values_as_text
from pipeline.checking.replay import Outcome
from pipeline.execution.tables import table_among
from pipeline.searching.searchers import Searchers
from pipeline.store.goals import grouped
from solver.board.puzzle import Puzzle
from solver.exact import Table
from solver.results import UNKNOWN

Bounds = NDArray[np.int32]  # a row for each answer, and a column each for START and END

START, END = 0, 1
UNSOLVABLE = 2**30  # as a lower bound: the board is unsolvable


class Distances:
    """Bounds on both distances. It starts from `tables` and `labels`; `search` does the rest."""

    def __init__(
        self, answers: Answers, tables: Mapping[Puzzle, Table], labels: pa.Array | None = None
    ) -> None:
        self._groups, self._legal_moves = answers.boards.groups(), answers.legal_moves
        self._boards = np.stack([answers.boards.boards, answers.ends], axis=1)
        self.at_least = np.zeros((len(answers.ends), 2), np.int32)
        self.at_most = np.full_like(self.at_least, UNKNOWN)
        self._is_open = np.repeat(answers.boards.valid[:, np.newaxis], 2, axis=1)
        self._is_open[answers.outcome == Outcome.NOT_A_MOVE, END] = False
        self._settle(np.flatnonzero(answers.is_solution), END, 0)
        self.look_up(tables)
        if labels is not None:
            self._trust(answers, _whole_numbers(labels))

    def look_up(self, tables: Mapping[Puzzle, Table]) -> None:
        """A table's lengths replace any bounds that a search has found."""
        for puzzle, rows in self._groups:
            if not (self._is_open[rows].any() and (table := table_among(tables, puzzle))):
                continue
            starts, ends = rows[self._is_open[rows, START]], rows[self._is_open[rows, END]]
            self._settle(starts, START, table.lengths(self._boards[starts, START]))
            for parity in (0, 1):  # with turns, it decides who is to move
                some = ends[self._legal_moves[ends] % 2 == parity]
                self._settle(some, END, table.after(parity).lengths(self._boards[some, END]))

    def unproven_goals(self, searched: int) -> list[Puzzle]:
        """Those for which the search hit its limit, within the first `searched` answers."""
        is_exact = (self.at_least == self.at_most) | (self.at_least == UNSOLVABLE)
        is_unproven = self._is_open & ~is_exact
        is_unproven[searched:] = False
        return [puzzle for puzzle, rows in self._groups if is_unproven[rows].any()]

    def _settle(self, rows: NDArray[np.intp], side: int, lengths: NDArray[np.int32] | int) -> None:
        self.at_least[rows, side] = np.where(lengths == UNKNOWN, UNSOLVABLE, lengths)
        self.at_most[rows, side], self._is_open[rows, side] = lengths, False

    def _trust(self, answers: Answers, labels: NDArray[np.int32]) -> None:
        # Only goals without rules are still open here.
        # A solution refutes a label that is longer than it, or of the other parity.
        excess = answers.length - labels
        is_refuted = answers.is_solution & ((excess < 0) | (excess % 2 > 0))
        is_trusted = (labels != UNKNOWN) & ~is_refuted
        has_not_moved = (self._boards[:, START] == self._boards[:, END]).all(axis=1)
        for side, applies in (START, is_trusted), (END, is_trusted & has_not_moved):
            rows = np.flatnonzero(applies & self._is_open[:, side])
            self._settle(rows, side, labels[rows])

    def search(
        self, searchers: Searchers, start_until: float = math.inf, needed: int = 0
    ) -> Iterator[int]:
        """Fill in the rest, yielding how many answers from the first are settled.

        Those before `needed` are settled whatever the time.
        """
        places = np.flatnonzero(self._is_open)  # twice the answer's number, plus the side
        size, boards = len(self.at_most), self._boards.reshape(-1, 2)
        goals = np.zeros(size, np.int64)
        for number, (_, rows) in enumerate(self._groups):
            goals[rows] = number
        # A board is searched once, however many answers start or end there.
        keys = np.column_stack([goals[places // 2], boards[places]])
        _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        originals, waiting = places[firsts[inverse.reshape(-1)]], np.sort(places[firsts])
        lower, upper = self.at_least.reshape(-1), self.at_most.reshape(-1)
        if not len(waiting):
            yield size
        while len(waiting):
            groups = [(self._groups[goal][0], at) for goal, at in grouped(goals[waiting // 2])]
            for positions, found, until in searchers.stream(groups, boards[waiting], start_until):
                is_unsolvable = pc.equal(found["status"], "unsolvable")
                bounds = pc.if_else(is_unsolvable, UNSOLVABLE, found["lower_bound"])
                lower[waiting[positions]] = bounds.fill_null(0)
                upper[waiting[positions]] = found["upper_bound"].fill_null(UNKNOWN)
                lower[places], upper[places] = lower[originals], upper[originals]
                yield (settled := int(waiting[until]) // 2 if until < len(waiting) else size)
            waiting = waiting[until:] if settled < needed else waiting[:0]


def _whole_numbers(column: pa.Array) -> NDArray[np.int32]:
    """From numbers or text; UNKNOWN for anything else."""
    digits = pc.extract_regex(values_as_text(column), r"^\s*(?P<whole>\d{1,9})(?:\.0*)?\s*$")
    return np.asarray(pc.struct_field(digits, "whole").cast(pa.int32()).fill_null(UNKNOWN))
