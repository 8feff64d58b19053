import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.inputs import decoding
from pipeline.inputs.decoding import decode_boards
from solver.board.puzzle import BoardError, Puzzle
from solver.board.spellings import read_board
from tests.support.inputs import BOARDS

CLASSIC = Puzzle.from_goal("classic")


def test_bad_rows_keep_their_text_and_gain_a_cause():
    column = pa.chunked_array([["ignored", BOARDS[0], None], ["", "é", BOARDS[1].replace("/", "")]])
    decoded = decode_boards(CLASSIC, column[1:])
    assert decoded.valid.tolist() == [True, False, False, False, True]
    assert decoded.text.to_pylist() == [BOARDS[0], None, "", "é", BOARDS[1]]
    assert [bool(message) for message in decoded.message.to_pylist()] == [0, 1, 1, 1, 0]
    assert tuple(decoded.boards[4]) == CLASSIC.parse(BOARDS[1])


def test_no_rows():
    assert len(decode_boards(CLASSIC, pa.chunked_array([], pa.string())).text) == 0


@pytest.mark.parametrize(
    "spelling",
    [
        {},
        {"/": ""},
        {"*": " "},
        {"/": "\n", "*": "_"},
        {"/": "", "*": "."},
        {"0": "N", "1": "n", "*": "1"},
    ],
)
def test_common_spellings_take_no_python_call_a_row(spelling, monkeypatch):
    monkeypatch.setattr(decoding, "read_board", lambda *_: pytest.fail("read one by one"))
    texts = [board.translate(str.maketrans(spelling)) for board in BOARDS]
    assert decode_boards(CLASSIC, pa.array(texts)).text.to_pylist() == BOARDS


@st.composite
def near_boards(draw):
    symbols = draw(st.sampled_from(["01* ", "01._", "01  ", "Nn11", "Nn2/"]))
    squares = draw(st.permutations(symbols))
    separator = draw(st.sampled_from(["/", "\n", "", " ", "\r"]))
    before, after = (draw(st.sampled_from(["", "", " ", "\n", "\t", " w"])) for _ in range(2))
    return before + "".join(squares[:2]) + separator + "".join(squares[2:]) + after


@settings(max_examples=30)
@given(st.lists(near_boards(), min_size=30, max_size=30))
def test_the_bulk_readers_agree_with_the_single_one(texts):
    puzzle = Puzzle.from_goal("0*/*1")

    def singly(text):
        try:
            return puzzle.format(*read_board(puzzle, text))
        except BoardError:
            return None

    decoded = decode_boards(puzzle, pa.array(texts))
    in_bulk = [
        text if ok else None
        for text, ok in zip(decoded.text.to_pylist(), decoded.valid, strict=True)
    ]
    assert in_bulk == list(map(singly, texts))
