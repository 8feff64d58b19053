"""One step of the breadth-first search from the goal, under any rules.

Every move can be undone, so the boards one move *before* a board are found by making moves on it.
With turns, a layer is two bitsets, one after the other: with the first colour to move, then with
the second. A board with black to move was reached by a move of white's, and the other way round.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import MOST_MOVES
from solver.board.moves import EITHER, Movement, has_attack, movement_of, reachable
from solver.board.puzzle import Puzzle
from solver.exact.breadth_first import Bitset, Expand, Patterns, add, all_numbers, patterns_of
from solver.exact.numbering import (
    Numbering,
    block_of_pieces,
    empties_in,
    move_bit,
    numbering_of,
    pattern_rank,
)
from solver.jit import Array, Record, inline, kernel
from solver.jit.instructions import count, first, without_first

_WORDS_A_CALL = 1 << 13  # Ctrl-C is seen only between calls


class _BlockMove(Record):
    """What a move does to the number of any board in a block."""

    lifted: int  # the piece's place in the pattern
    dropped: int  # and its new place
    base: int  # the first number in the block that the move leads to


_BLOCK_MOVE_DTYPE = _BlockMove.dtype  # compiled code cannot read a class


def expansion_by_rules(puzzle: Puzzle) -> Expand:
    fixed = movement_of(puzzle), numbering_of(puzzle), patterns_of(puzzle)
    to_move = puzzle.rules.to_move
    movers = (EITHER,) if to_move is None else (1 - to_move, to_move)  # who made the last move

    def expand(layer: Bitset, following: Bitset) -> None:
        sides, earlier_sides = (each.reshape(len(movers), -1) for each in (layer, following))
        for mover, side, earlier in zip(movers, sides, earlier_sides[::-1], strict=True):
            for number, words in _slices(side):
                _expand(*fixed, mover, words, number, earlier)
            for number, words in _slices(earlier) if puzzle.rules.no_attack else ():
                _remove_attacks(*fixed, words, number)

    return expand


class BoardSet:
    """Board numbers, which can be taken by their rank in the set."""

    def __init__(self, bitset: Bitset) -> None:
        self._bitset = bitset
        self._ends = np.bitwise_count(bitset.view(np.uint64)).cumsum(dtype=np.int64)

    def __len__(self) -> int:
        return int(self._ends[-1])

    def numbers(self, ranks: NDArray[np.int64]) -> NDArray[np.int64]:
        at = np.searchsorted(self._ends, ranks, side="right")
        words = self._bitset[at].view(np.uint64)
        skipped = ranks - self._ends[at] + np.bitwise_count(words)
        for done in range(skipped.max(initial=0)):
            words &= words - (skipped > done)  # clears the lowest bit
        return np.asarray(at * 64 + np.bitwise_count(~words & words - 1))


@lru_cache(maxsize=4)
def boards_without_attack(puzzle: Puzzle) -> BoardSet:
    """All the boards that no-attack allows."""
    fixed = movement_of(puzzle), numbering_of(puzzle), patterns_of(puzzle)
    allowed = all_numbers(puzzle)
    for number, words in _slices(allowed):
        _remove_attacks(*fixed, words, number)
    return BoardSet(allowed)


def _slices(bitset: Bitset) -> Iterator[tuple[int, Bitset]]:
    """Each with the number of its first board."""
    for start in range(0, len(bitset), _WORDS_A_CALL):
        yield start * 64, bitset[start : start + _WORDS_A_CALL]


@kernel
def _expand(
    movement: Movement,
    numbering: Numbering,
    patterns: Patterns,
    mover: int,
    layer: Bitset,
    first_number: int,
    following: Bitset,
) -> None:
    """Adds to `following` every board that one move of `mover` makes of a board in `layer`.

    The boards of a block have the same empty squares, so their moves are listed once.
    """
    moves = np.empty(MOST_MOVES, _BLOCK_MOVE_DTYPE)
    size, block = 0, -1
    for at in range(len(layer)):
        word = layer[at]
        while word:
            number, word = first_number + at * 64 + first(word), without_first(word)
            if number >= (block + 1) * len(patterns):
                block = number // len(patterns)
                size = _list_moves(movement, numbering, block, moves)
            pattern = patterns[number - block * len(patterns)]
            for place in range(size):
                move = moves[place]
                if mover in (EITHER, pattern >> move.lifted & 1):
                    moved = move_bit(pattern, move.lifted, move.dropped)
                    add(following, move.base + pattern_rank(numbering, moved))


@inline
def _list_moves(
    movement: Movement, numbering: Numbering, block: int, moves: Array[_BlockMove]
) -> int:
    pieces = sources = movement.squares & ~empties_in(numbering, block)
    size = 0
    while sources:
        source, sources = first(sources), without_first(sources)
        targets, others = reachable(movement, source, ~pieces, pieces), pieces ^ 1 << source
        while targets:
            target, targets = first(targets), without_first(targets)
            move = moves[size]
            move.lifted = count(others & ~(-1 << source))
            move.dropped = count(others & ~(-1 << target))
            move.base = block_of_pieces(numbering, others | 1 << target) * numbering.patterns
            size += 1
    return size


@kernel
def _remove_attacks(
    movement: Movement, numbering: Numbering, patterns: Patterns, boards: Bitset, first_number: int
) -> None:
    pieces, block = 0, -1
    for at in range(len(boards)):
        word = boards[at]
        while word:
            bit, word = first(word), without_first(word)
            number = first_number + at * 64 + bit
            if number >= (block + 1) * len(patterns):
                block = number // len(patterns)
                pieces = movement.squares & ~empties_in(numbering, block)
            pattern, rest, black = patterns[number - block * len(patterns)], pieces, 0
            while rest:
                black |= (pattern & 1) << first(rest)
                pattern, rest = pattern >> 1, without_first(rest)
            if has_attack(movement, pieces & ~black, black):
                boards[at] ^= 1 << bit
