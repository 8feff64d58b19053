"""A user's estimate may be too high, so `flow` proves each bound again before it is reported."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from solver.board.puzzle import Boards, Puzzle
from solver.heuristics import EstimateError, UserEstimate
from solver.ida.deepening import DONE, NEVER, DeepeningState
from solver.jit import read_only
from solver.results import UNKNOWN, Results, Status
from solver.search.batch import SECONDS_BETWEEN_YIELDS, BatchSearch, Workspace
from solver.settings import SearchSettings
from solver.sharing import Assignment, Finding

MEMORY = 32  # MiB; a table of its own, as sharing one would change the user's counts of nodes
FEWEST_NODES = 1_000_000  # allowed for a board, since a good estimate needs far fewer than `flow`


class _SearchBelow(BatchSearch):
    """Looks for solutions shorter than `claims`. A board is SOLVED once there can be none."""

    def __init__(
        self, workspace: Workspace, boards: Boards, proven: ArrayLike, claims: NDArray[np.int32]
    ) -> None:
        start_bounds = np.where(claims >= np.asarray(proven), proven, 0)
        super().__init__(workspace, read_only(boards, np.int64), start_bounds, {})
        self._known_lengths[:] = np.maximum(claims, 0)
        self.progress.max_length = self.progress.max_nodes = NEVER


class Confirmer:
    """Raises EstimateError for a claim that is false, and lowers one that it cannot prove."""

    def __init__(self, puzzle: Puzzle, estimate: UserEstimate) -> None:
        self._estimate = estimate
        self._workspace = Workspace(puzzle, SearchSettings("flow", MEMORY))
        self.seconds = 0.0  # all that confirming has cost

    def retarget(self, puzzle: Puzzle) -> None:
        self._workspace.retarget(puzzle)

    def rows(
        self,
        boards: Boards,
        proven: ArrayLike,
        claimed: Results,
        limits: DeepeningState,
        start_until: float,
    ) -> Iterator[Results]:
        """The rows of `claimed`, as `Searcher.stream` yields them. Each has the limits anew."""
        search = _SearchBelow(self._workspace, boards, proven, claimed.lower_bound)
        search.progress.timeout = limits.timeout
        search.progress.max_nodes = max(limits.max_nodes, FEWEST_NODES)
        done = 0
        for found in self._steps(search, boards, claimed.lower_bound, start_until):
            yield _as_far_as(found, claimed[done : (done := done + len(found))], limits.max_length)
        self.seconds += claimed.seconds[done:].sum()  # these boards will be searched again

    def findings(
        self, assignment: Assignment, claimed: Iterator[Finding], seconds: float
    ) -> Iterator[Finding]:
        """Those of `Searcher.work_on`, which must confirm them within its `seconds`."""
        end, before, proven = time.monotonic() + seconds, self.seconds, assignment.bound
        for finding in claimed:
            finding = finding._replace(seconds=finding.seconds - (self.seconds - before))
            if (claim := finding.lower_bound) is None or claim <= proven:
                yield finding._replace(confirm_seconds=self.seconds - before)
                continue
            boards, claims = np.array([assignment.board]), np.array([claim], np.int32)
            search = _SearchBelow(self._workspace, boards, [proven], claims)
            search.progress.timeout = end - time.monotonic()
            for found in self._steps(search, boards, claims):
                if row := search.unfinished() or found:
                    is_unsolvable = row.status[0] == Status.UNSOLVABLE
                    proven = claim if is_unsolvable else min(int(row.lower_bound[0]), claim)
                yield finding._replace(lower_bound=proven, confirm_seconds=self.seconds - before)

    def _steps(
        self,
        search: _SearchBelow,
        boards: Boards,
        claims: NDArray[np.int32],
        start_until: float = math.inf,
    ) -> Iterator[Results]:
        need, done = None, 0
        while need != DONE:
            began = time.monotonic()
            need = search.step(SECONDS_BETWEEN_YIELDS, start_until)
            found, in_hand = search.finished(), search.unfinished()
            shortest = np.append(found.upper_bound, in_hand.upper_bound if in_hand else UNKNOWN)
            for row in done + np.flatnonzero(shortest != UNKNOWN):
                if (length := shortest[row - done]) < claims[row]:
                    board = self._workspace.puzzle.format(*boards[row].tolist())
                    what = f"overestimates: it leads to a lower bound of {claims[row]}"
                    remark = f", which can be solved in {length} move(s)"
                    raise EstimateError.on_board(self._estimate, what, board + remark)
            done += len(found)
            self.seconds += time.monotonic() - began
            yield found


def _as_far_as(found: Results, claimed: Results, max_length: int) -> Results:
    """A board on which `found` met a limit is unproven. It keeps its solution and statistics."""
    is_lowered = np.isin(found.status, [Status.TIMEOUT, Status.NODE_LIMIT])
    status = np.where(found.lower_bound > max_length, np.int8(Status.TOO_LONG), found.status)
    return replace(
        claimed,
        status=np.where(is_lowered, status, claimed.status),
        length=np.where(is_lowered, np.int32(UNKNOWN), claimed.length),
        lower_bound=np.where(is_lowered, found.lower_bound, claimed.lower_bound),
    )
