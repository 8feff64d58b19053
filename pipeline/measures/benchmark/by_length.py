"""What a search costs at each optimal length, with the boards that it did not solve counted."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pipeline.measures.benchmark.agreement import NO_SOLUTION
from pipeline.measures.distribution import Distribution, Figures
from pipeline.measures.scan import result_files, stream
from pipeline.store.goals import Goals, grouped
from pipeline.store.locations import Location
from solver.board.puzzle import Puzzle
from solver.results import UNKNOWN

QUARTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


@dataclass
class _Costs:
    boards: int = 0
    nodes: Distribution = field(default_factory=Distribution)  # of the solved boards
    seconds: Distribution = field(default_factory=Distribution)

    def figures(self) -> Figures:
        unsolved = self.boards - self.nodes.count
        quartiles = {
            f"{name}_{quartile}": cost.quantile(share, above=unsolved)
            for name, cost in (("nodes", self.nodes), ("seconds", self.seconds))
            for quartile, share in QUARTILES.items()
        }
        return {"boards": self.boards, "solved": self.nodes.count, **quartiles}


def costs_by_length(
    runs: dict[str, Location], goals: Goals, lengths: NDArray[np.int32]
) -> list[Figures]:
    """`runs` has one run for each side's label, and `lengths` each row's length, from any case.

    The commonest goal comes first, and within a goal the boards of unknown length come last.
    """
    found = defaultdict[Puzzle, dict[int, dict[str, _Costs]]](dict)
    for side, run in runs.items():
        columns = ["row", "status", "nodes_expanded", "seconds", *["goal"] * goals.mixed]
        for chunk in stream(result_files(run), columns):
            chunk = chunk.where(~chunk.holds("status", "invalid"))
            known, is_solved = (
                lengths[chunk.batch["row"].to_numpy()],
                chunk.holds("status", "solved"),
            )
            nodes, seconds = chunk.numbers("nodes_expanded"), chunk.numbers("seconds")
            for goal, rows in goals.by_puzzle(chunk.batch):
                for length, at in grouped(known[rows]):
                    costs = found[goal].setdefault(length, {}).setdefault(side, _Costs())
                    solved = rows[at][is_solved[rows[at]]]
                    costs.boards += len(at)
                    costs.nodes.add(nodes[solved])
                    costs.seconds.add(seconds[solved])
    return [
        {"goal": goal.name, "side": side, "length": None if length == UNKNOWN else length}
        | costs.figures()
        for goal in dict.fromkeys([*goals.puzzles, *found])
        for length in sorted(found[goal].keys() - {NO_SOLUTION}, key=lambda n: (n == UNKNOWN, n))
        for side, costs in found[goal][length].items()
    ]
