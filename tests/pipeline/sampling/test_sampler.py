from functools import partial

import numpy as np
import pytest

from benchmarks.sampling import answer_from, misplaced
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from pipeline.sampling import LengthSampler, Shortfall, sampler
from pipeline.sampling.jobs import SearchJob
from pipeline.sampling.rejection import Patience
from pipeline.settings.execution import ExecutionSettings
from solver.analysis.sampling import numbered_boards, numbers_in
from solver.board.moves import as_keys
from solver.board.puzzle import Puzzle
from solver.exact import load_table

ONE_EMPTY, TWO_EMPTY, ONE_COLOUR = "4x4", "1111/011*/00*1/0000", "11111/1111*/*****/*****"


@pytest.fixture(autouse=True)
def _little_rejection(monkeypatch):
    """So that most lengths are stepped to."""
    monkeypatch.setattr(sampler, "_FOR_UNIFORMITY", Patience(draws=20, searches=20))
    monkeypatch.setattr(sampler, "BREAK_EVEN", Patience(draws=20, searches=20))


def by_table(goal, seed=0, **limits):
    table = load_table(Puzzle.from_goal(goal))
    run = partial(answer_from, table)
    return table, LengthSampler(table.puzzle, seed, run, max_nodes=10**6, **limits)


@pytest.fixture
def run():
    with Runtime(ExecutionSettings(in_process=True)) as runtime:
        yield lambda job, rows: runtime.collect(job, FrameSource(rows))


@pytest.mark.parametrize("goal", [ONE_EMPTY, TWO_EMPTY, ONE_COLOUR])
def test_every_length_is_filled_with_a_fair_sample(goal):
    (table, sampler), errors = by_table(goal), []
    census, drawn = table.census(), sampler.draw({0: 60}, onwards=60)
    assert list(drawn) == list(range(len(census)))
    assert {each.sampling for each in drawn.values()} == {"uniform", "approximate"}
    for length, (boards, _, existing, shortfall) in drawn.items():
        assert set(table.lengths(boards)) == {length}
        assert len(set(as_keys(boards))) == len(boards)
        assert existing in (None, census[length])
        if census[length] < 60:
            assert shortfall == (Shortfall.ALL_TAKEN if existing else Shortfall.NO_MORE_FOUND)
            continue
        assert (len(boards), shortfall) == (60, None)
        layer = numbered_boards(table.puzzle, numbers_in(table.layer(length)))
        truth = misplaced(table.puzzle, layer)
        errors.append((misplaced(table.puzzle, boards).mean() - truth.mean()) / truth.std())
    assert np.sqrt(60 * np.mean(np.square(errors))) < 1.5


def test_a_refill_repeats_no_board():
    table, sampler = by_table(ONE_EMPTY)
    lengths = [5, 8, 18, len(table.census()) - 4]
    draws = [sampler.draw(dict.fromkeys(lengths, count)) for count in (3, 2, 25)]
    for length in lengths:
        boards = np.vstack([drawn[length].boards for drawn in draws])
        assert len(set(as_keys(boards))) == 30
        assert set(table.lengths(boards)) == {length}


@pytest.mark.parametrize("most", [0, 10, 2000])
def test_max_candidates_bounds_the_boards_searched(most):
    table, searched = load_table(Puzzle.from_goal(ONE_EMPTY)), set()

    def run(job, rows):
        if isinstance(job, SearchJob):
            searched.update(zip(*rows.to_pydict().values(), strict=True))
        return answer_from(table, job, rows)

    sampler = LengthSampler(table.puzzle, 0, run, max_nodes=10**6, max_candidates=most)
    drawn = sampler.draw({3: 5, len(table.census()) - 2: 50})
    assert [each.shortfall for each in drawn.values()] == [None, Shortfall.MAX_CANDIDATES]
    assert len(searched) <= sampler.candidates <= most


def test_the_search_draws_the_boards_that_the_table_does(run):
    table, expected = by_table(TWO_EMPTY, seed=3)
    asked = {7: 5, 14: 5}
    drawn = LengthSampler(table.puzzle, 3, run, max_nodes=10**7).draw(asked)
    for length, each in expected.draw(asked).items():
        assert set(table.lengths(drawn[length].boards)) == {length}
        assert len(drawn[length].boards) == 5
        assert np.array_equal(drawn[length].boards, each.boards)


def test_boards_that_max_nodes_leaves_undecided_are_never_returned(run):
    table = load_table(Puzzle.from_goal(ONE_EMPTY))
    sampler, longest = LengthSampler(table.puzzle, 0, run, max_nodes=30), len(table.census()) - 1
    drawn = sampler.draw({14: 5, longest: 1})
    assert set(table.lengths(drawn[14].boards)) == {14}
    assert drawn[14].sampling == "approximate"
    assert (len(drawn[longest].boards), drawn[longest].shortfall) == (0, Shortfall.MAX_NODES)
    assert sampler.over_budget


def test_a_length_far_beyond_any_board_is_given_up_at_once(run):
    sampler = LengthSampler(Puzzle.from_goal("6x6"), 0, run, max_nodes=10**6)
    assert sampler.draw({500: 1})[500].shortfall == Shortfall.NO_MORE_FOUND
    assert sampler.candidates <= 32


def test_lengths_past_the_end_of_a_listed_goal_have_no_board():
    _, sampler = by_table("guarini")
    drawn = sampler.draw({16: 10, 17: 10})
    assert [(each.existing, each.shortfall) for each in drawn.values()] == [
        (9, Shortfall.ALL_TAKEN),
        (0, Shortfall.ALL_TAKEN),
    ]
