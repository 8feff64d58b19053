"""IDA* over a batch of boards: raises each board's bound until it is solved or a limit is met."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, components_match, is_goal, length_parity
from solver.board.notation import Moves
from solver.board.puzzle import BLACK, WHITE, Boards
from solver.ida.descent import EXHAUSTED, FOUND
from solver.ida.transpositions import Transpositions, begin_board, begin_iteration
from solver.jit import Array, Record, compiled_methods, inline, kernel
from solver.jit.instructions import now
from solver.results import UNKNOWN, Outcome, Status

NEVER = 2**62

# Why `deepen` hands control back.
DONE, TIME_TO_REPORT, NEEDS_DEPTH, NEEDS_FLOOD = range(4)
# How far the board in hand has got.
UNTOUCHED, BETWEEN_ITERATIONS, IN_ITERATION = range(3)


class Progress(Record):
    timeout: float
    max_length: int
    max_nodes: int
    max_depth: int  # what the search's stacks can hold
    first_flood_at: int
    flood_at: int  # the number of nodes at which to try `stranding.flood`
    row: int
    stage: int
    moves_written: int


_NODES_BETWEEN_CLOCKS = 2048


@compiled_methods
class Search(Protocol):
    """One iteration of IDA*; see `Descent`."""

    @property
    def geometry(self) -> Geometry: ...
    @property
    def seen(self) -> Transpositions: ...
    def estimate(self, white: int, black: int) -> int: ...
    def begin(self, white: int, black: int, bound: int) -> None: ...
    def descend(self, outcome: Outcome, pause_at: int) -> int: ...
    def copy_moves(self, moves: Moves, start: int) -> int: ...


@kernel
def deepen(
    search: Search,
    progress: Progress,
    boards: Boards,
    start_bounds: NDArray[np.int32],
    outcomes: Array[Outcome],
    moves: Moves,
    seconds_to_report: float,
    seconds_to_start: float,
) -> int:
    """Goes on from `progress`, one bounded step at a time. An outcome's bound is always proven."""
    began = clock = now()
    while progress.row < len(boards):
        row = progress.row
        white, black, outcome = boards[row, WHITE], boards[row, BLACK], outcomes[row]
        if progress.stage == UNTOUCHED and row and clock - began >= seconds_to_start:
            return DONE
        if clock - began > seconds_to_report or progress.moves_written * 2 > len(moves):
            return TIME_TO_REPORT
        if progress.stage == UNTOUCHED:
            _open(search, progress, white, black, start_bounds[row], outcome)
        elif outcome.nodes_expanded >= progress.flood_at:
            return NEEDS_FLOOD
        elif outcome.lower_bound > progress.max_length:
            _close(progress, outcome, Status.TOO_LONG)
        elif outcome.nodes_expanded >= progress.max_nodes:
            _close(progress, outcome, Status.NODE_LIMIT)
        elif outcome.seconds >= progress.timeout:
            _close(progress, outcome, Status.TIMEOUT)
        elif outcome.lower_bound > progress.max_depth:
            return NEEDS_DEPTH
        else:
            _search(search, progress, white, black, outcome, moves)
        previous, clock = clock, now()
        outcome.seconds += clock - previous
    return DONE


@inline
def _open(
    search: Search, progress: Progress, white: int, black: int, proven: int, outcome: Outcome
) -> None:
    outcome.length = UNKNOWN
    if not components_match(search.geometry, white, black):
        outcome.initial_estimate = outcome.start_bound = outcome.lower_bound = UNKNOWN
        _close(progress, outcome, Status.UNSOLVABLE)
    elif is_goal(search.geometry, white, black):
        outcome.length, outcome.iterations = 0, 1
        _close(progress, outcome, Status.SOLVED)
    else:
        outcome.initial_estimate = search.estimate(white, black)
        bound = max(outcome.initial_estimate, proven)
        bound += (bound + length_parity(search.geometry, white, black)) % 2
        outcome.start_bound = outcome.lower_bound = bound
        progress.stage, progress.flood_at = BETWEEN_ITERATIONS, progress.first_flood_at
        begin_board(search.seen)


@inline
def _search(
    search: Search, progress: Progress, white: int, black: int, outcome: Outcome, moves: Moves
) -> None:
    if progress.stage == BETWEEN_ITERATIONS:
        progress.stage = IN_ITERATION
        outcome.iterations += 1
        outcome.nodes_before_last = outcome.nodes_expanded
        begin_iteration(search.seen)
        search.begin(white, black, outcome.lower_bound)
    next_clock = outcome.nodes_expanded + _NODES_BETWEEN_CLOCKS
    result = search.descend(outcome, min(next_clock, progress.max_nodes, progress.flood_at))
    if result == FOUND:
        length = search.copy_moves(moves, progress.moves_written)
        if length < outcome.lower_bound:  # the start bound was false
            _open(search, progress, white, black, 0, outcome)
            return
        outcome.length = length
        progress.moves_written += outcome.length
        _close(progress, outcome, Status.SOLVED)
    elif result == EXHAUSTED:
        outcome.lower_bound += 2  # parity rules out the length between
        progress.stage = BETWEEN_ITERATIONS


@inline
def _close(progress: Progress, outcome: Outcome, status: Status) -> None:
    outcome.status = status
    progress.row += 1
    progress.stage = UNTOUCHED
