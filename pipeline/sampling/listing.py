"""The shortest lengths, whose boards a breadth-first search lists in full."""

import numpy as np
from numpy.random import Generator

from pipeline.sampling.populations import FAMILIES, Population
from solver.analysis.sampling import lowest_hashes
from solver.board.moves import nearest_layers
from solver.board.puzzle import Boards, Puzzle

WIDEST_LAYER = 100_000  # the first that is wider is the last. It is part of what a seed means.


class Listing:
    """Searches only as far as it is asked."""

    def __init__(self, puzzle: Puzzle) -> None:
        self._unlisted = nearest_layers(puzzle, WIDEST_LAYER)
        self._layers: list[Boards] = []

    def layer(self, length: int) -> Boards | None:
        """None if the length is too far from the goal."""
        while len(self._layers) <= length and (found := next(self._unlisted, None)) is not None:
            self._layers.append(found)
        if length < len(self._layers):
            return self._layers[length]
        return None if len(self._layers[-1]) else self._layers[-1]

    def all_layers(self) -> list[Boards]:
        """The last is empty if they hold every solvable board."""
        self._layers += self._unlisted
        return self._layers

    def last_population(self, size: int, random: Generator) -> Population:
        *shorter, layer = self.all_layers()
        boards = layer[lowest_hashes(int(random.random() * 2**53), layer, size)]
        weights = np.full(len(boards), len(layer) / len(boards))
        return Population(len(shorter), boards, weights, np.arange(len(boards)) % FAMILIES)
