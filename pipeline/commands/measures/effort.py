"""What solving a set of boards cost, in the figures that papers on search give."""

import numpy as np
import pyarrow.compute as pc

from pipeline.commands.measures.columns import Chunk, Figures
from pipeline.commands.measures.distribution import ByLength, Distribution, Floats
from solver.heuristics import EXACT

SHORTEST_SECONDS = 1e-7  # below any real search; a board at the goal may be timed as 0
SHAPE = ("branching_factor", "iteration_growth", "estimate_share")

_HALVINGS = 24


class Effort:
    COLUMNS = ("length", "heuristic", "initial_estimate", "nodes_by_bound")
    SUMMED = ("nodes_expanded", "nodes_generated", "seconds")

    def __init__(self) -> None:
        self.nodes, self.seconds = Distribution(), Distribution(SHORTEST_SECONDS)
        self.nodes_by_length, self.estimates_by_length = ByLength(), ByLength()
        self._branching, self._growth, self._shares = (Distribution(0.001) for _ in SHAPE)

    def add(self, solved: Chunk) -> None:
        self.nodes.add(nodes := solved.numbers("nodes_expanded"))
        self.seconds.add(solved.numbers("seconds"))
        self.nodes_by_length.add(solved.numbers("length"), nodes)
        searched = solved.where(~solved.holds("heuristic", EXACT) & (solved.numbers("length") > 0))
        lengths, estimates = searched.numbers("length"), searched.numbers("initial_estimate")
        self.estimates_by_length.add(lengths, estimates)
        self._shares.add(estimates / lengths)
        self._branching.add(branching_factors(searched.numbers("nodes_generated"), lengths))
        self._growth.add(_iteration_growth(searched))

    def figures(self) -> Figures:
        return {
            "nodes": self.nodes.figures(),
            "seconds": self.seconds.figures(),
            "branching_factor": self._branching.figures()["mean"],
            "iteration_growth": self._growth.figures()["geomean"],
            "estimate_share": self._shares.figures()["mean"],
        }


def branching_factors(nodes: Floats, depths: Floats) -> Floats:
    """The b, at least 1, at which b + b^2 + ... + b^depth is `nodes`: by bisection on log b."""
    low, high = np.zeros(len(nodes)), np.log(np.maximum(nodes, 2)) / depths
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        too_few = np.expm1(middle * depths) / -np.expm1(-middle) < nodes
        low, high = np.where(too_few, middle, low), np.where(too_few, high, middle)
    return np.asarray(np.exp(low))


def _iteration_growth(solved: Chunk) -> Floats:
    """Between the last two whole iterations, since the very last ends at the first solution."""
    counts = solved.batch["nodes_by_bound"]
    sizes = pc.list_value_length(counts).fill_null(0).to_numpy()
    nodes, ends = np.maximum(counts.flatten().to_numpy(), 1), sizes.cumsum()[sizes >= 3]
    return np.asarray(nodes[ends - 2] / nodes[ends - 3])
