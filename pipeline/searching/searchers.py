"""Searching rows of any goals: which goals get a table, and in what order the goals take turns."""

import heapq
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.errors import UsageError
from pipeline.execution.tables import kept_exact_table, require_table_fits
from pipeline.inputs.decoding import decode_boards
from pipeline.searching.result_rows import ANSWER_SCHEMA, answers
from pipeline.settings.search import estimate_errors
from pipeline.store.goals import Goals, Positions
from solver.api import check_estimate
from solver.board.moves import successors
from solver.board.puzzle import Boards, KnightsOnly, Puzzle
from solver.exact import Table, is_quick_to_build
from solver.heuristics import EXACT
from solver.search import confirming
from solver.search.kept import SearcherSlot, kept_slot
from solver.search.searcher import Searcher
from solver.settings import SearchSettings

MOST_TABLES = 32
_MOST_GOALS_PREPARED = 32  # of those without a table; few goals need code of their own
_STATES_A_SEARCH = 10_000  # the table gains this many in the time that `flow` takes for a board
_FEWEST_ROWS_FOR_TABLE = 100  # so that a stream of tiny goals does not litter the cache
_TURN_ROWS, _TURN_SECONDS = 4096, 0.01  # how far a goal may run ahead of an earlier row's
_SECONDS_BETWEEN_YIELDS = 0.05


def goals_with_tables(search: SearchSettings, goals: Goals) -> list[Puzzle]:
    """Those whose tables are loaded before the work. It refuses a goal that cannot be searched."""
    with_rules = [goal for goal in goals.puzzles if goal.has_rules]
    for goal in with_rules:
        try:
            search.heuristic_for(goal)
        except KnightsOnly as error:
            raise UsageError(f"{error}; use --heuristic auto") from None
        require_table_fits(goal)
    # Workers load the other tables of goals with rules as they meet them.
    slow = [goal for goal in with_rules if not (goals.mixed and is_quick_to_build(goal))]
    chosen = [g for g in goals.puzzles if not g.has_rules and search.heuristic_for(g) == EXACT]
    if goals.mixed and search.heuristic != EXACT:
        chosen = [goal for goal in chosen if _table_pays(goal, goals.counts.get(goal, 0))]
        del chosen[MOST_TABLES:]
    if len(chosen) > MOST_TABLES:
        raise UsageError(
            f"--heuristic exact needs a table for each goal, and takes at most {MOST_TABLES} "
            "goals; auto builds a table only where it pays"
        )
    for goal in chosen:
        require_table_fits(goal)
    return (chosen + slow)[:MOST_TABLES]


@lru_cache(maxsize=8)
def require_sound_estimate(search: SearchSettings, goal: Puzzle) -> None:
    """A user's estimate is compiled and tried here, before any work or any Ray is started."""
    if search.estimate is not None:
        with estimate_errors():
            check_estimate(goal, search.estimate)


def _table_pays(goal: Puzzle, rows: int) -> bool:
    return rows >= max(_FEWEST_ROWS_FOR_TABLE, goal.state_count / _STATES_A_SEARCH)


class Searched(NamedTuple):
    positions: Positions  # rising
    table: pa.Table  # a row for each, in a run's columns
    until: int  # every position before this one is done with


