"""Breadth-first search of a whole puzzle, one layer at a time, on bitsets of board numbers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, geometry_of
from solver.board.puzzle import Puzzle
from solver.exact.numbering import (
    Numbering,
    block_of,
    empties_in,
    move_bit,
    number_of,
    numbering_of,
    pattern_rank,
)
from solver.jit import inline, kernel, routine
from solver.jit.instructions import count, first, shift_right, unsigned, without_first, wrapping_add

Bitset = NDArray[np.int64]
Planes = NDArray[np.int64]  # one bitset a row
Patterns = NDArray[np.int64]
Expand = Callable[[Bitset, Bitset], None]  # adds to the second all that is one move from the first

_USUAL_DIGITS = 8
_BATCH = 1024  # patterns moved together: they stay in the first-level cache
_WORDS_A_CALL = 1 << 18  # Ctrl-C is seen only between calls


def word_count(puzzle: Puzzle) -> int:
    """Of a bitset with one bit a board."""
    return -(-puzzle.state_count // 64)


def all_numbers(puzzle: Puzzle) -> Bitset:
    bitset = np.full(word_count(puzzle), -1, np.int64)
    bitset.view(np.uint64)[-1] >>= -puzzle.state_count % 64
    return bitset


def size_of(bitset: Bitset) -> int:
    return int(np.bitwise_count(bitset.view(np.uint64)).sum())


def search_layers(layer: Bitset, expand: Expand, on_layer: Callable[[int, int], None]) -> Planes:
    """All that is reached from `layer`, then one bitset for each binary digit of the distances."""
    following = np.zeros(len(layer), np.int64)
    planes = np.zeros((1 + _USUAL_DIGITS, len(layer)), np.int64)  # untouched rows take no memory
    length = 0
    while size := size_of(layer):
        on_layer(length, size)
        if length.bit_length() == len(planes):
            planes = np.vstack([planes, np.zeros_like(layer)])
        planes[0] |= layer
        for place in range(length.bit_length()):
            if length >> place & 1:
                planes[1 + place] |= layer
        expand(layer, following)
        following &= np.invert(planes[0], out=layer)
        layer, following = following, layer
        following.fill(0)
        length += 1
    return planes[: 1 + max((length - 1).bit_length(), 2)]


@inline
def add(bitset: Bitset, number: int) -> None:
    bitset[unsigned(number >> 6)] |= 1 << (number & 63)


def goal_layer(puzzle: Puzzle) -> Bitset:
    layer = np.zeros(word_count(puzzle), np.int64)
    _add_board(numbering_of(puzzle), *puzzle.goal_board, layer)
    return layer


@kernel
def _add_board(numbering: Numbering, white: int, black: int, layer: Bitset) -> None:
    add(layer, number_of(numbering, black, numbering.squares & ~(white | black)))


def patterns_of(puzzle: Puzzle) -> Patterns:
    """By rank."""
    numbering = numbering_of(puzzle)
    patterns = np.empty(numbering.patterns, np.int64)
    _list_patterns(numbering, patterns)
    return patterns


@kernel
def _list_patterns(numbering: Numbering, patterns: Patterns) -> None:
    pattern = ~(-1 << numbering.blacks)
    for rank in range(len(patterns)):
        patterns[rank] = pattern
        # Gosper's trick: the next larger number with as many bits set.
        carried = wrapping_add(pattern, pattern & -pattern)
        pattern = carried | shift_right((pattern ^ carried) >> 2, first(pattern) & 63)


def expansion_by_knights(puzzle: Puzzle) -> Expand:
    fixed = geometry_of(puzzle), numbering_of(puzzle), patterns_of(puzzle)

    def expand(layer: Bitset, following: Bitset) -> None:
        for start in range(0, len(layer), _WORDS_A_CALL):
            _expand(*fixed, layer[start : start + _WORDS_A_CALL], start * 64, following)

    return expand


@kernel
def _expand(
    geometry: Geometry,
    numbering: Numbering,
    patterns: Patterns,
    layer: Bitset,
    first_number: int,
    following: Bitset,
) -> None:
    """Adds to `following` every board that is one move from a board in `layer`."""
    batch, moved = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64)
    size = block = 0
    for at in range(len(layer)):
        word = layer[at]
        while word:
            number = first_number + at * 64 + first(word)
            word = without_first(word)
            if size == _BATCH or number >= (block + 1) * len(patterns):
                _move_batch(geometry, numbering, block, batch, moved, size, following)
                size, block = 0, number // len(patterns)
            batch[unsigned(size)] = patterns[unsigned(number - block * len(patterns))]
            size += 1
    _move_batch(geometry, numbering, block, batch, moved, size, following)


@routine
def _move_batch(
    geometry: Geometry,
    numbering: Numbering,
    block: int,
    batch: Patterns,
    moved: Patterns,
    size: int,
    following: Bitset,
) -> None:
    """Within a block, a move carries the same bit of every pattern to the same place."""
    empties = targets = empties_in(numbering, block)
    knights = geometry.squares & ~empties
    while targets:
        target = first(targets)
        targets = without_first(targets)
        sources = geometry.neighbours[target] & knights
        while sources:
            source = first(sources)
            sources = without_first(sources)
            lifted = count(knights & ~(-1 << source))
            dropped = count((knights ^ 1 << source) & ~(-1 << target))
            base = block_of(numbering, empties ^ (1 << source | 1 << target)) * numbering.patterns
            for at in range(size):
                moved[at] = move_bit(batch[at], lifted, dropped)
            for at in range(size):  # apart, so that the loop above is vectorised
                add(following, base + pattern_rank(numbering, moved[at]))
