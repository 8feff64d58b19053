import json

import pyarrow as pa
import pytest

from pipeline import UsageError
from pipeline.inputs.inspection import inspect_frame, inspect_inputs
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows

DOCS = [{"turns": [{"text": "a"}, {"text": "b"}]}, {"turns": []}, None, {"turns": [{"text": "c"}]}]


@pytest.mark.parametrize(
    "column", [DOCS, [json.dumps(doc) for doc in DOCS]], ids=["records", "json"]
)
@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("doc.turns.0.text", ["a", None, None, "c"]),
        ("DOC.Turns.1.text", ["b", None, None, None]),
        ("doc.turns.-1.text", ["b", None, None, "c"]),
    ],
)
def test_a_path_reaches_into_records_and_lists(column, path, values):
    inputs = inspect_frame({"board": BOARDS[:1] * 4, "doc": column})
    found = inputs.column(path, "--flag")
    assert found.of(inputs.table()).to_pylist() == values
    assert found.of(inputs.table()[1:]).to_pylist() == values[1:]
    for wrong in "doc.tunrs", "doc.turns.text", "doc.turns.5", "cod":
        with pytest.raises(UsageError, match=f"no column '{wrong}' for --flag"):
            inputs.column(wrong, "--flag")


def test_a_name_with_a_dot_comes_before_a_path_and_a_map_has_keys():
    pairs = pa.array([[("b", "mapped")]], pa.map_(pa.string(), pa.string()))
    inputs = inspect_frame(
        {"board": BOARDS[:1], "a": [{"b": "inner"}], "a.b": ["own"], "m.n": pairs}
    )
    found = [inputs.find(path).of(inputs.table())[0].as_py() for path in ("a.b", "m.n.b")]
    assert found == ["own", "mapped"]


def test_boards_inside_a_column_which_still_passes_through(tmp_path):
    [row] = read_rows(SAMPLES / "nested-board.jsonl", goal="guarini", board_column="doc.board")
    assert (row["board"], json.loads(row["doc"])["length"]) == ("0*0/1*1/***", 2)
    (file := tmp_path / "a.csv").write_text(f'id,doc\n1,"{{""board"": ""{BOARDS[0]}""}}"\n')
    assert read_boards(file, board_column="doc.board") == BOARDS[:1]
    with pytest.raises(UsageError, match=r"no column 'doc\.baord'"):
        inspect_inputs(file, board_column="doc.baord")
