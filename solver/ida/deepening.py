"""IDA* over a batch of boards: raises each board's bound until it is solved or a limit is met."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, Moves, components_match, is_goal, length_parity
from solver.board.puzzle import BLACK, WHITE, Boards
from solver.ida.depth_first import EXHAUSTED, FOUND, SHARE_EXHAUSTED
from solver.ida.transpositions import Transpositions, begin_board, begin_iteration
from solver.jit import Array, Record, compiled_methods, inline, kernel
from solver.jit.instructions import now
from solver.results import UNKNOWN, SearchOutcome, Status

NEVER = 2**62

# Why `deepen` hands control back.
DONE, TIME_TO_REPORT, NEEDS_DEPTH, NEEDS_REACHABILITY, NEEDS_LP = range(5)
OPENED, NEEDS_SHARE, NEEDS_NODES = range(5, 8)
# How far the board in hand has got.
UNTOUCHED, BETWEEN_ITERATIONS, IN_ITERATION, UNREACHABLE = range(4)

_NODES_BETWEEN_CLOCKS = 2048


class DeepeningState(Record):
    timeout: float
    max_length: int
    max_nodes: int
    max_depth: int  # what the search's stacks can hold
    first_reachability_at: int
    reachability_at: int  # the number of nodes at which to try `reachability.visit_reachable`
    first_lp_at: int
    lp_at: int  # likewise, `lp_bound.solve_lp`
    pauses_on_opening: int  # so that the caller can tell the search what it knows of the board
    pauses_at_max_nodes: int  # in place of giving the board up
    row: int
    stage: int
    shortest: int  # of the solutions given or found for the board in hand
    moves_written: int
    iterations_written: int


class BoardBatch(NamedTuple):
    """The boards, and what is written of them. The board in hand's lists follow the finished."""

    boards: Boards
    start_bounds: NDArray[np.int32]
    known_lengths: NDArray[np.int64]  # of a solution that the caller has, or NEVER
    outcomes: Array[SearchOutcome]
    moves: Moves  # each board's best solution
    iteration_nodes: NDArray[np.int64]  # each board's nodes in each iteration


@compiled_methods
class Iteration(Protocol):
    """One iteration of IDA*; see `PlainSearch`."""

    @property
    def geometry(self) -> Geometry: ...
    @property
    def seen(self) -> Transpositions: ...
    def open_board(self, white: int, black: int) -> int: ...
    def begin(self, white: int, black: int, bound: int) -> None: ...
    def advance(self, outcome: SearchOutcome, pause_at: int, longest: int) -> int: ...
    def copy_moves(self, moves: Moves, start: int) -> int: ...


@kernel
def deepen(
    search: Iteration,
    progress: DeepeningState,
    batch: BoardBatch,
    seconds_to_report: float,
    seconds_to_start: float,
) -> int:
    """Goes on from `progress`, one bounded step at a time. An outcome's bound is always proven."""
    began = clock = now()
    while progress.row < len(batch.boards):
        row = progress.row
        outcome = batch.outcomes[row]
        if progress.stage == UNTOUCHED and row and clock - began >= seconds_to_start:
            return DONE
        written = max(progress.moves_written, progress.iterations_written)
        if clock - began > seconds_to_report or written * 2 > len(batch.moves):
            return TIME_TO_REPORT
        status, need = UNKNOWN, UNKNOWN
        if progress.stage == UNTOUCHED:
            outcome.length = outcome.upper_bound = UNKNOWN
            progress.shortest = batch.known_lengths[row]
            status = _open(search, progress, batch, batch.start_bounds[row])
            need = OPENED if progress.pauses_on_opening and status == UNKNOWN else UNKNOWN
        elif progress.stage == UNREACHABLE:
            status, outcome.lower_bound = Status.UNSOLVABLE.value, UNKNOWN
        elif progress.shortest < outcome.start_bound > outcome.initial_estimate + 1:
            status = _open(search, progress, batch, 0)  # a solution has refuted the start bound
        elif progress.shortest <= outcome.lower_bound:
            status = Status.SOLVED.value
            outcome.length = outcome.lower_bound = progress.shortest
        elif outcome.nodes_expanded >= progress.reachability_at:
            return NEEDS_REACHABILITY
        elif outcome.lower_bound > progress.max_length:
            status = Status.TOO_LONG.value
        elif outcome.nodes_expanded >= progress.max_nodes:
            if progress.pauses_at_max_nodes:
                return NEEDS_NODES
            status = Status.NODE_LIMIT.value
        elif outcome.seconds >= progress.timeout:
            status = Status.TIMEOUT.value
        elif outcome.nodes_expanded >= progress.lp_at:
            return NEEDS_LP
        elif outcome.lower_bound > progress.max_depth:
            return NEEDS_DEPTH
        elif _search(search, progress, batch) == SHARE_EXHAUSTED:
            need = NEEDS_SHARE
        if status != UNKNOWN:
            _close(progress, outcome, status)
        previous, clock = clock, now()
        outcome.seconds += clock - previous
        if need != UNKNOWN:
            return need
    return DONE


