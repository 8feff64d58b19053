"""IDA* on one batch of boards: runs the compiled loop, and does for it what only Python can."""

import math
import time
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from solver.board.geometry import geometry_of, pack_move
from solver.board.playing import ends_of_moves
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle
from solver.heuristics import make_heuristic, users
from solver.ida import deepening, reachability
from solver.ida.deepening import NEVER, BoardBatch, DeepeningState, Iteration
from solver.ida.depth_first import make_plain_search
from solver.ida.transpositions import make_transpositions
from solver.jit import read_only
from solver.results import Results, SearchOutcome, Status
from solver.routes.lp_bound import solve_lp, warm_up
from solver.search.portfolio import Portfolio, make_portfolio
from solver.settings import SearchSettings

SECONDS_BETWEEN_YIELDS = 0.1
_FIRST_MAX_DEPTH = 126
_MOVES_BETWEEN_STEPS = 1 << 16


class Workspace:
    """What outlasts a batch: the compiled search, its stacks and its transposition table."""

    search: Iteration
    portfolio: Portfolio | None = None  # the search again, if it is one

    def __init__(self, puzzle: Puzzle, settings: SearchSettings) -> None:
        self._heuristic, self._pruning = settings.heuristic_for(puzzle), settings.pruning
        self.estimate, self._seen = settings.estimate, make_transpositions(settings.memory)
        self.max_depth, self.lp_at = 0, NEVER
        self.retarget(puzzle)
        if self._pruning == "all" and self.portfolio:
            self.lp_at = self.portfolio.common.tuning.lp_at

    def load_lp(self) -> None:
        """Few boards need it, so it waits for the first of them, and is off that board's clock."""
        if self.lp_at != NEVER:
            warm_up()

    def retarget(self, puzzle: Puzzle) -> None:
        self.puzzle, geometry = puzzle, geometry_of(puzzle)
        if self.max_depth == _FIRST_MAX_DEPTH and self.portfolio:
            self.search = self.portfolio = self.portfolio.retargeted(geometry)
        else:
            self.allocate(_FIRST_MAX_DEPTH)
        if reachability.may_be_unreachable(puzzle):  # loads the code before any board's clock runs
            reachability.visit_reachable(geometry, *puzzle.goal_board, 1, 1.0)

    def allocate(self, max_depth: int) -> None:
        puzzle, geometry, depths = self.puzzle, geometry_of(self.puzzle), max_depth + 2
        self.max_depth = max_depth
        if max_depth > _FIRST_MAX_DEPTH and self.portfolio:
            self.search = self.portfolio = self.portfolio.with_depths(depths)
        elif self._heuristic == "flow" and self._pruning != "none":
            self.search = self.portfolio = make_portfolio(
                geometry, self._pruning, self._seen, depths
            )
        elif self.estimate:
            self.users_heuristic, self._users_code = users.make(self.estimate, puzzle, depths)
            self.search = make_plain_search(
                geometry, self.users_heuristic, self._seen, depths, users.NODES_BETWEEN_CLOCKS
            )
        else:
            heuristic = make_heuristic(self._heuristic, puzzle, depths)
            self.search = make_plain_search(geometry, heuristic, self._seen, depths)


