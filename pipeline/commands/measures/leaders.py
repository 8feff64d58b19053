"""The few rows of a stream that rank highest."""

import numpy as np

from pipeline.commands.measures.columns import Bookmark, Chunk

LISTED = 10


class Leaders:
    """Ranks by one column, then by another, then by who came first. A null score is out."""

    def __init__(self) -> None:
        self._best: list[tuple[float, float, Bookmark]] = []

    def add(self, chunk: Chunk, score: str, tie_break: str) -> None:
        least = self._best[-1][0] if len(self._best) == LISTED else -np.inf
        rivals = chunk.where(chunk.numbers(score) >= least)
        scores, ties = rivals.numbers(score), np.nan_to_num(rivals.numbers(tie_break))
        top = np.lexsort((-ties, -scores))[:LISTED]
        self._best += zip(scores[top], ties[top], rivals.marks(top), strict=True)
        self._best = sorted(self._best, key=lambda leader: leader[:2], reverse=True)[:LISTED]

    @property
    def marks(self) -> list[Bookmark]:
        return [mark for _, _, mark in self._best]
