"""What stays in memory between calls saves work, and changes no result."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

import solver
from solver.board.puzzle import Puzzle
from solver.search import kept

BOARD = "1*1/***/0*0"
GOALS = ["0*0/***/1*1", "0*0/1*1/***", "*10/0**/**1", "*0*/0*1/1**", "0*0/**1/**1"]


@pytest.fixture
def made(monkeypatch):
    """Counts the tables loaded and the searchers made, from nothing."""
    spies = Mock(wraps=kept.load_table), Mock(wraps=kept.Searcher)
    monkeypatch.setattr(kept, "load_table", spies[0])
    monkeypatch.setattr(kept, "Searcher", spies[1])
    monkeypatch.setattr(kept, "_tables", {})
    kept._slot.cache_clear()
    return lambda: [spy.call_count for spy in spies]


@pytest.mark.parametrize(("heuristic", "tables"), [("auto", 5), ("flow", 0), ("distance", 0)])
def test_goals_and_limits_may_vary_at_no_cost(made, heuristic, tables):
    calls = [(goal, most) for most in (None, 3, 20) for goal in GOALS]

    def solve(goal, most):
        return replace(solver.solve(BOARD, goal, heuristic=heuristic, max_length=most), seconds=0)

    in_turn = [solve(*call) for call in calls]
    assert made() == [tables, 1]
    assert [each.status for each in in_turn[::5]] == ["solved", "too_long", "solved"]
    for call, solution in zip(calls, in_turn, strict=True):
        kept._slot.cache_clear()
        assert solve(*call) == solution


def test_the_least_recently_used_table_makes_room(made, monkeypatch):
    first, second, third = map(Puzzle.from_goal, GOALS[:3])
    monkeypatch.setattr(kept, "_MOST_TABLE_BYTES", 2.5 * kept.kept_table(first).planes.nbytes)
    for puzzle in second, first, third:
        kept.kept_table(puzzle)
    assert list(map(kept.is_table_kept, [first, second, third])) == [True, False, True]
