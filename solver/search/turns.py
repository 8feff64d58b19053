"""The searches that take turns in a portfolio, behind one interface.

Either of two *provers* can end an iteration, by a solution within the bound or by running out of
places to look: the decision search, and the move search with its restarts. The *beam* finds a first
solution of any length, and the *polisher* shortens it.
"""

from typing import NamedTuple, Protocol

from solver.anytime.beam import WIDEST, Beam, beam_on, begin_beam, copy_beam_solution
from solver.anytime.polish import Best, Polisher, Stretches, begin_polish, polish_on
from solver.board.geometry import Geometry, Moves
from solver.ida.deepening import NEVER
from solver.ida.depth_first import EXHAUSTED, FOUND, OVER_BUDGET, PAUSED, SHARE_EXHAUSTED
from solver.jit import Record, compiled_methods, inline
from solver.jit.instructions import copy_record, count
from solver.results import SearchOutcome
from solver.routes.decisions import (
    DecisionSearch,
    begin_decisions,
    copy_decided_moves,
    decide_on,
    path_size,
)
from solver.routes.flaws import PruningRules, start_problem
from solver.routes.lp_bound import JumpBounds
from solver.routes.moves import (
    MoveSearch,
    abandon_search,
    begin_search,
    copy_solution,
    prepare_search,
    search_on,
)
from solver.routes.planner import reset

_FIRST_WIDTH, _WIDTH_GROWTH = 4, 4
_DETOURS_A_PLACE = 8  # moves allowed for each place in a beam: a lost one would wander for ever
_CORRIDOR_DIVISOR = 16  # of the decision search's turn, beyond `most_slack`
_STRIDE = 19  # squares by which each seed or restart moves the tie-break


class Tuning(NamedTuple):
    """In nodes. It decides how long a proof takes, never what is proven."""

    head_start: int = 600  # of the move search, which is all that most boards need
    decisions_at: int = 600
    patterns_at: int = 600
    polish_at: int = 6000
    lp_at: int = 40_000
    # Each search's turn, in the portfolio's order, by empty squares.
    one_empty: tuple[int, int, int, int] = (1024, 384, 1024, 1024)
    several_empty: tuple[int, int, int, int] = (512, 512, 1024, 1024)
    halved_at: int = 250_000  # the other two's turns: what is not found early seldom exists
    most_slack: int = 16  # beyond it, as in corridors, only the transposition table helps much
    restart_budget: int = 5000  # of the first move search
    restart_growth: float = 2.0
    stretches: Stretches = Stretches()


class BoardInHand(Record):
    white: int
    black: int
    empty: int
    bound: int
    is_tight: int  # whether the bound is within `most_slack` of the estimate
    uses_patterns: int
    seed: int


class Common(NamedTuple):
    """What every search may read. One that finds a solution leaves it as the best."""

    geometry: Geometry
    rules: PruningRules
    jump_bounds: JumpBounds
    board: BoardInHand
    best: Best
    best_moves: Moves
    tuning: Tuning


@compiled_methods
class Search(Protocol):
    def begin_iteration(self, common: Common, is_new_board: bool) -> None: ...
    def size_of_turn(self, common: Common, usual: int, nodes_so_far: int) -> int: ...
    def take_turn(self, common: Common, outcome: SearchOutcome, nodes: int) -> int:
        """For at most so many nodes. It is called again if it PAUSED before its turn was over."""


class DecisionState(Record):
    share: int  # how much of the path it is to begin with; -1 once it has begun
    is_shared: int  # whether other workers have the rest of the tree
    uses_lp: int  # whether it began after the linear programme


