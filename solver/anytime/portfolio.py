"""Three searches that take turns, by a count of nodes, so that no clock decides a result.

The *prover* is the iteration of IDA*, and the only one that can raise the lower bound. The *scout*
dives too, but gives up on any board whose route is slow to find. The *beam* finds a first solution.
"""

from typing import NamedTuple

from solver.anytime.beam import WIDEST, Beam, begin_beam, copy_sweep, make_beam, sweep_on
from solver.board.geometry import Geometry, empties_of
from solver.board.notation import Moves
from solver.ida.descent import EXHAUSTED, FOUND, PAUSED
from solver.ida.transpositions import (
    Transpositions,
    begin_board,
    begin_iteration,
    make_transpositions,
)
from solver.jit import Record, inline, routine
from solver.jit.instructions import copy_record, count
from solver.results import Outcome
from solver.routes.dives import SPENT, Diver, begin_dive, copy_dive, end_dive, go_on, make_diver
from solver.routes.planner import reset
from solver.routes.prices import Prices

_PROVER, _SCOUT, _BEAM = range(3)
_FIRST_WIDTH, _WIDTH_GROWTH = 4, 4


class Pace(NamedTuple):
    """Tuning, in nodes."""

    head_start: int = 600  # of the prover, which is all that most boards need
    scout_at: int = 15_000
    prices_at: int = 50_000
    turn: int = 512
    beam_turn: int = 64  # once there is a solution
    doubled_at: int = 250_000  # the prover's turn: what is not found early seldom exists
    prover_allowance: int = 5000  # for a first dive
    prover_growth: float = 2.0
    scout_allowance: int = 1000
    scout_growth: float = 1.03
    scout_patience: int = 100
    scout_reach: int = 6  # moves above the bound


PACE = Pace()


class _Turns(Record):
    white: int
    black: int
    bound: int
    player: int
    left: int  # nodes of this turn
    has_scout: int
    is_priced: int  # whether the prover's dive knows the prices
    has_solution: int
    dives: int  # of the scout
    scout_bound: int  # 0 between dives
    beam_width: int
    is_sweeping: int


class Portfolio(NamedTuple):
    geometry: Geometry
    seen: Transpositions
    prover: Diver
    scout: Diver
    beam: Beam
    prices: Prices
    turns: _Turns
    rules: tuple[bool, bool]  # connectivity, spurs
    pace: Pace

    def open_board(self, white: int, black: int) -> int:
        turns = self.turns
        turns.player, turns.left, turns.beam_width = _PROVER, self.pace.head_start, 0
        turns.has_scout = turns.has_solution = turns.is_sweeping = False
        self.prices.are_known = turns.is_priced = False
        copy_record(self.prover.geometry, self.geometry)
        return self.prover.flow.start(white, black)

    def begin(self, white: int, black: int, bound: int) -> None:
        self.turns.white, self.turns.black, self.turns.bound = white, black, bound
        self.scout.dive.allowance = self.pace.scout_allowance
        _prepare(self, self.prover, self.pace.prover_allowance, 0)
        begin_dive(self.prover, self.geometry, self.prices, white, black, bound)

    def descend(self, outcome: Outcome, pause_at: int, longest: int) -> int:
        return _descend(self, outcome, pause_at, longest)

    def copy_moves(self, moves: Moves, start: int) -> int:
        if self.turns.player == _BEAM:
            return copy_sweep(self.beam, moves, start)
        return copy_dive(self.scout if self.turns.player == _SCOUT else self.prover, moves, start)


def make_portfolio(
    geometry: Geometry, pruning: str, seen: Transpositions, depths: int
) -> Portfolio:
    rules = pruning != "spurs", pruning != "connectivity"
    depths += PACE.scout_reach
    prover, scout = make_diver(seen, depths), make_diver(make_transpositions(6), depths)
    return Portfolio(
        geometry, seen, prover, scout, make_beam(), Prices.new(), _Turns.new(), rules, PACE
    )


@inline
def _prepare(search: Portfolio, diver: Diver, allowance: int, patience: int) -> None:
    problem, turns = diver.planner.problem, search.turns
    problem.uses_connectivity, problem.uses_spurs = search.rules
    problem.uses_spurs &= count(empties_of(search.geometry, turns.white, turns.black)) == 1
    diver.dive.allowance, diver.dive.patience, diver.dive.is_backwards = allowance, patience, False
    reset(diver.planner)


