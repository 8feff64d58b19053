import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings

from solver.analysis.sampling import all_boards
from solver.board.puzzle import Puzzle
from solver.exact.table import TableTooLarge, build_table, load_table, table_path
from tests.support.puzzles import CORRIDOR, breadth_first, reference, small_puzzles

PUZZLE = Puzzle.from_goal("1111/11*0/1000/0000")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KNIGHTSHIFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def load(puzzle=PUZZLE):
    notices = []
    return load_table(puzzle, notices.append), "\n".join(notices)


def check_every_board(puzzle):
    boards = all_boards(puzzle, 0, puzzle.state_count)
    texts = [puzzle.format(*board) for board in boards.tolist()]
    lengths = dict(zip(texts, build_table(puzzle).lengths(boards).tolist(), strict=True))
    assert len(lengths) == puzzle.state_count
    solvable = {text: length for text, length in lengths.items() if length != -1}
    assert solvable == {text: label[0] for text, label in breadth_first(puzzle.goal).items()}


def test_the_classic_histogram():
    census = [int(row["boards"]) for row in reference("classic_census")]
    assert load_table(Puzzle.from_goal("classic")).census() == census


@settings(max_examples=25)
@given(small_puzzles())
def test_every_board_of_small_puzzles(case):
    check_every_board(case[0])


@pytest.mark.parametrize("goal", [CORRIDOR, "*", "1*", "/".join(["1" * 8] * 7 + ["111110*1"])])
def test_every_board_of_extreme_puzzles(goal):
    check_every_board(Puzzle.from_goal(goal))


def test_is_built_once(cache):
    built, notices = load()
    assert "Building the exact table" in notices
    cached, notices = load()
    assert notices == ""
    assert np.array_equal(built.planes, cached.planes)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[:-8], "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: data[:24] + b"0" + data[25:], "damaged"),
        (lambda data: data[:16] + b"\0" + data[17:], "outdated"),
    ],
)
def test_a_spoilt_file_is_rebuilt_with_a_notice(cache, spoil, cause):
    whole, _ = load()
    table_path(PUZZLE).write_bytes(spoil(table_path(PUZZLE).read_bytes()))
    rebuilt, notices = load()
    assert cause in notices
    assert np.array_equal(rebuilt.planes, whole.planes)
    assert load()[1] == ""


def test_an_unwritable_cache_only_costs_time(cache):
    cache.write_text("a file where the folder should be")
    table, notices = load()
    assert "is not cached" in notices
    assert sum(table.census()) == PUZZLE.state_count


@pytest.mark.slow
def test_processes_may_start_at_once_and_without_a_usable_cache(cache, tmp_path):
    (tmp_path / "file").touch()
    program = "import solver; print(solver.solve('1*1/***/0*0', 'guarini').length)"
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", program],
            env=os.environ | {"KNIGHTSHIFT_CACHE": str(folder), "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=subprocess.PIPE,
        )
        for folder in (cache, cache, tmp_path / "file")
    ]
    assert [process.communicate()[0] for process in processes] == [b"16\n"] * 3
    assert [path.suffix for path in (cache / "tables").iterdir()] == [".table"]


def test_a_table_that_will_not_fit_is_refused():
    with pytest.raises(TableTooLarge, match=r"7x7 has 1,580,132,580,471,900 boards.*flow"):
        load_table(Puzzle.from_goal("7x7"))
