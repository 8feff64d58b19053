from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import solver
from solver.analysis.sampling import random_boards
from solver.board.notation import format_boards, parse_boards
from solver.board.puzzle import BoardError, Puzzle
from tests.support.puzzles import CORRIDOR

CLASSIC = Puzzle.from_goal("classic")


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        ("clasic", "neither one of classic, 6x6"),
        ("", "neither one of"),
        ("01*/01", "row 2 of the goal has 2 cells, but row 1 has 3"),
        ("010/101", "no empty square"),
        ("*" * 27, "26 columns"),
        ("/".join(["*" * 13] * 5), "64 cells"),
    ],
)
def test_a_bad_goal_names_its_cause(goal, cause):
    with pytest.raises(BoardError, match=cause):
        Puzzle.from_goal(goal)


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        ("", "is empty"),
        ("0x#/*11", "character 2 is 'x'"),
        ("00#", "has 1 row"),
        ("00#/*1", "row 2 has 2 cell"),
        ("0#0/*11", "b2 is missing"),
        ("000/*11", "c2 is a square"),
        ("01#/*11", "1 white, 3 black and 1 empty, but the goal has 2, 2 and 1"),
    ],
)
def test_a_bad_board_names_its_cause(board, cause):
    with pytest.raises(BoardError, match=cause):
        Puzzle.from_goal("00#/*11").parse(board)


@given(st.sampled_from(["classic", "guarini", CORRIDOR]), st.data())
def test_bulk_parsing_agrees_with_parsing_one_board(goal, data):
    puzzle = Puzzle.from_goal(goal)
    board = random_boards(puzzle, data.draw(st.integers(0, 2**63 - 1)), 0, 1)
    text = format_boards(puzzle, board).tobytes().decode()
    assert puzzle.parse(text) == tuple(board[0])
    assert puzzle.format(*board[0]) == text
    at = data.draw(st.integers(0, len(text) - 1))
    text = text[:at] + data.draw(st.text("01*#/x", max_size=2)) + text[at + 1 :]
    boards, fits = parse_boards(
        puzzle, np.array([0, len(text)]), np.frombuffer(text.encode(), "u1")
    )
    if fits[0]:
        assert puzzle.parse(text) == tuple(boards[0])
    else:
        with pytest.raises(BoardError):
            puzzle.parse(text)


def test_random_boards_are_uniform():
    puzzle = Puzzle.from_goal("01#/*01")
    counts = Counter(map(tuple, random_boards(puzzle, 1, 0, 30_000).tolist()))
    assert len(counts) == puzzle.state_count == 30
    assert sum((count - 1000) ** 2 / 1000 for count in counts.values()) < 58.3  # chi-square, 0.1%


def test_a_seed_gives_the_same_boards_in_any_shard_and_version():
    boards = random_boards(CLASSIC, 1, 0, 10)
    assert np.array_equal(boards[7:], random_boards(CLASSIC, 1, 7, 10))
    assert CLASSIC.format(*boards[0]) == "11101/00011/01111/01*10/00000"


def test_a_goal_is_called_by_its_first_name():
    names = [Puzzle.from_goal(goal).name for goal in ("5x5", "1111/0111/00*1/0000")]
    assert names == ["classic", "4x4"]


def test_dir_lists_the_public_names():
    assert dir(solver) == sorted(solver.__all__)
