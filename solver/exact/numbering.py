"""Numbers every board of a puzzle, from 0 to `state_count`.

A board's *block* is the rank of its set of empty squares. Its *pattern* has one bit for each
piece, in cell order, set for black. Its number is `block * patterns + rank of the pattern`.
Ranks are colexicographic: the k-th lowest member, at position p, adds C(p, k).
"""

from functools import cache, lru_cache
from math import comb
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import MAX_CELLS, Puzzle, members
from solver.jit import Array, BySquare, Record, inline
from solver.jit.instructions import count, first, shift_right, unsigned, without_first

_HALF = 13  # patterns of up to twice this many bits are ranked by two look-ups


class Numbering(Record):
    squares: int
    holes: int  # the holes that come before the last square
    pieces: int
    blacks: int
    empties: int
    patterns: int
    position: BySquare  # of a cell among the squares
    binomial: Annotated[Array[int], np.int64, (MAX_CELLS + 1, MAX_CELLS + 1)]
    low_rank: Annotated[Array[int], np.int32, 1 << _HALF]
    high_rank: Annotated[Array[int], np.int32, 1 << _HALF]


@cache
def _binomials() -> NDArray[np.int64]:
    sizes = range(MAX_CELLS + 1)
    return np.array([[comb(n, k) for k in sizes] for n in sizes])


@lru_cache(maxsize=MAX_CELLS)
def _half_ranks(blacks: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """What each low half of a pattern adds to its rank, and each high half."""
    bits = np.arange(1 << _HALF)[:, None] >> np.arange(_HALF) & 1
    order = bits.cumsum(axis=1)
    low = (bits * _binomials()[np.arange(_HALF), order]).sum(axis=1)
    # The blacks that the high half lacks all lie below it.
    order = np.maximum(order + blacks - order[:, -1:], 0)
    return low, (bits * _binomials()[np.arange(_HALF) + _HALF, order]).sum(axis=1)


@lru_cache(maxsize=16)
def numbering_of(puzzle: Puzzle) -> Numbering:
    if puzzle.state_count >= 2**63:
        raise ValueError(f"the goal has {puzzle.state_count:,} boards, too many to number")
    numbering = Numbering.new()
    whites, blacks, empties = puzzle.counts
    squares = members(puzzle.squares)
    numbering.squares = puzzle.squares
    numbering.holes = ~puzzle.squares & (1 << squares[-1]) - 1
    numbering.pieces, numbering.blacks, numbering.empties = whites + blacks, blacks, empties
    numbering.patterns = comb(whites + blacks, blacks)
    numbering.position[squares] = range(len(squares))
    numbering.binomial[:] = _binomials()
    numbering.low_rank[:], numbering.high_rank[:] = _half_ranks(blacks)
    return numbering


@inline
def _remove_bit(bits: int, position: int) -> int:
    below = ~(-1 << position)  # these bits stay, and those above move down by one
    return bits & below | shift_right(bits, 1) & ~below


@inline
def move_bit(pattern: int, lifted: int, dropped: int) -> int:
    """A move lifts one piece out of the order of pieces, and drops it in elsewhere."""
    others, below = _remove_bit(pattern, lifted), ~(-1 << dropped)
    return others & below | (pattern >> lifted & 1) << dropped | (others & ~below) << 1


@inline
def pattern_rank(numbering: Numbering, pattern: int) -> int:
    if numbering.pieces <= 2 * _HALF:
        low = numbering.low_rank[unsigned(pattern & (1 << _HALF) - 1)]
        return low + numbering.high_rank[unsigned(pattern >> _HALF)]
    rank = 0
    for order in range(1, numbering.blacks + 1):
        rank += numbering.binomial[first(pattern), order]
        pattern = without_first(pattern)
    return rank


@inline
def block_of(numbering: Numbering, empties: int) -> int:
    block = numbering.position[unsigned(first(empties))]
    for order in range(2, numbering.empties + 1):
        empties = without_first(empties)
        block += numbering.binomial[numbering.position[first(empties)], order]
    return block


@inline
def block_of_pieces(numbering: Numbering, pieces: int) -> int:
    """`block_of`, but quick where the pieces are few: complements have the reverse order."""
    if numbering.empties <= numbering.pieces:
        return block_of(numbering, numbering.squares & ~pieces)
    block = numbering.binomial[numbering.pieces + numbering.empties, numbering.pieces] - 1
    for order in range(1, numbering.pieces + 1):
        block -= numbering.binomial[unsigned(numbering.position[unsigned(first(pieces))]), order]
        pieces = without_first(pieces)
    return block


@inline
def pattern_of(numbering: Numbering, black: int, empties: int) -> int:
    gaps = empties | numbering.holes
    pattern = black
    while gaps:
        pattern = _remove_bit(pattern, first(gaps))
        gaps = shift_right(without_first(gaps), 1)  # the later gaps move down with the pattern
    return pattern


@inline
def number_of(numbering: Numbering, black: int, empties: int) -> int:
    first_in_block = block_of(numbering, empties) * numbering.patterns
    return first_in_block + pattern_rank(numbering, pattern_of(numbering, black, empties))


@inline
def _subset(numbering: Numbering, cells: int, size: int, rank: int) -> int:
    """The subset of `cells` that has this size and rank."""
    chosen, position = 0, count(cells)
    for cell in range(MAX_CELLS - 1, -1, -1):
        if cells >> cell & 1:
            position -= 1
            skipped = numbering.binomial[unsigned(position), unsigned(size)]
            taken = (rank >= skipped) * 1
            chosen |= taken << cell
            rank -= taken * skipped
            size -= taken
    return chosen


@inline
def empties_in(numbering: Numbering, block: int) -> int:
    return _subset(numbering, numbering.squares, numbering.empties, block)


@inline
def board_at(numbering: Numbering, number: int) -> tuple[int, int]:
    block, rank = divmod(number, numbering.patterns)
    pieces = numbering.squares & ~empties_in(numbering, block)
    black = _subset(numbering, pieces, numbering.blacks, rank)
    return pieces & ~black, black
