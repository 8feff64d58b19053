"""One iteration of IDA* under `flow`: searches take turns by a count of nodes, not by a clock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.anytime.beam import WIDEST, make_beam
from solver.anytime.polish import Best, make_polisher
from solver.board.geometry import Geometry, Moves, empties_of
from solver.ida.deepening import NEVER
from solver.ida.depth_first import EXHAUSTED, FOUND, PAUSED
from solver.ida.transpositions import Transpositions
from solver.jit import Array, Record, inline, routine
from solver.jit.instructions import copy_record, count, now
from solver.results import SearchOutcome
from solver.routes.decisions import make_decision_search
from solver.routes.flaws import PruningRules
from solver.routes.lp_bound import JumpBounds
from solver.routes.moves import make_move_search
from solver.search.turns import (
    Beaming,
    BeamState,
    BoardInHand,
    Common,
    Deciding,
    DecisionState,
    MoveState,
    Moving,
    Polishing,
    Search,
    Tuning,
    longest_detour,
)
from solver.sharing import Share

TUNING = Tuning()


class Searches(NamedTuple):
    """They take turns in this order. Numba cannot loop over them, so each call is written out."""

    decisions: Deciding
    moves: Moving
    polisher: Polishing
    beam: Beaming


_FIRST = Searches._fields.index("moves")
_UNSIZED = -1  # a turn that has not begun


class Counters(Record):
    """Of one search, over all the boards so far."""

    nodes: int
    seconds: float
    turns: int
    bounds_refuted: int
    boards_ended: int


class _Turn(Record):
    whose: int
    left: int  # nodes
    estimate: int
    is_new_board: int


class Portfolio(NamedTuple):
    geometry: Geometry
    seen: Transpositions
    common: Common
    searches: Searches
    counters: Array[Counters]  # in the order of the searches
    turn: _Turn

    def open_board(self, white: int, black: int) -> int:
        turn, board, best = self.turn, self.common.board, self.common.best
        board.white, board.black, board.seed = white, black, 0
        board.empty = empties_of(self.geometry, white, black)
        best.white, best.black, best.length = white, black, NEVER
        self.common.jump_bounds.are_known = self.searches.decisions.state.is_shared = False
        turn.whose, turn.left, turn.is_new_board = _FIRST, self.common.tuning.head_start, True
        self.counters[_FIRST].turns += 1
        copy_record(self.searches.moves.search.geometry, self.geometry)
        turn.estimate = self.searches.moves.search.flow.start(white, black)
        return turn.estimate

    def begin(self, white: int, black: int, bound: int) -> None:
        common, turn, is_new = self.common, self.turn, self.turn.is_new_board != 0
        common.board.bound, common.board.uses_patterns, turn.is_new_board = bound, False, False
        common.board.is_tight = bound <= turn.estimate + common.tuning.most_slack
        self.searches.decisions.begin_iteration(common, is_new)
        self.searches.moves.begin_iteration(common, is_new)
        self.searches.polisher.begin_iteration(common, is_new)
        self.searches.beam.begin_iteration(common, is_new)

    def advance(self, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
        return _advance(self, outcome, pause_at, longest)

    def copy_moves(self, moves: Moves, start: int) -> int:
        for at in range(self.common.best.length):
            moves[start + at] = self.common.best_moves[at]
        return self.common.best.length

    def retargeted(self, geometry: Geometry) -> "Portfolio":
        return self._replace(geometry=geometry, common=self.common._replace(geometry=geometry))

    def with_depths(self, depths: int) -> "Portfolio":
        """The same search between two iterations, with longer stacks."""
        deciding, moving = self.searches.decisions, self.searches.moves
        decisions = make_decision_search(depths)
        decisions.path[: len(deciding.search.path)] = deciding.search.path
        searches = self.searches._replace(
            decisions=deciding._replace(search=decisions),
            moves=moving._replace(search=make_move_search(self.seen, depths)),
        )
        best_moves = np.resize(self.common.best_moves, longest_detour(depths, WIDEST))
        return self._replace(common=self.common._replace(best_moves=best_moves), searches=searches)

    def polish_from(self, moves: Sequence[int]) -> None:
        """Takes a solution that was found elsewhere, if that is better than its own."""
        common = self.common
        if len(moves) < min(common.best.length, len(common.best_moves)):
            common.best_moves[: len(moves)], common.best.length = moves, len(moves)
            self.searches.polisher.polisher.stretch.nodes_left = 0

    def take_share(self, share: Share) -> None:
        """Confines the decision search to a share of its tree."""
        search, state = self.searches.decisions
        state.share, state.is_shared = len(share), True
        search.path[: state.share] = share

    def rest_of_share(self) -> Share:
        search, state = self.searches.decisions
        reached = np.asarray(search.nodes)["decisions"][search.cursor.level]
        return tuple(search.path[: reached if state.share < 0 else state.share].tolist())


def make_portfolio(
    geometry: Geometry, pruning: str, seen: Transpositions, depths: int
) -> Portfolio:
    alone = pruning in ("connectivity", "spurs")
    rules = PruningRules(pruning != "spurs", pruning != "connectivity", patterns=not alone)
    moves = np.zeros(longest_detour(depths, WIDEST), np.uint16)
    common = Common(geometry, rules, JumpBounds.new(), BoardInHand.new(), Best.new(), moves, TUNING)
    searches = Searches(
        Deciding(make_decision_search(depths), DecisionState.new()),
        Moving(make_move_search(seen, depths), MoveState.new()),
        Polishing(make_polisher(TUNING.stretches)),
        Beaming(make_beam(), BeamState.new()),
    )
    return Portfolio(geometry, seen, common, searches, Counters.many(len(searches)), _Turn.new())


@routine
def _advance(portfolio: Portfolio, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
    common, searches, turn = portfolio.common, portfolio.searches, portfolio.turn
    while True:
        counters = portfolio.counters[turn.whose]
        if turn.whose == 0:
            result = _go_on(searches[0], common, turn, counters, outcome, pause_at)
        elif turn.whose == 1:
            result = _go_on(searches[1], common, turn, counters, outcome, pause_at)
        elif turn.whose == 2:
            result = _go_on(searches[2], common, turn, counters, outcome, pause_at)
        else:
            result = _go_on(searches[3], common, turn, counters, outcome, pause_at)
        if result == EXHAUSTED:
            searches.decisions.state.is_shared = False  # a share belongs to one bound
            counters.bounds_refuted += 1
            counters.boards_ended += longest <= common.board.bound
        elif result == FOUND and common.best.length <= common.board.bound:
            counters.boards_ended += 1
        elif result == FOUND and common.best.length > longest:
            result = PAUSED
        if turn.left == 0:
            turn.whose, turn.left = (turn.whose + 1) % len(searches), _UNSIZED
        if result != PAUSED or outcome.nodes_expanded == pause_at:
            return result


@inline
def _go_on(
    search: Search,
    common: Common,
    turn: _Turn,
    counters: Counters,
    outcome: SearchOutcome,
    pause_at: int,
) -> int:
    """Gives the search the rest of its turn, or as much as comes before the pause."""
    board, tuning, before = common.board, common.tuning, outcome.nodes_expanded
    usual = (tuning.one_empty if count(board.empty) == 1 else tuning.several_empty)[turn.whose]
    size = search.size_of_turn(common, usual, before)
    if turn.left == _UNSIZED:
        turn.left, counters.turns = size, counters.turns + (size > 0)
        is_hard = board.is_tight and before >= tuning.patterns_at
        board.uses_patterns = common.rules.patterns and is_hard
    if not (size and turn.left):  # a solution may have left it nothing to do
        turn.left = 0
        return PAUSED
    began = now()
    result = search.take_turn(common, outcome, min(turn.left, pause_at - before))
    counters.seconds += now() - began
    counters.nodes += outcome.nodes_expanded - before
    turn.left -= max(outcome.nodes_expanded - before, 1)  # a search may end before any node
    turn.left = max(turn.left, 0)
    return result
