"""For each colour, the cheapest assignment of its knights to its goal squares."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solver.board.geometry import Geometry, geometry_of
from solver.board.puzzle import Puzzle
from solver.flows.arcs import direction_of
from solver.flows.min_cost import Flow, plan_flow, take_jump
from solver.jit import Array
from solver.jit.instructions import copy_record, unsigned


class FlowEstimate(NamedTuple):
    geometry: Geometry
    flows: Array[Flow]  # both colours at depth 0, then for each depth the colour that moved
    latest: NDArray[np.int64]  # by depth and colour: the place in `flows`

    def start(self, white: int, black: int) -> int:
        cost = 0
        for colour, knights in enumerate((white, black)):
            self.latest[0, colour] = colour
            home = self.geometry.goal[colour]
            cost += plan_flow(self.geometry, self.flows[colour], knights, home)
        return cost

    def move(self, depth: int, colour: int, source: int, target: int, slack: int) -> int:
        here, there = unsigned(depth), unsigned(depth + 1)
        flow = self.flows[unsigned(depth + 2)]
        copy_record(flow, self.flows[unsigned(self.latest[here, unsigned(colour)])])
        self.latest[there, unsigned(colour)] = depth + 2
        self.latest[there, unsigned(1 - colour)] = self.latest[here, unsigned(1 - colour)]
        direction = direction_of(self.geometry, source, target)
        return take_jump(self.geometry, flow, direction, source, slack)

    def worth_trying(
        self, depth: int, white: int, black: int, sources: int, target: int, slack: int
    ) -> int:
        return sources


def make(puzzle: Puzzle, depths: int) -> FlowEstimate:
    return make_flows(geometry_of(puzzle), depths)


def make_flows(geometry: Geometry, depths: int) -> FlowEstimate:
    return FlowEstimate(geometry, Flow.many(depths + 2), np.zeros((depths + 1, 2), np.int64))
