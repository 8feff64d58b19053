"""IDA* under the exact heuristic: each step takes the first move that the table says is closer.

For knights, neighbouring boards differ in length by exactly one, so the digit worth 2 tells a
closer board from a farther one. Only that plane is read, and it fits the processor's cache.
"""

import time
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, Moves, after_move, empties_of, geometry_of, pack_move
from solver.board.moves import successors
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE, Boards, Puzzle, members
from solver.exact.breadth_first import Bitset
from solver.exact.numbering import (
    Numbering,
    move_bit,
    number_of,
    numbering_of,
    pattern_of,
    pattern_rank,
)
from solver.exact.table import Table, has
from solver.jit import Array, Record, inline, kernel
from solver.jit.instructions import first, prefetch, unsigned, without_first
from solver.results import UNKNOWN, Results, SearchOutcome, Status

_INTERLEAVED = 32  # boards walked at once


# With one empty square, all that a move does to a board's number is known beforehand.
class _Jump(Record):
    base: int  # the first number in the block that it leads to
    lifted: Annotated[int, np.int8]
    dropped: Annotated[int, np.int8]
    move: Annotated[int, np.uint16]
    next: Annotated[Array[int], np.uint16, 2]  # the jump to try next: if farther, and if closer


class _Walker(Record):
    pattern: Annotated[Array[int], np.int64, 2]  # before and after the jump in hand
    jump: Annotated[int, np.uint64]
    number: int  # of the board that the jump leads to
    left: int  # moves
    slot: int  # where the next move is written
    probes: int
    row: int


_WALKER_DTYPE = _Walker.dtype  # compiled code cannot read a class


def solve_exactly(table: Table, boards: Boards, max_length: int, max_nodes: int) -> Results:
    began = time.perf_counter()
    outcomes = np.zeros(len(boards), SearchOutcome.dtype)
    _grade_lengths(table.lengths(boards), max_length, max_nodes, outcomes)
    moves = np.empty(outcomes["nodes_expanded"].sum(), np.uint16)
    _walk(table, boards, outcomes, moves)
    outcomes["seconds"] = (time.perf_counter() - began) / max(len(boards), 1)
    return Results.of(table.puzzle, outcomes, moves, None)


@kernel
def _grade_lengths(
    lengths: NDArray[np.int32], max_length: int, max_nodes: int, outcomes: Array[SearchOutcome]
) -> None:
    """Fills in all that follows from the length alone."""
    for row in range(len(lengths)):
        outcome, length = outcomes[row], lengths[row]
        outcome.initial_estimate = outcome.start_bound = outcome.lower_bound = length
        outcome.length = outcome.upper_bound = UNKNOWN
        if length == UNKNOWN:
            outcome.status = Status.UNSOLVABLE
        elif length > max_length:
            outcome.status = Status.TOO_LONG
        elif length > max_nodes:
            outcome.status = Status.NODE_LIMIT
        else:
            outcome.status, outcome.iterations = Status.SOLVED, 1
            outcome.length = outcome.upper_bound = outcome.nodes_expanded = length


def _walk(table: Table, boards: Boards, outcomes: NDArray[np.void], moves: Moves) -> None:
    """Writes the moves of each board whose outcome has a length, one board after another."""
    puzzle, numbering = table.puzzle, numbering_of(table.puzzle)
    if puzzle.has_rules:
        _walk_by_rules(table, boards, outcomes, moves)
    elif puzzle.counts[2] == 1:
        _walk_interleaved(_jumps_of(puzzle), numbering, table.twos, boards, outcomes, moves)
    else:
        _walk_one_by_one(geometry_of(puzzle), numbering, table.twos, boards, outcomes, moves)


def _walk_by_rules(table: Table, boards: Boards, outcomes: NDArray[np.void], moves: Moves) -> None:
    """All boards make a move at once. No parity is assumed, so whole lengths are looked up."""
    lengths = np.maximum(outcomes["length"], 0)
    slots, rows = lengths.cumsum() - lengths, np.arange(len(boards))
    for made in range(lengths.max(initial=0)):
        is_open = lengths[rows] > made
        rows, after = rows[is_open], successors(table.puzzle.after(made), boards[is_open])
        left = table.after(made + 1).lengths(after.boards)
        closer = np.flatnonzero(left == lengths[rows[after.parents]] - made - 1)
        chosen = closer[np.unique(after.parents[closer], return_index=True)[1]]
        moves[slots[rows] + made], boards = after.moves[chosen], after.boards[chosen]
        outcomes["nodes_generated"][rows] += np.bincount(after.parents)


