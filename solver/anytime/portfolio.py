"""Three searches that take turns, by a count of nodes, so that no clock decides a result.

The *prover* is the iteration of IDA*, and the only one that can raise the lower bound. The *beam*
finds a first solution, and the *polisher* shortens it.
"""

from typing import NamedTuple

from solver.anytime.beam import WIDEST, Beam, begin_beam, copy_sweep, make_beam, sweep_on
from solver.anytime.polish import Polisher, Stretches, begin_polish, make_polisher, polish_on
from solver.board.geometry import Geometry, empties_of
from solver.board.notation import Moves
from solver.ida.deepening import NEVER
from solver.ida.descent import FOUND, PAUSED
from solver.ida.transpositions import Transpositions
from solver.jit import Record, inline, routine
from solver.jit.instructions import copy_record, count
from solver.results import Outcome
from solver.routes.dives import SPENT, Diver, begin_dive, copy_dive, dive_on, end_dive, make_diver
from solver.routes.planner import reset
from solver.routes.prices import Prices

_FIRST_WIDTH, _WIDTH_GROWTH = 4, 4
_DETOURS_A_PLACE = 8  # moves allowed for each place in a beam: a lost one would wander for ever


class Pace(NamedTuple):
    """Tuning, in nodes."""

    head_start: int = 600  # of the prover, which is all that most boards need
    polish_at: int = 3000
    prices_at: int = 50_000
    turn: int = 512
    doubled_at: int = 250_000  # the prover's turn: what is not found early seldom exists
    allowance: int = 5000  # for the prover's first dive
    growth: float = 2.0
    stretches: Stretches = Stretches()


PACE = Pace()


class _Turns(Record):
    white: int
    black: int
    bound: int
    is_proving: int
    left: int  # nodes of this turn
    is_priced: int  # whether the prover's dive knows the prices
    beam_width: int
    is_sweeping: int


class Portfolio(NamedTuple):
    geometry: Geometry
    seen: Transpositions
    prover: Diver
    beam: Beam
    polisher: Polisher
    prices: Prices
    turns: _Turns
    rules: tuple[bool, bool]  # connectivity, spurs
    pace: Pace

    def open_board(self, white: int, black: int) -> int:
        turns = self.turns
        turns.is_proving, turns.left, turns.beam_width = True, self.pace.head_start, 0
        self.prices.are_known = turns.is_priced = turns.is_sweeping = False
        self.polisher.best.length = NEVER
        copy_record(self.prover.geometry, self.geometry)
        return self.prover.flow.start(white, black)

    def begin(self, white: int, black: int, bound: int) -> None:
        self.turns.white, self.turns.black, self.turns.bound = white, black, bound
        _prepare(self, self.prover)
        self.prover.dive.allowance = self.pace.allowance
        begin_dive(self.prover, self.geometry, self.prices, white, black, bound)

    def descend(self, outcome: Outcome, pause_at: int, longest: int) -> int:
        return _descend(self, outcome, pause_at, longest)

    def copy_moves(self, moves: Moves, start: int) -> int:
        if self.turns.is_proving:
            return copy_dive(self.prover, moves, start)
        for at in range(self.polisher.best.length):
            moves[start + at] = self.polisher.moves[at]
        return self.polisher.best.length


def make_portfolio(
    geometry: Geometry, pruning: str, seen: Transpositions, depths: int
) -> Portfolio:
    rules = pruning != "spurs", pruning != "connectivity"
    prover, turns = make_diver(seen, depths), _Turns.new()
    polisher = make_polisher(2 * depths + _DETOURS_A_PLACE * WIDEST, PACE.stretches)
    return Portfolio(
        geometry, seen, prover, make_beam(), polisher, Prices.new(), turns, rules, PACE
    )


@inline
def _prepare(search: Portfolio, diver: Diver) -> None:
    problem, turns = diver.planner.problem, search.turns
    problem.uses_connectivity, problem.uses_spurs = search.rules
    problem.uses_spurs &= count(empties_of(search.geometry, turns.white, turns.black)) == 1
    diver.dive.is_backwards = False
    reset(diver.planner)


@routine
def _descend(search: Portfolio, outcome: Outcome, pause_at: int, longest: int) -> int:
    turns, best = search.turns, search.polisher.best
    while True:
        if turns.left <= 0:
            _pass_turn(search, outcome.nodes_expanded)
        before = outcome.nodes_expanded
        nodes = min(turns.left, pause_at - before)
        if turns.is_proving:
            result = _prove(search, outcome, nodes)
        elif best.length == NEVER:
            result = _sweep(search, outcome, nodes)
        else:
            result = polish_on(search.polisher, search.geometry, outcome, nodes)
        turns.left -= max(outcome.nodes_expanded - before, 1)  # a dive may end before any node
        if result != PAUSED and (turns.is_proving or best.length <= longest):
            return result
        if outcome.nodes_expanded == pause_at:
            return PAUSED


@inline
def _pass_turn(search: Portfolio, nodes: int) -> None:
    turns, pace = search.turns, search.pace
    has_solution = search.polisher.best.length < NEVER
    turns.is_proving = not turns.is_proving or (has_solution and nodes < pace.polish_at)
    turns.left = pace.turn + turns.is_proving * pace.turn * nodes // pace.doubled_at


@inline
def _prove(search: Portfolio, outcome: Outcome, nodes: int) -> int:
    prover, turns = search.prover, search.turns
    if turns.is_priced == search.prices.are_known:
        result = dive_on(prover, outcome, nodes)
        if result != SPENT:
            return result
    turns.is_priced = search.prices.are_known
    end_dive(prover)
    prover.dive.allowance = int(prover.dive.allowance * search.pace.growth) + 1
    begin_dive(prover, search.geometry, search.prices, turns.white, turns.black, turns.bound)
    return PAUSED


@inline
def _sweep(search: Portfolio, outcome: Outcome, nodes: int) -> int:
    turns, beam, polisher = search.turns, search.beam, search.polisher
    if not turns.is_sweeping:
        turns.beam_width = min(max(turns.beam_width * _WIDTH_GROWTH, _FIRST_WIDTH), WIDEST)
        begin_beam(beam, search.geometry, turns.white, turns.black, turns.beam_width)
    longest = 2 * turns.bound + _DETOURS_A_PLACE * turns.beam_width
    result = sweep_on(beam, search.geometry, outcome, outcome.nodes_expanded + nodes, longest)
    turns.is_sweeping = result == PAUSED
    if result != FOUND:
        return PAUSED
    _prepare(search, polisher.diver)
    begin_polish(polisher, turns.white, turns.black, copy_sweep(beam, polisher.moves, 0))
    turns.left = 0
    return FOUND
