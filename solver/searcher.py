"""Solves batches of boards, handing control back often enough for Ctrl-C and checkpoints."""

import math
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import geometry_of
from solver.board.puzzle import Boards, Puzzle
from solver.exact.table import Table, load_table
from solver.heuristics import EXACT, make_heuristic
from solver.heuristics.exact import solve_exactly
from solver.ida import deepening, stranding
from solver.ida.deepening import NEVER, Progress, Search
from solver.ida.descent import make_descent
from solver.ida.transpositions import make_transpositions
from solver.jit import read_only
from solver.results import UNKNOWN, Outcome, Results, Status
from solver.routes.guided import make_guided_descent
from solver.settings import SearchSettings

StartBounds = NDArray[np.int32]

_SECONDS_BETWEEN_YIELDS = 0.1
_EXACT_BATCH = 1 << 16
_FIRST_MAX_DEPTH = 126
_MOVES_BETWEEN_YIELDS = 1 << 16


class Searcher:
    """Making one loads code and tables, so that no board's clock pays for them. Not for threads."""

    def __init__(
        self, puzzle: Puzzle, settings: SearchSettings, table: Table | None = None
    ) -> None:
        self.puzzle, self.settings = puzzle, settings
        self.heuristic = settings.heuristic_for(puzzle)
        self.limit(settings.max_length, settings.max_nodes)
        if self.heuristic == EXACT:
            self._table = table or load_table(puzzle)
        else:
            self._seen = make_transpositions(settings.memory)
            self._allocate(_FIRST_MAX_DEPTH)
            if stranding.may_strand(puzzle):
                stranding.flood(geometry_of(puzzle), *puzzle.goal_board, 1, 1.0)
        self.solve(np.array([puzzle.goal_board]))

    def limit(self, max_length: int | None, max_nodes: int | None) -> None:
        """Replaces the settings' limits for the batches to come."""
        self._max_length, self._max_nodes = (
            NEVER if most is None else min(int(most), NEVER) for most in (max_length, max_nodes)
        )

    def solve(self, boards: Boards, start_bounds: StartBounds | None = None) -> Results:
        return Results.concatenate(list(self.stream(boards, start_bounds)))

    def stream(
        self, boards: Boards, start_bounds: StartBounds | None = None, start_until: float = math.inf
    ) -> Iterator[Results]:
        """Yields, about ten times a second, the boards finished since the last yield.

        No board but the first is started once `time.monotonic()` passes `start_until`.
        `start_bounds` must be proven lower bounds.
        """
        boards = read_only(boards, np.int64)
        if self.heuristic == EXACT:
            return self._walk(boards, start_until)
        bounds = np.zeros(len(boards)) if start_bounds is None else start_bounds
        return self._deepen(boards, read_only(bounds, np.int32), start_until)

    def _walk(self, boards: Boards, start_until: float) -> Iterator[Results]:
        for start in range(0, len(boards), _EXACT_BATCH):
            if start and time.monotonic() > start_until:
                return
            batch = boards[start : start + _EXACT_BATCH]
            yield solve_exactly(self._table, batch, self._max_length, self._max_nodes)

    def _allocate(self, max_depth: int) -> None:
        depths = max_depth + 2
        pruning, has_one_empty = self.settings.pruning, self.puzzle.counts[2] == 1
        self._search: Search
        if self.heuristic == "flow" and pruning != "none" and has_one_empty:
            self._search = make_guided_descent(self.puzzle, pruning, self._seen, depths)
        else:
            heuristic = make_heuristic(self.heuristic, self.puzzle, depths)
            self._search = make_descent(geometry_of(self.puzzle), heuristic, self._seen, depths)
        self._moves = np.empty(2 * max(_MOVES_BETWEEN_YIELDS, max_depth), np.uint16)
        self._max_depth = max_depth

    def _deepen(self, boards: Boards, bounds: StartBounds, start_until: float) -> Iterator[Results]:
        progress = deepening.Progress.new()
        progress.timeout = self.settings.timeout or math.inf
        progress.max_length, progress.max_nodes = self._max_length, self._max_nodes
        progress.first_flood_at = 0 if stranding.may_strand(self.puzzle) else NEVER
        outcomes = np.recarray(len(boards), Outcome.dtype)
        outcomes.fill(0)
        reported, report_at = 0, time.monotonic() + _SECONDS_BETWEEN_YIELDS
        while True:
            progress.max_depth = self._max_depth
            clock = time.monotonic()
            need = deepening.deepen(
                self._search,
                progress,
                boards,
                bounds,
                outcomes,
                self._moves,
                report_at - clock,
                start_until - clock,
            )
            row = int(progress.row)
            if need == deepening.NEEDS_FLOOD:
                self._flood(progress, boards[row], outcomes[row])
                continue
            moves = self._moves[: progress.moves_written]
            yield Results.of(self.puzzle, outcomes[reported:row], moves)
            if need == deepening.DONE:
                return
            if need == deepening.NEEDS_DEPTH:
                self._allocate(2 * int(outcomes[row].lower_bound))
            progress.moves_written = 0
            reported, report_at = row, time.monotonic() + _SECONDS_BETWEEN_YIELDS

    def _flood(self, progress: Progress, board: Boards, outcome: Outcome) -> None:
        """Floods grow with the search, so they never cost much more than it has."""
        most = max(stranding.FIRST_FLOOD, 8 * int(progress.flood_at))
        began = time.monotonic()
        seconds = progress.timeout - outcome.seconds
        verdict = stranding.flood(geometry_of(self.puzzle), board[0], board[1], most, seconds)
        outcome.seconds += time.monotonic() - began
        may_grow = verdict == stranding.UNDECIDED and most < stranding.LARGEST_FLOOD
        progress.flood_at = most if may_grow else NEVER
        if verdict == stranding.STRANDED:
            outcome.status, outcome.lower_bound = Status.UNSOLVABLE, UNKNOWN
            progress.row += 1
            progress.stage = deepening.UNTOUCHED
