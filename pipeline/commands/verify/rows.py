"""Checks of a batch of rows, and the record of what they found."""

from collections import Counter, defaultdict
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
from pipeline.store.manifest import Manifest
from solver.board.notation import parse_boards
from solver.board.puzzle import Puzzle
from solver.exact import Table

Mask = NDArray[np.bool_]

BOUNDS = ("lower_bound", "start_bound", "initial_estimate")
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
    totals: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def count(self, name: str, values: pa.Array) -> None:
        self.totals[name].update({str(value): n for value, n in value_counts(values).items()})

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
        for name, counts in other.totals.items():
            self.totals[name].update(counts)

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


def highest_bounds(run: pa.RecordBatch) -> NDArray[np.int32]:
    """The most moves that any column says a row needs; NULL if it has no `lower_bound`.

    A user's estimate is only a record of what it said. What is confirmed of it is in `lower_bound`.
    """
    stated = numbers(run["lower_bound"])
    is_users = np.asarray(pc.match_substring(run["heuristic"], ":").fill_null(False))
    highest = np.max([numbers(run[name]) for name in BOUNDS], axis=0)
    return np.where(is_users | (stated == NULL), stated, highest)


@dataclass(frozen=True)
class BatchCheck:
    """What the checks of a batch of a run, of a dataset and of generated boards share."""

    goals: Goals
    tables: Mapping[Puzzle, Table] | None  # None if optima are not checked
    manifest: Manifest
    batch: pa.RecordBatch
    found: Findings
    file_name: str

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.manifest.settings

    def run(self) -> None:
        raise NotImplementedError

    def _check_solutions(self, solved: Mask, valid: Mask) -> NDArray[np.int32]:
        """Returns the true lengths."""
        batch, found = self.batch, self.found
        if (only := self.goals.only) is not None:
            found.fail_rows(differs(batch["goal"], only.goal), f"its goal is not {only.goal}")
        is_board = self._check_moves("moves", "length", solved)
        found.fail_rows(valid & ~is_board, explain(Outcome.NOT_A_BOARD))
        found.fail_rows(~valid & is_board, "it is called invalid, but the board is sound")
        found.count("lengths", batch["length"].filter(solved))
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


def _taken(column: pa.Array, rows: Positions) -> pa.Array:
    return column if len(rows) == len(column) else column.take(rows)
