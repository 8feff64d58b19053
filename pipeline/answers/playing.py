"""Someone else's answers: read, and played on their boards."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.chats import RAN_OUT_MESSAGE, said_in
from pipeline.answers.reading import NO_SOLUTION, CutOff, Unreadable, read_answer
from pipeline.answers.texts import STRICT_MOVE, Replies
from pipeline.checking.replay import Outcome, explain, replay
from pipeline.inputs.decoding import Decoded
from solver.board.notation import parse_boards
from solver.board.puzzle import Boards

_STRICT = f"^({STRICT_MOVE}( {STRICT_MOVE})*)?$"
_FORM = "; an answer looks like <answer>b1c3 a2b4</answer>"


class Answers(NamedTuple):
    boards: Decoded
    moves: pa.Array  # in the strict notation; null if there are none to play
    is_claim: NDArray[np.bool_]  # that there is no solution
    is_truncated: NDArray[np.bool_]
    outcome: NDArray[np.int8]
    length: NDArray[np.int32]
    fault_at: NDArray[np.int32]  # the first illegal move, from 1; 0 if none
    fault: NDArray[np.object_]  # why it is unparsable or illegal
    ends: Boards  # where the legal moves lead

    @property
    def legal_moves(self) -> NDArray[np.int32]:
        return np.where(self.fault_at, self.fault_at - 1, self.length)

    @property
    def is_solution(self) -> NDArray[np.bool_]:
        return np.where(self.moves.is_valid(), self.outcome == Outcome.AT_GOAL, False)


class _Reading(NamedTuple):
    moves: pa.Array
    is_claim: NDArray[np.bool_]
    is_truncated: NDArray[np.bool_]
    fault: NDArray[np.object_]

    @classmethod
    def of(cls, moves: pa.Array) -> "_Reading":
        is_claim, is_truncated = np.zeros((2, len(moves)), np.bool_)
        return cls(moves, is_claim, is_truncated, np.full(len(moves), None, object))


def play_answers(
    boards: Decoded, replies: Replies, extract: bool, ran_out: NDArray[np.bool_] | None = None
) -> Answers:
    """`ran_out` tells the replies that a limit on tokens ended."""
    return _played(boards, _read(replies, extract, ran_out))


def play_moves(boards: Decoded, moves: pa.Array) -> Answers:
    """Of moves in the strict notation, which need no reading."""
    return _played(boards, _Reading.of(moves))


def _played(boards: Decoded, reading: _Reading) -> Answers:
    moves, is_claim, is_truncated, fault = reading
    outcome, ends = np.full(len(moves), Outcome.NOT_A_BOARD, np.int8), boards.boards.copy()
    length, fault_at = np.zeros((2, len(moves)), np.int32)
    for puzzle, rows in boards.groups():
        columns = (
            each if len(rows) == len(each) else each.take(rows) for each in (boards.text, moves)
        )
        outcome[rows], length[rows], fault_at[rows], reached = replay(puzzle.goal, *columns)
        offsets = np.arange(len(rows) + 1) * len(puzzle.board_text)
        ends[rows] = parse_boards(puzzle, offsets, reached.ravel())[0]
    outcome[boards.valid & fault.astype(np.bool_)] = Outcome.NOT_A_MOVE
    faulty = np.flatnonzero(fault_at)
    for row, text in zip(faulty.tolist(), moves.take(faulty).to_pylist(), strict=True):
        fault[row] = explain(outcome[row], text, fault_at[row])
    return Answers(boards, moves, is_claim, is_truncated, outcome, length, fault_at, fault, ends)


def _read(replies: Replies, extract: bool, ran_out: NDArray[np.bool_] | None) -> _Reading:
    """In Arrow, only what is not in the strict notation costs a Python call."""
    ran_out = np.zeros(len(replies), np.bool_) if ran_out is None else ran_out
    if isinstance(replies, list):
        texts, is_loose = pa.nulls(len(replies), pa.string()), np.ones(len(replies), np.bool_)
    else:
        is_strict = pc.match_substring_regex(replies, _STRICT).fill_null(True)
        texts, is_loose = replies, ran_out | ~np.asarray(is_strict)
        replies = texts.filter(is_loose).to_pylist()
    reading, read = _Reading.of(texts), list[str | None]()
    rows = np.flatnonzero(is_loose)
    for row, reply, is_cut in zip(rows.tolist(), replies, ran_out[rows].tolist(), strict=True):
        try:
            if is_cut:
                raise CutOff(RAN_OUT_MESSAGE)
            said = said_in(reply)
            moves = said and read_answer(said, extract)
        except CutOff as error:
            moves, reading.fault[row], reading.is_truncated[row] = None, str(error), True
        except Unreadable as error:
            moves, reading.fault[row] = None, f"{error}{_FORM * extract}"
        if moves == NO_SOLUTION:
            moves, reading.is_claim[row] = None, True
        read.append(moves)
    if not read:
        return reading
    return reading._replace(
        moves=pc.replace_with_mask(texts, is_loose, pa.array(read, pa.string()))
    )
