"""Chooses the step for a case that its linear programme does not refute.

Several steps are tried, by solving the programme of each case that they give (strong branching).
The one that leaves the fewest cases open is taken. Near the root, every jump is first tried alone
(probing), since one that is closed there need not be refuted again in each case below.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from solver.certificates import check
from solver.certificates.check import EMPTY, Board, Case
from solver.certificates.relaxation import CONTENTS, Relaxation

Step = list[object]
Moves = tuple[str, ...]

_WORTH_CLOSING = 0.15  # of the open jumps; the step is as long as a refutation
_MOST_SPLITS_TRIED = 8
_SPLIT_COST = 1.6  # of an open case, against one after a move, which has fewer moves left
_LEAST_SHARE_PROBED = 1 / 4
_WIDE_SLACK = 2
_TOLERANCE = 1e-4
_MOST_BOARDS = 50_000


class Branch(NamedTuple):
    step: Step
    cases: list[Relaxation | Step]  # a step stands for the case that it closes

    @property
    def open_cases(self) -> int:
        return sum(isinstance(case, Relaxation) and not case.is_impossible for case in self.cases)

    @property
    def cost(self) -> float:
        return self.open_cases * (_SPLIT_COST if self.step[0] == "split" else 1)


class _Arrivals(NamedTuple):
    """The jumps to one square, by one colour or by both: what a split counts."""

    names: str
    square: int
    contents: int  # that the square holds if one of them is made


class Brancher:
    def __init__(self, root: Relaxation) -> None:
        self._shortcuts = _Shortcuts()
        self._shortcuts.better_moves(root.case, "first")
        self._shortcuts.better_moves(root.case, "last")
        # In a small, cramped puzzle the bound is far too low. It is then cheapest to meet each
        # board once, by first moves alone.
        is_wide = root.slack >= _WIDE_SLACK
        self._visits_every_board = is_wide and self._shortcuts.search_breadth_first(root.case)
        self._arrivals: list[_Arrivals] = []
        rows = []
        for square, entering in enumerate(root.case.graph.entering.values()):
            for colours in ("0", "1", "01") if entering else ():
                jumps = [jump for jump in entering if jump.colour in colours]
                shown = {EMPTY, colours} & CONTENTS.keys()
                contents = sum(1 << CONTENTS[content] for content in shown)
                self._arrivals.append(_Arrivals(" ".join(map("".join, jumps)), square, contents))
                rows.append(root.numbering.row(check.inequality(jumps, [], 0)))
        self._matrix = np.array(rows, np.float64)
        self._failures: dict[int, float] = {}
        self._probes: list[str] = []  # yet to be tried
        self._has_probed = False  # since the tree last forked

    def branch(self, parent: Relaxation, share: float) -> Branch:
        """Cases come depth first. `share` is this one's share of the tree, were forks even."""
        if self._visits_every_board:
            return self._move(parent, "first")
        branch = self._closing(parent) or self._probe(parent) or self._cheapest(parent)
        if branch.open_cases > 1 and share >= _LEAST_SHARE_PROBED and not self._has_probed:
            self._probes = [*parent.case.graph.jumps, *(each.names for each in self._arrivals)]
            self._has_probed = True
            branch = self._probe(parent) or branch
        if branch.open_cases != 1:
            self._probes, self._has_probed = [], False
        return branch

    def _closing(self, parent: Relaxation) -> Branch | None:
        if parent.closable_share < _WORTH_CLOSING or not (weights := parent.best_sum()):
            return None
        return Branch(["close", weights], [Relaxation(check.close(parent.case, weights), parent)])

    def _probe(self, parent: Relaxation) -> Branch | None:
        """The next split that closes jumps, because none of them can be made."""
        while self._probes:
            names = self._probes.pop()
            unmade, made = check.split(parent.case, names, 0)
            is_new = len(unmade.closed) > len(parent.case.closed)
            if is_new and (refuted := Relaxation(made, parent)).is_impossible:
                return Branch(["split", names, 0], [Relaxation(unmade, parent), refuted])
        return None

    def _cheapest(self, parent: Relaxation) -> Branch:
        tried = []
        for branch in self._candidates(parent):
            if branch.open_cases <= 1:
                return branch
            tried.append(branch)
        return min(tried, key=lambda branch: branch.cost)

    def _candidates(self, parent: Relaxation) -> Iterator[Branch]:
        yield self._move(parent, "first")
        yield self._move(parent, "last")
        for number, most in islice(self._promising_splits(parent), _MOST_SPLITS_TRIED):
            names = self._arrivals[number].names
            cases = [Relaxation(case, parent) for case in check.split(parent.case, names, most)]
            branch = Branch(["split", names, most], [*cases])
            failures = self._failures.get(number, 2) / 2 + 1
            self._failures[number] = -1 if branch.open_cases <= 1 else failures
            yield branch

    def _promising_splits(self, parent: Relaxation) -> Iterator[tuple[int, int]]:
        """Splits that rule out the present counts on both sides; first those that last helped."""
        totals = np.einsum("sj,j", self._matrix, parent.counts)
        used = np.flatnonzero(totals > _TOLERANCE).tolist()
        for number in sorted(used, key=lambda number: self._failures.get(number, 0)):
            arrivals, total = self._arrivals[number], float(totals[number])
            if parent.would_be_cut(arrivals.square, arrivals.contents):
                yield number, 0
            elif abs(total - round(total)) > _TOLERANCE:
                yield number, int(total)

    def _move(self, parent: Relaxation, end: str) -> Branch:
        cases: list[Relaxation | Step] = []
        for case in check.move(parent.case, end):
            better = self._shortcuts.better_moves(case, end)
            if better is None:
                cases.append(Relaxation(case, parent))
            else:
                cases.append(["shortcut", end, " ".join(better)])
        return Branch(["move", end], cases)


def _text(board: Board) -> str:
    return "".join(board.values())


class _Shortcuts:
    """The best moves known from the board to each other board, and from each to the goal.

    A case whose own moves are worse is closed by a `shortcut` step. That is the proof's form of a
    transposition table.
    """

    def __init__(self) -> None:
        self._best: dict[str, dict[str, Moves]] = {"first": {}, "last": {}}

    def better_moves(self, case: Case, end: str) -> Moves | None:
        """Moves that beat the case's at this end. If none is known, its own are remembered."""
        board, own = (
            (case.board, case.first_moves) if end == "first" else (case.goal, case.last_moves)
        )
        best = self._best[end].get(_text(board), own)
        if (len(best), best) < (len(own), own):
            return best
        self._best[end][_text(board)] = own
        return None

    def search_breadth_first(self, case: Case) -> bool:
        """Finds the best first moves to every board in reach, unless there are too many boards."""
        squares, best = list(case.board), self._best["first"]
        jumps = [
            (name[1:], squares.index(jump.source), squares.index(jump.target))
            for name, jump in case.graph.jumps.items()
            if jump.colour == "0"
        ]
        queue = [_text(case.board)]
        best[queue[0]] = ()
        for board in queue:  # in alphabetical order of the moves, since the jumps are in it
            if len(best[board]) >= case.moves_left or len(queue) > _MOST_BOARDS:
                break
            for move, source, target in jumps:
                if board[target] == EMPTY and board[source] != EMPTY:
                    cells = list(board)
                    cells[source], cells[target] = EMPTY, board[source]
                    if (following := "".join(cells)) not in best:
                        best[following] = (*best[board], move)
                        queue.append(following)
        return len(queue) <= _MOST_BOARDS
