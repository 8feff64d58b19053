"""Mirror images of boards, found on their text and without the solver's own symmetries."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pipeline.inputs.arrays import row_strings, string_buffers
from solver.board.puzzle import Puzzle

_SWAP_COLOURS = np.frombuffer(bytes.maketrans(b"01", b"10"), np.uint8)


def least_image(goal: Puzzle, boards: pa.Array) -> pa.Array:
    """Of the boards that the symmetries of the goal make of each, the one that sorts first."""
    board, _, rules = goal.goal.partition("+")
    rows, may_swap = board.split("/"), "-first" not in rules
    target = np.array([list(row.encode()) for row in rows], np.uint8)[np.newaxis]
    text = string_buffers(boards)[1]
    grids = text[text != ord("/")].reshape(len(boards), len(rows), -1)
    least = None
    for goal_image, image in zip(_images(target, may_swap), _images(grids, may_swap), strict=True):
        if np.array_equal(goal_image, target):
            ended = np.pad(image, ((0, 0), (0, 0), (0, 1)), constant_values=ord("/"))
            texts = row_strings(np.ascontiguousarray(ended.reshape(len(boards), -1)[:, :-1]))
            least = texts if least is None else pc.min_element_wise(least, texts)
    return least


def _images(grids: NDArray[np.uint8], may_swap_colours: bool) -> Iterator[NDArray[np.uint8]]:
    for coloured in (grids, _SWAP_COLOURS[grids]) if may_swap_colours else (grids,):
        for flipped in (coloured, coloured[:, ::-1]):
            for turns in range(4):
                yield np.rot90(flipped, turns, (1, 2))
