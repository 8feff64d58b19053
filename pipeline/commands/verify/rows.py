"""Checks of a batch of rows, and the record of what they found."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.checking.replay import Outcome, explain, replay
from pipeline.errors import Fault
from pipeline.execution.tables import table_among
from pipeline.inputs.arrays import string_buffers, value_counts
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

    next_row: int = 0  # the number of the first row of the batch in hand
    faults: list[Fault] = field(default_factory=list)
    fault_count: int = 0
    rows: int = 0
    replayed: int = 0
    by_table: int = 0  # rows whose goal has an exact table
    statuses: Counter[str] = field(default_factory=Counter)
    lengths: Counter[str] = field(default_factory=Counter)
    gaps: Counter[str] = field(default_factory=Counter)

    def fail(self, message: str) -> None:
        self._keep([Fault(None, message)], 1)

    def fail_each(self, faults: list[Fault]) -> None:
        self._keep(faults, len(faults))

    def fail_rows(self, bad: Mask | Positions, describe: str | Callable[[int], str]) -> None:
        """`bad` is a mask over the batch, or positions in it. `describe` is given a position."""
        places = np.flatnonzero(bad) if bad.dtype == np.bool_ else np.unique(bad)
        faults = [
            Fault(self.next_row + at, describe if isinstance(describe, str) else describe(at))
            for at in places[:FAULTS_KEPT].tolist()
        ]
        self._keep(faults, len(places))

    def add(self, other: "Findings") -> None:
        self._keep(other.faults, other.fault_count)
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


def differs(stated: pa.Array, expected: pa.Array | str) -> Mask:
    """A null differs from everything."""
    return np.asarray(pc.not_equal(stated, expected).fill_null(True))


def _count(counter: Counter[str], values: pa.Array) -> None:
    counter.update({str(value): count for value, count in value_counts(values).items()})


@dataclass(frozen=True)
class BatchCheck:
    """The check of one batch of generated boards, and what those of runs and datasets share."""

    goals: Goals
    tables: Mapping[Puzzle, Table] | None  # None if optima are not checked
    settings: Mapping[str, Any]  # the manifest's
    batch: pa.RecordBatch
    found: Findings

    def run(self) -> None:
        outcome, _, _ = self._play(pa.nulls(len(self.batch), pa.string()))
        self.found.fail_rows(outcome == Outcome.NOT_A_BOARD, explain(Outcome.NOT_A_BOARD))

    def _check_solutions(self, solved: Mask, valid: Mask) -> NDArray[np.int32]:
        """Returns the true lengths."""
        batch, found = self.batch, self.found
        if (only := self.goals.only) is not None:
            found.fail_rows(differs(batch["goal"], only.goal), f"its goal is not {only.goal}")
        is_board = self._check_moves("moves", "length", solved)
        found.fail_rows(valid & ~is_board, explain(Outcome.NOT_A_BOARD))
        found.fail_rows(~valid & is_board, "it is called invalid, but the board is sound")
        _count(found.lengths, batch["length"].filter(solved))
        length, optima = numbers(batch["length"]), self._optima(is_board)
        found.fail_rows(
            solved & (optima != NULL) & (length != NULL) & (length != optima),
            lambda at: f"length is {length[at]}, but the optimum is {optima[at]}",
        )
        return optima

    def _check_unsolvable(self, unsolvable: Mask, optima: NDArray[np.int32]) -> None:
        self.found.fail_rows(
            unsolvable & (optima >= 0),
            lambda at: f"it is called unsolvable, but the optimum is {optima[at]}",
        )

    def _check_moves(self, moves_in: str, length_in: str, rows: Mask) -> Mask:
        """Returns which rows of the whole batch hold a board."""
        moves, length = self.batch[moves_in], numbers(self.batch[length_in])
        outcome, count, fault_at = self._play(moves)
        is_board, at_goal = outcome != Outcome.NOT_A_BOARD, outcome == Outcome.AT_GOAL
        replayed = rows & is_board & is_set(moves) & (length != NULL)
        where = "" if moves_in == "moves" else f"in {moves_in}, "
        self.found.fail_rows(
            replayed & ~at_goal,
            lambda at: where + explain(outcome[at], moves[at].as_py(), fault_at[at]),
        )
        self.found.fail_rows(
            replayed & at_goal & (count != length),
            lambda at: f"{length_in} is {length[at]}, but there are {count[at]} moves",
        )
        self.found.replayed += int(replayed.sum())
        return np.asarray(is_board)

    def _play(self, moves: pa.Array) -> NDArray[np.int32]:
        """Three rows: each board's outcome, its number of moves, and the faulty one."""
        played = np.zeros((3, len(self.batch)), np.int32)
        played[0] = Outcome.NOT_A_BOARD
        for goal, rows in self.goals.by_puzzle(self.batch):
            its = replay(goal.goal, _taken(self.batch["board"], rows), _taken(moves, rows))
            played[:, rows] = its.outcome, its.length, its.fault_at
        return played

    def _optima(self, is_board: Mask) -> NDArray[np.int32]:
        """The true lengths: -1 for unsolvable, and NULL for no board or no table."""
        optima = np.full(len(self.batch), NULL, np.int32)
        if self.tables is None:
            return optima
        for goal, rows in self.goals.by_puzzle(self.batch):
            if table := table_among(self.tables, goal):
                sound = rows[is_board[rows]]
                boards, _ = parse_boards(goal, *string_buffers(_taken(self.batch["board"], sound)))
                optima[sound] = table.lengths(boards)
                self.found.by_table += len(rows)
        return optima


