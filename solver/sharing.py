"""One board searched in many short assignments, by any number of workers at once.

The driver keeps a `SharedBoard`, and hands out `Assignment`s. A worker gives each to
`Searcher.work_on`, and sends back its `Finding`s. The solutions within the lower bound are divided
into shares, and the bound is refuted when every share is. A share stays open until a worker says
what is left of it, so a lost worker costs time and nothing else.

A *share* of the decision search's tree is the list of decisions that leads to it: a guiding path. A
decision says something of one jump, or denies it. It is *open* while its opposite is still to be
searched. So `A* B C*`, where a star marks the open ones, stands for `A B C`, `A B not-C` and
`not-A`. That is also all that a paused search has left to do.

A worker says on the way what it has left. If another is idle, the driver gives that one the first
open decision, here `not-A`, and need not tell the owner, who would come to it last of all.
"""

import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from solver.results import Status

Share = tuple[int, ...]
WHOLE: Share = ()

# A decision's bits. The lowest nine are the jump: its direction, and then its source.
COLOUR_SHIFT, KIND_SHIFT = 9, 10
DENIED, OPEN = 1 << 12, 1 << 13
# The kinds: the jump is the next move from the start, or from the goal, or is made at some time.
NEXT_FROM_START, NEXT_FROM_GOAL, AT_SOME_TIME = range(3)

_SHARES_A_WORKER = 2  # one in hand, and one for when that turns out to be small


class Assignment(NamedTuple):
    board: tuple[int, int]
    bound: int  # proven
    moves: str | None  # the best solution known
    nodes: int  # spent on the board so far
    seed: int  # no two of a board's assignments have the same
    share: Share


class Finding(NamedTuple):
    """All that an assignment has found and cost so far. Each replaces the one before."""

    lower_bound: int | None  # None if there is no solution at all
    moves: str | None  # the best solution that the worker has found itself
    rest: tuple[Share, ...] | None  # what is left of the share by now, if the search has shares
    nodes_by_bound: dict[int, int]
    nodes_generated: int
    seconds: float
    confirm_seconds: float = 0.0  # besides those, for a user's estimate


def halves(share: Share) -> list[Share]:
    """Deals the open decisions to two shares in turn, so each gets large and small subtrees."""
    opens = [at for at, decision in enumerate(share) if decision & OPEN]
    if not opens:
        return [share]
    kept, given = list(share), list(share)
    for at in opens[::2]:
        kept[at] ^= OPEN
    for at in opens[1::2]:
        given[at] ^= OPEN
    last = opens[::2][-1]
    return [tuple(kept), (*given[:last], given[last] ^ OPEN ^ DENIED)]


@dataclass
class _Taken:
    """A share that a worker has, as last heard of."""

    share: Share
    given: int = 0  # the open decisions among its first so many have gone to other workers
    heard_at: int = 0  # nodes generated

    @property
    def first_open(self) -> float:
        return next((at for at, decision in enumerate(self.share) if decision & OPEN), math.inf)

    def give(self) -> Share:
        """Its largest subtree that is not begun."""
        at = int(self.first_open)
        before, decision = self.share[:at], self.share[at] ^ OPEN
        self.share, self.given = (*before, decision, *self.share[at + 1 :]), at + 1
        return (*before, decision ^ DENIED)

    def follow(self, rest: Share) -> bool:
        """False if the worker has left the subtree that was still its own, which is then done."""
        own = tuple(decision & ~OPEN for decision in rest[: self.given])
        is_within = own == self.share[: self.given]
        self.share = own + rest[self.given :]
        return is_within


def by_bound(row: Mapping[str, Any]) -> Counter[int]:
    """The nodes that a run's row has spent on each bound."""
    counts = enumerate(row["nodes_by_bound"] or ())
    return Counter({row["start_bound"] + 2 * at: nodes for at, nodes in counts})


def _length(moves: str | None) -> float:
    return math.inf if moves is None else len(moves.split())


class SharedBoard:
    def __init__(
        self,
        board: Sequence[int],
        lower_bound: int,
        moves: str | None,
        max_length: int | None = None,
        saved: Any = None,
    ) -> None:
        """`saved` is what `save` gave at this bound, in this version of the search."""
        self._board, self._max_length = (int(board[0]), int(board[1])), max_length
        self.moves, self._seeds = moves, saved["seeds"] if saved else 0
        self._move_to(lower_bound)
        if saved:
            self._waiting: deque[Share] = deque(map(tuple, saved["shares"]))

    @property
    def upper_bound(self) -> int | None:
        return None if self.moves is None else int(_length(self.moves))

    @property
    def status(self) -> Status:
        """TIMEOUT for as long as there is work to do."""
        if self.lower_bound is None:
            return Status.UNSOLVABLE
        if _length(self.moves) == self.lower_bound:
            return Status.SOLVED
        if self._max_length is not None and self.lower_bound > self._max_length:
            return Status.TOO_LONG
        return Status.TIMEOUT

    def save(self) -> Any:
        """As JSON: what the row's columns do not say. Shares with workers count as open."""
        return {
            "seeds": self._seeds,
            "shares": [*self._waiting, *(t.share for t in self._taken.values())],
        }

    @property
    def has_share(self) -> bool:
        """For one more worker. If not, a finding or a release will soon bring one."""
        return bool(self._waiting) or any(t.first_open < math.inf for t in self._taken.values())

    def assign(self, workers: int, nodes: int) -> Assignment:
        """Work for one of so many workers, if it `has_share` and the status is not final."""
        assert self.lower_bound is not None
        self._split(0 if workers == 1 else _SHARES_A_WORKER * workers - len(self._taken))
        self._seeds += 1
        if self._waiting:
            share = self._waiting.popleft()
        else:
            share = min(self._taken.values(), key=lambda taken: taken.first_open).give()
        self._taken[self._seeds] = _Taken(share)
        return Assignment(self._board, self.lower_bound, self.moves, nodes, self._seeds, share)

    def absorb(self, assignment: Assignment, finding: Finding) -> None:
        """Any finding, at any time, even twice or after `release`."""
        if _length(finding.moves) < _length(self.moves):
            self.moves = finding.moves
            if _length(self.moves) < (self.lower_bound or 0):
                self._move_to(0)  # the bound that this board came with was false
        if self.lower_bound is None or assignment.bound > self.lower_bound:
            return
        if finding.lower_bound is None or finding.lower_bound > self.lower_bound:
            self._move_to(finding.lower_bound)
        elif finding.rest is not None and (taken := self._taken.get(assignment.seed)):
            if finding.nodes_generated < taken.heard_at:
                return
            taken.heard_at = finding.nodes_generated
            if not (finding.rest and taken.follow(finding.rest[0])):
                del self._taken[assignment.seed]
            if not self._waiting and not self._taken:
                self._move_to(self.lower_bound + 2)

    def release(self, assignment: Assignment) -> None:
        """Its worker has ended, well or badly. What it last said was left is handed out again."""
        if assignment.seed in self._taken:
            self._waiting.append(self._taken.pop(assignment.seed).share)

    def _move_to(self, bound: int | None) -> None:
        self.lower_bound = bound
        self._waiting = deque([WHOLE])
        self._taken: dict[int, _Taken] = {}  # by seed

    def _split(self, wanted: int) -> None:
        """Halves the waiting shares in turn, until there are so many or none can be halved."""
        indivisible = 0
        while indivisible < len(self._waiting) < wanted:
            pieces = halves(self._waiting.popleft())
            self._waiting.extend(pieces)
            indivisible = indivisible + 1 if len(pieces) == 1 else 0
