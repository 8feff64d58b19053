"""Plays solutions move by move on the board's own text.

It takes nothing from the solver but the goal's text and the compiler: no parser, no geometry,
no rules and no bit sets. A fault in those therefore cannot hide itself here.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.inputs.arrays import one_array, string_buffers
from solver.jit import inline, kernel, routine

Text = NDArray[np.uint8]

_WHITE, _BLACK, _EMPTY, _HOLE, _ROW_END, _SPACE = b"01*#/ "
_A, _Z, _ZERO, _NINE = b"az09"
_PIECES = ("knight", "bishop", "rook", "queen", "king")
_KNIGHT, _BISHOP, _ROOK, _QUEEN, _KING = range(len(_PIECES))


class Outcome(IntEnum):
    AT_GOAL = 0
    ELSEWHERE = 1  # every move is legal
    NOT_A_BOARD = 2
    NOT_A_MOVE = 3  # reported even if an earlier move is illegal
    OFF_THE_BOARD = 4
    NO_KNIGHT = 5
    NOT_A_JUMP = 6
    OCCUPIED = 7
    NOT_ITS_MOVE = 8  # this and the rest arise only under other rules
    BLOCKED = 9
    OUT_OF_TURN = 10
    ATTACK = 11


FIRST_ILLEGAL = Outcome.OFF_THE_BOARD  # and all that follow it

_FAULTS = {
    Outcome.OFF_THE_BOARD: "names a square that is not on the board",
    Outcome.NO_KNIGHT: "starts from an empty square",
    Outcome.NOT_A_JUMP: "is not a knight's jump",
    Outcome.OCCUPIED: "lands on a knight",
    Outcome.NOT_ITS_MOVE: "is not a move that the piece can make",
    Outcome.BLOCKED: "is blocked by a piece or a hole",
    Outcome.OUT_OF_TURN: "is out of turn",
    Outcome.ATTACK: "leaves two pieces of opposite colours attacking each other",
    Outcome.NOT_A_MOVE: "is not a move such as b1c3",
}


class _Game(NamedTuple):
    columns: int
    rows: int
    piece: int
    first: int  # the symbol of the colour that moves first; 0 if there are no turns
    no_attack: bool


class Replay(NamedTuple):
    outcome: NDArray[np.int8]
    length: NDArray[np.int32]  # in moves, unless one is NOT_A_MOVE
    fault_at: NDArray[np.int32]  # which move, from 1; 0 if none
    reached: Text  # a row of text for each board, after its legal moves


def replay(goal: str, boards: pa.Array, moves: pa.Array) -> Replay:
    """Both in the strict notation. A null is played as an empty text."""
    goal, *rules = goal.split("+")
    game = _Game(
        columns=len(goal.partition("/")[0]),
        rows=goal.count("/") + 1,
        piece=next((_PIECES.index(rule) for rule in rules if rule in _PIECES), _KNIGHT),
        first=_WHITE if "white-first" in rules else _BLACK if "black-first" in rules else 0,
        no_attack="no-attack" in rules,
    )
    outcome = np.empty(len(boards), np.int8)
    count, fault_at = np.zeros((2, len(boards)), np.int32)
    reached = np.empty((len(boards), len(goal)), np.uint8)
    _replay_all(
        np.frombuffer(bytearray(goal, "ascii"), np.uint8),
        game,
        *string_buffers(one_array(boards).fill_null("")),
        *string_buffers(one_array(moves).fill_null("")),
        outcome,
        count,
        fault_at,
        reached,
    )
    return Replay(outcome, count, fault_at, reached)


def faulty_move(moves: str, fault_at: int) -> str:
    return moves.split(" ", fault_at)[fault_at - 1]


def explain(outcome: int, moves: str = "", fault_at: int = 0) -> str:
    """Why a replay did not end at the goal."""
    if outcome == Outcome.NOT_A_BOARD:
        return "the board is not one of this puzzle"
    if outcome == Outcome.ELSEWHERE:
        return "the moves do not end at the goal"
    return f"move {fault_at}, {faulty_move(moves, fault_at)[:40]!r}, {_FAULTS[Outcome(outcome)]}"


@inline
def _set_up(goal: Text, text: Text, first: int, end: int, board: Text) -> bool:
    """Copy the text to `board`, and tell whether it has the goal's shape and pieces."""
    if end - first != len(goal):
        return False
    whites = blacks = misfits = 0
    for at in range(len(goal)):
        symbol, wanted = text[first + at], goal[at]
        board[at] = symbol
        whites += int(symbol == _WHITE) - int(wanted == _WHITE)
        blacks += int(symbol == _BLACK) - int(wanted == _BLACK)
        is_square = (symbol == _WHITE) | (symbol == _BLACK) | (symbol == _EMPTY)
        is_fixed = (wanted == _HOLE) | (wanted == _ROW_END)
        misfits += (symbol != wanted) & (is_fixed | (not is_square))
    return whites == 0 and blacks == 0 and misfits == 0