class RunCheck(BatchCheck):
    def run(self) -> None:
        batch, fail = self.batch, self.found.fail_rows
        codes = np.asarray(pc.index_in(batch["status"], pa.array(STATUSES)).fill_null(-1))
        has = {status: codes == code for code, status in enumerate(STATUSES)}
        self.found.statuses.update({status: int(rows.sum()) for status, rows in has.items()})
        fail(codes < 0, lambda at: f"{repr(batch['status'][at].as_py())[:40]} is no status")
        misplaced = numbers(batch["row"]) != self.found.next_row + np.arange(len(batch))
        fail(misplaced, lambda at: f"in its place stands row {batch['row'][at]}")
        self._check_nulls(has)
        self._check_bounds(has)
        optima = self._check_solutions(has["solved"], ~has["invalid"])
        self._check_best_moves(has["solved"])
        self._check_unsolvable(has["unsolvable"], optima)
        bound = numbers(batch["lower_bound"])
        fail(
            ~has["solved"] & (optima >= 0) & (bound > optima),
            lambda at: f"lower_bound is {bound[at]}, but the optimum is {optima[at]}",
        )

    def _check_nulls(self, has: dict[str, Mask]) -> None:
        batch, fail = self.batch, self.found.fail_rows
        set_where = {
            "length": has["solved"],
            "moves": has["solved"],
            "lower_bound": ~has["invalid"] & ~has["unsolvable"],
            "message": has["invalid"] | has["error"],
        }
        for name, expected in set_where.items():
            fail(expected & ~is_set(batch[name]), f"{name} is null, against its status")
            fail(~expected & is_set(batch[name]), f"{name} is set, against its status")
        settled = has["solved"] | has["invalid"] | has["unsolvable"]
        fail(settled & is_set(batch["best_moves"]), "best_moves is set, against its status")

    def _check_bounds(self, has: dict[str, Mask]) -> None:
        batch, fail = self.batch, self.found.fail_rows
        length, bound = numbers(batch["length"]), numbers(batch["lower_bound"])
        has_both = has["solved"] & (length != NULL) & (bound != NULL)
        fail(
            has_both & (bound != length),
            lambda at: f"lower_bound is {bound[at]}, but length is {length[at]}",
        )
        for name in ("initial_estimate", "start_bound"):
            fail(has_both & (numbers(batch[name]) > length), f"{name} is above length")
        if type(max_length := self.settings.get("max_length")) is int:
            unproven = has["too_long"] & (bound <= max_length)
            fail(unproven, "it is too_long, but lower_bound is within the limit")

    def _check_best_moves(self, solved: Mask) -> None:
        batch, fail = self.batch, self.found.fail_rows
        upper, lower = numbers(batch["upper_bound"]), numbers(batch["lower_bound"])
        has_best, has_upper = is_set(batch["best_moves"]), upper != NULL
        fail(solved & (upper != numbers(batch["length"])), "upper_bound is not length")
        fail(~solved & (has_best != has_upper), "only one of upper_bound and best_moves is set")
        if has_best.any():
            self._check_moves("best_moves", "upper_bound", has_best)
            fail(
                has_best & has_upper & (lower > upper),
                lambda at: f"lower_bound is {lower[at]}, but upper_bound is {upper[at]}",
            )
            _count(self.found.gaps, pa.array((upper - lower)[has_best]))


def _taken(column: pa.Array, rows: Positions) -> pa.Array:
    return column if len(rows) == len(column) else column.take(rows)
