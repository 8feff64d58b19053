"""Boards by number or by chance. A seed gives the same boards in every version."""

import numpy as np
from numpy.typing import NDArray

from solver.compiling import Record, inline, kernel, read_only
from solver.machine import first, shift_right, without_first, wrapping_add
from solver.numbering import board_at, numbering_of
from solver.puzzle import BLACK, WHITE, Boards, Puzzle, signed

# SplitMix64's constants.
_STEP = signed(0x9E3779B97F4A7C15)
_MIXERS = signed(0xBF58476D1CE4E5B9), signed(0x94D049BB133111EB)


@inline
def scramble(bits: int) -> int:
    bits = (bits ^ shift_right(bits, 30)) * _MIXERS[0]
    bits = (bits ^ shift_right(bits, 27)) * _MIXERS[1]
    return bits ^ shift_right(bits, 31)


@inline
def stream_of(seed: int, number: int) -> int:
    """The state of a random stream of its own for each numbered item, so shards need no order."""
    return scramble(wrapping_add(scramble(wrapping_add(seed, _STEP)), number * _STEP))


@inline
def draw(state: int, choices: int) -> tuple[int, int]:
    """The stream's next state, and a uniform number below `choices`."""
    state = wrapping_add(state, _STEP)
    return state, shift_right(scramble(state), 1) % choices


def random_boards(puzzle: Puzzle, seed: int, first: int, end: int) -> Boards:
    """Boards `first` to `end` of the seed's endless sequence of uniform boards."""
    boards = np.zeros((end - first, 2), np.int64)
    _deal(puzzle.squares, *puzzle.counts, seed, first, boards)
    return boards


@kernel
def _deal(
    squares: int, whites: int, blacks: int, empties: int, seed: int, start: int, boards: Boards
) -> None:
    for row in range(len(boards)):
        state = stream_of(seed, start + row)
        rest, whites_left, blacks_left, white, black = squares, whites, blacks, 0, 0
        for left in range(whites + blacks + empties, 0, -1):
            state, piece = draw(state, left)
            is_white = piece < whites_left
            is_black = (piece < whites_left + blacks_left) ^ is_white
            white |= is_white << first(rest)
            black |= is_black << first(rest)
            whites_left -= is_white
            blacks_left -= is_black
            rest = without_first(rest)
        boards[row, WHITE], boards[row, BLACK] = white, black


def all_boards(puzzle: Puzzle, first: int, end: int) -> Boards:
    """Boards `first` to `end` of the puzzle's `state_count` boards."""
    return numbered_boards(puzzle, np.arange(first, end))


def numbered_boards(puzzle: Puzzle, numbers: NDArray[np.int64]) -> Boards:
    boards = np.empty((len(numbers), 2), np.int64)
    _look_up(numbering_of(puzzle), read_only(numbers, np.int64), boards)
    return boards


@kernel
def _look_up(numbering: Record, numbers: NDArray[np.int64], boards: Boards) -> None:
    for row in range(len(numbers)):
        boards[row, WHITE], boards[row, BLACK] = board_at(numbering, numbers[row])
