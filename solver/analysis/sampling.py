"""Boards by number or by chance. A seed gives the same boards in every version."""

from math import comb

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import geometry_of
from solver.board.puzzle import BLACK, WHITE, Boards, Puzzle, members, signed
from solver.exact.breadth_first import size_of
from solver.exact.numbering import Numbering, board_at, numbering_of
from solver.exact.other_rules import boards_without_attack
from solver.ida.reachability import may_be_unreachable
from solver.jit import inline, kernel, read_only
from solver.jit.instructions import first, shift_right, without_first, wrapping_add

_WORDS_AT_ONCE = 2**17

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
    if puzzle.rules.no_attack:  # which may allow too few boards to find them by chance
        ranks = np.empty(end - first, np.int64)
        _draw_ranks(seed, first, board_count(puzzle), ranks)
        return numbered_boards(puzzle, boards_without_attack(puzzle).numbers(ranks))
    boards = np.zeros((end - first, 2), np.int64)
    _deal(puzzle.squares, *puzzle.counts, seed, first, boards)
    return boards


@kernel
def _draw_ranks(seed: int, start: int, choices: int, ranks: NDArray[np.int64]) -> None:
    for row in range(len(ranks)):
        ranks[row] = draw(stream_of(seed, start + row), choices)[1]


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


def board_count(puzzle: Puzzle) -> int:
    """How many boards the rules allow, solvable or not."""
    return len(boards_without_attack(puzzle)) if puzzle.rules.no_attack else puzzle.state_count


def solvable_count(puzzle: Puzzle) -> int | None:
    """Of knights' boards, where the shape of the squares tells it without a search."""
    if may_be_unreachable(puzzle):
        return None
    count, component_of = 1, geometry_of(puzzle).component
    for component in {int(component_of[cell]) for cell in members(puzzle.squares)}:
        size = len(members(component))
        whites, blacks = (len(members(component & knights)) for knights in puzzle.goal_board)
        if whites + blacks < size:  # or else nothing moves there
            count *= comb(size, whites) * comb(size - whites, blacks)
    return count


def all_boards(puzzle: Puzzle, first: int, end: int) -> Boards:
    """Boards `first` to `end` of the puzzle's `board_count` boards."""
    numbers = np.arange(first, end)
    if puzzle.rules.no_attack:
        numbers = boards_without_attack(puzzle).numbers(numbers)
    return numbered_boards(puzzle, numbers)


def numbered_boards(puzzle: Puzzle, numbers: NDArray[np.int64]) -> Boards:
    boards = np.empty((len(numbers), 2), np.int64)
    _look_up(numbering_of(puzzle), read_only(numbers, np.int64), boards)
    return boards


@kernel
def _look_up(numbering: Numbering, numbers: NDArray[np.int64], boards: Boards) -> None:
    for row in range(len(numbers)):
        boards[row, WHITE], boards[row, BLACK] = board_at(numbering, numbers[row])


def numbers_in(bitset: NDArray[np.int64]) -> NDArray[np.int64]:
    numbers = np.empty(size_of(bitset), np.int64)
    _list_members(bitset, numbers)
    return numbers


@kernel
def _list_members(bitset: NDArray[np.int64], numbers: NDArray[np.int64]) -> None:
    size = 0
    for at in range(len(bitset)):
        word = bitset[at]
        while word:
            numbers[size] = at * 64 + first(word)
            size += 1
            word = without_first(word)


def lowest_hashes(seed: int, keys: NDArray[np.int64], count: int) -> NDArray[np.intp]:
    """A uniform choice among distinct rows of integers: those with the lowest seeded hash.

    The choice does not depend on the rows' order, and a larger `count` only adds to it.
    """
    hashes = np.empty(len(keys), np.int64)
    _hash_rows(seed, read_only(keys, np.int64), hashes)
    if count >= len(hashes):
        return np.argsort(hashes)
    lowest = np.argpartition(hashes, count)[:count]
    return lowest[np.argsort(hashes[lowest])]


def lowest_members(seed: int, bitset: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """The numbers in a bitset that `lowest_hashes` chooses, without listing all of them at once."""
    lowest = np.empty(0, np.int64)
    for at in range(0, len(bitset), _WORDS_AT_ONCE):
        numbers = np.concatenate([lowest, numbers_in(bitset[at : at + _WORDS_AT_ONCE]) + 64 * at])
        lowest = numbers[lowest_hashes(seed, numbers[:, np.newaxis], count)]
    return lowest


@kernel
def _hash_rows(seed: int, keys: NDArray[np.int64], hashes: NDArray[np.int64]) -> None:
    for row in range(len(keys)):
        state = seed
        for column in range(keys.shape[1]):
            state = stream_of(state, keys[row, column])
        hashes[row] = state