class Deciding(NamedTuple):
    search: DecisionSearch
    state: DecisionState

    def begin_iteration(self, common: Common, is_new_board: bool) -> None:
        self.state.share = self.state.share if self.state.is_shared else 0
        copy_record(self.search.geometry, common.geometry)
        reset(self.search.cursor)
        start_problem(self.search.problem, common.rules, common.board.empty)

    def size_of_turn(self, common: Common, usual: int, nodes_so_far: int) -> int:
        nodes = usual if common.board.is_tight else -(-usual // _CORRIDOR_DIVISOR)
        return nodes * (nodes_so_far >= common.tuning.decisions_at)

    def take_turn(self, common: Common, outcome: SearchOutcome, nodes: int) -> int:
        search, state, board, bounds = self.search, self.state, common.board, common.jump_bounds
        search.problem.uses_patterns = board.uses_patterns
        if state.share < 0 and state.uses_lp != bounds.are_known:
            state.share = path_size(search) if state.is_shared else 0
        if state.share >= 0:
            search.cursor.tie_break = _tie_break(common, 0)
            begin_decisions(search, bounds, board.white, board.black, board.bound, state.share)
            state.share, state.uses_lp = -1, bounds.are_known
        result = decide_on(search, outcome, nodes)
        if result == FOUND:
            common.best.length = copy_decided_moves(search, common.best_moves, board.bound)
        return SHARE_EXHAUSTED if result == EXHAUSTED and state.is_shared else result


class MoveState(Record):
    restarts: int  # -1 until it has begun
    uses_lp: int


class Moving(NamedTuple):
    """Past its budget, it restarts from the other end, with other ties and a larger budget."""

    search: MoveSearch
    state: MoveState

    def begin_iteration(self, common: Common, is_new_board: bool) -> None:
        self.state.restarts = -1
        prepare_search(self.search, common.rules, common.board.empty)

    def size_of_turn(self, common: Common, usual: int, nodes_so_far: int) -> int:
        return usual

    def take_turn(self, common: Common, outcome: SearchOutcome, nodes: int) -> int:
        search, state, board, bounds = self.search, self.state, common.board, common.jump_bounds
        search.planner.problem.uses_patterns = board.uses_patterns
        if state.restarts >= 0 and state.uses_lp == bounds.are_known:
            result = search_on(search, outcome, nodes)
            if result == FOUND:
                common.best.length = copy_solution(search, common.best_moves, 0)
            if result != OVER_BUDGET:
                return result
        if state.restarts < 0:
            search.state.budget = common.tuning.restart_budget
        else:
            abandon_search(search)
            search.state.budget = int(search.state.budget * common.tuning.restart_growth) + 1
        state.restarts, state.uses_lp = state.restarts + 1, bounds.are_known
        search.state.is_backwards = board.seed + state.restarts & 1
        search.planner.cursor.tie_break = _tie_break(common, state.restarts)
        begin_search(search, common.geometry, bounds, board.white, board.black, board.bound)
        return PAUSED


class Polishing(NamedTuple):
    polisher: Polisher

    def begin_iteration(self, common: Common, is_new_board: bool) -> None:
        if is_new_board:
            prepare_search(self.polisher.search, common.rules, common.board.empty)
            begin_polish(self.polisher, common.board.seed)

    def size_of_turn(self, common: Common, usual: int, nodes_so_far: int) -> int:
        is_due = common.best.length < NEVER and nodes_so_far >= common.tuning.polish_at
        return _shrunk(common, usual, nodes_so_far) * is_due

    def take_turn(self, common: Common, outcome: SearchOutcome, nodes: int) -> int:
        polisher, geometry = self.polisher, common.geometry
        return polish_on(polisher, geometry, common.best, common.best_moves, outcome, nodes)


class BeamState(Record):
    width: int
    is_running: int


class Beaming(NamedTuple):
    beam: Beam
    state: BeamState

    def begin_iteration(self, common: Common, is_new_board: bool) -> None:
        if is_new_board:
            self.state.width, self.state.is_running = 0, False

    def size_of_turn(self, common: Common, usual: int, nodes_so_far: int) -> int:
        return _shrunk(common, usual, nodes_so_far) * (common.best.length == NEVER)

    def take_turn(self, common: Common, outcome: SearchOutcome, nodes: int) -> int:
        beam, state, board = self.beam, self.state, common.board
        if not state.is_running:
            state.width = min(max(state.width * _WIDTH_GROWTH, _FIRST_WIDTH), WIDEST)
            begin_beam(beam, common.geometry, board.white, board.black, state.width)
        longest = longest_detour(board.bound, state.width)
        result = beam_on(beam, common.geometry, outcome, outcome.nodes_expanded + nodes, longest)
        state.is_running = result == PAUSED
        if result != FOUND:
            return PAUSED
        common.best.length = copy_beam_solution(beam, common.best_moves, 0)
        return FOUND


@inline
def longest_detour(bound: int, beam_width: int) -> int:
    return 2 * bound + _DETOURS_A_PLACE * beam_width


@inline
def _shrunk(common: Common, usual: int, nodes_so_far: int) -> int:
    """Were the provers' turns to grow instead, a worker's small share would wait long for one."""
    return -(-usual * common.tuning.halved_at // (common.tuning.halved_at + nodes_so_far))


@inline
def _tie_break(common: Common, restarts: int) -> int:
    return (common.board.seed + restarts) * _STRIDE % count(common.geometry.squares)
