from functools import partial

import numpy as np
import pytest

from benchmarks.sampling import answer_from, compare
from pipeline.commands.census import summarise
from pipeline.sampling import counts, importance
from pipeline.sampling.counts import Estimator
from pipeline.sampling.intervals import Tally
from pipeline.sampling.populations import FAMILIES, Population
from solver.board.puzzle import Puzzle
from solver.exact import load_table


@pytest.fixture(autouse=True)
def _few_draws(monkeypatch):
    """So that both ends of a small goal are too rare to draw."""
    monkeypatch.setattr(importance, "RAREST", 16)
    monkeypatch.setattr(counts, "RAREST", 16)
    monkeypatch.setattr(importance, "_RANKED", 1000)
    monkeypatch.setattr(importance, "_SHARES", np.geomspace(1 / 16, 1 / 2, 7))


@pytest.mark.parametrize(
    "goal", ["1111/011*/00*1/0000", "11111/1111*/*****/*****", "111111/11*000/0000##"]
)
def test_estimates_agree_with_a_full_table(goal):
    table = load_table(Puzzle.from_goal(goal))
    estimator = Estimator(table.puzzle, 0, partial(answer_from, table), lambda nodes: nodes / 1e7)
    estimator.run()
    census, truth = summarise(estimator, 3), table.census()
    worst, held = compare(census.as_dict(), truth)
    assert worst < 0.25
    assert np.mean(held) >= 0.85
    assert census.longest == len(truth) - 1
    hardest = np.array([table.puzzle.parse(board) for board in census.hardest])
    assert set(table.lengths(hardest)) == {census.longest}
    assert census.solvable == pytest.approx(sum(truth), rel=0.05)


@pytest.mark.parametrize("expected", [3, 10, 300])
def test_intervals_hold_nineteen_times_in_twenty_with_uneven_weights(expected):
    random, held = np.random.default_rng(0), []
    for hits in filter(None, random.poisson(expected, 500)):
        weights, families = random.exponential(1, hits), random.integers(FAMILIES, size=hits)
        count = Tally().add(Population(1, np.zeros((hits, 2)), weights, families)).count()
        held.append(count.low <= expected <= count.high)
    assert np.mean(held) >= 0.93
    assert expected < 300 or count.spread < 1.6


def test_undecided_searches_raise_only_the_upper_end():
    columns = np.zeros((200, 2)), np.ones(200), np.random.default_rng(0).integers(64, size=200)
    sure, unsure = (Tally().add(Population(1, *columns, doubt)).count() for doubt in (1, 3))
    assert unsure == pytest.approx((sure.boards, sure.low, 3 * sure.high))
