"""Where a goal's boards of each length come from: its exact table, or else the sampler."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from pipeline.sampling import Drawn, LengthSampler, Shortfall
from pipeline.sampling.jobs import RunJob, SearchJob, board_table
from pipeline.settings.dataset import DatasetSettings
from pipeline.store.datasets import APPROXIMATE, UNIFORM, UNSOLVABLE
from pipeline.terminal import Notify, counted
from solver.analysis.sampling import lowest_members, numbered_boards, random_boards
from solver.board.moves import as_keys, have_attacks
from solver.board.puzzle import Boards, Puzzle
from solver.exact import Table, size_of
from solver.results import Status

_SPARE = 10_000  # boards listed beyond a draw, since each listing reads the whole layer
_SMALLEST_ROUND = 500  # of boards tried for unsolvable ones

# Without --max-candidates, the search for boards that may not exist ends after so many.
_TRIES_A_BOARD = 20
_FEWEST_TRIES = 2_000


class Source(Protocol):
    def draw(self, counts: Mapping[int, int], onwards: int = 0) -> dict[int, Drawn]:
        """So many new boards at each length, and `onwards` at each greater length that has any.

        UNSOLVABLE counts as a length. Once a length has a shortfall, it is not asked for again.
        """

    def details(self) -> dict[str, Any]:
        """What the manifest records."""


class TableBoards:
    """Each length's boards in the order of their seeded hashes, so a larger draw only adds."""

    def __init__(self, puzzle: Puzzle, table: Table, seed: int, notify: Notify) -> None:
        self._puzzle, self._table, self._seed, self._notify = puzzle, table, seed, notify
        self._existing: dict[int, int] = {}
        self._listed, self._drawn = Counter[int](), Counter[int]()
        self._spare: dict[int, Boards] = {}

    def draw(self, counts: Mapping[int, int], onwards: int = 0) -> dict[int, Drawn]:
        longer = range(max(counts) + 1, len(self._table.census())) if onwards else ()
        wanted = {**counts, **dict.fromkeys(longer, onwards)}
        return {length: self._take(length, count) for length, count in wanted.items() if count}

    def details(self) -> dict[str, Any]:
        existing = {str(n): size for n, size in self._existing.items() if n != UNSOLVABLE}
        return {"existing": existing, "candidates": 0, "over_budget": 0}

    def _take(self, length: int, count: int) -> Drawn:
        boards = self._spare.get(length, np.empty((0, 2), np.int64))
        while len(boards) < count and self._listed[length] != self._existing.get(length):
            boards = np.vstack([boards, self._list_more(length, count - len(boards))])
        boards, self._spare[length] = boards[:count], boards[count:].copy()
        self._drawn[length] += len(boards)
        shortfall = Shortfall.ALL_TAKEN if len(boards) < count else None
        if shortfall and length == UNSOLVABLE:
            some = f"only {counted(self._drawn[length], 'unsolvable board')}"
            self._notify(f"The goal has {some if self._drawn[length] else 'no unsolvable board'}.")
        return Drawn(boards, UNIFORM, self._existing[length], shortfall)

    def _list_more(self, length: int, count: int) -> Boards:
        table, first = self._table, self._listed[length]
        if length == UNSOLVABLE:
            layer = table.unsolvable()
        elif length < 2 ** (len(table.planes) - 1):
            layer = table.layer(length)
        else:  # longer than the table can hold
            layer = np.zeros(1, np.int64)
        self._existing[length] = size = size_of(layer)
        self._listed[length] = end = min(first + count + _SPARE, size)
        boards = numbered_boards(self._puzzle, lowest_members(self._seed, layer, end)[first:])
        if self._puzzle.rules.no_attack:  # a table numbers the forbidden placements too
            return boards[~have_attacks(self._puzzle, boards)]
        return boards


class SampledBoards:
    def __init__(
        self, puzzle: Puzzle, settings: DatasetSettings, run: RunJob, notify: Notify
    ) -> None:
        self._puzzle, self._settings, self._run = puzzle, settings, run
        self._sampler = LengthSampler(
            puzzle,
            settings.seed,
            run,
            max_nodes=settings.max_nodes,
            max_candidates=settings.max_candidates,
            notify=notify,
        )
        self._existing: dict[int, int] = {}
        self._allowed: dict[int, int] = {}  # how many more may be drawn at a searched length

    def draw(self, counts: Mapping[int, int], onwards: int = 0) -> dict[int, Drawn]:
        wanted = {n: min(k, self._allowed.get(n, k)) for n, k in counts.items() if n != UNSOLVABLE}
        found = self._sampler.draw(wanted, onwards)
        for length, drawn in found.items():
            if drawn.existing is not None:
                self._existing[length] = drawn.existing
            elif self._settings.max_candidates is None and not drawn.shortfall:
                allowed = self._allowed.get(length, self._most_tries(len(drawn.boards)))
                self._allowed[length] = allowed - len(drawn.boards)
                if not self._allowed[length]:
                    found[length] = drawn._replace(shortfall=Shortfall.MAX_CANDIDATES)
        if count := counts.get(UNSOLVABLE):
            found[UNSOLVABLE] = self._unsolvable(count)
        return found

    def details(self) -> dict[str, Any]:
        return {
            "existing": {str(length): size for length, size in self._existing.items()},
            "candidates": self._sampler.candidates,
            "over_budget": self._sampler.over_budget,
            "longest_found": self._sampler.longest,
        }

    def _most_tries(self, boards: int) -> int:
        if (most := self._settings.max_candidates) is not None:
            return most
        return max(_TRIES_A_BOARD * boards, _FEWEST_TRIES)

    def _unsolvable(self, count: int) -> Drawn:
        """Uniform boards get only the quick proofs that come before a search."""
        job, found = SearchJob(self._puzzle, 0, self._settings.max_nodes), dict[bytes, Boards]()
        first, most = 0, self._most_tries(count)
        while len(found) < count and first < most:
            end = min(first + max(2 * (count - len(found)), first // 4, _SMALLEST_ROUND), most)
            boards = random_boards(self._puzzle, self._settings.seed, first, end)
            statuses = np.asarray(self._run(job, board_table(boards))["status"])
            boards = boards[statuses == Status.UNSOLVABLE]
            found.update(zip(as_keys(boards).tolist(), boards, strict=True))
            first = end
        boards = np.array(list(found.values())[:count], np.int64).reshape(-1, 2)
        return Drawn(boards, APPROXIMATE, None, Shortfall.NO_MORE_FOUND)