@routine
def _descend(search: Portfolio, outcome: Outcome, pause_at: int, longest: int) -> int:
    turns = search.turns
    while True:
        if not turns.left:
            _pass_turn(search, outcome.nodes_expanded)
        before = outcome.nodes_expanded
        nodes = min(turns.left, pause_at - before)
        if turns.player == _PROVER:
            result = _prove(search, outcome, nodes)
        elif turns.player == _SCOUT:
            result = _scout(search, outcome, nodes, longest)
        else:
            result = _sweep(search, outcome, nodes, longest)
        turns.left -= max(outcome.nodes_expanded - before, 1)  # a dive may end before any node
        if result == FOUND and not turns.has_solution:
            turns.has_solution, turns.left = True, 0
        if result != PAUSED or outcome.nodes_expanded == pause_at:
            return result


@inline
def _pass_turn(search: Portfolio, nodes: int) -> None:
    turns, pace = search.turns, search.pace
    if not turns.has_scout and nodes >= pace.scout_at:
        turns.has_scout, turns.dives, turns.scout_bound = True, 0, 0
        _prepare(search, search.scout, pace.scout_allowance, pace.scout_patience)
        begin_board(search.scout.seen)
        begin_iteration(search.scout.seen)
    if turns.player == _PROVER and (turns.has_scout or not turns.has_solution):
        is_urgent = not turns.has_solution and turns.beam_width < WIDEST
        turns.player, turns.left = _BEAM, pace.turn if is_urgent else pace.beam_turn
    elif turns.player == _BEAM and turns.has_scout:
        turns.player, turns.left = _SCOUT, pace.turn
    else:
        turns.player, turns.left = _PROVER, pace.turn + pace.turn * nodes // pace.doubled_at


@inline
def _dive_on(diver: Diver, outcome: Outcome, nodes: int) -> int:
    work = diver.work
    expanded, generated = work.nodes_expanded, work.nodes_generated
    result = go_on(diver, expanded + nodes)
    outcome.nodes_expanded += work.nodes_expanded - expanded
    outcome.nodes_generated += work.nodes_generated - generated
    return result


@inline
def _prove(search: Portfolio, outcome: Outcome, nodes: int) -> int:
    prover, turns = search.prover, search.turns
    if turns.is_priced == search.prices.are_known:
        result = _dive_on(prover, outcome, nodes)
        if result != SPENT:
            return result
    turns.is_priced = search.prices.are_known
    end_dive(prover)
    prover.dive.allowance = int(prover.dive.allowance * search.pace.prover_growth) + 1
    begin_dive(prover, search.geometry, search.prices, turns.white, turns.black, turns.bound)
    return PAUSED


@inline
def _scout(search: Portfolio, outcome: Outcome, nodes: int, longest: int) -> int:
    """Two dives, one from each end, aim at the bound; the next two, just below the best so far."""
    scout, turns = search.scout, search.turns
    if not turns.bound <= turns.scout_bound <= longest:
        if turns.dives:
            end_dive(scout)
        highest = min(longest, turns.bound + search.pace.scout_reach)
        highest -= (highest - turns.bound) % 2
        turns.scout_bound = highest if turns.dives % 4 >= 2 else turns.bound
        turns.dives += 1
        scout.dive.allowance = int(scout.dive.allowance * search.pace.scout_growth) + 1
        begin_dive(
            scout, search.geometry, search.prices, turns.white, turns.black, turns.scout_bound
        )
    result = _dive_on(scout, outcome, nodes)
    if result != PAUSED:
        turns.scout_bound = 0
    if result in (FOUND, EXHAUSTED):
        begin_iteration(scout.seen)  # what it gave up on is worth another try
    return FOUND if result == FOUND else PAUSED


@inline
def _sweep(search: Portfolio, outcome: Outcome, nodes: int, longest: int) -> int:
    turns = search.turns
    if not turns.is_sweeping:
        turns.beam_width = min(max(turns.beam_width * _WIDTH_GROWTH, _FIRST_WIDTH), WIDEST)
        begin_beam(search.beam, search.geometry, turns.white, turns.black, turns.beam_width)
    # A narrow beam that is lost would wander for ever.
    longest = min(longest, 2 * turns.bound + 8 * turns.beam_width)
    result = sweep_on(
        search.beam, search.geometry, outcome, outcome.nodes_expanded + nodes, longest
    )
    turns.is_sweeping = result == PAUSED
    return FOUND if result == FOUND else PAUSED
