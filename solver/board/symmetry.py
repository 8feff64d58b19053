"""The rotations and reflections, with or without a swap of colours, that map a goal to itself."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.notation import Bytes
from solver.board.puzzle import Puzzle

_SWAP_COLOURS = np.frombuffer(bytes.maketrans(b"01", b"10"), np.uint8)


class Symmetry(NamedTuple):
    order: NDArray[np.intp]  # of the characters of a board's text
    swaps_colours: bool

    def image(self, texts: Bytes) -> Bytes:
        moved = texts.take(self.order, axis=1)
        return _SWAP_COLOURS[moved] if self.swaps_colours else moved


@lru_cache(maxsize=16)
def symmetries(puzzle: Puzzle) -> list[Symmetry]:
    """The first is the identity."""
    goal = np.frombuffer(puzzle.board_text.encode(), np.uint8)[np.newaxis]
    cells = np.flatnonzero(goal != ord("/"))
    grid, found = cells.reshape(puzzle.rows, puzzle.columns), []
    # A swap of colours would also change which of them is to move.
    swaps = (False,) if puzzle.rules.has_turns else (False, True)
    for swaps_colours, seen_from, quarters in product(swaps, (grid, grid[::-1]), range(4)):
        if (turned := np.rot90(seen_from, quarters)).shape == grid.shape:
            symmetry = Symmetry(np.arange(goal.size), swaps_colours)
            symmetry.order[cells] = turned.ravel()
            if np.array_equal(symmetry.image(goal), goal):
                found.append(symmetry)
    return found


def canonical(puzzle: Puzzle, texts: Bytes) -> Bytes:
    """Of each board's images, the text that sorts first."""
    images = [each.image(texts).view(f"S{len(puzzle.board_text)}") for each in symmetries(puzzle)]
    return np.ascontiguousarray(np.sort(images, axis=0)[0]).view(np.uint8)
