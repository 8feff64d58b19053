from collections import Counter
from functools import partial

import numpy as np
import pytest

from benchmarks.sampling import answer_from
from pipeline.sampling.bounds import NO_BOUND, flow_bounds
from pipeline.sampling.oracle import Oracle
from pipeline.sampling.populations import FAMILIES, Population, next_length
from pipeline.sampling.predictor import Predictor
from pipeline.sampling.swaps import swapped
from solver.analysis.sampling import all_boards, random_boards, solvable_count
from solver.board.moves import as_keys
from solver.board.puzzle import Puzzle
from solver.exact import load_table

# One empty square, several, one colour, and components of which one is frozen.
GOALS = ["1111/0*11/0000", "111*/0*11/000*", "1111/1***/****", "0*0/*1*/1*1", "11111*/00*000"]


def oracle_of(goal):
    table = load_table(Puzzle.from_goal(goal))
    return table, Oracle(table.puzzle, partial(answer_from, table), 10**6)


@pytest.mark.parametrize("goal", GOALS)
def test_steps_that_drop_no_board_count_each_length_exactly(goal):
    table, oracle = oracle_of(goal)
    population = Population(0, np.array([table.puzzle.goal_board]), np.ones(1), np.zeros(1, int))
    for count in [*table.census()[1:], 0]:
        population = next_length(population, oracle, 10**9, None)
        assert population.weights.sum() == pytest.approx(count)
        assert set(table.lengths(population.boards)) <= {population.length}
        _, rows, copies = np.unique(as_keys(population.boards), True, True)
        merged = np.bincount(copies, population.weights)
        assert merged == pytest.approx(1)
        population = Population(population.length, population.boards[rows], merged, rows % FAMILIES)


@pytest.mark.parametrize("has_predictor", [False, True])
@pytest.mark.parametrize("goal", GOALS)
def test_swaps_keep_a_uniform_sample_uniform(goal, has_predictor):
    puzzle = Puzzle.from_goal(goal)
    boards = all_boards(puzzle, 0, puzzle.state_count)
    boards = boards[flow_bounds(puzzle, boards) < NO_BOUND]
    lengths = load_table(puzzle).lengths(boards).astype(np.int64)
    predictor = Predictor.fit(puzzle, boards, lengths) if has_predictor else None
    before = np.random.default_rng(1).choice(boards, 5000)
    after = swapped(puzzle, before, predictor, np.random.default_rng(0))
    assert np.isin(as_keys(after), as_keys(boards)).all()
    assert np.mean(after.sum(axis=1) != before.sum(axis=1)) > 0.1  # the empty squares move too
    were, are = (Counter(load_table(puzzle).lengths(each).tolist()) for each in (before, after))
    assert all(abs(are[length] - count) < 5 * count**0.5 + 5 for length, count in were.items())


def test_swaps_reach_the_last_square_of_the_largest_board():
    puzzle = Puzzle.from_goal("8x8")
    before = random_boards(puzzle, 0, 0, 500)
    after = swapped(puzzle, before, None, np.random.default_rng(0))
    assert all(puzzle.parse(puzzle.format(*board)) for board in after.tolist())
    assert ((after ^ before) < 0).any()


def test_resampling_keeps_the_total_and_takes_boards_by_their_weights():
    boards = np.arange(8).reshape(4, 2)
    population = Population(3, boards, np.array([1.0, 0, 3, 4]), np.arange(4))
    taken = population.resampled(16, np.random.default_rng(0))
    assert Counter(taken.families.tolist()) == {0: 2, 2: 6, 3: 8}
    assert taken.weights.sum() == 8


def test_the_predictor_does_better_than_the_flow_bound_on_fresh_boards():
    table = load_table(Puzzle.from_goal("4x4"))
    seen, fresh = (random_boards(table.puzzle, seed, 0, 2000) for seed in (0, 1))
    predictor = Predictor.fit(table.puzzle, seen, table.lengths(seen).astype(np.int64))
    flows, lengths = flow_bounds(table.puzzle, fresh), table.lengths(fresh)
    assert np.std(lengths - predictor.lengths(fresh, flows)) < 0.8 * np.std(lengths - flows)


@pytest.mark.parametrize("goal", [*GOALS, "4x4", "0#/#*"])
def test_the_count_of_solvable_boards_is_right_wherever_it_is_given(goal):
    puzzle = Puzzle.from_goal(goal)
    assert solvable_count(puzzle) in (None, sum(load_table(puzzle).census()))
    assert solvable_count(puzzle) or goal != "4x4"
