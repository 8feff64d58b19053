"""Which boards a model sees on its way through the training solutions."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.answers.steps import boards_of, places_within, states_along
from pipeline.inputs.arrays import row_strings
from solver.analysis.counting import Integers, Mask
from solver.board.notation import format_boards
from solver.board.puzzle import Boards, Puzzle
from solver.board.symmetry import symmetries

_KEY = pa.binary(16)


class TrainingSolutions:
    """It remembers only the boards that could be held out: none is shorter than `shortest`."""

    def __init__(self, puzzle: Puzzle, shortest: int) -> None:
        self._puzzle, self._passed = puzzle, list[pa.Array]()
        # A board that is passed with the other colour to move may have any length as a start.
        self._shortest = 0 if puzzle.rules.has_turns else shortest

    def could_leak(self, lengths: Integers) -> Mask:
        return lengths > self._shortest

    def add(self, boards: Boards, lengths: Integers, moves: pa.Array) -> None:
        texts = row_strings(format_boards(self._puzzle, boards))
        states = states_along(self._puzzle, texts, moves, lengths)
        left = np.repeat(lengths, lengths + 1) - places_within(lengths + 1)
        self._passed.append(_keys(boards_of(self._puzzle, states[left >= self._shortest])).unique())

    def pass_through(self, boards: Boards) -> Mask:
        """For each board, whether they pass it or a mirror image."""
        if not self._passed or not len(boards):
            return np.zeros(len(boards), np.bool_)
        texts = format_boards(self._puzzle, boards)
        mirrored = [boards_of(self._puzzle, each.image(texts)) for each in symmetries(self._puzzle)]
        images, passed = _keys(np.vstack(mirrored)), pa.chunked_array(self._passed)
        # There are far more boards passed than held out, so only the latter are ever hashed.
        met = passed.filter(pc.is_in(passed, images)).unique()
        return np.asarray(np.reshape(pc.is_in(images, met), (-1, len(boards))).any(axis=0))


def _keys(boards: Boards) -> pa.Array:
    data = pa.py_buffer(np.ascontiguousarray(boards))
    return pa.Array.from_buffers(_KEY, len(boards), [None, data])
