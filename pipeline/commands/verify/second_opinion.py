"""For claims that have no quick proof: a small goal's table, or else a search for a refutation.

The search can only show a claim to be false. That it finds nothing counts for nothing.
"""

import time
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pipeline.answers.steps import boards_of, texts_of
from pipeline.checking.certifying import CheckJob, Failures
from pipeline.commands.verify.rows import NULL, is_set, numbers
from pipeline.errors import Fault
from pipeline.execution.job import FrameSource, Output
from pipeline.execution.runtime import Runtime
from pipeline.inputs.arrays import one_array
from pipeline.store.goals import Goals
from solver.analysis.counting import has_table
from solver.board.puzzle import Puzzle
from solver.exact import load_table
from solver.search.kept import kept_searcher
from solver.settings import SearchSettings

_SEARCH = SearchSettings("flow", memory=16, timeout=0, max_nodes=500_000)  # about a second


def second_opinion(
    claims: pa.Table, goals: Goals, runtime: Runtime
) -> tuple[list[Fault], list[int]]:
    """The claims that are false, and all the rows that were compared with a table."""
    failures, has_a_table = Failures(), np.zeros(len(claims), np.bool_)
    for goal, at in goals.by_puzzle(claims):
        if has_table(goal):
            failures.wrong += _against_table(goal, claims.take(at))
            has_a_table[at] = True
    # A solution that is too long is so by a few moves, which its certificate's maker will find.
    if len(unsolved := claims.filter(~has_a_table & ~is_set(claims["moves"]))):
        failures.add(runtime.collect(RefuteJob(), FrameSource(unsolved)))
    return failures.wrong, claims["row"].filter(has_a_table).to_pylist()


def _against_table(goal: Puzzle, claims: pa.Table) -> Iterator[Fault]:
    optima = load_table(goal).lengths(boards_of(goal, texts_of(goal, one_array(claims["board"]))))
    bounds = numbers(claims["lower_bound"])
    for at in np.flatnonzero((optima >= 0) & ((bounds == NULL) | (bounds > optima))):
        [claim] = claims[at : at + 1].to_pylist()
        yield Fault(claim["row"], f"{_said(claim['lower_bound'])}, but the optimum is {optima[at]}")


def _said(bound: int | None) -> str:
    return "it is called unsolvable" if bound is None else f"it is said to need {bound} moves"


class RefuteJob(CheckJob):
    memory = _SEARCH.memory

    def work(self, rows: pa.Table, first: int, start_until: float) -> Iterator[Output]:
        for at in range(len(rows)):
            if at and time.monotonic() > start_until:
                return
            [claim] = rows[at : at + 1].to_pylist()
            goal, bound = Puzzle.from_goal(claim["goal"]), claim["lower_bound"]
            with kept_searcher(goal, _SEARCH) as searcher:
                found = searcher.solve(np.array([goal.parse(claim["board"])])).row(0)
            length, moves = found["upper_bound"], found["moves"] or found["best_moves"]
            if length is not None and (bound is None or length < bound):
                reason = f"{_said(bound)}, but has a solution of {length}: {moves}"
                yield Output(1, self.failure(claim["row"], True, reason))
            else:
                yield Output(1)
