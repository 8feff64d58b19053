"""One board searched in many short sittings, by any number of workers at once.

The driver keeps a `SharedBoard`, and hands out `Assignment`s. A worker gives each to
`Searcher.work_on`, and sends back its `Finding`s. The solutions within the lower bound are divided
into *parts*, and the bound is refuted when every part is. A part stays open until a worker says
what is left of it, so a lost worker costs time and nothing else.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from solver.results import Status

Part = tuple[int, ...]
WHOLE: Part = ()


class Assignment(NamedTuple):
    board: tuple[int, int]
    bound: int  # proven
    moves: str | None  # the best solution known
    seed: int  # no two of a board's assignments have the same
    parts: tuple[Part, ...]


class Finding(NamedTuple):
    """All that an assignment has found and cost so far. Each replaces the one before."""

    lower_bound: int | None  # None if there is no solution at all
    moves: str | None  # a solution shorter than the one that was given
    rest: tuple[Part, ...] | None  # what is left of the parts; None until the work has ended
    nodes_by_bound: dict[int, int]
    nodes_generated: int
    seconds: float


class SharedBoard:
    def __init__(
        self,
        board: Sequence[int],
        lower_bound: int,
        moves: str | None,
        max_length: int | None = None,
        saved: Any = None,
    ) -> None:
        """`saved` is what `save` gave, in this version of the search."""
        self._board, self._max_length = (int(board[0]), int(board[1])), max_length
        self.lower_bound: int | None = lower_bound
        self.moves = moves
        self._seeds = saved["seeds"] if saved else 0
        self._running: set[int] = set()

    @property
    def status(self) -> Status:
        """TIMEOUT for as long as there is work to do."""
        if self.lower_bound is None:
            return Status.UNSOLVABLE
        if self.moves is not None and len(self.moves.split()) <= self.lower_bound:
            return Status.SOLVED
        if self._max_length is not None and self.lower_bound > self._max_length:
            return Status.TOO_LONG
        return Status.TIMEOUT

    def save(self) -> Any:
        """As JSON: what the row's columns do not say. Parts that are with workers count as open."""
        return {"seeds": self._seeds}

    def assign(self) -> Assignment:
        """There is always work for one more, until the status is final."""
        assert self.lower_bound is not None
        self._seeds += 1
        self._running.add(self._seeds)
        return Assignment(self._board, self.lower_bound, self.moves, self._seeds, (WHOLE,))

    def is_wanted(self, assignment: Assignment) -> bool:
        """False once others have settled its bound: its worker had better stop."""
        return self.status == Status.TIMEOUT and assignment.bound == self.lower_bound

    def absorb(self, assignment: Assignment, finding: Finding) -> None:
        """Any finding, at any time, even twice or after `release`."""
        if finding.moves and not (
            self.moves and len(self.moves.split()) <= len(finding.moves.split())
        ):
            self.moves = finding.moves
        if finding.lower_bound is None or self.lower_bound is None:
            self.lower_bound = None
        else:
            self.lower_bound = max(self.lower_bound, finding.lower_bound)

    def release(self, assignment: Assignment) -> None:
        """Its worker has ended, well or badly. What it did not report on is handed out again."""
        self._running.discard(assignment.seed)