class Searchers:
    """The search of any goal, by its table or without. It can be pickled until it is used."""

    def __init__(
        self,
        search: SearchSettings,
        tables: Mapping[Puzzle, Table],
        mixed: bool = False,
        slot: SearcherSlot | None = None,
    ) -> None:
        self.search, self.tables, self._slot = search, tables, slot or SearcherSlot()
        only_tables = search.heuristic == EXACT or (tables and not mixed)
        self.memory = 0 if only_tables else search.memory
        self.memory += confirming.MEMORY if search.estimate else 0
        self.current = ""  # how far the board in hand has got
        self.found: tuple[int, str] | None = None  # the first open row's lower bound and moves

    @property
    def confirm_seconds(self) -> float:
        return self._slot.searcher.confirm_seconds if self._slot.searcher else 0.0

    def heuristic_for(self, goal: Puzzle) -> str:
        return EXACT if goal in self.tables or goal.has_rules else _without_table(self.search)

    def of(self, goal: Puzzle) -> Searcher:
        """It serves this goal until the next call."""
        search = _under(self.search, self.heuristic_for(goal))
        with estimate_errors():
            return self._slot.of(goal, search, self.tables.get(goal))

    def prepare(self, goals: Goals) -> None:
        """Loads or compiles all the code that reading and searching these goals will need."""
        others = [goal for goal in goals.puzzles if goal not in self.tables]
        for goal in [*self.tables, *others[:_MOST_GOALS_PREPARED]]:
            self.of(goal).load_everything()
            decode_boards(goal, pa.array([goal.board_text, ""]))  # each takes its own path
            if goal.has_rules:  # whose boards are walked through the table with this
                successors(goal, np.array([goal.goal_board]))

    def stream(
        self,
        groups: Sequence[tuple[Puzzle, Positions]],
        boards: Boards,
        start_until: float = math.inf,
        start_bounds: NDArray[np.int32] | None = None,
        known_moves: NDArray[np.object_] | None = None,
    ) -> Iterator[Searched]:
        """The answers in order of position, several times a second even if there are none.

        No board but the first is started once `time.monotonic()` passes `start_until`. The goal
        of the earliest open row has the turn. It runs a little ahead, which makes interleaved
        goals cheap, but never far, since what lies ahead when time is up is lost.
        """
        waiting = sorted((int(rows[0]), goal, rows) for goal, rows in groups)
        held: list[tuple[Positions, pa.Table]] = []
        yielded = time.monotonic()
        turn_rows = _TURN_ROWS if known_moves is None else 16  # each turn replays them first
        while waiting:
            _, goal, rows = heapq.heappop(waiting)
            others = waiting[0][0] if waiting else len(boards)
            in_order = int(np.searchsorted(rows, others))
            turn = rows[: max(in_order, turn_rows)]
            searcher, runs_ahead, done = self.of(goal), len(turn) > in_order, 0
            for results in searcher.stream(
                boards if len(turn) == len(boards) else boards[turn],
                None if start_bounds is None else start_bounds[turn],
                min(start_until, time.monotonic() + _TURN_SECONDS) if runs_ahead else start_until,
                None if known_moves is None else known_moves[turn].tolist(),
            ):
                if len(results):
                    table = answers(results, searcher.heuristic)
                    held.append((turn[done : done + len(results)], table))
                    done += len(results)
                until = int(rows[done]) if done < in_order else others
                if time.monotonic() > yielded + _SECONDS_BETWEEN_YIELDS:
                    self.current = searcher.current or ""
                    row = searcher.unfinished if done < in_order else None
                    self.found = (int(row.lower_bound[0]), row.moves(0)) if row else None
                    yield _release(held, until)
                    yielded = time.monotonic()
                if done >= in_order:
                    break
            if done < len(rows):
                heapq.heappush(waiting, (int(rows[done]), goal, rows[done:]))
            if time.monotonic() > start_until:
                break
        if held or not groups:
            yield _release(held, waiting[0][0] if waiting else len(boards))


def _release(held: list[tuple[Positions, pa.Table]], until: int) -> Searched:
    """Takes what lies before `until` out of `held`."""
    ready, ahead = [], []
    for rows, table in held:
        cut = int(np.searchsorted(rows, until))
        if cut:
            ready.append((rows[:cut], table[:cut]))
        if cut < len(rows):
            ahead.append((rows[cut:], table[cut:]))
    held[:] = ahead
    if not ready:
        return Searched(np.empty(0, np.intp), ANSWER_SCHEMA.empty_table(), until)
    rows = np.concatenate([rows for rows, _ in ready])
    table = pa.concat_tables(table for _, table in ready)
    if (np.diff(rows) < 0).any():
        order = np.argsort(rows, kind="stable")
        rows, table = rows[order], table.take(order)
    return Searched(rows, table, until)


def _without_table(search: SearchSettings) -> str:
    """Left to itself, auto would build a table that does not pay."""
    return "flow" if search.heuristic == "auto" else search.heuristic


@lru_cache(maxsize=16)
def _under(search: SearchSettings, heuristic: str) -> SearchSettings:
    return replace(search, heuristic=heuristic)


@contextmanager
def warm_searchers(search: SearchSettings, goals: Sequence[Puzzle]) -> Iterator[Searchers]:
    """With the searcher and the tables that this process keeps, for one thread at a time."""
    tables = {goal: kept_exact_table(goal) for goal in goals}
    with kept_slot(_without_table(search), search) as slot:
        yield Searchers(search, tables, slot=slot)
