import random

import numpy as np
import pytest
from hypothesis import given, settings

from solver.board.puzzle import Puzzle
from solver.exact.table import build_table, load_table
from solver.sampling import random_boards
from solver.searcher import Searcher
from solver.settings import PRUNING_NAMES, SearchSettings
from tests.support.puzzles import boards_of, breadth_first, random_goal, small_puzzles

CLASSIC = Puzzle.from_goal("classic")


def search(puzzle, boards, pruning, **options):
    return Searcher(puzzle, SearchSettings("flow", 4, pruning=pruning, **options)).solve(boards)


@pytest.mark.parametrize("pruning", PRUNING_NAMES)
@settings(max_examples=40)
@given(small_puzzles(empties=[1]))
def test_each_rule_agrees_with_breadth_first_search(pruning, case):
    puzzle, _ = case
    known = list(breadth_first(puzzle.goal).items())
    texts, labels = zip(*known[:: len(known) // 30 + 1], strict=True)
    results = search(puzzle, boards_of(puzzle, texts), pruning)
    assert results.length.tolist() == [length for length, _ in labels]


@pytest.mark.parametrize("allowance", [3, 5_000])
@pytest.mark.parametrize("pruning", ["all", "connectivity", "spurs"])
def test_each_rule_agrees_with_the_table_on_irregular_boards(pruning, allowance, monkeypatch):
    monkeypatch.setattr("solver.routes.guided.FIRST_ALLOWANCE", allowance)  # nodes to a restart
    chance, solved = random.Random(5), 0
    for seed in range(25):
        puzzle = Puzzle.from_goal(random_goal(chance, chance.randint(14, 21), 1))
        boards = random_boards(puzzle, seed, 0, 100)
        lengths = build_table(puzzle).lengths(boards)
        boards, lengths = boards[lengths >= 0][:15], lengths[lengths >= 0][:15]
        results = search(puzzle, boards, pruning, max_nodes=5_000)
        done = results.length >= 0
        assert (results.length[done] == lengths[done]).all(), puzzle.goal
        assert (results.lower_bound <= lengths).all(), puzzle.goal
        solved += done.sum()
    assert solved > 150


def test_agrees_with_the_table_on_classic_boards():
    boards = random_boards(CLASSIC, 6, 0, 10_000)
    assert (search(CLASSIC, boards, "all").length == load_table(CLASSIC).lengths(boards)).all()


def test_each_rule_saves_nodes():
    boards = random_boards(CLASSIC, 7, 0, 100)
    nodes = {name: np.sum(search(CLASSIC, boards, name).nodes_expanded) for name in PRUNING_NAMES}
    assert nodes["all"] < min(nodes["connectivity"], nodes["spurs"])
    assert nodes["all"] * 10 < nodes["none"]
