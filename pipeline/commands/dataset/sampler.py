"""The one rule for which boards a dataset keeps, wherever they come from."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.commands.dataset.labels import Screening, board_table
from pipeline.inputs.arrays import row_strings
from pipeline.settings.dataset import ANY_SPLIT, DatasetSettings
from pipeline.store.datasets import UNSOLVABLE
from pipeline.store.goals import Positions, grouped
from solver.analysis.counting import Integers
from solver.board.notation import format_boards
from solver.board.puzzle import Boards, Puzzle
from solver.board.symmetry import canonical

Screen = Callable[[Boards, Integers], NDArray[np.int8]]

_MOST_SCREENED = 20_000  # at once, for one quota


@dataclass
class _Quota:
    """For one length, and one split or any."""

    missing: int
    kept: list[Boards] = field(default_factory=list)
    screened: Counter[Screening] = field(default_factory=Counter)

    def likely_needed(self) -> int:
        """How many to screen next, by the share that has passed so far."""
        needed = self.missing * (self.screened.total() + 1) // (self.screened[Screening.KEPT] + 1)
        return min(needed, _MOST_SCREENED)

    def take(self, boards: Boards, screenings: NDArray[np.int8]) -> None:
        kept = np.flatnonzero(screenings == Screening.KEPT)[: self.missing]
        self.kept.append(boards[kept])
        self.missing -= len(kept)
        counts = np.bincount(screenings if self.missing else screenings[: kept[-1] + 1]).tolist()
        self.screened.update(dict(zip(Screening, counts, strict=False)))


class Sampler:
    """Each quota keeps the first boards that are offered to it and pass the screen."""

    def __init__(self, puzzle: Puzzle, settings: DatasetSettings, screen: Screen | None) -> None:
        self._puzzle, self._splits, self._screen = puzzle, settings.splits(), screen
        self._wanted = settings.quotas() or {ANY_SPLIT: sys.maxsize}
        self._quotas = {UNSOLVABLE: {ANY_SPLIT: _Quota(settings.unsolvable or 0)}}
        self._quotas |= {length: self._new_quotas() for length in settings.asked_lengths()}
        self._takes_any_length = settings.lengths is None

    def missing(self, length: int) -> int:
        return sum(quota.missing for quota in self._quotas[length].values())

    def is_full(self) -> bool:
        return not self._takes_any_length and not any(map(self.missing, self._quotas))

    def offer(self, boards: Boards, lengths: Integers) -> None:
        """No board may be offered twice."""
        queues, screenings = list(self._queues(boards, lengths)), np.zeros(len(boards), np.int8)
        while queues := [(quota, rows) for quota, rows in queues if quota.missing and len(rows)]:
            heads = [rows[: quota.likely_needed()] for quota, rows in queues]
            tried = np.concatenate(heads)
            if self._screen and len(tried := tried[lengths[tried] != UNSOLVABLE]):
                screenings[tried] = self._screen(boards[tried], lengths[tried])
            for at, ((quota, rows), head) in enumerate(zip(queues, heads, strict=True)):
                quota.take(boards[head], screenings[head])
                queues[at] = quota, rows[len(head) :]

    def chosen(self) -> pa.Table:
        """By length, with the unsolvable last."""
        order = sorted(self._quotas, key=lambda length: (length == UNSOLVABLE, length))
        kept = [
            (n, each) for n in order for quota in self._quotas[n].values() for each in quota.kept
        ]
        boards = np.vstack([np.empty((0, 2), np.int64), *(each for _, each in kept)])
        lengths = np.repeat([n for n, _ in kept], [len(each) for _, each in kept]).astype(np.int64)
        return board_table(boards, length=lengths, split=self._splits_of(boards))

    def left_out(self) -> Counter[str]:
        quotas = (quota for by_split in self._quotas.values() for quota in by_split.values())
        screened = sum((quota.screened for quota in quotas), Counter[Screening]())
        return Counter({why.name.lower(): n for why, n in screened.items() if why})

    def _new_quotas(self) -> dict[str, _Quota]:
        return {split: _Quota(count) for split, count in self._wanted.items()}

    def _queues(self, boards: Boards, lengths: Integers) -> Iterator[tuple[_Quota, Positions]]:
        for length, rows in grouped(lengths):
            if self._takes_any_length:
                self._quotas.setdefault(length, self._new_quotas())
            quotas = self._quotas.get(length, {})
            if ANY_SPLIT in quotas:
                yield quotas[ANY_SPLIT], rows
            elif quotas:
                splits = self._splits_of(boards[rows]).to_numpy(zero_copy_only=False)
                yield from ((quota, rows[splits == name]) for name, quota in quotas.items())

    def _splits_of(self, boards: Boards) -> pa.Array:
        names = [pa.array([], pa.string())]
        for at in range(0, len(boards), _MOST_SCREENED):  # so that few are Python strings at once
            texts = format_boards(self._puzzle, boards[at : at + _MOST_SCREENED])
            least = row_strings(canonical(self._puzzle, texts)).to_pylist()
            names.append(pa.array(self._splits.assign(least)))
        return pa.concat_arrays(names)
