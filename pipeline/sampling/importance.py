"""Importance sampling: of many uniform boards, search those whose predicted length is rare."""

from dataclasses import dataclass

import numpy as np

from pipeline.sampling.bounds import NO_BOUND, Floats, flow_bounds
from pipeline.sampling.jobs import DrawJob, boards_in
from pipeline.sampling.oracle import Oracle
from pipeline.sampling.populations import FAMILIES, Population
from pipeline.sampling.predictor import Predictor
from pipeline.sampling.rejection import LONGEST
from pipeline.sampling.swaps import below
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Boards

RAREST = 2**14  # a board is always searched if only one in so many is predicted as long or short
_RANKED = 8 * RAREST  # uniform boards, by whose predictions rarity is judged
_SHARES = np.geomspace(1 / RAREST, 1 / 2, 27)


@dataclass(frozen=True)
class _Chances:
    """A board that is ten times as rare has ten times the chance, so all lengths get a share."""

    predictor: Predictor
    short_ends: Floats  # the predictions below which lie the `_SHARES` of all boards
    long_ends: Floats  # and, negated, those above which they lie

    def __call__(self, boards: Boards) -> Floats:
        flows = flow_bounds(self.predictor.puzzle, boards)
        predicted = self.predictor.lengths(boards, flows)
        short = np.searchsorted(self.short_ends, predicted, side="right")
        long = np.searchsorted(self.long_ends, -predicted, side="right")
        shares = np.append(_SHARES, 1)[np.minimum(short, long)]
        return np.where(flows < NO_BOUND, 1 / (RAREST * shares), 0)


class ImportanceSample:
    """Grows in rounds. A board's weight undoes its chance, so a bad prediction brings no bias."""

    def __init__(self, oracle: Oracle, seed: int) -> None:
        self._oracle, self._seed, self._random = oracle, seed, np.random.default_rng(seed)
        boards = random_boards(oracle.puzzle, ~seed, 0, _RANKED)
        boards[0] = oracle.puzzle.goal_board  # so that one at least is solvable
        flows = flow_bounds(oracle.puzzle, boards)
        self._ranked = boards[flows < NO_BOUND], flows[flows < NO_BOUND]
        self.draws = self._max_nodes = 0
        self.populations: dict[int, Population] = {}  # by proven length
        self._boards, self._chances = np.empty((0, 2), np.int64), np.empty(0)
        self._low = self._high = self._families = np.empty(0, np.int64)

    def grow(self, draws: int) -> None:
        """Also searches again the boards that are undecided, if `max_nodes` has risen."""
        oracle, numbers = self._oracle, range(self.draws, self.draws + draws)
        kept = DrawJob(oracle.puzzle, self._seed, self._fit()).draw(numbers, oracle.run)
        oracle.nodes += draws
        boards = np.vstack([self._boards, boards_in(kept)])
        low = np.append(self._low, np.zeros(len(kept), np.int64))
        high = np.append(self._high, np.full(len(kept), NO_BOUND))
        first = 0 if oracle.max_nodes > self._max_nodes else len(self._boards)
        rows, self._max_nodes = first + np.flatnonzero((low < high)[first:]), oracle.max_nodes
        low[rows], high[rows] = oracle.lengths(boards[rows], 0, LONGEST)
        self.draws, self._boards, self._low, self._high = numbers.stop, boards, low, high
        self._chances = np.append(self._chances, kept["chance"])
        self._families = np.append(self._families, below(FAMILIES, len(kept), self._random))
        self.populations = self._by_length()

    def undecided_weight(self, length: int) -> float:
        """Of solvable boards with this lower bound, which is their likeliest length."""
        rows = (self._low == length) & (length < self._high) & (self._high < NO_BOUND)
        return float(self._weights()[rows].sum())

    def _by_length(self) -> dict[int, Population]:
        weights, found = self._weights(), {}
        is_proven = (self._low == self._high) & (self._low <= LONGEST)
        for length in np.unique(self._low[is_proven]).tolist():
            rows = is_proven & (self._low == length)
            may_have_it = (self._low <= length) & (length <= self._high)
            may_have_it &= self._low % 2 == length % 2
            doubt = weights[may_have_it].sum() / weights[rows].sum()
            columns = self._boards[rows], weights[rows], self._families[rows]
            found[length] = Population(length, *columns, doubt)
        return found

    def _weights(self) -> Floats:
        return self._oracle.puzzle.state_count / max(self.draws, 1) / self._chances

    def _fit(self) -> _Chances:
        rows = self._high < NO_BOUND
        predictor = Predictor.fit(self._oracle.puzzle, self._boards[rows], self._low[rows])
        predicted = predictor.lengths(*self._ranked)
        return _Chances(predictor, *(np.quantile(sign * predicted, _SHARES) for sign in (1, -1)))
