import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import highspy
import numpy as np
import pytest
from hypothesis import given, settings

from solver.analysis.sampling import random_boards
from solver.board.geometry import geometry_of
from solver.board.puzzle import Puzzle
from solver.exact.table import build_table, load_table
from solver.routes.lp_bound import JumpBounds, solve_lp
from solver.search.searcher import Searcher
from solver.settings import PRUNING_NAMES, SearchSettings
from tests.support.puzzles import (
    boards_of,
    breadth_first,
    play,
    random_goal,
    reference,
    small_puzzles,
)
from tests.support.tunings import TUNINGS, tuned_searcher

PROVERS = "decisions", "moves"
CLASSIC = Puzzle.from_goal("classic")


def search(puzzle, boards, pruning, tuning="usual", memory=4, **options):
    return tuned_searcher(puzzle, tuning, memory, pruning=pruning, **options).solve(boards)


@pytest.mark.parametrize(
    ("pruning", "tuning"),
    [*product(PRUNING_NAMES[:-1], PROVERS), ("none", "usual"), ("all", "restless")],
)
@settings(max_examples=30)
@given(small_puzzles(empties=[1, 1, 2, 3]))
def test_each_rule_agrees_with_breadth_first_search(pruning, tuning, case):
    puzzle, _ = case
    known = list(breadth_first(puzzle.goal).items())
    texts, labels = zip(*known[:: len(known) // 12 + 1], strict=True)
    results = search(puzzle, boards_of(puzzle, texts), pruning, tuning)
    assert results.length.tolist() == [length for length, _ in labels]


@pytest.fixture(scope="module")
def irregular():
    chance, cases = random.Random(5), []
    for seed, empties in enumerate([1, 1, 2, 3] * 8):
        puzzle = Puzzle.from_goal(
            random_goal(chance, chance.randint(14, 23 - 2 * empties), empties)
        )
        boards = random_boards(puzzle, seed, 0, 100)
        lengths = build_table(puzzle).lengths(boards)
        cases.append((puzzle, boards[lengths >= 0][:8], lengths[lengths >= 0][:8]))
    return cases


@pytest.mark.slow
@pytest.mark.parametrize("tuning", [*PROVERS, "restless"])
@pytest.mark.parametrize(
    ("pruning", "memory"), [*((name, 4) for name in PRUNING_NAMES[:-1]), ("all", 0)]
)
def test_each_rule_agrees_with_the_table_on_irregular_boards(irregular, pruning, memory, tuning):
    solved = 0
    for puzzle, boards, lengths in irregular:
        results = search(puzzle, boards, pruning, tuning, memory, max_nodes=4_000)
        done, found = results.length >= 0, results.upper_bound >= 0
        assert (results.length[done] == lengths[done]).all(), puzzle.goal
        assert (results.lower_bound <= lengths).all(), puzzle.goal
        for row in np.flatnonzero(found):
            moves = results.moves(row).split()
            assert len(moves) == results.upper_bound[row]
            assert play(puzzle.format(*boards[row].tolist()), moves) == puzzle.goal
        solved += done.sum()
    assert solved > 80


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tuning", "count"), [("usual", 10_000), ("decisions", 1000), ("moves", 300), ("restless", 300)]
)
def test_agrees_with_the_table_on_classic_boards(tuning, count):
    boards = random_boards(CLASSIC, 6, 0, count)
    assert (
        search(CLASSIC, boards, "all", tuning).length == load_table(CLASSIC).lengths(boards)
    ).all()


@pytest.mark.parametrize("tuning", PROVERS)
@pytest.mark.slow
def test_the_lp_agrees_with_the_table_on_long_solutions(tuning):
    rows = [row for row in reference("classic_by_length") if int(row["true_length"]) > 24][::2]
    results = search(CLASSIC, boards_of(CLASSIC, [row["board"] for row in rows]), "all", tuning)
    assert results.length.tolist() == [int(row["true_length"]) for row in rows]


@pytest.fixture(scope="module")
def with_several_empty():
    """Open boards, since spurs in pockets need room."""
    goals = "1111/01*1/0*01/0000", "11111/0*1*1/00000", "1111/0111/0**1/0001/0000"
    cases = []
    for goal in map(Puzzle.from_goal, [*goals, "*111/0111/0*11/0001/000*"]):
        boards = random_boards(goal, 3, 0, 400)
        lengths = build_table(goal).lengths(boards)
        cases.append((goal, boards[lengths >= 0], lengths[lengths >= 0]))
    return cases


@pytest.mark.parametrize("tuning", PROVERS)
def test_meetings_agree_with_the_table(with_several_empty, tuning):
    """With `spurs` no other rule is on, so all that the planner knows is this one."""
    solved = Counter()
    for puzzle, boards, lengths in with_several_empty:
        for pruning in "spurs", "all":
            results = search(puzzle, boards, pruning, tuning, max_nodes=5_000)
            assert (results.lower_bound <= lengths).all(), puzzle.goal
            assert (results.length == lengths)[results.length >= 0].all()
            solved[pruning] += int((results.length >= 0).sum())
    assert min(solved.values()) > 400


def test_a_spur_that_only_one_empty_square_reaches_is_a_flaw():
    puzzle = Puzzle.from_goal("1111111/0111111/0011111/000**11/0000011/0000001/0000000")
    boards = random_boards(puzzle, 1, 0, 30)
    with_rule, without = (
        search(puzzle, boards, name, max_nodes=2_000).lower_bound for name in ("spurs", "none")
    )
    assert (with_rule > without).sum() >= 5


def test_no_jump_of_an_optimal_solution_is_bounded_above_its_length():
    boards, jump_bounds, closed = random_boards(CLASSIC, 8, 0, 60), JumpBounds.new(), 0
    geometry, results = geometry_of(CLASSIC), Searcher(CLASSIC, SearchSettings()).solve(boards)
    jumps = {
        CLASSIC.square_name(tail) + CLASSIC.square_name(head): (direction, tail)
        for tail in range(25)
        for direction in range(8)
        if (head := CLASSIC.landing(tail, direction)) is not None
    }
    for row, (white, black) in enumerate(boards.tolist()):
        solve_lp(jump_bounds, geometry, white, black, 60)
        board = CLASSIC.format(white, black)
        for move in results.moves(row).split():
            direction, tail = jumps[move]
            colour = int(board.replace("/", "")[tail])
            assert jump_bounds.least_length[colour, direction, tail] <= results.length[row]
            board = play(board, [move])
        closed += (jump_bounds.least_length > results.length[row]).sum()
    assert closed > 20 * len(boards)


def test_each_rule_saves_nodes():
    boards = random_boards(CLASSIC, 7, 0, 100)
    nodes = {name: np.sum(search(CLASSIC, boards, name).nodes_expanded) for name in PRUNING_NAMES}
    assert nodes["all"] < min(nodes["connectivity"], nodes["spurs"])
    assert nodes["all"] * 10 < nodes["none"]


def test_the_lp_proves_what_the_planner_alone_is_slow_to():
    puzzle, row = Puzzle.from_goal("8x8"), reference("8x8_random")[25]
    bounds = [
        search(puzzle, boards_of(puzzle, [row["board"]]), name, max_nodes=60_000).lower_bound[0]
        for name in ("all", "no-prices")
    ]
    assert bounds[0] == int(row["at_least"]) > bounds[1]


def test_patterns_save_nodes_on_hard_boards(monkeypatch):
    puzzle = Puzzle.from_goal("6x6")
    boards, late = (
        random_boards(puzzle, 7, 0, 100),
        TUNINGS["decisions"]._replace(patterns_at=10**9),
    )
    monkeypatch.setitem(TUNINGS, "late", late)
    with_them, without = (
        search(puzzle, boards, "no-prices", name) for name in ("decisions", "late")
    )
    assert (with_them.length == without.length).all()
    assert with_them.nodes_expanded.sum() < without.nodes_expanded.sum()


def test_the_lp_and_a_programs_own_use_of_highs_leave_each_other_alone():
    def own_use():
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 3)
        highs.addVar(0, 1)
        return highs.run()

    def bound():
        jump_bounds = JumpBounds.new()
        solve_lp(jump_bounds, geometry_of(CLASSIC), *random_boards(CLASSIC, 8, 0, 1)[0], 60)
        return jump_bounds.least_length.max()

    with ThreadPoolExecutor(1) as program:  # a thread that has not met HiGHS
        before, own, after = (program.submit(step).result() for step in (bound, own_use, bound))
    assert own == highspy.HighsStatus.kOk
    assert before == after > 0
