"""Solves batches of boards, handing control back often enough for Ctrl-C and checkpoints."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from solver.batch import BatchSearch, StartBounds
from solver.board.geometry import geometry_of, pack_move
from solver.board.playing import board_after, ends_of_moves
from solver.board.puzzle import BLACK, WHITE, BoardError, Boards, Puzzle
from solver.exact.table import Table, load_table
from solver.heuristics import EXACT, make_heuristic, users
from solver.heuristics.exact import solve_exactly
from solver.ida import deepening, reachability
from solver.ida.deepening import NEVER, Iteration
from solver.ida.depth_first import make_plain_search
from solver.ida.transpositions import make_transpositions
from solver.jit import read_only
from solver.parts import Part
from solver.portfolio import (
    Portfolio,
    make_portfolio,
    rest_of_part,
    set_seed,
    take_part,
    with_depths,
)
from solver.results import UNKNOWN, Results, SearchOutcome
from solver.routes.lp_bound import warm_up
from solver.settings import SearchSettings
from solver.sharing import Assignment, Finding

KnownMoves = Sequence[str | None]

_SECONDS_BETWEEN_YIELDS = 0.1
_EXACT_BATCH, _EXACT_BATCH_UNDER_RULES = 1 << 16, 1 << 11
_FIRST_MAX_DEPTH = 126
_ENDS_OF_ASSIGNMENT = deepening.DONE, deepening.NEEDS_PART, deepening.NEEDS_NODES


class Searcher:
    """Making one loads code and tables, so that no board's clock pays for them. Not for threads."""

    def __init__(
        self, puzzle: Puzzle, settings: SearchSettings, table: Table | None = None
    ) -> None:
        self.settings = settings
        self.current: str | None = None  # how far the board in hand has got
        self.unfinished: Results | None = None  # its row, were the time up now
        self.limit(settings.max_length, settings.max_nodes)
        self._seen = make_transpositions(0)
        self._search: Iteration | None = None
        self._max_depth = 0
        self.retarget(puzzle, table)
        self.solve(np.array([puzzle.goal_board]))
        if self._lp_at() < NEVER:
            warm_up()

    def retarget(self, puzzle: Puzzle, table: Table | None = None) -> None:
        """Turns to another goal, with the same transposition table."""
        self.puzzle, self.heuristic = puzzle, self.settings.heuristic_for(puzzle)
        self._shared: BatchSearch | None = None  # the last assignment's, which the next may resume
        if self.heuristic == EXACT:
            self._table = table or load_table(puzzle)
            return
        if not len(self._seen.entries):
            self._seen = make_transpositions(self.settings.memory)
        if isinstance(self._search, Portfolio) and self._max_depth == _FIRST_MAX_DEPTH:
            self._search = self._search._replace(geometry=geometry_of(puzzle))
        else:
            self._allocate(_FIRST_MAX_DEPTH)
        if reachability.may_be_unreachable(puzzle):
            reachability.visit_reachable(geometry_of(puzzle), *puzzle.goal_board, 1, 1.0)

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
            bounds = np.zeros(len(boards)) if start_bounds is None else start_bounds
            if estimate := self.settings.estimate:
                lengths = np.array(list(map(len, known.values())), np.int64)
                users.check_boards(estimate, self.puzzle, boards[list(known)], lengths)
            packed = {row: self._packed(moves) for row, moves in known.items()}
            pieces = self._deepen(self._begin(boards, bounds, packed), start_until)
        for results in pieces:
            rows = range(done, done := done + len(results))
            yield results.or_known([known.get(row) for row in rows]) if known else results

    def work_on(self, assignment: Assignment, seconds: float) -> Iterator[Finding]:
        """Yields about ten times a second, and last a finding that says what is left."""
        began, batch = time.monotonic(), self._open(assignment)
        outcome, portfolio = batch.outcomes[0], cast(Portfolio, self._search)
        has_part = False
        if row := batch.unfinished():
            if assignment.moves:
                batch.learn(self._packed(assignment.moves.split()))
            if isinstance(self._search, Portfolio) and outcome.lower_bound == assignment.bound:
                take_part(portfolio, assignment.part)
                has_part = assignment.part is not None
        nodes_before = row and _nodes_by_bound(row)
        nodes_before = nodes_before or Counter({outcome.lower_bound: outcome.nodes_expanded})
        generated_before = int(outcome.nodes_generated)
        batch.progress.max_nodes = min(int(outcome.nodes_expanded) + self._max_nodes, NEVER)
        while True:
            left = began + seconds - time.monotonic()
            need = self._step(batch, min(left, _SECONDS_BETWEEN_YIELDS)) if row else deepening.DONE
            row, spent = batch.unfinished() or batch.finished(), time.monotonic() - began
            is_stale = has_part and outcome.lower_bound != assignment.bound
            has_ended = need in _ENDS_OF_ASSIGNMENT or spent >= seconds
            rest: tuple[Part, ...] | None = None
            if has_part and has_ended and not is_stale:
                is_done = need == deepening.NEEDS_PART
                rest = () if is_done else (rest_of_part(cast(Portfolio, self._search)),)
            yield Finding(
                None if outcome.lower_bound == UNKNOWN else int(outcome.lower_bound),
                None if outcome.upper_bound == UNKNOWN else row.moves(0),
                rest,
                dict(_nodes_by_bound(row) - nodes_before),
                int(outcome.nodes_generated) - generated_before,
                spent,
            )
            if has_ended or is_stale:
                return

    def _open(self, assignment: Assignment) -> BatchSearch:
        """The search that the last assignment left, if that is on the same board and bound."""
        batch = self._shared
        if (
            batch
            and batch.unfinished()
            and tuple(batch.boards[0]) == assignment.board
            and batch.outcomes[0].lower_bound == assignment.bound
        ):
            return batch
        self._shared = batch = self._begin(
            read_only([assignment.board], np.int64), [assignment.bound], {}
        )
        batch.outcomes[0].nodes_expanded = assignment.nodes  # the searches' turns depend on it
        batch.progress.pauses_on_opening = batch.progress.pauses_at_max_nodes = True
        self._step(batch, math.inf)
        if isinstance(self._search, Portfolio):
            set_seed(self._search, assignment.seed)
        return batch

    def _packed(self, moves: Sequence[str]) -> list[int]:
        return [pack_move(*ends) for ends in ends_of_moves(self.puzzle, moves)]

    def _solutions_among(self, boards: Boards, known_moves: KnownMoves) -> dict[int, list[str]]:
        solutions: dict[int, list[str]] = {}
        for row, text in enumerate(known_moves):
            if moves := (text or "").lower().split():
                with suppress(BoardError):
                    end = board_after(
                        self.puzzle, int(boards[row, WHITE]), int(boards[row, BLACK]), moves
                    )
                    solutions |= {row: moves} if end == self.puzzle.goal_board else {}
        return solutions

    def _walk(self, boards: Boards, start_until: float) -> Iterator[Results]:
        size = _EXACT_BATCH_UNDER_RULES if self.puzzle.has_rules else _EXACT_BATCH
        for start in range(0, len(boards), size):
            if start and time.monotonic() > start_until:
                return
            batch = boards[start : start + size]
            yield solve_exactly(self._table, batch, self._max_length, self._max_nodes)

    def _allocate(self, max_depth: int) -> None:
        puzzle, settings, depths = self.puzzle, self.settings, max_depth + 2
        self._max_depth = max_depth
        if isinstance(self._search, Portfolio) and max_depth > _FIRST_MAX_DEPTH:
            self._search = with_depths(self._search, depths)
        elif self.heuristic == "flow" and settings.pruning != "none":
            self._search = make_portfolio(geometry_of(puzzle), settings.pruning, self._seen, depths)
        elif settings.estimate:
            self._own, self._users_code = users.make(settings.estimate, puzzle, depths)
            self._search = make_plain_search(
                geometry_of(puzzle), self._own, self._seen, depths, users.NODES_BETWEEN_CLOCKS
            )
        else:
            heuristic = make_heuristic(self.heuristic, puzzle, depths)
            self._search = make_plain_search(geometry_of(puzzle), heuristic, self._seen, depths)

    def _begin(self, boards: Boards, bounds: ArrayLike, known: dict[int, list[int]]) -> BatchSearch:
        batch, self._shared = (
            BatchSearch(self.puzzle, boards, read_only(bounds, np.int32), known),
            None,
        )
        batch.progress.max_length = self._max_length
        batch.use(cast(Iteration, self._search), self._max_depth, self._lp_at())
        return batch

    def _deepen(self, batch: BatchSearch, start_until: float) -> Iterator[Results]:
        progress, need = batch.progress, deepening.TIME_TO_REPORT
        progress.timeout, progress.max_nodes = self.settings.timeout or math.inf, self._max_nodes
        while need != deepening.DONE:
            need = self._step(batch, _SECONDS_BETWEEN_YIELDS, start_until)
            self.unfinished = batch.unfinished()
            self.current = None
            if self.unfinished:
                self.current = _describe(batch.outcomes[progress.row], progress.shortest)
            yield batch.finished()

    def _step(self, batch: BatchSearch, seconds: float, start_until: float = math.inf) -> int:
        need = batch.step(seconds, start_until)
        if estimate := self.settings.estimate:
            rows = slice(batch.reported, batch.progress.row)
            solved = batch.boards[rows], batch.outcomes["upper_bound"][rows], batch.moves
            users.check_search(estimate, self.puzzle, self._own, *solved)
        if need == deepening.NEEDS_DEPTH:
            self._allocate(2 * int(batch.outcomes[batch.progress.row].lower_bound))
            batch.use(cast(Iteration, self._search), self._max_depth, self._lp_at())
        return need

    def _lp_at(self) -> int:
        if self.settings.pruning == "all" and isinstance(self._search, Portfolio):
            return self._search.tuning.lp_at
        return NEVER


def _nodes_by_bound(row: Results) -> Counter[int]:
    counts = enumerate([] if row.bound_nodes is None else row.bound_nodes.tolist())
    return Counter({int(row.start_bound[0]) + 2 * at: nodes for at, nodes in counts})


def _describe(outcome: SearchOutcome, shortest: int) -> str:
    low = outcome.lower_bound
    bounds = f"at least {low}" if shortest == NEVER else f"{low} to {shortest}"
    return f"{bounds} moves, {outcome.nodes_expanded:,} nodes"
