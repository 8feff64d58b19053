"""Solves batches of boards, handing control back often enough for Ctrl-C and checkpoints."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from solver.board.playing import board_after
from solver.board.puzzle import BoardError, Boards, Puzzle
from solver.exact.table import Table, load_table
from solver.exact.walk import solve_exactly
from solver.heuristics import EXACT
from solver.ida.deepening import DONE, NEVER
from solver.jit import read_only
from solver.results import Results
from solver.search.assigned import AssignedSearch
from solver.search.batch import SECONDS_BETWEEN_YIELDS, BatchSearch, Workspace
from solver.search.confirming import Confirmer
from solver.search.portfolio import Counters, Searches
from solver.settings import SearchSettings
from solver.sharing import Assignment, Finding

StartBounds = NDArray[np.int32]
KnownMoves = Sequence[str | None]

_EXACT_BATCH, _EXACT_BATCH_UNDER_RULES = 1 << 16, 1 << 11


class Searcher:
    """Making one loads code and tables, so that no board's clock pays for them. Not for threads."""

    _workspace: Workspace  # made for the first goal that has no table

    def __init__(
        self, puzzle: Puzzle, settings: SearchSettings, table: Table | None = None
    ) -> None:
        self.settings = settings
        self.current: str | None = None  # how far the board in hand has got
        self.unfinished: Results | None = None  # its row, were the time up now
        self._confirmer: Confirmer | None = None
        self._loaded: set[object] = set()  # the kinds of goal whose code is in memory
        self.limit(settings.max_length, settings.max_nodes)
        self.retarget(puzzle, table)

    @property
    def confirm_seconds(self) -> float:
        """All that has gone into confirming a user's estimate. No row counts it."""
        return self._confirmer.seconds if self._confirmer else 0.0

    def retarget(self, puzzle: Puzzle, table: Table | None = None) -> None:
        """Turns to another goal, with the same transposition table."""
        self.puzzle, self.heuristic = puzzle, self.settings.heuristic_for(puzzle)
        self._assigned: AssignedSearch | None = None  # which the next assignment may resume
        if self.heuristic == EXACT:
            self._table = table or load_table(puzzle)
        elif not hasattr(self, "_workspace"):
            self._workspace = Workspace(puzzle, self.settings)
            if self.settings.estimate:
                self._confirmer = Confirmer(puzzle, self.settings.estimate)
        elif self._workspace.puzzle != puzzle:
            self._workspace.retarget(puzzle)
            if self._confirmer:
                self._confirmer.retarget(puzzle)
        if (kind := (self.heuristic, puzzle.rules, puzzle.counts[-1] == 1)) not in self._loaded:
            self.solve(np.array([puzzle.goal_board]))
            self._loaded.add(kind)

    def load_everything(self) -> None:
        """Also the code that only hard boards need, for work that is timed as a whole."""
        if self.heuristic != EXACT:
            self._workspace.load_lp()

    def counters(self) -> dict[str, Counters]:
        """Of each search that takes turns under `flow`, over all the boards so far."""
        portfolio = self._workspace.portfolio
        records = np.asarray(portfolio.counters).view(np.recarray) if portfolio else ()
        return dict(zip(Searches._fields, records, strict=False))

    def limit(self, max_length: int | None, max_nodes: int | None) -> None:
        """Replaces the settings' limits for the batches to come."""
        self._max_length, self._max_nodes = (
            NEVER if most is None else min(int(most), NEVER) for most in (max_length, max_nodes)
        )

    def solve(
        self,
        boards: Boards,
        start_bounds: StartBounds | None = None,
        known_moves: KnownMoves | None = None,
    ) -> Results:
        return Results.concatenate(list(self.stream(boards, start_bounds, math.inf, known_moves)))

    def stream(
        self,
        boards: Boards,
        start_bounds: StartBounds | None = None,
        start_until: float = math.inf,
        known_moves: KnownMoves | None = None,
    ) -> Iterator[Results]:
        """Yields, about ten times a second, the boards finished since the last yield.

        No board but the first is started once `time.monotonic()` passes `start_until`.
        `start_bounds` must be proven lower bounds. A known solution is kept unless it is bettered.
        """
        boards, done = read_only(boards, np.int64), 0
        known = self._solutions_among(boards, known_moves or ())
        if self.heuristic == EXACT:
            pieces = self._walk(boards, start_until)
        else:
            bounds = np.zeros(len(boards), np.int32) if start_bounds is None else start_bounds
            pieces = self._deepen(boards, bounds, known, start_until)
        for results in pieces:
            rows = range(done, done := done + len(results))
            yield results.or_known([known.get(row) for row in rows]) if known else results

    def work_on(self, assignment: Assignment, seconds: float) -> Iterator[Finding]:
        """Yields about ten times a second."""
        if not (self._assigned and self._assigned.can_resume(assignment)):
            self._assigned = AssignedSearch(self._workspace, assignment, self._max_length)
        findings = self._assigned.run(assignment, seconds, self._max_nodes)
        if self._confirmer:
            return self._confirmer.findings(assignment, findings, seconds)
        return findings

    def _solutions_among(self, boards: Boards, known_moves: KnownMoves) -> dict[int, list[str]]:
        solutions: dict[int, list[str]] = {}
        for row, text in enumerate(known_moves):
            if moves := (text or "").lower().split():
                white, black = boards[row].tolist()
                with suppress(BoardError):
                    if board_after(self.puzzle, white, black, moves) == self.puzzle.goal_board:
                        solutions[row] = moves
        return solutions

    def _walk(self, boards: Boards, start_until: float) -> Iterator[Results]:
        size = _EXACT_BATCH_UNDER_RULES if self.puzzle.has_rules else _EXACT_BATCH
        for start in range(0, len(boards), size):
            if start and time.monotonic() > start_until:
                return
            batch = boards[start : start + size]
            yield solve_exactly(self._table, batch, self._max_length, self._max_nodes)

    def _deepen(
        self, boards: Boards, bounds: StartBounds, known: dict[int, list[str]], start_until: float
    ) -> Iterator[Results]:
        batch, done = BatchSearch(self._workspace, boards, bounds, known), 0
        progress, need, self._assigned = batch.progress, None, None  # it shares the workspace
        progress.max_length, progress.max_nodes = self._max_length, self._max_nodes
        progress.timeout = self.settings.timeout or math.inf
        while need != DONE:
            need = batch.step(SECONDS_BETWEEN_YIELDS, start_until)
            finished = batch.finished()
            if not self._confirmer:
                self.current, self.unfinished = batch.describe(), batch.unfinished()
                yield finished
                continue
            self.current = (current := batch.describe()) and f"{current}, unconfirmed"
            rows = slice(done, done + len(finished))
            claims = boards[rows], bounds[rows], finished
            for confirmed in self._confirmer.rows(*claims, progress, start_until):
                done += len(confirmed)
                yield confirmed
            if done < rows.stop:  # the time was up
                return
