import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from solver.board.puzzle import BoardError, Puzzle
from solver.board.spellings import fitting_goal, read_board, read_goal

CLASSIC, GUARINI = Puzzle.from_goal("classic"), Puzzle.from_goal("guarini")
INNER = "10110/01*11/10111/01001/00000"
FIRST_EMPTY = "*1111/01111/00111/00001/00000"
LAST_EMPTY = "11111/01111/00011/00001/0000*"
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}


def read(text, puzzle=CLASSIC):
    return puzzle.format(*read_board(puzzle, text))


@pytest.mark.parametrize("board", [INNER, FIRST_EMPTY, LAST_EMPTY])
@pytest.mark.parametrize("separator", ["/", "\n", "\r\n", "\r", ""])
def test_every_separator_goes_with_every_empty_square(board, separator):
    for empty in "*._ ":
        text = board.replace("/", separator).replace("*", empty)
        assert read(text) == board
        assert read(text + "\n") == board
        assert read(text.translate(FULL_WIDTH)) == board


@pytest.mark.parametrize(
    ("text", "board"),
    [
        (f"  {INNER}\t", INNER),
        (f"\ufeff{INNER}\xa0", INNER),
        (INNER.replace("/", " / "), INNER),
        (INNER.replace("/", " "), INNER),
        ("\n    10110\n    01*11\n    10111\n    01001\n    00000\n    ", INNER),
        ("   1111/01111/00111/00001/00000  ", FIRST_EMPTY),
        ("  11111/01111/00011/00001/0000   ", LAST_EMPTY),
        ("   111101111001110000100000", FIRST_EMPTY),
        ("11111\n01111\n00011\n00001\n0000", LAST_EMPTY),
        ("nNnnN/Nn1nn/nNnnn/NnNNn/NNNNN", INNER),
        ("nNnnN/Nn1nn/nNnnn/NnNNn/NNNNN w - - 0 1", INNER),
        ("nNnnNNn.nnnNnnnNnNNnNNNNN", INNER),
        (" nnnn/Nnnnn/NNnnn/NNNNn/NNNNN", FIRST_EMPTY),
        (" nnnn/Nnnnn/NNnnn/NNNNn/NNNNN b - - 0 1", FIRST_EMPTY),
        (" 1nnnn/Nnnnn/NNnnn/NNNNn/NNNNN ", FIRST_EMPTY),
        (str(INNER.split("/")), INNER),
        (str(list(INNER.replace("/", ""))), INNER),
        ("[[1,0,1,1,0],[0,1,-1,1,1],[1,0,1,1,1],[0,1,0,0,1],[0,0,0,0,0]]", INNER),
        ("[1,0,1,1,0,0,1,2,1,1,1,0,1,1,1,0,1,0,0,1,0,0,0,0,0]", INNER),
    ],
)
def test_spellings(text, board):
    assert read(text) == board


GRID = np.array([[-1 if cell == "*" else int(cell) for cell in row] for row in INNER.split("/")])


@pytest.mark.parametrize(
    "spelling",
    [
        *(GRID, GRID.ravel(), GRID.tolist(), list(GRID), tuple(INNER.split("/"))),
        *(str(GRID), repr(GRID.astype("i1")), str(GRID * 1.0), str(tuple(INNER.split("/")))),
        str(np.array([list(row) for row in INNER.split("/")])),
        "\n".join(" ".join(map(str, row)) for row in GRID),
        "/".join(",".join(row) for row in INNER.split("/")),
        *(
            INNER.translate(str.maketrans("01*", marks))
            for marks in ("WB.", "wb_", "♘♞·", "Nn1", "01 ")
        ),
        " ".join(INNER.translate(str.maketrans("01/", "WB\n"))),
        INNER.translate(str.maketrans("01", "WB")).split("/"),
        *(INNER.replace("/", separator) for separator in ("", " ", "\r\n", " / ")),
        INNER.translate(FULL_WIDTH),
    ],
    ids=lambda spelling: str(spelling)[:20],
)
def test_a_goal_is_spelt_as_a_board_is(spelling):
    assert read(spelling) == read_goal(spelling).goal == INNER


