import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pipeline import UsageError
from pipeline.inputs.decoding import decode_rows
from pipeline.inputs.inspection import inspect_frame, inspect_inputs
from tests.support.inputs import BOARDS

GRIDS = np.array(
    [[2 if square == "*" else int(square) for square in board.replace("/", "")] for board in BOARDS]
).reshape(3, 5, 5)
TABLE = pa.table({"id": [1, 2, 3], "Board": BOARDS})
FRAMES = {
    "list": lambda: BOARDS,
    "generator": lambda: iter(BOARDS),
    "records": TABLE.to_pylist,
    "dict": TABLE.to_pydict,
    "mixed spellings": lambda: [BOARDS[0].split("/"), BOARDS[1], GRIDS[2]],
    "text first": lambda: {"board": (BOARDS[0], BOARDS[1].split("/"), GRIDS[2].tolist())},
    "tensor": lambda: GRIDS,
    "arrays": lambda: list(GRIDS),
    "numpy text": lambda: {"board": np.array(BOARDS)},
    "array": lambda: pa.array(BOARDS),
    "chunked array": lambda: TABLE["Board"],
    "stream": TABLE.to_reader,
    "pandas": TABLE.to_pandas,
    "pandas of arrays": lambda: pd.DataFrame({"board": list(GRIDS)}),
    "pandas series": lambda: pd.Series(BOARDS),
    "polars": lambda: pl.from_arrow(TABLE),
    "polars series": lambda: pl.Series(BOARDS),
    "duckdb": lambda: duckdb.from_arrow(TABLE),
}


def boards_of(data, **options):
    inputs = inspect_frame(data, **options)
    return decode_rows(inputs.goals.default, inputs.table()).text.to_pylist()


@pytest.mark.parametrize("kind", FRAMES)
def test_every_kind_of_frame(kind):
    assert boards_of(FRAMES[kind]()) == BOARDS


def test_a_frame_may_be_empty_or_all_invalid():
    assert boards_of([]) == boards_of({"board": []}) == []
    assert boards_of(["oops", None]) == ["oops", None]


@pytest.mark.parametrize(
    ("frame", "text"),
    [
        (pl.DataFrame({"board": BOARDS[:1], "x": pl.Series([2**100], dtype=pl.Int128)}), 2**100),
        (pd.DataFrame({"board": BOARDS[:1], "x": pd.Series(["a\ud83c"], dtype=object)}), "a\ufffd"),
        ({"board": BOARDS[:1], "x": ["a\ud83c"]}, "a\ufffd"),
    ],
)
def test_what_arrow_cannot_hold_becomes_text(frame, text):
    assert inspect_frame(frame).table().to_pylist() == [{"board": BOARDS[0], "x": str(text)}]


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"board": BOARDS}, index=pd.RangeIndex(7, 1, -2, name="id"))
    assert inspect_frame(frame).table()["id"].to_pylist() == [7, 5, 3]
    assert inspect_frame(frame.reset_index(drop=True)).schema.names == ["board"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("boards.csv", "Files are read by solve"),
        (7, "must be a list of boards"),
        ({"board": BOARDS[0]}, "'board' must be a list"),
        ({"board": BOARDS, "id": [1]}, "expected length 3"),
        ({"start": BOARDS, "id": BOARDS}, "no column 'board'"),
    ],
)
def test_what_is_no_frame(data, cause):
    with pytest.raises(UsageError, match=cause):
        inspect_frame(data)


@pytest.mark.parametrize("kind", [*FRAMES, "one board"])
def test_a_frame_given_as_a_file_is_pointed_to_solve_table(kind):
    with pytest.raises(UsageError, match="solve_table"):
        inspect_inputs(FRAMES.get(kind, lambda: BOARDS[0])())