@inline
def _is_closer(twos: Bitset, number: int, moves_left: int) -> int:
    """1 if the board's digit worth 2 is that of `moves_left - 1`, and not of two more."""
    return (has(twos, number) ^ (moves_left - 1) >> 1) & 1 ^ 1


@kernel
def _walk_one_by_one(
    geometry: Geometry,
    numbering: Numbering,
    twos: Bitset,
    boards: Boards,
    outcomes: Array[SearchOutcome],
    moves: Moves,
) -> None:
    slot = 0
    for row in range(len(boards)):
        white, black = boards[row, WHITE], boards[row, BLACK]
        for left in range(outcomes[row].length, 0, -1):
            targets = empties_of(geometry, white, black)
            sources = geometry.neighbours[first(targets)] & (white | black)
            while True:
                while not sources:
                    targets = without_first(targets)
                    sources = geometry.neighbours[first(targets)] & (white | black)
                moved = after_move(white, black, first(sources), first(targets))
                outcomes[row].nodes_generated += 1
                empties = empties_of(geometry, moved[WHITE], moved[BLACK])
                if _is_closer(twos, number_of(numbering, moved[BLACK], empties), left):
                    break
                sources = without_first(sources)
            white, black = moved
            moves[slot] = pack_move(first(sources), first(targets))
            slot += 1


@lru_cache(maxsize=16)
def _jumps_of(puzzle: Puzzle) -> Array[_Jump]:
    """Eight places for each empty square, which hold its jumps as a ring."""
    jumps, numbering = _Jump.many(MAX_CELLS * 8), numbering_of(puzzle)
    rings = [members(geometry_of(puzzle).neighbours[cell]) for cell in range(MAX_CELLS)]

    def place_after(target: int, source: int) -> int:
        return target * 8 + (rings[target].index(source) + 1) % len(rings[target])

    for target, ring in enumerate(rings):
        for place, source in enumerate(ring, target * 8):
            start, end = numbering.position[source], numbering.position[target]
            # After a step the way back is tried last, which is never.
            following = place_after(target, source), place_after(source, target)
            lifted, dropped = start - (start > end), end - (end > start)
            base = start * numbering.patterns
            jumps[place] = base, lifted, dropped, pack_move(source, target), following
    return jumps


@inline
def _prefetch_next(
    jumps: Array[_Jump], numbering: Numbering, twos: Bitset, walker: _Walker
) -> None:
    """Asks for the word that will judge the walker's jump at its next turn."""
    jump = jumps[walker.jump]
    moved = walker.pattern[1] = move_bit(walker.pattern[0], jump.lifted, jump.dropped)
    number = walker.number = jump.base + pattern_rank(numbering, moved)
    prefetch(twos, number >> 6)


@inline
def _step(jumps: Array[_Jump], twos: Bitset, walker: _Walker, moves: Moves) -> None:
    """Makes the jump if it leads closer. Indexing avoids a branch that cannot be predicted."""
    jump, closer = jumps[walker.jump], _is_closer(twos, walker.number, walker.left)
    moves[unsigned(walker.slot)] = jump.move
    walker.pattern[0], walker.jump = walker.pattern[closer], jump.next[closer]
    walker.slot += closer
    walker.left -= closer
    walker.probes += 1


@kernel
def _walk_interleaved(
    jumps: Array[_Jump],
    numbering: Numbering,
    twos: Bitset,
    boards: Boards,
    outcomes: Array[SearchOutcome],
    moves: Moves,
) -> None:
    """Steps many boards in rotation, so that their cache misses overlap."""
    walkers = np.zeros(_INTERLEAVED, _WALKER_DTYPE)
    active = row = slot = 0
    while active or row < len(boards):
        while active < _INTERLEAVED and row < len(boards):
            if outcomes[row].length > 0:
                walker = walkers[active]
                empties = numbering.squares & ~(boards[row, WHITE] | boards[row, BLACK])
                walker.pattern[0] = pattern_of(numbering, boards[row, BLACK], empties)
                walker.jump, walker.left = first(empties) * 8, outcomes[row].length
                walker.slot, walker.probes, walker.row = slot, 0, row
                _prefetch_next(jumps, numbering, twos, walker)
                slot += walker.left
                active += 1
            row += 1
        index = 0
        while index < active:
            walker = walkers[unsigned(index)]
            _step(jumps, twos, walker, moves)
            if walker.left:
                _prefetch_next(jumps, numbering, twos, walker)
                index += 1
            else:
                outcomes[walker.row].nodes_generated = walker.probes
                active -= 1
                walkers[index] = walkers[active]
