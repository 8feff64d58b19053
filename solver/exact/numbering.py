"""Numbers every board of a puzzle, from 0 to `state_count`.

A board's *block* is the rank of its set of empty squares. Its *pattern* has one bit for each
knight, in cell order, set for black. Its number is `block * patterns + rank of the pattern`.
Ranks are colexicographic: the k-th lowest member, at position p, adds C(p, k).
"""

from functools import lru_cache
from math import comb

import numpy as np

from solver.board.puzzle import MAX_CELLS, Puzzle, members
from solver.jit.decorators import Record, inline
from solver.jit.instructions import count, first, shift_right, unsigned, without_first

_HALF = 13  # patterns of up to twice this many bits are ranked by two look-ups

NUMBERING = np.dtype(
    [
        ("squares", np.int64),
        ("holes", np.int64),  # the grid's cells that are no squares
        ("knights", np.int64),
        ("blacks", np.int64),
        ("empties", np.int64),
        ("patterns", np.int64),
        ("position", np.int64, MAX_CELLS),  # of a cell among the squares
        ("choose", np.int64, (MAX_CELLS + 1, MAX_CELLS + 1)),
        ("low_rank", np.int32, 1 << _HALF),
        ("high_rank", np.int32, 1 << _HALF),
    ]
)


@lru_cache(maxsize=16)
def numbering_of(puzzle: Puzzle) -> Record:
    if puzzle.state_count >= 2**63:
        raise ValueError(f"the goal has {puzzle.state_count:,} boards, too many to number")
    numbering = np.zeros(1, NUMBERING).view(np.recarray)[0]
    whites, blacks, empties = puzzle.counts
    squares = members(puzzle.squares)
    numbering.squares = puzzle.squares
    numbering.holes = ~puzzle.squares & (1 << squares[-1]) - 1
    numbering.knights, numbering.blacks, numbering.empties = whites + blacks, blacks, empties
    numbering.patterns = comb(whites + blacks, blacks)
    numbering.position[squares] = range(len(squares))
    sizes = range(MAX_CELLS + 1)
    numbering.choose = choose = np.array([[comb(n, k) for k in sizes] for n in sizes])
    bits = np.arange(1 << _HALF)[:, None] >> np.arange(_HALF) & 1
    order = bits.cumsum(axis=1)
    numbering.low_rank = (bits * choose[np.arange(_HALF), order]).sum(axis=1)
    # The blacks that the high half lacks all lie below it.
    order = np.maximum(order + blacks - order[:, -1:], 0)
    numbering.high_rank = (bits * choose[np.arange(_HALF) + _HALF, order]).sum(axis=1)
    return numbering


@inline
def _remove_bit(bits: int, position: int) -> int:
    below = ~(-1 << position)
    return bits & below | shift_right(bits, 1) & ~below


@inline
def move_bit(pattern: int, lifted: int, dropped: int) -> int:
    """A move lifts one knight out of the order of knights, and drops it in elsewhere."""
    others, below = _remove_bit(pattern, lifted), ~(-1 << dropped)
    return others & below | (pattern >> lifted & 1) << dropped | (others & ~below) << 1


@inline
def pattern_rank(numbering: Record, pattern: int) -> int:
    if numbering.knights <= 2 * _HALF:
        low: int = numbering.low_rank[unsigned(pattern & (1 << _HALF) - 1)]
        high: int = numbering.high_rank[unsigned(pattern >> _HALF)]
        return low + high
    rank = 0
    for order in range(1, numbering.blacks + 1):
        rank += numbering.choose[first(pattern), order]
        pattern = without_first(pattern)
    return rank


@inline
def block_of(numbering: Record, empties: int) -> int:
    block: int = numbering.position[unsigned(first(empties))]
    for order in range(2, numbering.empties + 1):
        empties = without_first(empties)
        block += numbering.choose[numbering.position[first(empties)], order]
    return block


@inline
def pattern_of(numbering: Record, black: int, empties: int) -> int:
    gaps = empties | numbering.holes
    pattern = black
    while gaps:
        pattern = _remove_bit(pattern, first(gaps))
        gaps = shift_right(without_first(gaps), 1)  # the later gaps move down with the pattern
    return pattern


@inline
def number_of(numbering: Record, black: int, empties: int) -> int:
    first_in_block: int = block_of(numbering, empties) * numbering.patterns
    return first_in_block + pattern_rank(numbering, pattern_of(numbering, black, empties))


@inline
def _subset(numbering: Record, cells: int, size: int, rank: int) -> int:
    """The subset of `cells` that has this size and rank."""
    chosen, position = 0, count(cells)
    for cell in range(MAX_CELLS - 1, -1, -1):
        if cells >> cell & 1:
            position -= 1
            skipped = numbering.choose[unsigned(position), unsigned(size)]
            taken = (rank >= skipped) * 1
            chosen |= taken << cell
            rank -= taken * skipped
            size -= taken
    return chosen


@inline
def empties_in(numbering: Record, block: int) -> int:
    return _subset(numbering, numbering.squares, numbering.empties, block)


@inline
def board_at(numbering: Record, number: int) -> tuple[int, int]:
    block, rank = divmod(number, numbering.patterns)
    knights = numbering.squares & ~empties_in(numbering, block)
    black = _subset(numbering, knights, numbering.blacks, rank)
    return knights & ~black, black