@inline
def _read_square(text: Text, at: int, end: int) -> tuple[int, int, int]:
    """The file from 0, the rank from 1, and where the text goes on; that is -1 for no square."""
    if at < 0 or at + 2 > end or not (_A <= text[at] <= _Z and _ZERO <= text[at + 1] <= _NINE):
        return 0, 0, -1
    file, rank = text[at] - _A, text[at + 1] - _ZERO
    if rank and at + 2 < end and _ZERO <= text[at + 2] <= _NINE:
        return file, 10 * rank + text[at + 2] - _ZERO, at + 3
    return file, rank, at + 2


@inline
def _try_path(board: Text, piece: int, origin: int, width: int, down: int, right: int) -> Outcome:
    """ELSEWHERE if the piece can go so far down and right, whatever stands where it lands."""
    if piece == _KNIGHT:
        return Outcome.ELSEWHERE if abs(down * right) == 2 else Outcome.NOT_A_JUMP
    steps = max(abs(down), abs(right))
    is_straight = down * right == 0 and piece != _BISHOP
    is_diagonal = abs(down) == abs(right) and piece != _ROOK
    if not steps or not (is_straight or is_diagonal) or (piece == _KING and steps > 1):
        return Outcome.NOT_ITS_MOVE
    for step in range(1, steps):
        if board[origin + step * (down * width + right) // steps] != _EMPTY:
            return Outcome.BLOCKED
    return Outcome.ELSEWHERE


@routine
def _has_attack(board: Text, game: _Game) -> bool:
    width = game.columns + 1
    for white in range(len(board)):
        for black in range(len(board) if board[white] == _WHITE else 0):
            if board[black] == _BLACK:
                down, right = black // width - white // width, black % width - white % width
                if _try_path(board, game.piece, white, width, down, right) == Outcome.ELSEWHERE:
                    return True
    return False


@inline
def _play(
    board: Text, game: _Game, number: int, file: int, rank: int, to_file: int, to_rank: int
) -> Outcome:
    """Makes the move, which is numbered from 1, if it is legal."""
    columns, rows = game.columns, game.rows
    if max(file, to_file) >= columns or min(rank, to_rank) < 1 or max(rank, to_rank) > rows:
        return Outcome.OFF_THE_BOARD
    origin = (rows - rank) * (columns + 1) + file  # a row of text ends with a separator
    target = (rows - to_rank) * (columns + 1) + to_file
    if board[origin] == _HOLE or board[target] == _HOLE:
        return Outcome.OFF_THE_BOARD
    if board[origin] == _EMPTY:
        return Outcome.NO_KNIGHT
    path = _try_path(board, game.piece, origin, columns + 1, rank - to_rank, to_file - file)
    if path != Outcome.ELSEWHERE:
        return path
    if board[target] != _EMPTY:
        return Outcome.OCCUPIED if game.piece == _KNIGHT else Outcome.BLOCKED
    if game.first and (board[origin] == game.first) != (number % 2 == 1):
        return Outcome.OUT_OF_TURN
    board[target], board[origin] = board[origin], _EMPTY
    if game.no_attack and _has_attack(board, game):
        board[origin], board[target] = board[target], _EMPTY
        return Outcome.ATTACK
    return Outcome.ELSEWHERE


@inline
def _play_all(board: Text, game: _Game, text: Text, at: int, end: int) -> tuple[Outcome, int, int]:
    outcome, count, fault_at = Outcome.ELSEWHERE, 0, 0
    is_last = at == end
    while not is_last:
        count += 1
        file, rank, at = _read_square(text, at, end)
        to_file, to_rank, at = _read_square(text, at, end)
        is_last = at == end
        if at < 0 or not (is_last or text[at] == _SPACE):
            return Outcome.NOT_A_MOVE, count, count
        at += 1
        if not fault_at:
            outcome = _play(board, game, count, file, rank, to_file, to_rank)
            fault_at = 0 if outcome == Outcome.ELSEWHERE else count
    return outcome, count, fault_at


@inline
def _is_goal(board: Text, goal: Text) -> bool:
    differences = 0
    for at in range(len(goal)):
        differences += board[at] != goal[at]
    return differences == 0


@kernel
def _replay_all(
    goal: Text,
    game: _Game,
    board_starts: NDArray[np.int64],
    board_text: Text,
    move_starts: NDArray[np.int64],
    move_text: Text,
    outcomes: NDArray[np.int8],
    counts: NDArray[np.int32],
    faults_at: NDArray[np.int32],
    reached: Text,
) -> None:
    for row in range(len(outcomes)):
        outcome, board = Outcome.NOT_A_BOARD, reached[row]
        fits = _set_up(goal, board_text, board_starts[row], board_starts[row + 1], board)
        if fits and not (game.no_attack and _has_attack(board, game)):
            outcome, counts[row], faults_at[row] = _play_all(
                board, game, move_text, move_starts[row], move_starts[row + 1]
            )
        if outcome == Outcome.ELSEWHERE and _is_goal(board, goal):
            outcome = Outcome.AT_GOAL
        outcomes[row] = outcome.value
