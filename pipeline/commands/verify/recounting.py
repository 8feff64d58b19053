"""For `verify --optimal`: a dataset's optimal moves and counts of solutions, worked out again."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.commands.dataset.steps import boards_of, optimal_moves, optimal_moves_along
from pipeline.commands.verify.files import read_all
from pipeline.commands.verify.rows import Findings, Mask, is_set, numbers
from pipeline.commands.verify.solution_labels import differs, joined
from pipeline.errors import Fault
from pipeline.execution.tables import table_among
from pipeline.inputs.arrays import string_buffers
from pipeline.store.goals import Goals, Positions
from pipeline.store.parts import Part
from pipeline.terminal.progress import progress_bar
from solver.board.notation import Bytes
from solver.board.puzzle import Puzzle
from solver.counting import SolutionGraph
from solver.exact import Table
from solver.kept import kept_searcher
from solver.results import UNKNOWN, Status
from solver.settings import SearchSettings

_COLUMNS = {"board", "length", "goal", "optimal_solutions", "optimal_first_moves"}
_STEPS = {"states", "optimal_moves"}
_ROWS_AT_ONCE = 1024  # with a table


@dataclass
class Recount:
    """Every row must have passed the other checks, so that its length is known to be optimal."""

    goals: Goals
    tables: Mapping[Puzzle, Table]
    timeout: float  # for a row whose goal has no table; 0 for none
    found: Findings = field(default_factory=Findings)
    unchecked: list[Fault] = field(default_factory=list)

    def check_all(self, parts: Sequence[Part], schema: pa.Schema, progress: bool) -> None:
        columns = pa.schema(each for each in schema if each.name in _COLUMNS | _STEPS)
        done, total = 0, sum(part.end - part.first for part in parts)
        with progress_bar(0, total, unit="rows", shown=progress) as show:
            for batch in read_all(parts, columns):
                for goal, table, rows in self._pieces(batch):
                    self._check(goal, table, batch, rows)
                    show(done := done + len(rows))
                self.found.rows += len(batch)

    def _pieces(self, batch: pa.RecordBatch) -> Iterator[tuple[Puzzle, Table | None, Positions]]:
        for goal, rows in self.goals.by_puzzle(batch):
            size = _ROWS_AT_ONCE if (table := table_among(self.tables, goal)) else 1
            yield from ((goal, table, rows[at : at + size]) for at in range(0, len(rows), size))

    def _check(
        self, goal: Puzzle, table: Table | None, batch: pa.RecordBatch, rows: Positions
    ) -> None:
        if len(solved := rows[is_set(batch["length"].take(rows))]):
            graph = SolutionGraph(
                goal, table, deadline=time.monotonic() + (self.timeout or math.inf)
            )
            rows, faults = solved, _of_solved(graph, batch.take(solved))
        else:  # a table has been asked already
            faults = {} if table else self._of_unsolvable(goal, batch.take(rows))
        if faults is None:
            why = "its labels were not worked out again within --timeout"
            self.unchecked.append(Fault(self.found.next_row + int(rows[0]), why))
        for message, bad in (faults or {}).items():
            if bad.any():
                self.found.fail_rows(np.isin(np.arange(len(batch)), rows[bad]), message)

    def _of_unsolvable(self, goal: Puzzle, row: pa.RecordBatch) -> dict[str, Mask] | None:
        with kept_searcher(goal, SearchSettings("flow", timeout=self.timeout)) as searcher:
            searched = searcher.solve(boards_of(goal, _texts(goal, row["board"])))
        is_solvable = searched.upper_bound != UNKNOWN
        if not is_solvable[0] and searched.status[0] != Status.UNSOLVABLE:
            return None
        return {"it is called unsolvable, but has a solution": is_solvable}


def _of_solved(graph: SolutionGraph, rows: pa.RecordBatch) -> dict[str, Mask] | None:
    """None if a search ran out of time. A null label claims nothing, and costs nothing here."""
    goal, lengths = graph.puzzle, np.asarray(rows["length"], np.int64)
    boards, faults = boards_of(goal, _texts(goal, rows["board"])), {}
    if (is_stated := is_set(rows["optimal_first_moves"])).any():
        if (moves := optimal_moves(graph, boards, lengths, np.zeros_like(lengths))) is None:
            return None
        wrong = is_stated & differs(joined(rows["optimal_first_moves"]), joined(moves))
        faults["optimal_first_moves are not the optimal moves"] = wrong
    if "states" in rows.schema.names:
        states = _texts(goal, rows["states"].flatten())
        if (moves := optimal_moves_along(graph, states, lengths)) is None:
            return None
        wrong = differs(joined(rows["optimal_moves"].flatten()), joined(moves))
        owners = np.repeat(np.arange(len(rows)), lengths)
        faults["optimal_moves are not the optimal moves"] = np.isin(range(len(rows)), owners[wrong])
    if (is_stated := is_set(rows["optimal_solutions"])).any():
        counts = graph.count(boards, lengths)
        if graph.table is None and time.monotonic() > graph.deadline and counts[0] == UNKNOWN:
            return None
        wrong = is_stated & (numbers(rows["optimal_solutions"]) != counts)
        faults["optimal_solutions is not the number of optimal solutions"] = wrong
    return faults


def _texts(goal: Puzzle, boards: pa.Array) -> Bytes:
    return string_buffers(boards)[1].reshape(-1, len(goal.board_text))
