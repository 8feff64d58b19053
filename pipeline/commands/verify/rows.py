"""Checks of a batch of rows, and the record of what they found."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.replay import Outcome, explain, replay
from pipeline.errors import Fault
from pipeline.execution.tables import table_among
from pipeline.inputs.arrays import string_buffers
from pipeline.store.goals import Goals, Positions
from pipeline.store.schema import STATUSES
from solver.board.notation import parse_boards
from solver.board.puzzle import Puzzle
from solver.exact import Table

Mask = NDArray[np.bool_]

FAULTS_KEPT = 10
NULL = np.iinfo(np.int32).min  # what a null is read as: unlike -1, no faulty writer would choose it


@dataclass
class Findings:
    """Everything is counted, and only the first few faults are kept."""

    first: int = 0  # the row at which the check began
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    rows: int = 0  # checked so far
    replayed: int = 0
    by_table: int = 0  # rows whose goal has an exact table
    statuses: Counter[str] = field(default_factory=Counter)
    lengths: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)

    def fail(self, message: str) -> None:
        self._keep([Fault(None, message)], 1)

    def fail_each(self, faults: list[Fault]) -> None:
        self._keep(faults, len(faults))

    @property
    def next_row(self) -> int:
        return self.first + self.rows

    def fail_rows(self, bad: Mask, describe: str | Callable[[int], str]) -> None:
        """`bad` starts at `next_row`, and `describe` is given a place in it."""
        places = np.flatnonzero(bad)
        faults = [
            Fault(self.next_row + at, describe if isinstance(describe, str) else describe(at))
            for at in places[:FAULTS_KEPT].tolist()
        ]
        self._keep(faults, len(places))

    def add_faults(self, other: "Findings") -> None:
        self._keep(other.faults, other.fault_count)

    def add(self, other: "Findings") -> None:
        self.add_faults(other)
        self.rows += other.rows
        self.replayed += other.replayed
        self.by_table += other.by_table
        self.statuses += other.statuses
        self.lengths += other.lengths
        self.gaps += other.gaps

    def _keep(self, faults: list[Fault], count: int) -> None:
        in_order = sorted(self.faults + faults, key=lambda at: -1 if at.row is None else at.row)
        self.faults = in_order[:FAULTS_KEPT]
        self.fault_count += count


def numbers(column: pa.Array) -> NDArray[Any]:
    return np.asarray(column.fill_null(NULL))


def is_set(column: pa.Array) -> Mask:
    return np.asarray(column.is_valid())


def _count(counter: Counter[str], values: pa.Array) -> None:
    for each in pc.value_counts(values.drop_null()).to_pylist():
        counter[str(each["values"])] += each["counts"]


@dataclass(frozen=True)
class RowChecker:
    goals: Goals
    tables: Mapping[Puzzle, Table] | None  # None if optima are not checked
    max_length: int | None

    def check_boards(self, batch: pa.RecordBatch, found: Findings) -> None:
        outcome, _, _ = self._play(batch, pa.nulls(len(batch), pa.string()))
        found.fail_rows(outcome == Outcome.NOT_A_BOARD, explain(Outcome.NOT_A_BOARD))

    def check_labels(self, batch: pa.RecordBatch, found: Findings) -> None:
        """The rows of a dataset, each of which is solved unless its tier is unsolvable."""
        solved = np.asarray(pc.not_equal(batch["tier"], "unsolvable").fill_null(True))
        for name in ("length", "moves"):
            found.fail_rows(solved & ~is_set(batch[name]), f"{name} is null")
            found.fail_rows(~solved & is_set(batch[name]), f"{name} is set, against its tier")
        optima = self._check_solutions(batch, found, solved, np.ones(len(batch), np.bool_))
        if optima is not None:
            found.fail_rows(
                ~solved & (optima >= 0),
                lambda at: f"it is called unsolvable, but the optimum is {optima[at]}",
            )

    def check_results(self, batch: pa.RecordBatch, found: Findings) -> None:
        """The rows of a run."""
        codes = np.asarray(pc.index_in(batch["status"], pa.array(STATUSES)).fill_null(-1))
        has = {status: codes == code for code, status in enumerate(STATUSES)}
        found.statuses.update({status: int(rows.sum()) for status, rows in has.items()})
        found.fail_rows(
            codes < 0, lambda at: f"{repr(batch['status'][at].as_py())[:40]} is no status"
        )
        found.fail_rows(
            numbers(batch["row"]) != found.next_row + np.arange(len(batch)),
            lambda at: f"in its place stands row {batch['row'][at]}",
        )
        self._check_nulls(batch, found, has)
        self._check_bounds(batch, found, has)
        optima = self._check_solutions(batch, found, has["solved"], ~has["invalid"])
        self._check_best_moves(batch, found, has["solved"])
        if optima is not None:
            self._check_proofs(batch, found, has, optima)

    def _check_nulls(self, batch: pa.RecordBatch, found: Findings, has: dict[str, Mask]) -> None:
        set_where = {
            "length": has["solved"],
            "moves": has["solved"],
            "lower_bound": ~has["invalid"] & ~has["unsolvable"],
            "message": has["invalid"] | has["error"],
        }
        for name, expected in set_where.items():
            present = is_set(batch[name])
            found.fail_rows(expected & ~present, f"{name} is null, against its status")
            found.fail_rows(~expected & present, f"{name} is set, against its status")
        settled = has["solved"] | has["invalid"] | has["unsolvable"]
        found.fail_rows(
            settled & is_set(batch["best_moves"]), "best_moves is set, against its status"
        )

    def _check_bounds(self, batch: pa.RecordBatch, found: Findings, has: dict[str, Mask]) -> None:
        length, bound = numbers(batch["length"]), numbers(batch["lower_bound"])
        has_both = has["solved"] & (length != NULL) & (bound != NULL)
        found.fail_rows(
            has_both & (bound != length),
            lambda at: f"lower_bound is {bound[at]}, but length is {length[at]}",
        )
        for name in ("initial_estimate", "start_bound"):
            too_high = has_both & (numbers(batch[name]) > length)
            found.fail_rows(too_high, f"{name} is above length")
        if self.max_length is not None:
            unproven = has["too_long"] & (bound <= self.max_length)
            found.fail_rows(unproven, "it is too_long, but lower_bound is within the limit")

    def _check_solutions(
        self, batch: pa.RecordBatch, found: Findings, solved: Mask, valid: Mask
    ) -> NDArray[np.int32] | None:
        """Returns the true lengths, if there are tables."""
        if (only := self.goals.only) is not None:
            other = pc.not_equal(batch["goal"], only.goal).fill_null(True)
            found.fail_rows(np.asarray(other), f"its goal is not {only.goal}")
        is_board = self._check_moves(batch, found, "moves", "length", solved)
        found.fail_rows(valid & ~is_board, explain(Outcome.NOT_A_BOARD))
        found.fail_rows(~valid & is_board, "it is called invalid, but the board is sound")
        _count(found.lengths, batch["length"].filter(solved))
        if self.tables is None:
            return None
        length, optima = numbers(batch["length"]), self._optima(self.tables, batch, is_board, found)
        found.fail_rows(
            solved & (optima != NULL) & (length != NULL) & (length != optima),
            lambda at: f"length is {length[at]}, but the optimum is {optima[at]}",
        )
        return optima

    def _check_best_moves(self, batch: pa.RecordBatch, found: Findings, solved: Mask) -> None:
        upper, lower = numbers(batch["upper_bound"]), numbers(batch["lower_bound"])
        has_best = is_set(batch["best_moves"])
        found.fail_rows(solved & (upper != numbers(batch["length"])), "upper_bound is not length")
        found.fail_rows(
            ~solved & (has_best != (upper != NULL)), "only one of upper_bound and best_moves is set"
        )
        if has_best.any():
            self._check_moves(batch, found, "best_moves", "upper_bound", has_best)
            found.fail_rows(
                has_best & (upper != NULL) & (lower > upper),
                lambda at: f"lower_bound is {lower[at]}, but upper_bound is {upper[at]}",
            )
            _count(found.gaps, pa.array((upper - lower)[has_best]))

    def _check_moves(
        self, batch: pa.RecordBatch, found: Findings, moves_in: str, length_in: str, rows: Mask
    ) -> Mask:
        """Returns which rows of the whole batch hold a board."""
        moves, length = batch[moves_in], numbers(batch[length_in])
        outcome, count, fault_at = self._play(batch, moves)
        is_board, at_goal = outcome != Outcome.NOT_A_BOARD, outcome == Outcome.AT_GOAL
        replayed = rows & is_board & is_set(moves) & (length != NULL)
        where = "" if moves_in == "moves" else f"in {moves_in}, "
        found.fail_rows(
            replayed & ~at_goal,
            lambda at: where + explain(outcome[at], moves[at].as_py(), fault_at[at]),
        )
        found.fail_rows(
            replayed & at_goal & (count != length),
            lambda at: f"{length_in} is {length[at]}, but there are {count[at]} moves",
        )
        found.replayed += int(replayed.sum())
        return np.asarray(is_board)

    def _check_proofs(
        self,
        batch: pa.RecordBatch,
        found: Findings,
        has: dict[str, Mask],
        optima: NDArray[np.int32],
    ) -> None:
        bound, solvable = numbers(batch["lower_bound"]), optima >= 0
        found.fail_rows(
            has["unsolvable"] & solvable,
            lambda at: f"it is called unsolvable, but the optimum is {optima[at]}",
        )
        found.fail_rows(
            ~has["solved"] & solvable & (bound > optima),
            lambda at: f"lower_bound is {bound[at]}, but the optimum is {optima[at]}",
        )

    def _play(self, batch: pa.RecordBatch, moves: pa.Array) -> NDArray[np.int32]:
        """Three rows: each board's outcome, its number of moves, and the faulty one."""
        played = np.zeros((3, len(batch)), np.int32)
        played[0] = Outcome.NOT_A_BOARD
        for goal, rows in self.goals.by_puzzle(batch):
            its = replay(goal.goal, taken(batch["board"], rows), taken(moves, rows))
            played[:, rows] = its.outcome, its.length, its.fault_at
        return played

    def _optima(
        self, tables: Mapping[Puzzle, Table], batch: pa.RecordBatch, is_board: Mask, found: Findings
    ) -> NDArray[np.int32]:
        """The true lengths: -1 for unsolvable, and NULL for no board or no table."""
        optima = np.full(len(batch), NULL, np.int32)
        for goal, rows in self.goals.by_puzzle(batch):
            if table := table_among(tables, goal):
                sound = rows[is_board[rows]]
                boards, _ = parse_boards(goal, *string_buffers(taken(batch["board"], sound)))
                optima[sound] = table.lengths(boards)
                found.by_table += len(rows)
        return optima


def taken(column: pa.Array, rows: Positions) -> pa.Array:
    return column if len(rows) == len(column) else column.take(rows)
