"""Three searches that take turns, by a count of nodes, so that no clock decides a result.

The *prover* is the iteration of IDA*, and the only one that can raise the lower bound. The *beam*
finds a first solution, and the *polisher* shortens it.
"""

from typing import NamedTuple

from solver.anytime.beam import WIDEST, Beam, beam_on, begin_beam, copy_beam_solution, make_beam
from solver.anytime.polish import Polisher, Stretches, begin_polish, make_polisher, polish_on
from solver.board.geometry import Geometry, empties_of
from solver.board.notation import Moves
from solver.ida.deepening import NEVER
from solver.ida.depth_first import FOUND, PAUSED
from solver.ida.transpositions import Transpositions
from solver.jit import Record, inline, routine
from solver.jit.instructions import count
from solver.results import SearchOutcome
from solver.routes.prover import Prover, Restarts, begin_proof, make_prover, open_board, prove_on
from solver.routes.search import (
    PruningRules,
    copy_solution,
    prepare_search,
)

_FIRST_WIDTH, _WIDTH_GROWTH = 4, 4
_DETOURS_A_PLACE = 8  # moves allowed for each place in a beam: a lost one would wander for ever


class Tuning(NamedTuple):
    """Tuning, in nodes."""

    head_start: int = 600  # of the prover, which is all that most boards need
    polish_at: int = 3000
    lp_at: int = 50_000
    turn: int = 512
    doubled_at: int = 250_000  # the prover's turn: what is not found early seldom exists
    restarts: Restarts = Restarts()
    stretches: Stretches = Stretches()


TUNING = Tuning()


class _Turns(Record):
    is_proving: int
    left: int  # nodes of this turn
    beam_width: int
    is_beam_running: int


class Portfolio(NamedTuple):
    geometry: Geometry
    seen: Transpositions
    prover: Prover
    beam: Beam
    polisher: Polisher
    turns: _Turns
    tuning: Tuning

    def open_board(self, white: int, black: int) -> int:
        turns = self.turns
        turns.is_proving, turns.left, turns.beam_width = True, self.tuning.head_start, 0
        turns.is_beam_running = False
        self.polisher.best.length = NEVER
        return open_board(self.prover, self.geometry, white, black)

    def begin(self, white: int, black: int, bound: int) -> None:
        begin_proof(self.prover, self.geometry, bound)

    def advance(self, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
        return _advance(self, outcome, pause_at, longest)

    def copy_moves(self, moves: Moves, start: int) -> int:
        if self.turns.is_proving:
            return copy_solution(self.prover.search, moves, start)
        for at in range(self.polisher.best.length):
            moves[start + at] = self.polisher.moves[at]
        return self.polisher.best.length


def make_portfolio(
    geometry: Geometry, pruning: str, seen: Transpositions, depths: int
) -> Portfolio:
    rules = PruningRules(connectivity=pruning != "spurs", spurs=pruning != "connectivity")
    prover = make_prover(seen, depths, rules, TUNING.restarts)
    polisher = make_polisher(2 * depths + _DETOURS_A_PLACE * WIDEST, TUNING.stretches)
    return Portfolio(geometry, seen, prover, make_beam(), polisher, _Turns.new(), TUNING)


@routine
def _advance(search: Portfolio, outcome: SearchOutcome, pause_at: int, longest: int) -> int:
    turns, best = search.turns, search.polisher.best
    while True:
        if turns.left <= 0:
            _pass_turn(search, outcome.nodes_expanded)
        before = outcome.nodes_expanded
        nodes = min(turns.left, pause_at - before)
        if turns.is_proving:
            result = prove_on(search.prover, search.geometry, outcome, nodes)
        elif best.length == NEVER:
            result = _run_beam(search, outcome, nodes)
        else:
            result = polish_on(search.polisher, search.geometry, outcome, nodes)
        turns.left -= max(outcome.nodes_expanded - before, 1)  # a search may end before any node
        if result != PAUSED and (turns.is_proving or best.length <= longest):
            return result
        if outcome.nodes_expanded == pause_at:
            return PAUSED


@inline
def _pass_turn(search: Portfolio, nodes: int) -> None:
    turns, tuning = search.turns, search.tuning
    has_solution = search.polisher.best.length < NEVER
    turns.is_proving = not turns.is_proving or (has_solution and nodes < tuning.polish_at)
    turns.left = tuning.turn + turns.is_proving * tuning.turn * nodes // tuning.doubled_at


@inline
def _run_beam(search: Portfolio, outcome: SearchOutcome, nodes: int) -> int:
    turns, beam, polisher, claim = search.turns, search.beam, search.polisher, search.prover.claim
    if not turns.is_beam_running:
        turns.beam_width = min(max(turns.beam_width * _WIDTH_GROWTH, _FIRST_WIDTH), WIDEST)
        begin_beam(beam, search.geometry, claim.white, claim.black, turns.beam_width)
    longest = 2 * claim.bound + _DETOURS_A_PLACE * turns.beam_width
    result = beam_on(beam, search.geometry, outcome, outcome.nodes_expanded + nodes, longest)
    turns.is_beam_running = result == PAUSED
    if result != FOUND:
        return PAUSED
    empty_squares = count(empties_of(search.geometry, claim.white, claim.black))
    prepare_search(polisher.search, search.prover.rules, empty_squares)
    begin_polish(polisher, claim.white, claim.black, copy_beam_solution(beam, polisher.moves, 0))
    turns.left = 0
    return FOUND