class BatchSearch:
    """The caller sets the limits in `progress`, and then calls `step` until that says DONE."""

    def __init__(
        self,
        workspace: Workspace,
        boards: Boards,
        start_bounds: ArrayLike,
        known: Mapping[int, Sequence[str]],
    ) -> None:
        """`known` has solutions by row."""
        self._workspace, self._puzzle, self._known = workspace, workspace.puzzle, known
        self._boards, self._bounds = boards, read_only(start_bounds, np.int32)
        self._known_lengths = np.full(len(boards), NEVER)
        self._known_lengths[list(known)] = list(map(len, known.values()))
        self._outcomes = np.zeros(len(boards), SearchOutcome.dtype).view(np.recarray)
        self._moves, self._iteration_nodes = np.empty(0, np.uint16), np.empty(0, np.int64)
        self._reported = 0  # rows
        self.progress = progress = DeepeningState.new()
        progress.timeout, progress.pauses_on_opening = math.inf, bool(known)
        progress.max_depth, progress.first_lp_at = workspace.max_depth, workspace.lp_at
        may_be_unreachable = reachability.may_be_unreachable(self._puzzle)
        progress.first_reachability_at = 0 if may_be_unreachable else NEVER
        if workspace.estimate:
            lengths = self._known_lengths[list(known)]
            users.check_boards(workspace.estimate, self._puzzle, boards[list(known)], lengths)

    @property
    def is_open(self) -> bool:
        """Whether there is a board in hand."""
        return bool(self.progress.stage != deepening.UNTOUCHED)

    def step(self, seconds: float, start_until: float = math.inf) -> int:
        """Searches for about so long. Returns why it stopped, as `deepen` does."""
        workspace, progress = self._workspace, self.progress
        self._reported = int(progress.row)
        need = self._deepen(time.monotonic() + seconds, start_until)
        if estimate := workspace.estimate:
            rows = slice(self._reported, progress.row)
            solved = self._boards[rows], self._outcomes["upper_bound"][rows], self._moves
            users.check_search(estimate, self._puzzle, workspace.users_heuristic, *solved)
        if need == deepening.NEEDS_DEPTH:
            workspace.allocate(2 * int(self._outcomes[progress.row].lower_bound))
            progress.max_depth = workspace.max_depth
        return need

    def finished(self) -> Results:
        """The rows that the last step has finished."""
        progress = self.progress
        return Results.of(
            self._puzzle,
            self._outcomes[self._reported : progress.row],
            self._moves[: progress.moves_written],
            self._iteration_nodes[: progress.iterations_written],
        )

    def unfinished(self) -> Results | None:
        """The row of the board in hand, were its time up now."""
        if not self.is_open:
            return None
        progress = self.progress
        outcomes = self._outcomes[progress.row : progress.row + 1].copy()
        outcomes[0].status = Status.TIMEOUT
        return Results.of(
            self._puzzle,
            outcomes,
            self._moves[progress.moves_written :][: max(outcomes[0].upper_bound, 0)],
            self._iteration_nodes[progress.iterations_written :][: outcomes[0].iterations],
        )

    def describe(self) -> str | None:
        """How far the board in hand has got."""
        if not self.is_open:
            return None
        outcome, shortest = self._outcomes[self.progress.row], self.progress.shortest
        low = outcome.lower_bound
        bounds = f"at least {low}" if shortest == NEVER else f"{low} to {shortest}"
        return f"{bounds} moves, {outcome.nodes_expanded:,} nodes"

    def _deepen(self, stop_at: float, start_until: float) -> int:
        progress, search = self.progress, self._workspace.search
        room = 2 * max(_MOVES_BETWEEN_STEPS, int(progress.max_depth))
        if progress.iterations_written or len(self._moves) < room:
            # The lists of the board in hand move to the front.
            self._moves = np.resize(self._moves[progress.moves_written :], room)
            nodes = self._iteration_nodes[progress.iterations_written :]
            self._iteration_nodes = np.resize(nodes, room)
            progress.moves_written = progress.iterations_written = 0
        lists = self._outcomes, self._moves, self._iteration_nodes
        batch = BoardBatch(self._boards, self._bounds, self._known_lengths, *lists)
        while True:
            clock = time.monotonic()
            need = deepening.deepen(search, progress, batch, stop_at - clock, start_until - clock)
            if need in (deepening.NEEDS_REACHABILITY, deepening.NEEDS_LP):
                if need == deepening.NEEDS_LP:
                    self._workspace.load_lp()
                aid = self._solve_lp if need == deepening.NEEDS_LP else self._check_reachability
                outcome, began = self._outcomes[progress.row], time.monotonic()
                aid(self._boards[progress.row], progress.timeout - outcome.seconds)
                outcome.seconds += time.monotonic() - began
            elif need != deepening.OPENED or not self._known:
                return need
            elif moves := self._known.get(int(progress.row)):
                self._learn(moves)

    def _learn(self, moves: Sequence[str]) -> None:
        """Of a solution to the board in hand."""
        if len(moves) <= self.progress.shortest:
            self.progress.shortest, self.progress.reachability_at = len(moves), NEVER
            if portfolio := self._workspace.portfolio:
                portfolio.polish_from([pack_move(*e) for e in ends_of_moves(self._puzzle, moves)])

    def _check_reachability(self, board: Boards, seconds: float) -> None:
        """The checks grow with the search, so they never cost much more than it has."""
        progress = self.progress
        most = max(reachability.FEWEST_VISITS, 8 * int(progress.reachability_at))
        verdict = reachability.visit_reachable(
            geometry_of(self._puzzle), board[WHITE], board[BLACK], most, seconds
        )
        may_grow = verdict == reachability.UNDECIDED and most < reachability.MOST_VISITS
        progress.reachability_at = most if may_grow else NEVER
        if verdict == reachability.UNREACHABLE:
            progress.stage = deepening.UNREACHABLE

    def _solve_lp(self, board: Boards, seconds: float) -> None:
        if portfolio := self._workspace.portfolio:
            solve_lp(
                portfolio.common.jump_bounds,
                portfolio.geometry,
                board[WHITE],
                board[BLACK],
                seconds,
            )
        self.progress.lp_at = NEVER
