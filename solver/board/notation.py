"""Boards and moves to and from text, in bulk. Text is held as Arrow holds it: offsets and bytes."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Moves
from solver.board.moves import have_attacks
from solver.board.puzzle import BLACK, MAX_CELLS, WHITE, Boards, Puzzle
from solver.jit import kernel, read_only
from solver.jit.instructions import count, unsigned

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]

_ZERO, _ONE, _STAR, _HASH, _SLASH = b"01*#/"
_LONGEST_MOVE = 8  # bytes, rounded up so that one store copies a move


def parse_boards(puzzle: Puzzle, offsets: Offsets, data: Bytes) -> tuple[Boards, NDArray[np.bool_]]:
    """The boards, and which of the texts are boards of this puzzle in the strict notation."""
    boards = np.zeros((len(offsets) - 1, 2), np.int64)
    fits = np.zeros(len(boards), np.bool_)
    goal = np.frombuffer(puzzle.board_text.encode(), np.uint8)
    texts = read_only(offsets, np.int64), read_only(data, np.uint8)
    _parse(goal, *puzzle.counts, *texts, boards, fits)
    if puzzle.rules.no_attack:
        fits &= ~have_attacks(puzzle, boards)
    return boards, fits


@kernel
def _parse(
    goal: Bytes,
    whites: int,
    blacks: int,
    empties: int,
    offsets: Offsets,
    data: Bytes,
    boards: Boards,
    fits: NDArray[np.bool_],
) -> None:
    for row in range(len(boards)):
        start = offsets[row]
        if offsets[row + 1] - start != len(goal):
            continue
        white = black = stars = misfits = cell = 0
        for at in range(len(goal)):
            symbol = data[unsigned(start + at)]
            if goal[at] == _SLASH or goal[at] == _HASH:
                misfits += symbol != goal[at]
            else:
                white |= (symbol == _ZERO) << cell
                black |= (symbol == _ONE) << cell
                stars += symbol == _STAR
            cell += goal[at] != _SLASH
        boards[row, WHITE], boards[row, BLACK] = white, black
        fits[row] = (misfits, count(white), count(black), stars) == (0, whites, blacks, empties)


def format_boards(puzzle: Puzzle, boards: Boards) -> Bytes:
    """One row of text a board."""
    text = np.empty((len(boards), len(puzzle.board_text)), np.uint8)
    _format(np.frombuffer(puzzle.grid.goal.encode(), np.uint8), read_only(boards, np.int64), text)
    return text


@kernel
def _format(bare: Bytes, boards: Boards, text: Bytes) -> None:
    for row in range(len(boards)):
        white, black, cell = boards[row, WHITE], boards[row, BLACK], 0
        for at in range(len(bare)):
            if bare[at] == _SLASH:
                text[row, at] = _SLASH
                continue
            # At most one of the two bits is set, and only where the bare board has a star.
            change = (white >> cell & 1) * (_ZERO - _STAR) + (black >> cell & 1) * (_ONE - _STAR)
            text[row, at] = bare[at] + change
            cell += 1


@lru_cache(maxsize=64)
def _move_names(puzzle: Puzzle) -> tuple[NDArray[np.int64], Bytes]:
    squares = [puzzle.square_name(cell) for cell in range(MAX_CELLS)]
    names = np.array([f"{source}{target} " for source in squares for target in squares], "S8")
    return names.view("<i8"), np.strings.str_len(names).astype(np.uint8)


def format_moves(puzzle: Puzzle, moves: Moves, lengths: NDArray[np.int32]) -> tuple[Offsets, Bytes]:
    """Cuts `moves` into one text for each length; a negative length gives an empty text."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    text = np.empty((len(moves) + 1) * _LONGEST_MOVE, np.uint8)
    _format_moves(*_move_names(puzzle.grid), moves, lengths, offsets, text)
    return offsets, text[: offsets[-1]]


@kernel
def _format_moves(
    names: NDArray[np.int64],
    widths: Bytes,
    moves: Moves,
    lengths: NDArray[np.int32],
    offsets: Offsets,
    text: Bytes,
) -> None:
    taken = written = 0
    for row in range(len(lengths)):
        for _ in range(lengths[row]):
            move = moves[unsigned(taken)]
            name = names[move]
            for byte in range(_LONGEST_MOVE):
                text[unsigned(written + byte)] = name >> 8 * byte
            written += widths[move]
            taken += 1
        written -= lengths[row] > 0  # the last move's space
        offsets[row + 1] = written
