"""The proof under `flow`: one iteration of IDA*, as a route search with restarts.

When a search exceeds its node budget, it restarts with a larger one, breaks its ties another way,
and starts from the other end: from the goal instead of the board, or back. An obstacle is cheap to
find near the start. The iteration ends when a search finds a solution, or runs out of boards.
"""

from typing import NamedTuple

from solver.board.geometry import Geometry, empties_of
from solver.ida.depth_first import PAUSED
from solver.ida.transpositions import Transpositions
from solver.jit import Record, inline
from solver.jit.instructions import copy_record, count
from solver.results import SearchOutcome
from solver.routes.lp_bound import JumpBounds
from solver.routes.search import (
    OVER_BUDGET,
    PruningRules,
    RouteSearch,
    abandon_search,
    begin_search,
    make_route_search,
    prepare_search,
    search_on,
)

_STRIDE = 19  # squares by which a restart moves its tie-break


class Restarts(NamedTuple):
    """Tuning: the first search's node budget, and its growth."""

    budget: int = 5000
    growth: float = 2.0


class _Claim(Record):
    """That the board has no solution within the bound."""

    white: int
    black: int
    bound: int
    uses_lp: int  # whether the search in hand began after the linear programme


class Prover(NamedTuple):
    search: RouteSearch
    jump_bounds: JumpBounds
    claim: _Claim
    rules: PruningRules
    restarts: Restarts


def make_prover(
    seen: Transpositions, depths: int, rules: PruningRules, restarts: Restarts
) -> Prover:
    return Prover(make_route_search(seen, depths), JumpBounds.new(), _Claim.new(), rules, restarts)


@inline
def open_board(prover: Prover, geometry: Geometry, white: int, black: int) -> int:
    """Turns to a new board, and returns its estimate."""
    prover.claim.white, prover.claim.black = white, black
    prover.jump_bounds.are_known = prover.claim.uses_lp = False
    copy_record(prover.search.geometry, geometry)
    return prover.search.flow.start(white, black)


@inline
def begin_proof(prover: Prover, geometry: Geometry, bound: int) -> None:
    search, claim = prover.search, prover.claim
    prepare_search(search, prover.rules, count(empties_of(geometry, claim.white, claim.black)))
    claim.bound, search.state.budget = bound, prover.restarts.budget
    begin_search(search, geometry, prover.jump_bounds, claim.white, claim.black, bound)


@inline
def prove_on(prover: Prover, geometry: Geometry, outcome: SearchOutcome, nodes: int) -> int:
    """Goes on for at most so many nodes. FOUND, EXHAUSTED or PAUSED."""
    if prover.claim.uses_lp == prover.jump_bounds.are_known:
        result = search_on(prover.search, outcome, nodes)
        if result != OVER_BUDGET:
            return result
    _restart(prover, geometry)
    return PAUSED


@inline
def _restart(prover: Prover, geometry: Geometry) -> None:
    search, claim, cursor = prover.search, prover.claim, prover.search.planner.cursor
    abandon_search(search)
    search.state.is_backwards ^= 1
    search.state.budget = int(search.state.budget * prover.restarts.growth) + 1
    cursor.tie_break = (cursor.tie_break + _STRIDE) % count(geometry.squares)
    claim.uses_lp = prover.jump_bounds.are_known
    begin_search(search, geometry, prover.jump_bounds, claim.white, claim.black, claim.bound)
