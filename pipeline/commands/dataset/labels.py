"""The job that turns boards of known length into a dataset's rows."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.commands.dataset.settings import DatasetSettings
from pipeline.commands.prompts import prompt_for
from pipeline.execution.job import Job, Output
from pipeline.inputs import decode_boards
from pipeline.inputs.arrays import row_strings, strings
from pipeline.store.parts import GOAL_KEY
from pipeline.store.schema import added
from solver.board.geometry import ends_of
from solver.board.notation import format_boards
from solver.board.puzzle import Boards, Puzzle
from solver.board.symmetry import canonical
from solver.counting import count_solutions, judge_by_search, judge_by_table
from solver.estimates import estimates
from solver.exact import Table
from solver.results import UNKNOWN, Status
from solver.searcher import Searcher
from solver.settings import DEFAULT_MEMORY, SearchSettings

TIERS = {"easy": 0, "medium": 11, "hard": 21, "expert": 31}  # with the shortest length of each

COLUMNS = {
    "board": (pa.string(), "The board"),
    "length": (pa.int32(), "The fewest moves that reach the goal, proven"),
    "moves": (pa.string(), "One optimal solution"),
    "optimal_solutions": (pa.int64(), "How many optimal solutions there are; null past int64"),
    "optimal_first_moves": (pa.list_(pa.string()), "Every first move that keeps the optimum"),
    "misplaced": (pa.int32(), "Knights on a square that the goal fills otherwise"),
    "flow_estimate": (pa.int32(), "The fewest moves if knights could share squares"),
    "tier": (pa.string(), "easy to 10 moves, medium to 20, hard to 30, then expert"),
    "canonical": (pa.string(), "The board's mirror image, or the board, that sorts first"),
    "split": (pa.string(), "The split that the row is in"),
    "search_effort": (pa.int64(), "The nodes that the `flow` search expands on `canonical`"),
    "goal": (pa.string(), "The goal, written as a board"),
    "prompt": (pa.string(), "The rules and the task, as text for a language model"),
}
_ADDED = ("goal", "prompt")

_BOARDS_AT_ONCE = 256  # where a table makes each one quick


def dataset_schema(puzzle: Puzzle, effort: bool, prompts: bool = False) -> pa.Schema:
    wanted = {"search_effort": effort, "prompt": prompts}
    return pa.schema(
        (added if name in _ADDED else pa.field)(name, kind)
        for name, (kind, _) in COLUMNS.items()
        if wanted.get(name, True)
    ).with_metadata({GOAL_KEY: puzzle.goal})


@dataclass(frozen=True)
class Chosen:
    """Both the job's source, and a slice of it."""

    boards: Boards
    lengths: NDArray[np.int64]
    boundaries: Sequence[int] = ()

    @property
    def rows(self) -> int:
        return len(self.boards)

    def slice(self, first: int, end: int) -> "Chosen":
        return Chosen(self.boards[first:end], self.lengths[first:end])

    def read(self) -> "Chosen":
        return self


class LabelJob(Job):
    max_rows = 20_000

    def __init__(self, puzzle: Puzzle, settings: DatasetSettings, table: Table | None) -> None:
        self._puzzle, self._table, self._splits = puzzle, table, settings.splits()
        self._budget, self._has_effort = settings.max_nodes, settings.effort
        self._is_searching = table is None or settings.effort
        self.schema = dataset_schema(puzzle, settings.effort, settings.prompts)
        self.memory = DEFAULT_MEMORY * self._is_searching

    def prepare(self) -> None:
        if self._is_searching:
            self._flow = Searcher(self._puzzle, SearchSettings("flow", timeout=0))
        if self._table:
            self._solver = Searcher(self._puzzle, SearchSettings("exact"), self._table)
            self._judge = judge_by_table(self._table)
        else:
            self._solver, self._judge = self._flow, judge_by_search(self._flow, self._budget)
        self._label(Chosen(np.array([self._puzzle.goal_board]), np.array([0])))

    def work(self, rows: Chosen, first: int, start_until: float) -> Iterator[Output]:
        step = 1 if self._table is None else _BOARDS_AT_ONCE // (8 if self._has_effort else 1)
        for start in range(0, rows.rows, step):
            if start and time.monotonic() > start_until:
                return
            table = self._label(rows.slice(start, start + step))
            yield Output(len(table), table)

    def _label(self, chosen: Chosen) -> pa.Table:
        puzzle, boards, lengths = self._puzzle, chosen.boards, chosen.lengths
        self._solver.limit(None, None)  # each board was solved within the budget before
        solved = self._solver.solve(boards, lengths.astype(np.int32))
        counts, first_moves = count_solutions(puzzle, boards, lengths, self._judge, self._budget)
        texts = format_boards(puzzle, boards)
        least = row_strings(canonical(puzzle, texts))
        tiers = np.searchsorted(list(TIERS.values()), lengths, side="right") - 1
        columns = {
            "board": row_strings(texts),
            "length": solved.length,
            "moves": strings(solved.move_offsets, solved.move_text),
            "optimal_solutions": pa.array(counts, mask=counts == UNKNOWN),
            "optimal_first_moves": [moves and self._named(moves) for moves in first_moves],
            "misplaced": estimates("misplaced", puzzle, boards),
            "flow_estimate": estimates("flow", puzzle, boards),
            "tier": pa.array(list(TIERS)).take(tiers),
            "canonical": least,
            "split": self._splits.assign(least.to_pylist()),
            "goal": pa.repeat(puzzle.goal, len(boards)),
        }
        if "prompt" in self.schema.names:
            columns["prompt"] = [prompt_for(puzzle, text) for text in columns["board"].to_pylist()]
        if self._has_effort:
            columns["search_effort"] = self._effort(least)
        return pa.table(columns, schema=self.schema)

    def _named(self, moves: list[int]) -> list[str]:
        name = self._puzzle.square_name
        return sorted(name(source) + name(target) for source, target in map(ends_of, moves))

    def _effort(self, texts: pa.Array) -> pa.Array:
        self._flow.limit(None, self._budget)
        results = self._flow.solve(decode_boards(self._puzzle, texts).boards)
        return pa.array(results.nodes_expanded, mask=results.status != Status.SOLVED)
