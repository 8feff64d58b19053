"""The few rows of a stream that rank highest."""

import numpy as np

from pipeline.commands.measures.columns import Chunk, Place
from pipeline.commands.measures.distribution import Floats

LISTED = 10


class Leaders:
    """Ranks by a score, then by a tie-break, then by who came first. A NaN score is out."""

    def __init__(self) -> None:
        self._best: list[tuple[float, float, Place]] = []

    def add(self, chunk: Chunk, scores: Floats, tie_breaks: Floats) -> None:
        least = self._best[-1][0] if len(self._best) == LISTED else -np.inf
        rivals = np.flatnonzero(scores >= least)
        scores, tie_breaks = scores[rivals], np.nan_to_num(tie_breaks[rivals])
        for at in np.lexsort((-tie_breaks, -scores))[:LISTED]:
            self._best.append((scores[at], tie_breaks[at], chunk.place(rivals[at])))
        self._best.sort(key=lambda leader: leader[:2], reverse=True)
        del self._best[LISTED:]

    @property
    def places(self) -> list[Place]:
        return [place for _, _, place in self._best]
