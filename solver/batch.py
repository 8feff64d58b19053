"""IDA* on one batch of boards: runs the compiled loop, and does for it what only Python can."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import geometry_of
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.ida import deepening, reachability
from solver.ida.deepening import NEVER, BoardBatch, DeepeningState, Iteration
from solver.portfolio import Portfolio, polish_from
from solver.results import Results, SearchOutcome, Status
from solver.routes.lp_bound import solve_lp

StartBounds = NDArray[np.int32]

_MOVES_BETWEEN_STEPS = 1 << 16


class BatchSearch:
    """The caller sets the limits in `progress`, and gives it a search by `use`."""

    def __init__(
        self,
        puzzle: Puzzle,
        boards: Boards,
        bounds: StartBounds,
        known: Mapping[int, Sequence[int]],
    ) -> None:
        """`known` has solutions by row, as packed moves."""
        self._puzzle, self.boards, self._bounds, self._known = puzzle, boards, bounds, known
        self._known_lengths = np.full(len(boards), NEVER)
        self._known_lengths[list(known)] = list(map(len, known.values()))
        self.outcomes = np.zeros(len(boards), SearchOutcome.dtype).view(np.recarray)
        self.moves, self._iteration_nodes = np.empty(0, np.uint16), np.empty(0, np.int64)
        self.progress = DeepeningState.new()
        self.progress.timeout, self.progress.pauses_on_opening = math.inf, bool(known)
        self.progress.first_reachability_at = (
            0 if reachability.may_be_unreachable(puzzle) else NEVER
        )
        self.reported = 0  # rows

    def use(self, search: Iteration, max_depth: int, lp_at: int) -> None:
        self._search, self.progress.max_depth, self.progress.first_lp_at = search, max_depth, lp_at
        self._room = 2 * max(_MOVES_BETWEEN_STEPS, max_depth)

    def step(self, seconds: float, start_until: float = math.inf) -> int:
        """Searches for about so long. Returns why it stopped, as `deepen` does."""
        progress, stop_at = self.progress, time.monotonic() + seconds
        if progress.iterations_written or len(self.moves) < self._room:
            # The lists of the board in hand move to the front.
            self.moves = np.resize(self.moves[progress.moves_written :], self._room)
            self._iteration_nodes = np.resize(
                self._iteration_nodes[progress.iterations_written :], self._room
            )
            progress.moves_written = progress.iterations_written = 0
        lists = self.outcomes, self.moves, self._iteration_nodes
        batch = BoardBatch(self.boards, self._bounds, self._known_lengths, *lists)
        self.reported = int(progress.row)
        while True:
            clock = time.monotonic()
            need = deepening.deepen(
                self._search, progress, batch, stop_at - clock, start_until - clock
            )
            if need == deepening.NEEDS_REACHABILITY:
                self._check_reachability()
            elif need == deepening.NEEDS_LP:
                self._solve_lp()
            elif need != deepening.OPENED or not self._known:
                return need
            elif moves := self._known.get(int(progress.row)):
                self.learn(moves)

    def learn(self, moves: Sequence[int]) -> None:
        """Of a solution to the board in hand."""
        if len(moves) <= self.progress.shortest:
            self.progress.shortest, self.progress.reachability_at = len(moves), NEVER
            if isinstance(self._search, Portfolio):
                polish_from(self._search, moves)

    def finished(self) -> Results:
        """The rows that the last step has finished."""
        progress = self.progress
        return Results.of(
            self._puzzle,
            self.outcomes[self.reported : progress.row],
            self.moves[: progress.moves_written],
            self._iteration_nodes[: progress.iterations_written],
        )

    def unfinished(self) -> Results | None:
        """The row of the board in hand, were its time up now."""
        progress = self.progress
        if progress.stage == deepening.UNTOUCHED:
            return None
        outcomes = self.outcomes[progress.row : progress.row + 1].copy()
        outcomes[0].status = Status.TIMEOUT
        return Results.of(
            self._puzzle,
            outcomes,
            self.moves[progress.moves_written :][: max(outcomes[0].upper_bound, 0)],
            self._iteration_nodes[progress.iterations_written :][: outcomes[0].iterations],
        )

    def _check_reachability(self) -> None:
        """The checks grow with the search, so they never cost much more than it has."""
        progress, began = self.progress, time.monotonic()
        board, outcome = self.boards[progress.row], self.outcomes[progress.row]
        most = max(reachability.FEWEST_VISITS, 8 * int(progress.reachability_at))
        seconds = progress.timeout - outcome.seconds
        verdict = reachability.visit_reachable(
            geometry_of(self._puzzle), board[WHITE], board[BLACK], most, seconds
        )
        outcome.seconds += time.monotonic() - began
        may_grow = verdict == reachability.UNDECIDED and most < reachability.MOST_VISITS
        progress.reachability_at = most if may_grow else NEVER
        if verdict == reachability.UNREACHABLE:
            progress.stage = deepening.UNREACHABLE

    def _solve_lp(self) -> None:
        progress, search, began = self.progress, cast(Portfolio, self._search), time.monotonic()
        board, outcome = self.boards[progress.row], self.outcomes[progress.row]
        seconds = progress.timeout - outcome.seconds
        solve_lp(search.jump_bounds, search.geometry, board[WHITE], board[BLACK], seconds)
        outcome.seconds += time.monotonic() - began
        progress.lp_at = NEVER
