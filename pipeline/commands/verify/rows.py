"""Checks of a batch of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.commands.replay import Outcome, explain, replay
from pipeline.commands.verify.findings import Findings, Mask
from pipeline.inputs.buffers import string_buffers
from pipeline.store.schema import STATUSES
from solver.board.notation import parse_boards
from solver.board.puzzle import Puzzle
from solver.exact import Table

NULL = np.iinfo(np.int32).min  # what a null is read as: unlike -1, no faulty writer would choose it


def numbers(column: pa.Array) -> NDArray[Any]:
    return np.asarray(column.fill_null(NULL))


def is_set(column: pa.Array) -> Mask:
    return np.asarray(column.is_valid())


@dataclass(frozen=True)
class RowChecker:
    puzzle: Puzzle
    table: Table | None  # to check lengths against
    max_length: int | None = None

    def check_boards(self, batch: pa.RecordBatch, found: Findings) -> None:
        played = replay(self.puzzle.goal, batch["board"], pa.nulls(len(batch), pa.string()))
        found.fail_rows(played.outcome == Outcome.NOT_A_BOARD, explain(Outcome.NOT_A_BOARD))

    def check_labels(self, batch: pa.RecordBatch, found: Findings) -> None:
        """The rows of a dataset, each of which is solved."""
        for name in ("length", "moves"):
            found.fail_rows(~is_set(batch[name]), f"{name} is null")
        everywhere = np.ones(len(batch), np.bool_)
        self._check_solutions(batch, found, everywhere, everywhere)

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
        """Returns the true lengths, if there is a table: NULL for no board, -1 for unsolvable."""
        moves, length = batch["moves"], numbers(batch["length"])
        played = replay(self.puzzle.goal, batch["board"], moves)
        is_board = played.outcome != Outcome.NOT_A_BOARD
        found.fail_rows(valid & ~is_board, explain(Outcome.NOT_A_BOARD))
        found.fail_rows(~valid & is_board, "it is called invalid, but the board is sound")
        complete = is_set(moves) & (length != NULL)
        replayed, at_goal = solved & is_board & complete, played.outcome == Outcome.AT_GOAL
        found.fail_rows(
            replayed & ~at_goal,
            lambda at: explain(played.outcome[at], moves[at].as_py(), played.fault_at[at]),
        )
        found.fail_rows(
            replayed & at_goal & (played.length != length),
            lambda at: f"length is {length[at]}, but there are {played.length[at]} moves",
        )
        found.replayed += int(replayed.sum())
        for each in pc.value_counts(batch["length"].filter(solved & complete)).to_pylist():
            found.lengths[str(each["values"])] += each["counts"]
        if self.table is None:
            return None
        optima = np.full(len(batch), NULL, np.int32)
        boards, _ = parse_boards(self.puzzle, *string_buffers(batch["board"].filter(is_board)))
        optima[is_board] = self.table.lengths(boards)
        found.fail_rows(
            replayed & (length != optima),
            lambda at: f"length is {length[at]}, but the optimum is {optima[at]}",
        )
        return optima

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
