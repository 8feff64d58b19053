"""Guesses a board's length in microseconds. A guess only decides which boards are searched."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipeline.sampling.bounds import Floats, Integers, flow_bounds
from solver.board.puzzle import MAX_CELLS, Boards, Puzzle, members

Features = NDArray[np.float32]

_MOST_EXAMPLES = 8000
_STEP = 2**-10  # of the coefficients, so that sums are exact and every processor agrees
_RIDGE = 30.0  # with few examples, it leaves little but the flow bound


@dataclass(frozen=True)
class Predictor:
    """A least-squares fit to the flow bound, each square, and the colours of each pair of squares.

    The pairs catch what the flow bound misses, which is knights in each other's way.
    """

    puzzle: Puzzle
    of_terms: Features  # the coefficients
    of_pairs: Features

    @classmethod
    def fit(cls, puzzle: Puzzle, boards: Boards, lengths: Integers) -> Self:
        """To solvable boards; of many, to every few."""
        some = slice(None, None, 1 + len(boards) // _MOST_EXAMPLES)
        flows = flow_bounds(puzzle, boards[some])
        terms, colours = _features(puzzle, boards[some], flows)
        one, other = np.triu_indices(len(colours), 1)
        examples = np.vstack([terms, colours[one] * colours[other]], dtype=np.float64)
        ridge = np.diag([1e-3, *[_RIDGE] * (len(examples) - 1)])  # the constant is free
        found = np.linalg.solve(examples @ examples.T + ridge, examples @ (lengths[some] - flows))
        found = np.round(found / _STEP) * _STEP
        of_pairs = np.zeros((len(colours), len(colours)), np.float32)
        of_pairs[one, other] = found[len(terms) :]
        return cls(puzzle, found[: len(terms)].astype(np.float32), of_pairs)

    def lengths(self, boards: Boards, flows: Integers) -> Floats:
        terms, colours = _features(self.puzzle, boards, flows)
        pairs = np.einsum("ij,ij->j", self.of_pairs @ colours, colours)
        return np.asarray(flows + self.of_terms @ terms + pairs)


def _features(puzzle: Puzzle, boards: Boards, flows: Integers) -> tuple[Features, Features]:
    """The single terms, and each square's colour as 1, -1 or 0. A column is a board."""
    bits = np.unpackbits(np.ascontiguousarray(boards).view(np.uint8), axis=1, bitorder="little")
    squares = np.array(members(puzzle.squares))
    white, black = bits.view(np.int8).T[squares], bits.view(np.int8).T[squares + MAX_CELLS]
    colours = (white - black).astype(np.float32)
    terms = np.vstack([np.ones(len(boards)), flows, colours, 1 - white - black], dtype=np.float32)
    return terms, colours
