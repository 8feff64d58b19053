"""Sequential Monte Carlo: from a fair sample of one length to a fair sample of the next."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from pipeline.sampling.bounds import Floats, Integers
from pipeline.sampling.oracle import Oracle
from pipeline.sampling.predictor import Predictor
from pipeline.sampling.swaps import swapped
from solver.board.moves import as_keys, successors
from solver.board.puzzle import Boards

FAMILIES = 64

_MOST_COPIES = 8  # of each distinct board, on average: more would only repeat the same questions


@dataclass(frozen=True)
class Population:
    """Boards of one length. Their weights add up to an estimate of how many boards have it.

    A board is in the family of its first ancestor. Families are nearly independent, so the
    spread of their weights measures the error.
    """

    length: int
    boards: Boards
    weights: Floats
    families: Integers
    doubt: float = 1.0  # the factor by which undecided searches may have lowered the weights

    def __len__(self) -> int:
        return len(self.boards)

    def take(self, rows: Integers) -> Self:
        boards, weights, families = self.boards[rows], self.weights[rows], self.families[rows]
        return replace(self, boards=boards, weights=weights, families=families)

    def family_weights(self) -> Floats:
        return np.bincount(self.families, self.weights, FAMILIES).astype(np.float64)

    def effective_size(self) -> float:
        """How many boards of equal weight would estimate as well."""
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    def resampled(self, size: int, random: Generator) -> Self:
        """With equal weights. Copies of a board are taken together, so that few are wasted."""
        keys = as_keys(self.boards)
        order, size = np.argsort(keys, kind="stable"), min(size, _MOST_COPIES * len(set(keys)))
        ends = self.weights[order].cumsum()
        points = (np.arange(size) + random.random()) * ends[-1] / size
        taken = self.take(order[np.searchsorted(ends[:-1], points, side="right")])
        return replace(taken, weights=np.full(size, ends[-1] / size))


def next_length(population: Population, oracle: Oracle, size: int, random: Generator) -> Population:
    """Its successors that are one move longer; at most `size`, and maybe none.

    A board with k shorter neighbours can be reached in k ways, so its weight is divided by k.
    """
    puzzle, length = oracle.puzzle, population.length
    oracle.remember(population.boards, length)
    after = successors(puzzle, population.boards)
    found = oracle.lengths_next_to(after.boards, length)
    is_longer, weights = found.are(length + 1), population.weights[after.parents]
    children = replace(
        population.take(after.parents[is_longer]), length=length + 1, boards=after.boards[is_longer]
    )
    if not len(children):
        return children
    doubt = 1 + weights[found.low < found.high].sum() / children.weights.sum()
    if len(children) > size:
        children = children.resampled(size, random)
    around = successors(puzzle, children.boards)
    may_be_shorter = oracle.lengths_next_to(around.boards, length + 1).low == length
    ways = np.bincount(around.parents, may_be_shorter, len(children))
    return replace(children, weights=children.weights / ways, doubt=population.doubt * doubt)


def mixed(
    population: Population, oracle: Oracle, size: int, sweeps: int, random: Generator
) -> Population:
    """Parts relatives by Metropolis steps: a board gives way to a proposal of the same length."""
    if not len(population):
        return population
    population = population.resampled(size, random)
    puzzle, boards, length = oracle.puzzle, population.boards, population.length
    oracle.remember(boards, length)
    # A fit takes longer than the searches of short boards, which the flow bound predicts well.
    predictor = Predictor.fit(puzzle, *oracle.long_boards()) if length > oracle.middle else None
    for _ in range(sweeps):
        proposals = swapped(puzzle, boards, predictor, random)
        is_kept = oracle.lengths(proposals, 0, length).are(length)
        boards = np.where(is_kept[:, np.newaxis], proposals, boards)
    return replace(population, boards=boards)
