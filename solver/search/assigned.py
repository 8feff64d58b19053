"""A worker's side of `sharing`: the search of one board, an assignment at a time."""

import math
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np

from solver.ida import deepening
from solver.jit import read_only
from solver.search.batch import SECONDS_BETWEEN_YIELDS, BatchSearch, Workspace
from solver.sharing import Assignment, Finding, Share, by_bound

_ENDS = deepening.DONE, deepening.NEEDS_SHARE, deepening.NEEDS_NODES


class AssignedSearch(BatchSearch):
    """It keeps what it has learnt for the next assignment on the same board and bound."""

    def __init__(self, workspace: Workspace, assignment: Assignment, max_length: int) -> None:
        super().__init__(workspace, read_only([assignment.board], np.int64), [assignment.bound], {})
        self._board, self._outcome = assignment.board, self._outcomes[0]
        self._outcome.nodes_expanded = assignment.nodes  # the searches' turns depend on it
        self.progress.max_length = max_length
        self.progress.pauses_on_opening = self.progress.pauses_at_max_nodes = True
        self.step(math.inf)
        if workspace.portfolio:  # so that two workers on one board do not do the same
            workspace.portfolio.common.board.seed = assignment.seed

    def can_resume(self, assignment: Assignment) -> bool:
        its = assignment.board, assignment.bound
        return self.is_open and its == (self._board, self._outcome.lower_bound)

    def run(self, assignment: Assignment, seconds: float, max_nodes: int) -> Iterator[Finding]:
        began, outcome, has_share = time.monotonic(), self._outcome, self._take(assignment)
        nodes_before = by_bound(before.row(0)) if (before := self.unfinished()) else None
        nodes_before = nodes_before or Counter({outcome.lower_bound: outcome.nodes_expanded})
        generated_before = int(outcome.nodes_generated)
        self.progress.max_nodes = min(int(outcome.nodes_expanded) + max_nodes, deepening.NEVER)
        while True:
            step = min(began + seconds - time.monotonic(), SECONDS_BETWEEN_YIELDS)
            need = self.step(step) if self.is_open else deepening.DONE
            row, spent = (self.unfinished() or self.finished()).row(0), time.monotonic() - began
            is_stale = has_share and outcome.lower_bound != assignment.bound
            has_ended = need in _ENDS or spent >= seconds
            yield Finding(
                row["lower_bound"],
                row["best_moves"] or row["moves"],
                self._rest(need) if has_share and not is_stale else None,
                dict(by_bound(row) - nodes_before),
                row["nodes_generated"] - generated_before,
                spent,
            )
            if has_ended or is_stale:
                return

    def _take(self, assignment: Assignment) -> bool:
        """Returns whether the search is now confined to the assignment's share."""
        if self.is_open and assignment.moves:
            self._learn(assignment.moves.split())
        portfolio = self._workspace.portfolio
        if not (portfolio and self.can_resume(assignment)):
            return False
        portfolio.take_share(assignment.share)
        return True

    def _rest(self, need: int) -> tuple[Share, ...]:
        portfolio = self._workspace.portfolio
        return (portfolio.rest_of_share(),) if portfolio and need != deepening.NEEDS_SHARE else ()
