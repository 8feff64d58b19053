"""A row that is still unproven under a time limit: its search, what that has cost, and its caps."""

import math
from typing import Any

from pipeline.commands.solve.checkpoints import SavedRow
from pipeline.commands.solve.job import SearchRequest
from pipeline.execution.attempts import MOST_CRASHES, History, Setback, Suspicion
from pipeline.execution.job import GiveUp
from solver.board.puzzle import Puzzle
from solver.results import Results, Status
from solver.settings import SearchSettings
from solver.sharing import Finding, SharedBoard, by_bound

_LEAST_SECONDS = 0.01  # so that the gap counts even before any search
_GREATEST_HANDICAP = 4
_MOST_OVERRUNS = 3


def priority(seconds: float, lower: int | None, upper: int | None, max_length: int | None) -> float:
    """The board with the lowest is the likeliest to be proven by another second of search.

    A board that has resisted for long will probably go on resisting, and so will one that has
    several bounds left to refute. One without any solution is not held back: it needs one.
    """
    bounds_left = 1
    if upper is not None and lower is not None:
        last = upper - 2 if max_length is None else min(upper - 2, max_length)
        bounds_left = max((last - lower) // 2 + 1, 1)
    return max(seconds, _LEAST_SECONDS) * min(bounds_left, _GREATEST_HANDICAP)


def _spent(finding: Finding) -> float:
    return finding.seconds + finding.confirm_seconds


class OpenBoard:
    """Its statistics count every finding once, including those of workers that were lost."""

    def __init__(self, saved: SavedRow, goal: Puzzle, limits: SearchSettings) -> None:
        values, self.row, self._goal, self._limits = saved.values, saved.row, goal, limits
        self._board, self._heuristic = values["board"], values["heuristic"]
        self._estimate, bound = values["initial_estimate"], values["lower_bound"]
        # A saved search may come from another run, so it names what it is about.
        is_its = saved.state is not None and saved.state["of"] == self._subject(bound)
        self._search = SharedBoard(
            goal.parse(self._board),
            bound,
            values["best_moves"],
            limits.max_length,
            saved.state["search"] if is_its else None,
        )
        self._nodes = by_bound(values)
        self._generated: int = values["nodes_generated"] or 0
        self._search_seconds: float = values["seconds"] or 0.0
        self.seconds = self._search_seconds  # with those of confirming, which its row leaves out
        self.can_share = self._heuristic == "flow" and limits.pruning != "none"
        self.history = History()  # since a search of it last ended well
        self.give_up: GiveUp | None = None
        self.counted_as = "timeout"  # its status in the totals
        self.requests: dict[int, SearchRequest] = {}  # under way, by attempt
        self._findings: dict[int, Finding] = {}  # the latest of each

    @property
    def status(self) -> str:
        status = self._search.status
        if status == Status.TIMEOUT and self.give_up:
            return self.give_up.status
        max_nodes = self._limits.max_nodes
        if status == Status.TIMEOUT and max_nodes is not None and self._nodes.total() >= max_nodes:
            status = Status.NODE_LIMIT
        return status.name.lower()

    @property
    def wants_worker(self) -> bool:
        if self.status != "timeout" or self.give_up or not self._search.has_share:
            return False
        if self.requests and not self.can_share:
            return False
        return self._spare_seconds() > 0 and self._spare_nodes() > 0

    @property
    def priority(self) -> float:
        bounds = self._search.lower_bound, self._search.upper_bound
        return priority(self.seconds, *bounds, self._limits.max_length)

    def assign(self, attempt: int, seconds: float, sharers: int) -> SearchRequest:
        """Within the caps, of which `sharers` workers must each be able to get some."""
        nodes = self._limits.max_nodes
        if nodes is not None:
            nodes = int(min(self._spare_nodes(), math.ceil(nodes / sharers)))
        seconds = min(seconds, self._spare_seconds())
        assignment = self._search.assign(sharers, self._nodes.total())
        self.requests[attempt] = SearchRequest(self._goal, assignment, seconds, nodes)
        self._findings[attempt] = Finding(None, None, None, {}, 0, 0.0)
        return self.requests[attempt]

    def absorb(self, attempt: int, finding: Finding) -> None:
        self._search.absorb(self.requests[attempt].assignment, finding)
        before, self._findings[attempt] = self._findings[attempt], finding
        self._nodes.update(finding.nodes_by_bound)
        self._nodes.subtract(before.nodes_by_bound)
        self._generated += finding.nodes_generated - before.nodes_generated
        self._search_seconds += finding.seconds - before.seconds
        self.seconds += _spent(finding) - _spent(before)

    def release(self, attempt: int, setback: Setback | None) -> None:
        """A lost share goes to another worker. The board is to blame only if that keeps failing.

        Each attempt adds to the history that it began with, so workers lost together count once.
        """
        self._search.release(self.requests.pop(attempt).assignment)
        del self._findings[attempt]
        self.history = setback.history if setback else History()
        if not setback or self.give_up:
            return
        if setback.suspicion is Suspicion.OVERRUN and self.history.overruns >= _MOST_OVERRUNS:
            self.give_up = GiveUp("timeout", setback.message)
        elif setback.suspicion is Suspicion.CRASH and len(self.history.crashes) >= MOST_CRASHES:
            self.give_up = GiveUp("error", setback.crash_message)

    def saved(self) -> SavedRow:
        status, lower, give_up = self.status, self._search.lower_bound, self.give_up
        results = Results.of_one(
            self._search.status,
            lower,
            self._search.moves,
            self._nodes,
            initial_estimate=self._estimate,
            nodes_generated=self._generated,
            seconds=self._search_seconds,
        )
        message = give_up.message if give_up and status == "error" else None
        values = results.row(0) | {"status": status, "heuristic": self._heuristic}
        values["message"] = message
        if not self.can_share or self._search.status != Status.TIMEOUT:
            return SavedRow(self.row, values)
        return SavedRow(
            self.row, values, {"of": self._subject(lower), "search": self._search.save()}
        )

    def _subject(self, bound: int | None) -> list[Any]:
        return [self._board, self._goal.goal, bound, self._limits.pruning]

    def _spare_seconds(self) -> float:
        """What is neither spent nor promised to a worker."""
        if not self._limits.timeout:
            return math.inf
        promised = sum(
            max(request.seconds - _spent(self._findings[attempt]), 0)
            for attempt, request in self.requests.items()
        )
        return self._limits.timeout - self.seconds - promised

    def _spare_nodes(self) -> float:
        if self._limits.max_nodes is None:
            return math.inf
        promised = sum(
            max((request.max_nodes or 0) - sum(self._findings[attempt].nodes_by_bound.values()), 0)
            for attempt, request in self.requests.items()
        )
        return self._limits.max_nodes - self._nodes.total() - promised
