"""Someone else's answers: read, and played on their boards."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.answers.reading import NO_SOLUTION, Unreadable, read_answer
from pipeline.answers.texts import text_of
from pipeline.checking.replay import Outcome, explain, replay
from pipeline.inputs.decoding import Decoded
from solver.board.notation import parse_boards
from solver.board.puzzle import Boards

_MOVE = "[a-z][1-9]?[0-9][a-z][1-9]?[0-9]"
_STRICT = f"^({_MOVE}( {_MOVE})*)?$"


class Answers(NamedTuple):
    boards: Decoded
    moves: pa.Array  # in the strict notation; null if there are none to play
    is_claim: NDArray[np.bool_]  # that there is no solution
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


def play_answers(boards: Decoded, texts: pa.Array, extract: bool) -> Answers:
    return _played(boards, *_read(texts, extract))


def play_moves(boards: Decoded, moves: pa.Array) -> Answers:
    """Of moves in the strict notation, which need no reading."""
    return _played(boards, moves, np.zeros(len(moves), np.bool_), np.full(len(moves), None, object))


def _played(
    boards: Decoded, moves: pa.Array, is_claim: NDArray[np.bool_], fault: NDArray[np.object_]
) -> Answers:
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
    return Answers(boards, moves, is_claim, outcome, length, fault_at, fault, ends)


def _read(
    texts: pa.Array, extract: bool
) -> tuple[pa.Array, NDArray[np.bool_], NDArray[np.object_]]:
    """Only what is not in the strict notation costs a Python call."""
    is_claim, fault = np.zeros(len(texts), np.bool_), np.full(len(texts), None, object)
    is_loose = pc.invert(pc.match_substring_regex(texts, _STRICT)).fill_null(False)
    rows, read = np.flatnonzero(is_loose), list[str | None]()
    for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True):
        try:
            said = text_of(text)
            moves = said and read_answer(said, extract)
        except Unreadable as error:
            moves, fault[row] = None, str(error)
        is_claim[row] = moves == NO_SOLUTION
        read.append(None if moves == NO_SOLUTION else moves)
    if read:
        texts = pc.replace_with_mask(texts, is_loose, pa.array(read, pa.string()))
    return texts, is_claim, fault
