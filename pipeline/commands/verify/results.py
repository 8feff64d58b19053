"""Checks of a batch of a run's rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.commands.verify.rows import (
    BOUNDS,
    NULL,
    BatchCheck,
    Mask,
    differs,
    highest_bounds,
    is_set,
    numbers,
)
from pipeline.store.schema import STATUSES
from solver.heuristics import ESTIMATES, EXACT

_SUMS = {
    "nodes_expanded": "nodes_expanded",
    "nodes_generated": "nodes_generated",
    "search_seconds": "seconds",
}
_NEVER_NEGATIVE = ("lower_bound", "iterations", "nodes_before_last", *_SUMS.values())


class RunCheck(BatchCheck):
    def run(self) -> None:
        batch, fail = self.batch, self.found.fail_rows
        codes = np.asarray(pc.index_in(batch["status"], pa.array(STATUSES)).fill_null(-1))
        has = {status: codes == code for code, status in enumerate(STATUSES)}
        self.found.totals["statuses"].update(
            {status: int(rows.sum()) for status, rows in has.items()}
        )
        fail(codes < 0, lambda at: f"{repr(batch['status'][at].as_py())[:40]} is no status")
        misplaced = numbers(batch["row"]) != self.found.next_row + np.arange(len(batch))
        fail(misplaced, lambda at: f"in its place stands row {batch['row'][at]}")
        self._check_nulls(has)
        self._check_bounds(has)
        optima = self._check_solutions(has["solved"], ~has["invalid"])
        self._check_best_moves(has["solved"])
        self._check_unsolvable(has["unsolvable"], optima)
        bounds = highest_bounds(batch)
        fail(
            ~has["solved"] & (optima >= 0) & (bounds > optima),
            lambda at: (
                f"{next(name for name in BOUNDS if batch[name][at].as_py() == bounds[at])} is "
                f"{bounds[at]}, but the optimum is {optima[at]}"
            ),
        )
        self._check_statistics()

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
        upper = numbers(batch["upper_bound"])
        for name in ("initial_estimate", "start_bound"):
            fail(has_both & (numbers(batch[name]) > length), f"{name} is above length")
            is_above = ~has["solved"] & (upper != NULL) & (numbers(batch[name]) > upper)
            fail(is_above, f"{name} is above upper_bound")
        if type(max_length := self.settings.get("max_length")) is int:
            unproven = has["too_long"] & (bound <= max_length)
            fail(unproven, "it is too_long, but lower_bound is within the limit")
        else:
            fail(has["too_long"], "it is too_long, but the run has no --max-length")

    def _check_statistics(self) -> None:
        """They cannot be worked out again, but must be possible, and add up to the manifest's."""
        batch, fail = self.batch, self.found.fail_rows
        for name in _NEVER_NEGATIVE:
            fail(is_set(batch[name]) & ~(numbers(batch[name]) >= 0), f"{name} is below 0")
        expanded = numbers(batch["nodes_expanded"])
        fail(
            numbers(batch["nodes_before_last"]) > expanded,
            "nodes_before_last is above nodes_expanded",
        )
        for name in pc.unique(batch["heuristic"]).drop_null().to_pylist():
            if name not in (EXACT, *ESTIMATES) and ":" not in name:
                fail(~differs(batch["heuristic"], name), f"{repr(name)[:40]} is no heuristic")
        sums = {total: pc.sum(batch[name]).as_py() or 0 for total, name in _SUMS.items()}
        self.found.totals["sums"].update(sums)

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
            self.found.count("gaps", pa.array((upper - lower)[has_best]))