@pytest.mark.parametrize(
    ("text", "goal"),
    [
        (" Guarini", GUARINI.goal),
        ("0 0\n\n1 1", GUARINI.goal),
        ("N1#/2n w - - 0 1", "0*#/**1"),
        (" 01/10 ", "*01/10*"),
        ("0**1", "0**1"),
    ],
)
def test_a_goal_shows_its_own_shape(text, goal):
    assert read_goal(text).goal == goal


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("clasic", "neither one of"),
        ("", "neither"),
        ("0*0/**", "row 2"),
        ([[0, 1]], "no empty"),
        (None, "neither"),
    ],
)
def test_what_is_no_goal(text, cause):
    with pytest.raises(BoardError, match=cause):
        read_goal(text)


def test_the_documented_spellings_are_one_board():
    page = (Path(__file__).parents[3] / "docs" / "inputs.md").read_text(encoding="utf-8")
    section = page.partition("## Boards")[2].partition("## Formats")[0]
    assert [read(text) for text in re.findall(r"\| `([^`]+)` \|\n", section)] == [INNER] * 10


def test_fen_counts_runs_and_missing_squares():
    assert read("n1n/3/N1N", GUARINI) == "1*1/***/0*0"
    wide = Puzzle.from_goal("0***********/***********1")
    assert read("11n/N11", wide) == "***********1/0***********"
    assert read("n2/1#N", Puzzle.from_goal("0*#/*#1")) == "1*#/*#0"


def test_a_row_of_spaces_is_a_row():
    assert read("1 1\n   \n0 0", GUARINI) == read("1 1\n\n0 0", GUARINI) == "1*1/***/0*0"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("   ", "empty"),
        (INNER.replace("*", "x"), "character 9 is 'x'"),
        (INNER[:-6], "4 row"),
        (INNER.replace("*", "1"), "13 black and 0 empty"),
        ("1111/01111/00111/00001/00000", "row 1 has 4"),  # the space could have been at either end
        ("1111\n01111\n00111\n00001\n00000", "row 1 has 4"),
        ("11111/01111/00011/00001/0000", "row 5 has 4"),
        (" 111101111001110000100000 ", "unclear which of the spaces"),
        ("nNnnN/Nn1nn/nNnnn/NnNNn/NNNNK", "mixed pieces .knight and king: .*'K'"),
        ("nNnnN/Nn1nn/nNnnn/NnNNn/NNNNP", "FEN, where 'P'"),
        ("[1, 0, 7]", "holds 7"),
        ("[1, true]", "holds true"),
        ("[" * 4000, "not a list"),
        ("1" * 5000, "the limit is 4,096"),
    ],
)
def test_what_has_no_single_reading_is_refused(text, cause):
    with pytest.raises(BoardError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ("Bb.", r"has bishops \('b', 'B'\), .* end the goal in \+bishop"),
        ("♖♜.", r"has rooks .* end the goal in \+rook"),
        ("NB.", r"mixed pieces \(bishop and knight: 'B', 'N'\)"),
    ],
)
def test_other_pieces_are_never_read_as_knights(marks, cause):
    text = "1*1/***/0*0".translate(str.maketrans("01*", marks))
    rows = text.split("/")
    grid = np.array([list(row) for row in rows])
    for spelling in text, "".join(rows), rows, repr(grid), "\n".join(map(" ".join, rows)):
        with pytest.raises(BoardError, match=cause):
            read(spelling, GUARINI)
        with pytest.raises(BoardError, match=cause):
            read_goal(spelling)


def test_black_has_one_letter():
    with pytest.raises(BoardError, match="both 'B' and 'b'"):
        read("B.b/.../W.W", GUARINI)


@given(st.text("01*#/ \n._Nn23[](),'\"wBbr-", max_size=14))
def test_any_text_is_a_board_or_a_board_error(text):
    puzzle = Puzzle.from_goal("0*/*1")
    try:
        assert sorted(read(text, puzzle)) == sorted(puzzle.goal)
    except BoardError as error:
        assert str(error)  # noqa: PT017
    with suppress(BoardError):
        assert "*" in read_goal(text).goal


def test_fitting_goal():
    assert fitting_goal("1.1/.../0.0") == "guarini"
    assert fitting_goal("1.1") is None
