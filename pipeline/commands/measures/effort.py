"""What solving a set of boards cost."""

import numpy as np
from numpy.typing import NDArray

from pipeline.commands.measures.columns import Chunk
from pipeline.commands.measures.distribution import ByLength, Distribution

SHORTEST_SECONDS = 1e-7  # below any real search; a board at the goal may be timed as 0


class Effort:
    COLUMNS = ("status", "length", "nodes_expanded", "seconds")

    def __init__(self) -> None:
        self.nodes = Distribution()
        self.seconds = Distribution(SHORTEST_SECONDS)
        self.nodes_by_length = ByLength()

    def add(self, chunk: Chunk, counted: NDArray[np.bool_]) -> None:
        nodes = chunk.numbers("nodes_expanded")[counted]
        self.nodes.add(nodes)
        self.seconds.add(chunk.numbers("seconds")[counted])
        self.nodes_by_length.add(chunk.numbers("length")[counted], nodes)