@inline
def _open(search: Iteration, progress: DeepeningState, batch: BoardBatch, proven: int) -> int:
    """Sets the first bound. Returns the board's status, if that needs no search."""
    row = progress.row
    white, black, outcome = batch.boards[row, WHITE], batch.boards[row, BLACK], batch.outcomes[row]
    if not components_match(search.geometry, white, black):
        outcome.initial_estimate = outcome.start_bound = outcome.lower_bound = UNKNOWN
        return Status.UNSOLVABLE.value
    if is_goal(search.geometry, white, black):
        outcome.length, outcome.upper_bound, outcome.iterations = 0, 0, 1
        batch.iteration_nodes[progress.iterations_written] = 0
        return Status.SOLVED.value
    outcome.initial_estimate = search.open_board(white, black)
    bound = max(outcome.initial_estimate, proven)
    bound += (bound + length_parity(search.geometry, white, black)) % 2
    outcome.start_bound = outcome.lower_bound = bound
    outcome.iterations = outcome.nodes_before_last = 0
    progress.stage, progress.reachability_at = BETWEEN_ITERATIONS, progress.first_reachability_at
    progress.lp_at = progress.first_lp_at
    begin_board(search.seen)
    return UNKNOWN


@inline
def _search(search: Iteration, progress: DeepeningState, batch: BoardBatch) -> int:
    row = progress.row
    outcome = batch.outcomes[row]
    if progress.stage == BETWEEN_ITERATIONS:
        progress.stage = IN_ITERATION
        outcome.nodes_before_last = outcome.nodes_expanded if outcome.iterations else 0
        outcome.iterations += 1
        begin_iteration(search.seen)
        search.begin(batch.boards[row, WHITE], batch.boards[row, BLACK], outcome.lower_bound)
    next_clock = outcome.nodes_expanded + _NODES_BETWEEN_CLOCKS
    pause_at = min(next_clock, progress.max_nodes, progress.reachability_at, progress.lp_at)
    longest = min(progress.shortest - 2, progress.max_length, len(batch.moves) // 2)
    result = search.advance(outcome, pause_at, longest)
    iteration = progress.iterations_written + outcome.iterations - 1
    batch.iteration_nodes[iteration] = outcome.nodes_expanded - outcome.nodes_before_last
    if result == FOUND:
        progress.shortest = search.copy_moves(batch.moves, progress.moves_written)
        outcome.upper_bound, progress.reachability_at = progress.shortest, NEVER
    elif result == EXHAUSTED:
        outcome.lower_bound += 2  # parity rules out the length between
        progress.stage = BETWEEN_ITERATIONS
    return result


@inline
def _close(progress: DeepeningState, outcome: SearchOutcome, status: int) -> None:
    outcome.status = status
    progress.moves_written += max(outcome.upper_bound, 0)
    progress.iterations_written += outcome.iterations
    progress.row += 1
    progress.stage = UNTOUCHED
