"""One iteration of IDA* under `flow`: searches that take turns by a count of nodes, not by a clock.

Either of two *provers* can end the iteration, by a solution within the bound or by running out of
places to look: the decision search, and the move search with its restarts. The *beam* finds a first
solution of any length, and the *polisher* shortens it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from solver.anytime.beam import WIDEST, Beam, beam_on, begin_beam, copy_beam_solution, make_beam
from solver.anytime.polish import Polisher, Stretches, begin_polish, make_polisher, polish_on
from solver.board.geometry import Geometry, Moves, empties_of
from solver.ida.deepening import NEVER
from solver.ida.depth_first import EXHAUSTED, FOUND, OVER_BUDGET, PART_EXHAUSTED, PAUSED
from solver.ida.transpositions import Transpositions
from solver.jit import Record, inline, routine
from solver.jit.instructions import copy_record, count
from solver.results import SearchOutcome
from solver.routes.decisions import (
    DecisionSearch,
    begin_decisions,
    copy_decided_moves,
    decide_on,
    make_decision_search,
    path_size,
)
from solver.routes.flaws import PruningRules, start_problem
from solver.routes.lp_bound import JumpBounds
from solver.routes.planner import reset
from solver.routes.search import (
    RouteSearch,
    abandon_search,
    begin_search,
    copy_solution,
    make_route_search,
    prepare_search,
    search_on,
)
from solver.sharing import WHOLE, Part

_DECISIONS, _MOVES, _UPPER_BOUND = range(3)  # whose turn it is
_FIRST_WIDTH, _WIDTH_GROWTH = 4, 4
_DETOURS_A_PLACE = 8  # moves allowed for each place in a beam: a lost one would wander for ever
_CORRIDOR_DIVISOR = 16  # of the decision search's turn, beyond `most_slack`
_STRIDE = 19  # squares by which each seed or restart moves the tie-break


class Tuning(NamedTuple):
    """In nodes. It decides how long a proof takes, never what is proven."""

    head_start: int = 600  # of the move search, which is all that most boards need
    polish_at: int = 3000
    patterns_at: int = 600
    lp_at: int = 20_000
    # The turns of the decision search, the move search and the upper bound, by empty squares.
    one_empty: tuple[int, int, int] = (1024, 512, 1024)
    several_empty: tuple[int, int, int] = (512, 512, 1024)
    doubled_at: int = 250_000  # the provers' turns: what is not found early seldom exists
    most_slack: int = 16  # beyond it, as in corridors, only the transposition table helps much
    restart_budget: int = 5000  # of the first move search
    restart_growth: float = 2.0
    stretches: Stretches = Stretches()


TUNING = Tuning()


class _Turns(Record):
    white: int  # the board
    black: int
    estimate: int
    bound: int
    seed: int
    whose: int
    left: int  # nodes of this turn
    restarts: int  # of the move search; -1 until it has begun
    decisions_use_lp: int  # whether each prover began after the linear programme
    moves_use_lp: int
    part: int  # how much of the decision search's path it is to begin with; -1 once it has begun
    is_part: int  # whether other workers have the rest of the tree
    beam_width: int
    is_beam_running: int


class Portfolio(NamedTuple):
    geometry: Geometry
    seen: Transpositions
    rules: PruningRules
    jump_bounds: JumpBounds
    decisions: DecisionSearch
    moves: RouteSearch
    beam: Beam
    polisher: Polisher
    turns: _Turns
    tuning: Tuning

    def open_board(self, white: int, black: int) -> int:
        turns, empty = self.turns, empties_of(self.geometry, white, black)
        turns.white, turns.black, turns.seed, turns.is_part = white, black, 0, False
        turns.whose, turns.left = _MOVES, self.tuning.head_start
        turns.beam_width, turns.is_beam_running = 0, False
        self.jump_bounds.are_known = False
        prepare_search(self.polisher.search, self.rules, empty)
        begin_polish(self.polisher, white, black, NEVER)
        copy_record(self.moves.geometry, self.geometry)
        turns.estimate = self.moves.flow.start(white, black)
        return turns.estimate

    def begin(self, white: int, black: int, bound: int) -> None:
        turns, empty = self.turns, empties_of(self.geometry, white, black)
        turns.bound, turns.restarts, turns.part = bound, -1, turns.part if turns.is_part else 0
        copy_record(self.decisions.geometry, self.geometry)
        reset(self.decisions.cursor)
        start_problem(self.decisions.problem, self.rules, empty)
        prepare_search(self.moves, self.rules, empty)

    def advance(self, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
        return _advance(self, outcome, pause_at, longest)

    def copy_moves(self, moves: Moves, start: int) -> int:
        if self.turns.whose == _DECISIONS:
            return copy_decided_moves(self.decisions, moves, start, self.turns.bound)
        if self.turns.whose == _MOVES:
            return copy_solution(self.moves, moves, start)
        for at in range(self.polisher.best.length):
            moves[start + at] = self.polisher.moves[at]
        return self.polisher.best.length


def make_portfolio(
    geometry: Geometry, pruning: str, seen: Transpositions, depths: int
) -> Portfolio:
    alone = pruning in ("connectivity", "spurs")
    rules = PruningRules(pruning != "spurs", pruning != "connectivity", patterns=not alone)
    return Portfolio(
        geometry,
        seen,
        rules,
        JumpBounds.new(),
        make_decision_search(depths),
        make_route_search(seen, depths),
        make_beam(),
        make_polisher(_longest_detour(depths, WIDEST), TUNING.stretches),
        _Turns.new(),
        TUNING,
    )


def with_depths(search: Portfolio, depths: int) -> Portfolio:
    """The same search between two iterations, with longer stacks."""
    best_moves = np.resize(search.polisher.moves, _longest_detour(depths, WIDEST))
    decisions, part = make_decision_search(depths), search.decisions.path
    decisions.path[: len(part)] = part
    return search._replace(
        decisions=decisions,
        moves=make_route_search(search.seen, depths),
        polisher=search.polisher._replace(moves=best_moves),
    )


def polish_from(search: Portfolio, moves: Sequence[int]) -> None:
    """Gives the polisher a solution that was found elsewhere, if that is better than its own."""
    polisher = search.polisher
    if len(moves) < min(polisher.best.length, len(polisher.moves)):
        polisher.moves[: len(moves)] = moves
        polisher.best.length, polisher.stretch.nodes_left = len(moves), 0


def set_seed(search: Portfolio, seed: int) -> None:
    """So that two workers on one board break ties differently, and polish different stretches."""
    search.turns.seed, search.polisher.stretch.number = seed, seed << 32


def take_part(search: Portfolio, part: Part | None) -> None:
    """Confines the decision search to a part of its tree, or with None lets it have the whole."""
    if part is not None or search.turns.is_part:
        search.turns.part, search.turns.is_part = len(part or WHOLE), part is not None
        search.decisions.path[: search.turns.part] = part or WHOLE


def rest_of_part(search: Portfolio) -> Part:
    decisions, size = search.decisions, search.turns.part
    if size < 0:
        size = np.asarray(decisions.nodes)["decisions"][decisions.cursor.level]
    return tuple(decisions.path[:size].tolist())


@inline
def _longest_detour(bound: int, beam_width: int) -> int:
    return 2 * bound + _DETOURS_A_PLACE * beam_width


@routine
def _advance(search: Portfolio, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
    turns, best = search.turns, search.polisher.best
    while True:
        while turns.left <= 0:
            _pass_turn(search, outcome.nodes_expanded)
        before = outcome.nodes_expanded
        nodes = min(turns.left, pause_at - before)
        if turns.whose == _DECISIONS:
            result = _run_decisions(search, outcome, nodes)
        elif turns.whose == _MOVES:
            result = _run_moves(search, outcome, nodes)
        elif best.length == NEVER:
            result = _run_beam(search, outcome, nodes)
        else:
            result = polish_on(search.polisher, search.geometry, outcome, nodes)
        turns.left -= max(outcome.nodes_expanded - before, 1)  # a search may end before any node
        if result == EXHAUSTED:
            turns.is_part = False  # a part belongs to one bound
        if result != PAUSED and (turns.whose != _UPPER_BOUND or best.length <= longest):
            return result
        if outcome.nodes_expanded == pause_at:
            return PAUSED


@inline
def _pass_turn(search: Portfolio, nodes: int) -> None:
    turns, tuning = search.turns, search.tuning
    is_one = count(empties_of(search.geometry, turns.white, turns.black)) == 1
    turns.whose = (turns.whose + 1) % 3
    turns.left = (tuning.one_empty if is_one else tuning.several_empty)[turns.whose]
    is_tight = turns.bound <= turns.estimate + tuning.most_slack
    if turns.whose == _DECISIONS and not is_tight:
        turns.left = -(-turns.left // _CORRIDOR_DIVISOR)
    if turns.whose != _UPPER_BOUND:
        turns.left += turns.left * nodes // tuning.doubled_at
    elif search.polisher.best.length < NEVER and nodes < tuning.polish_at:
        turns.left = 0
    uses_patterns = search.rules.patterns and is_tight and nodes >= tuning.patterns_at
    search.decisions.problem.uses_patterns = uses_patterns
    search.moves.planner.problem.uses_patterns = uses_patterns


@inline
def _tie_break(search: Portfolio, restarts: int) -> int:
    return (search.turns.seed + restarts) * _STRIDE % count(search.geometry.squares)


@inline
def _run_decisions(search: Portfolio, outcome: SearchOutcome, nodes: int) -> int:
    turns, decisions, jump_bounds = search.turns, search.decisions, search.jump_bounds
    if turns.part < 0 and turns.decisions_use_lp != jump_bounds.are_known:
        turns.part = path_size(decisions) if turns.is_part else 0
    if turns.part >= 0:
        decisions.cursor.tie_break = _tie_break(search, 0)
        begin_decisions(decisions, jump_bounds, turns.white, turns.black, turns.bound, turns.part)
        turns.part, turns.decisions_use_lp = -1, jump_bounds.are_known
    result = decide_on(decisions, outcome, nodes)
    return PART_EXHAUSTED if result == EXHAUSTED and turns.is_part else result


@inline
def _run_moves(search: Portfolio, outcome: SearchOutcome, nodes: int) -> int:
    """Past its budget, it restarts from the other end, with other ties and a larger budget."""
    turns, moves, state = search.turns, search.moves, search.moves.state
    if turns.restarts >= 0 and turns.moves_use_lp == search.jump_bounds.are_known:
        result = search_on(moves, outcome, nodes)
        if result != OVER_BUDGET:
            return result
    if turns.restarts < 0:
        state.budget = search.tuning.restart_budget
    else:
        abandon_search(moves)
        state.budget = int(state.budget * search.tuning.restart_growth) + 1
    turns.restarts, turns.moves_use_lp = turns.restarts + 1, search.jump_bounds.are_known
    state.is_backwards = turns.seed + turns.restarts & 1
    moves.planner.cursor.tie_break = _tie_break(search, turns.restarts)
    begin_search(moves, search.geometry, search.jump_bounds, turns.white, turns.black, turns.bound)
    return PAUSED


@inline
def _run_beam(search: Portfolio, outcome: SearchOutcome, nodes: int) -> int:
    turns, beam, polisher = search.turns, search.beam, search.polisher
    if not turns.is_beam_running:
        turns.beam_width = min(max(turns.beam_width * _WIDTH_GROWTH, _FIRST_WIDTH), WIDEST)
        begin_beam(beam, search.geometry, turns.white, turns.black, turns.beam_width)
    longest = _longest_detour(turns.bound, turns.beam_width)
    result = beam_on(beam, search.geometry, outcome, outcome.nodes_expanded + nodes, longest)
    turns.is_beam_running = result == PAUSED
    if result != FOUND:
        return PAUSED
    polisher.best.length, turns.left = copy_beam_solution(beam, polisher.moves, 0), 0
    return FOUND
