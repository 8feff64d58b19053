"""Solves batches of boards, handing control back often enough for Ctrl-C and checkpoints."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import geometry_of
from solver.board.playing import board_after
from solver.board.puzzle import BLACK, WHITE, BoardError, Boards, Puzzle
from solver.exact.table import Table, load_table
from solver.heuristics import EXACT, make_heuristic, users
from solver.heuristics.exact import solve_exactly
from solver.ida import deepening, reachability
from solver.ida.deepening import NEVER, BoardBatch, DeepeningState, Iteration
from solver.ida.depth_first import make_plain_search
from solver.ida.transpositions import make_transpositions
from solver.jit import read_only
from solver.portfolio import Portfolio, make_portfolio
from solver.results import UNKNOWN, Results, SearchOutcome, Status
from solver.routes.lp_bound import solve_lp, warm_up
from solver.settings import SearchSettings
from solver.sharing import Assignment, Finding

StartBounds = NDArray[np.int32]
KnownMoves = Sequence[str | None]

_SECONDS_BETWEEN_YIELDS = 0.1
_EXACT_BATCH, _EXACT_BATCH_UNDER_RULES = 1 << 16, 1 << 11
_FIRST_MAX_DEPTH = 126
_MOVES_BETWEEN_YIELDS = 1 << 16


class Searcher:
    """Making one loads code and tables, so that no board's clock pays for them. Not for threads."""

    def __init__(
        self, puzzle: Puzzle, settings: SearchSettings, table: Table | None = None
    ) -> None:
        self.settings = settings
        self.current: str | None = None  # how far the board in hand has got
        self.unfinished: Results | None = None  # its row, were the time up now
        self._timeout = settings.timeout or math.inf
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
            lengths = np.full(len(boards), NEVER)
            lengths[list(known)] = list(map(len, known.values()))
            if estimate := self.settings.estimate:
                users.check_boards(estimate, self.puzzle, boards[list(known)], lengths[list(known)])
            pieces = self._deepen(boards, read_only(bounds, np.int32), lengths, start_until)
        for results in pieces:
            rows = range(done, done := done + len(results))
            yield results.or_known([known.get(row) for row in rows]) if known else results

    def work_on(self, assignment: Assignment, seconds: float) -> Iterator[Finding]:
        """Yields about ten times a second, and last a finding that says what is left."""
        usual, self._timeout = self._timeout, seconds
        boards, bounds = np.array([assignment.board]), np.array([assignment.bound], np.int32)
        try:
            for results in self.stream(boards, bounds, known_moves=[assignment.moves]):
                if row := results or self.unfinished:
                    low, counts = int(row.lower_bound[0]), row.bound_nodes
                    by_bound = enumerate([] if counts is None else counts.tolist())
                    yield Finding(
                        None if low == UNKNOWN else low,
                        row.moves(0) or None,
                        assignment.parts if results else None,
                        {int(row.start_bound[0]) + 2 * at: nodes for at, nodes in by_bound},
                        int(row.nodes_generated[0]),
                        float(row.seconds[0]),
                    )
        finally:
            self._timeout = usual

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
        if self.heuristic == "flow" and settings.pruning != "none":
            self._search = make_portfolio(geometry_of(puzzle), settings.pruning, self._seen, depths)
        elif settings.estimate:
            self._own, self._users_code = users.make(settings.estimate, puzzle, depths)
            self._search = make_plain_search(
                geometry_of(puzzle), self._own, self._seen, depths, users.NODES_BETWEEN_CLOCKS
            )
        else:
            heuristic = make_heuristic(self.heuristic, puzzle, depths)
            self._search = make_plain_search(geometry_of(puzzle), heuristic, self._seen, depths)

    def _deepen(
        self, boards: Boards, bounds: StartBounds, lengths: NDArray[np.int64], start_until: float
    ) -> Iterator[Results]:
        progress = DeepeningState.new()
        progress.timeout = self._timeout
        progress.max_length, progress.max_nodes = self._max_length, self._max_nodes
        progress.first_reachability_at = (
            0 if reachability.may_be_unreachable(self.puzzle) else NEVER
        )
        progress.first_lp_at = self._lp_at()
        outcomes = np.zeros(len(boards), SearchOutcome.dtype).view(np.recarray)
        room = 2 * max(_MOVES_BETWEEN_YIELDS, self._max_depth)
        moves, iteration_nodes = np.empty(room, np.uint16), np.empty(room, np.int64)
        reported, report_at = 0, time.monotonic() + _SECONDS_BETWEEN_YIELDS
        while True:
            progress.max_depth, clock = self._max_depth, time.monotonic()
            batch = BoardBatch(boards, bounds, lengths, outcomes, moves, iteration_nodes)
            need = deepening.deepen(
                cast(Iteration, self._search),
                progress,
                batch,
                report_at - clock,
                start_until - clock,
            )
            row = int(progress.row)
            if need == deepening.NEEDS_REACHABILITY:
                self._check_reachability(progress, boards[row], outcomes[row])
                continue
            if need == deepening.NEEDS_LP:
                self._solve_lp(progress, boards[row], outcomes[row])
                continue
            finished = (
                moves[: progress.moves_written],
                iteration_nodes[: progress.iterations_written],
            )
            results = Results.of(self.puzzle, outcomes[reported:row], *finished)
            if estimate := self.settings.estimate:
                solved = boards[reported:row], results.upper_bound, moves
                users.check_search(estimate, self.puzzle, self._own, *solved)
            is_idle = progress.stage == deepening.UNTOUCHED
            self.current = None if is_idle else _describe(outcomes[row], progress.shortest)
            self.unfinished = None
            if not is_idle:
                in_hand = outcomes[row : row + 1].copy()
                in_hand[0].status = Status.TIMEOUT
                counts = iteration_nodes[progress.iterations_written :][: in_hand[0].iterations]
                its_moves = moves[progress.moves_written :][: max(in_hand[0].upper_bound, 0)]
                self.unfinished = Results.of(self.puzzle, in_hand, its_moves, counts)
            yield results
            if need == deepening.DONE:
                return
            if need == deepening.NEEDS_DEPTH:
                self._allocate(2 * int(outcomes[row].lower_bound))
                room = max(room, 2 * self._max_depth)
                # From the start, as it would have gone had an earlier board grown the stacks.
                outcomes[row].nodes_expanded = outcomes[row].nodes_generated = 0
                progress.stage = deepening.UNTOUCHED
            # The board in hand's lists move to the front.
            moves = np.resize(moves[progress.moves_written :], room)
            iteration_nodes = np.resize(iteration_nodes[progress.iterations_written :], room)
            progress.moves_written = progress.iterations_written = 0
            reported, report_at = row, time.monotonic() + _SECONDS_BETWEEN_YIELDS

    def _check_reachability(
        self, progress: DeepeningState, board: Boards, outcome: SearchOutcome
    ) -> None:
        """The checks grow with the search, so they never cost much more than it has."""
        most = max(reachability.FEWEST_VISITS, 8 * int(progress.reachability_at))
        began = time.monotonic()
        seconds = progress.timeout - outcome.seconds
        verdict = reachability.visit_reachable(
            geometry_of(self.puzzle), board[0], board[1], most, seconds
        )
        outcome.seconds += time.monotonic() - began
        may_grow = verdict == reachability.UNDECIDED and most < reachability.MOST_VISITS
        progress.reachability_at = most if may_grow else NEVER
        if verdict == reachability.UNREACHABLE:
            progress.stage = deepening.UNREACHABLE

    def _lp_at(self) -> int:
        if self.settings.pruning == "all" and isinstance(self._search, Portfolio):
            return self._search.tuning.lp_at
        return NEVER

    def _solve_lp(self, progress: DeepeningState, board: Boards, outcome: SearchOutcome) -> None:
        search, began = cast(Portfolio, self._search), time.monotonic()
        seconds = progress.timeout - outcome.seconds
        solve_lp(search.prover.jump_bounds, search.geometry, board[WHITE], board[BLACK], seconds)
        outcome.seconds += time.monotonic() - began
        progress.lp_at = NEVER


def _describe(outcome: SearchOutcome, shortest: int) -> str:
    low = outcome.lower_bound
    bounds = f"at least {low}" if shortest == NEVER else f"{low} to {shortest}"
    return f"{bounds} moves, {outcome.nodes_expanded:,} nodes"
