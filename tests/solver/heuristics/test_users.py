import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import solver
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle
from solver.heuristics import EstimateError, load_estimate
from solver.search.searcher import Searcher
from solver.settings import SearchSettings
from tests.support.puzzles import boards_of

PAGE = (Path(__file__).parents[3] / "docs" / "heuristics.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```python\n(# mine.py\n.*?)```", PAGE, re.DOTALL)[1]
FIFTEEN_MOVES = "011*1/11111/01010/00001/00001"
CONSTANT = "def make(goal):\n    return lambda white, black: {}\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
def test_the_manuals_example_expands_the_nodes_of_the_built_in_one(folder):
    (folder / "mine.py").write_text(EXAMPLE)
    own, built_in = (
        solver.solve(FIFTEEN_MOVES, heuristic=h) for h in ("mine:misplaced", "misplaced")
    )
    assert (own.heuristic, own.length, own.moves) == ("mine:misplaced", 15, built_in.moves)
    assert own.nodes_by_bound == built_in.nodes_by_bound
    assert "mine" not in sys.modules


def test_an_edit_to_a_helper_is_seen_and_the_source_travels(folder):
    (folder / "mine.py").write_text("from helper import VALUE\n" + CONSTANT.format("VALUE"))
    loaded = []
    for value in 0, 1:
        (folder / "helper.py").write_text(f"VALUE = {value}")
        loaded.append(pickle.dumps(load_estimate("mine:make")))
    for file in folder.glob("*.py"):
        file.unlink()
    before, after = map(pickle.loads, loaded)
    assert before.hash != after.hash
    assert [each.function_for("")(0, 0) for each in (before, after)] == [0, 1]


def test_an_installed_package(folder, monkeypatch):
    (folder / "site" / "mine").mkdir(parents=True)
    (folder / "site" / "mine" / "__init__.py").touch()
    (folder / "site" / "mine" / "zero.py").write_text(CONSTANT.format(0))
    monkeypatch.syspath_prepend(folder / "site")
    assert solver.solve("1*1/***/0*0", "guarini", heuristic="mine.zero:make").length == 16


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (None, "No module named 'mine'"),
        ("", "has no attribute 'make'"),
        ("x = 1\nimport absent", r"No module named 'absent'.*mine.py, line 2"),
        ("def make(goal:", "SyntaxError"),
        ("def make(goal):\n    return 3", "that Numba can compile"),
        (CONSTANT.format("len(open('x').read())"), "that Numba can compile"),
        (CONSTANT.format("1 // (white - white)"), "raises ZeroDivisionError"),
        (CONSTANT.format(1), "gives 1 for the board 11111/01111/00\\*11/00001/00000.* in 0 move"),
    ],
)
def test_a_fault_is_named(folder, source, cause):
    if source is not None:
        (folder / "mine.py").write_text(source)
    with pytest.raises(EstimateError, match=cause):
        solver.solve(FIFTEEN_MOVES, heuristic="mine:make")


def test_a_solution_refutes_what_the_trial_missed(folder):
    puzzle, board = Puzzle.from_goal("guarini"), "1*1/***/0*0"
    white, black = puzzle.goal_board
    (folder / "mine.py").write_text(CONSTANT.format(f"2 * (white != {white} or black != {black})"))
    settings = SearchSettings("mine:make", estimate=load_estimate("mine:make"))
    with pytest.raises(EstimateError, match=r"gives 2 for the board .* solved in 1 move"):
        Searcher(puzzle, settings).solve(boards_of(puzzle, [board]), np.array([0]))


def test_a_name_alone_loads_nothing(folder):
    (folder / "mine.py").write_text("open('ran', 'w')")
    with pytest.raises(ValueError, match="has not been loaded"):
        Searcher(Puzzle.from_goal("classic"), SearchSettings("mine:make"))
    assert not (folder / "ran").exists()


def test_a_none_among_the_modules_does_not_stop_the_loading(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "blocked_on_purpose", None)
    (folder / "mine.py").write_text(CONSTANT.format(0))
    assert load_estimate("mine:make").function_for("")(0, 0) == 0


FAULTY = """
import ctypes, numba, numpy as np

TABLE = np.arange(4)
abort = ctypes.CFUNCTYPE(None)(("abort", ctypes.CDLL(None)))

@numba.njit
def look_up(white):
    return TABLE[abs(white) << 8]

@numba.njit
def spin(white):
    while white > 0:
        white = white % 1000 + 1
    return white

def make(goal):
    def estimate(white, black):
        if {condition}:
            {fault}
        return 0
    return estimate
"""
SLEEPS_A_MILLISECOND = """
import ctypes

usleep = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(("usleep", ctypes.CDLL(None)))

def make(goal):
    return lambda white, black: usleep(1000)
"""
SIX = Puzzle.from_goal("6x6")
THREE_MOVES = solver.play(SIX.goal, "c5d3 a4c5 b2a4", "6x6")
RECOVERABLE = [
    ("return 10**9", "gives 1,000,000,000"),
    ("raise ValueError('no entry')", r"raises ValueError \(no entry\)"),
    ("return look_up(white)", "raises IndexError"),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        RECOVERABLE[0],
        ("abort()", r"crashes \(Abort.*\)"),
        ("return spin(white)", "does not return within 2 s"),
    ],
)
def test_the_trial_finds_a_fault_far_from_the_goal(folder, fault, cause):
    far = random_boards(SIX, 0, 0, 1)[0].tolist()
    source = FAULTY.format(condition=f"white == {far[0]}", fault=fault)
    (folder / "mine.py").write_text(source)
    board = re.escape(SIX.format(*far))
    with pytest.raises(EstimateError, match=f"mine:make .*{cause} for the board {board}"):
        solver.solve(SIX.goal, "6x6", heuristic="mine:make")


@pytest.mark.parametrize(("fault", "cause"), RECOVERABLE)
def test_a_fault_within_the_search_is_one_error(folder, capfd, fault, cause):
    """The board lies off the solution, so that pruning it would go unnoticed."""
    aside = solver.play(THREE_MOVES, "d1b2", "6x6")
    source = FAULTY.format(condition=f"(white, black) == {SIX.parse(aside)}", fault=fault)
    (folder / "mine.py").write_text(source)
    searcher = Searcher(SIX, SearchSettings("mine:make", estimate=load_estimate("mine:make")))
    with pytest.raises(EstimateError, match=f"{cause}.* for the board {re.escape(aside)}"):
        searcher.solve(boards_of(SIX, [THREE_MOVES]))
    assert capfd.readouterr().err == ""
    assert searcher.solve(boards_of(SIX, [solver.play(SIX.goal, "c5d3", "6x6")])).length == [1]


def test_a_slow_estimate_cannot_run_far_past_the_timeout(folder):
    (folder / "mine.py").write_text(SLEEPS_A_MILLISECOND)
    settings = SearchSettings("mine:make", timeout=0.05, estimate=load_estimate("mine:make"))
    searcher, far = Searcher(SIX, settings), random_boards(SIX, 0, 0, 1)
    # Each node sleeps at least once, so 50 fit. The start bound makes the first iteration long.
    assert 0 < searcher.solve(far, np.array([30])).nodes_expanded[0] < 100
