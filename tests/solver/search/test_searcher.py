import time

import numpy as np
import pytest

import solver
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle
from solver.results import Results, SearchOutcome, Status
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import boards_of, play

CLASSIC, LARGE = Puzzle.from_goal("classic"), Puzzle.from_goal("7x7")
SWAPPED = "00000/10000/11*00/11110/11111"  # 36 moves
SEVEN_MOVES = "10110/01*11/10111/01001/00000"
HEURISTICS = ["exact", "flow", "distance", "misplaced"]


def without_times(results, rows):
    columns = [getattr(results, name) for name in SearchOutcome.dtype.names if name != "seconds"]
    return [(results.moves(row), *(column[row] for column in columns)) for row in rows]


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_the_goal_needs_no_move(heuristic):
    solution = solver.solve(CLASSIC.goal, heuristic=heuristic, max_nodes=0, max_length=0)
    assert (solution.status, solution.length, solution.moves) == ("solved", 0, ())


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_max_length_is_inclusive(heuristic):
    assert solver.solve(SEVEN_MOVES, heuristic=heuristic, max_length=7).length == 7
    cut = solver.solve(SEVEN_MOVES, heuristic=heuristic, max_length=6)
    assert (cut.status, cut.length, cut.moves, cut.lower_bound) == ("too_long", None, None, 7)


@pytest.mark.parametrize("heuristic", HEURISTICS)
def test_max_nodes_is_exact(heuristic):
    board = "011*1/11111/01010/00001/00001"
    needed = solver.solve(board, heuristic=heuristic).nodes_expanded
    assert solver.solve(board, heuristic=heuristic, max_nodes=needed).length == 15
    cut = solver.solve(board, heuristic=heuristic, max_nodes=needed - 1)
    assert cut.status == "node_limit"
    assert cut.nodes_expanded < needed
    assert cut.start_bound <= cut.lower_bound <= 15


def test_a_timeout_leaves_a_proven_bound():
    cut = solver.solve(SWAPPED, heuristic="misplaced", memory=0, timeout=0.2)
    assert (cut.status, cut.length) == ("timeout", None)
    assert cut.seconds >= 0.2
    assert cut.start_bound < cut.lower_bound == cut.start_bound + 2 * (cut.iterations - 1) <= 36


@pytest.mark.parametrize("heuristic", ["flow", "distance"])
def test_results_depend_on_neither_neighbours_nor_earlier_boards(heuristic):
    boards = random_boards(CLASSIC, 3, 0, 40)
    searcher = Searcher(CLASSIC, SearchSettings(heuristic, memory=1, max_nodes=100_000))
    together = without_times(searcher.solve(boards), range(40))
    assert without_times(searcher.solve(boards[::-1]), range(39, -1, -1)) == together
    alone = Searcher(CLASSIC, searcher.settings).solve(boards[-1:])
    assert without_times(alone, [0]) == together[-1:]


def test_a_start_bound_skips_iterations_and_takes_the_right_parity():
    searcher = Searcher(CLASSIC, SearchSettings("flow"))
    results = searcher.solve(boards_of(CLASSIC, [SWAPPED] * 3), np.array([0, 35, 36]))
    assert results.length.tolist() == [36] * 3
    assert results.start_bound[1:].tolist() == [36, 36]
    assert results.iterations[1:].tolist() == [1, 1]
    assert results.nodes_before_last[0] > results.nodes_before_last[1] == 0


@pytest.mark.parametrize("heuristic", ["flow", "distance", "misplaced"])
def test_a_solution_below_the_start_bound_refutes_it(heuristic):
    one_move = "11111/01111/00011/00001/0*000"
    results = Searcher(CLASSIC, SearchSettings(heuristic)).solve(
        boards_of(CLASSIC, [one_move, one_move]), np.array([5, 0])
    )
    assert results.length.tolist() == results.lower_bound.tolist() == [1, 1]
    assert (results.start_bound[0], results.moves(0), results.moves(1)) == (1, "c3b1", "c3b1")


def test_a_stream_hands_over_finished_boards_while_a_slow_one_runs():
    searcher = Searcher(LARGE, SearchSettings("misplaced", timeout=0))
    stream = searcher.stream(np.vstack([[LARGE.goal_board], random_boards(LARGE, 1, 0, 1)]))
    assert [len(next(stream)) for _ in range(3)] == [1, 0, 0]
    assert searcher.solve(np.array([LARGE.goal_board])).length.tolist() == [0]


def test_a_stream_starts_only_the_first_board_after_its_deadline():
    searcher = Searcher(CLASSIC, SearchSettings("flow"))
    pieces = list(searcher.stream(random_boards(CLASSIC, 1, 0, 9), start_until=time.monotonic()))
    assert Results.concatenate(pieces).status.tolist() == [Status.SOLVED]


@pytest.mark.parametrize("heuristic", ["exact", "flow"])
def test_no_boards(heuristic):
    results = Searcher(CLASSIC, SearchSettings(heuristic)).solve(np.empty((0, 2), np.int64))
    assert (len(results), results.move_offsets.tolist()) == (0, [0])


def test_plain_ida_star_ends_on_an_unsolvable_board():
    solution = solver.solve("*0*/*11/**0", "guarini", heuristic="misplaced", memory=0, timeout=0)
    assert (solution.status, solution.lower_bound) == ("unsolvable", None)
    crossed = solver.solve("0*1/***/1*0", "guarini", heuristic="misplaced", memory=0, timeout=0)
    assert crossed.status == "unsolvable"


def test_one_board_through_the_public_function():
    solution = solver.solve(SEVEN_MOVES.replace("/", "\n"))
    assert (solution.board, solution.heuristic, solution.length) == (SEVEN_MOVES, "exact", 7)
    assert play(SEVEN_MOVES, solution.moves) == CLASSIC.goal
    with pytest.raises(solver.BoardError, match="13 white, 11 black"):
        solver.solve("0" + CLASSIC.goal[1:])


@pytest.mark.parametrize(
    "bad",
    [
        {"heuristic": "best"},
        {"pruning": True},
        {"memory": -1},
        {"memory": 1.5},
        {"timeout": float("nan")},
        {"max_nodes": "9"},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        SearchSettings(**bad)
