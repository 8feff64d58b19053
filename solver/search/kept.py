"""Tables and searchers that stay in memory between the calls of one process."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from solver.board.puzzle import Puzzle
from solver.exact import Table, is_quick_to_build, load_table
from solver.exact.table import Notify
from solver.heuristics import EXACT, UserEstimate
from solver.search.searcher import Searcher
from solver.settings import SearchSettings

_MOST_TABLE_BYTES = 2**30

_tables: dict[Puzzle, Table] = {}  # the least recently used first
_tables_lock = threading.Lock()


def is_table_kept(puzzle: Puzzle) -> bool:
    return puzzle in _tables


def kept_table(puzzle: Puzzle, notify: Notify | None = None) -> Table:
    if is_quick_to_build(puzzle):
        return load_table(puzzle)
    with _tables_lock:
        if table := _tables.pop(puzzle, None):
            return _tables.setdefault(puzzle, table)
        table = load_table(puzzle, notify)
        room = _MOST_TABLE_BYTES - table.nbytes
        while _tables and sum(each.nbytes for each in _tables.values()) > room:
            del _tables[next(iter(_tables))]
        return _tables.setdefault(puzzle, table)


class SearcherSlot:
    """Holds one searcher, which is made on first need. It can be pickled until then."""

    searcher: Searcher | None = None

    def of(self, puzzle: Puzzle, settings: SearchSettings, table: Table | None = None) -> Searcher:
        """It serves this goal until the next call.

        From call to call the settings may change their limits, and go to `exact` and back.
        """
        searcher, self.searcher = self.searcher, None  # an exception may leave it half changed
        searcher = searcher or Searcher(puzzle, settings, table)
        searcher.settings = settings
        searcher.limit(settings.max_length, settings.max_nodes)
        if (searcher.puzzle, searcher.heuristic) != (puzzle, settings.heuristic_for(puzzle)):
            searcher.retarget(puzzle, table)
        self.searcher = searcher
        return searcher


@lru_cache(maxsize=4)
def _slot(
    heuristic: str, memory: int, pruning: str, estimate: UserEstimate | None
) -> tuple[SearcherSlot, threading.Lock]:
    """By the settings that a searcher cannot change."""
    return SearcherSlot(), threading.Lock()


@contextmanager
def kept_slot(heuristic: str, settings: SearchSettings) -> Iterator[SearcherSlot]:
    """For one thread at a time. `heuristic` is the settings' own, or what auto stands for."""
    slot, lock = _slot(heuristic, settings.memory, settings.pruning, settings.estimate)
    with lock:
        try:
            yield slot
        except BaseException:
            slot.searcher = None  # it may be half changed
            raise


@contextmanager
def kept_searcher(puzzle: Puzzle, settings: SearchSettings) -> Iterator[Searcher]:
    """For one thread at a time."""
    heuristic = settings.heuristic_for(puzzle)
    table = kept_table(puzzle) if heuristic == EXACT else None
    with kept_slot(heuristic, settings) as slot:
        yield slot.of(puzzle, settings, table)
