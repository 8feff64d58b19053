import os
import pickle
import shutil

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline import UsageError
from pipeline.inputs import source
from pipeline.inputs.decoding import decode_boards
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store import parquet
from pipeline.store.locations import Location
from pipeline.store.parts import GOAL_KEY
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows
from tests.support.runs import classic_boards, write_boards


def grid(board, empty):
    return [[empty if square == "*" else int(square) for square in row] for row in board.split("/")]


def flat(board, empty):
    return [square for row in grid(board, empty) for square in row]


COLUMNS = {
    "large string": pa.array(BOARDS, pa.large_string()),
    "string view": pa.array(BOARDS, pa.string_view()),
    "dictionary": pa.array(BOARDS).dictionary_encode(),
    "binary": pa.array(BOARDS, pa.binary()),
    "fixed binary": pa.array(BOARDS, pa.binary(29)),
    "rows": pa.array([board.replace("*", " ").split("/") for board in BOARDS]),
    "characters": pa.array([list(board.replace("/", "")) for board in BOARDS]),
    "nested characters": pa.array([list(map(list, board.split("/"))) for board in BOARDS]),
    "flat": pa.array([flat(board, -1) for board in BOARDS], pa.large_list(pa.int8())),
    "fixed": pa.array([flat(board, 2) for board in BOARDS], pa.list_(pa.uint8(), 25)),
    "floats": pa.array([flat(board, -1.0) for board in BOARDS]),
    "nested": pa.array([grid(board, 2) for board in BOARDS]),
}


def test_files_of_one_folder_may_differ_in_type_order_and_letter_case(tmp_path):
    for number, (name, column) in enumerate(COLUMNS.items()):
        columns = {"kind": [name] * 3, "board": column}
        if number % 2:
            columns = {"Board ": column, "KIND": pa.array([name] * 3).dictionary_encode()}
        pq.write_table(pa.table(columns), tmp_path / f"{number:02}.parquet")
    assert read_rows(tmp_path) == [
        {"board": board, "kind": name} for name in COLUMNS for board in BOARDS
    ]


@pytest.mark.parametrize(
    ("bad", "text", "cause"),
    [
        ([7, *flat(BOARDS[0], 2)[1:]], "[7, 0, 1", "holds 7"),
        ([None, *flat(BOARDS[0], 2)[1:]], "[null, 0, 1", "holds null"),
        ([], "", "empty"),
    ],
)
def test_a_bad_list_spoils_only_its_own_row(tmp_path, bad, text, cause):
    lists = [flat(BOARDS[0], 2), None, bad, flat(BOARDS[1], -1)]
    pq.write_table(pa.table({"board": lists}), tmp_path / "a.parquet")
    inputs = inspect_inputs(tmp_path)
    decoded = decode_boards(inputs.goals.default, next(inputs.batches())[0])
    assert decoded.valid.tolist() == [True, False, False, True]
    assert decoded.text[1].as_py() is None
    assert decoded.text[2].as_py().startswith(text)
    assert cause in decoded.message[2].as_py()


def test_bytes_that_are_not_text_are_spelt_out(tmp_path):
    pq.write_table(pa.table({"board": [BOARDS[0].encode(), b"\xff", b""]}), tmp_path / "a.parquet")
    assert read_boards(tmp_path) == [BOARDS[0], "\\xff", ""]


def test_other_columns_are_united(tmp_path):
    write_boards(tmp_path / "a.parquet", BOARDS[:1], n=pa.array([1], pa.int8()), id=[7], x=[None])
    write_boards(tmp_path / "b.parquet", BOARDS[1:2], n=[2**40], x=[[1]], new=[True])
    (tmp_path / "c.csv").write_text(f"id,board\n007,{BOARDS[2]}\n")
    assert [list(row.values())[1:] for row in read_rows(tmp_path)] == [
        [1, "7", None, None],
        [2**40, None, [1], True],
        [None, "007", None, None],
    ]
    write_boards(tmp_path / "d.parquet", BOARDS[:1], x=["text"])
    with pytest.raises(UsageError, match=r"d\.parquet: the column 'x' is string, but an earlier"):
        inspect_inputs(tmp_path)


def test_the_board_column_is_named_or_alone(tmp_path):
    file = tmp_path / "a.parquet"
    pq.write_table(pa.table({"start": BOARDS, "__index_level_0__": [4, 5, 6]}), file)
    assert read_boards(file) == BOARDS
    pq.write_table(pa.table({"start": BOARDS, "board": [4, 5, 6]}), file)
    assert read_rows(file, board_column="START")[0] == {"_board": BOARDS[0], "board": 4}
    with pytest.raises(UsageError, match="the column 'board' is int64"):
        inspect_inputs(file)
    with pytest.raises(UsageError, match="no column 'end'; its columns are 'start', 'board'"):
        inspect_inputs(file, board_column="end")


def test_the_goal_is_given_or_the_files_own(tmp_path):
    for name, goal in (("a", "0*0/***/1*1"), ("b", "1*1/***/0*0")):
        table = pa.table({"board": [goal]}, metadata={GOAL_KEY: goal})
        pq.write_table(table, tmp_path / f"{name}.parquet")
    assert inspect_inputs(tmp_path / "a.parquet").goals.default.name == "guarini"
    assert inspect_inputs(tmp_path, goal="0*1/***/0*1").goals.default.goal == "0*1/***/0*1"
    assert [puzzle.goal for puzzle in inspect_inputs(tmp_path).goals.counts] == [
        "0*0/***/1*1",
        "1*1/***/0*0",
    ]


def test_one_fitting_board_in_the_first_thousand_is_enough(tmp_path):
    file, misfit = tmp_path / "a.parquet", "1*1/***/0*0"
    assert len(read_boards(write_boards(file, [misfit] * 999 + BOARDS))) == 1002
    with pytest.raises(UsageError, match=r"first 1,000 rows .* It fits --goal guarini"):
        inspect_inputs(write_boards(file, [misfit] * 1000 + BOARDS))


def test_a_damaged_file_is_named(tmp_path):
    file = write_boards(tmp_path / "a.parquet", BOARDS)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(UsageError, match=r"a\.parquet cannot be read"):
        inspect_inputs(tmp_path)


def test_a_fingerprint_follows_the_content_alone(tmp_path):
    def content(file):
        return inspect_inputs(file).fingerprints[0] | {"path": None}

    file, boards = tmp_path / "a.parquet", sorted(classic_boards(5))
    pq.write_table(pa.table({"board": boards}), file, compression="none")
    before = content(file)
    os.utime(copy := shutil.copy(file, tmp_path / "b.parquet"), (0, 0))
    assert content(copy) == before
    boards[1:3] = boards[2], boards[1]  # which changes neither the size nor the footer
    pq.write_table(pa.table({"board": boards}), file, compression="none")
    assert content(file)["bytes"] == before["bytes"]
    assert content(file) != before


def test_every_slice_of_a_staged_source_has_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_GROUP_ROWS", 4)
    monkeypatch.setattr(source, "CHUNK_ROWS", 4)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    boards, folder = classic_boards(21), tmp_path / "in"
    folder.mkdir()
    pq.write_table(pa.table({"board": boards[:8]}), folder / "a.parquet", row_group_size=3)
    write_boards(folder / "b.parquet", [])
    write_boards(folder / "c.parquet", boards[8:18])
    (folder / "d.txt").write_text("\n".join(boards[18:]))
    staged = inspect_inputs(folder).stage(Location.of(tmp_path / "staging"))
    assert (staged.rows, staged.boundaries) == (21, [0, 3, 6, 8, 12, 16, 18])
    assert len(list((tmp_path / "staging").iterdir())) == 4  # three of c, and d
    for first in range(22):
        for end in range(first, 22):
            piece = pickle.loads(pickle.dumps(staged.slice(first, end)))
            assert piece.read()[0].to_pylist() == boards[first:end]


def test_a_file_that_shrinks_during_a_run_is_noticed(tmp_path):
    file = write_boards(tmp_path / "a.parquet", BOARDS)
    staged = inspect_inputs(file).stage(Location.of(tmp_path / "staging"))
    write_boards(file, BOARDS[:1])
    with pytest.raises(UsageError, match="has changed"):
        staged.slice(0, 3).read()


def test_a_column_that_arrow_cannot_read_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"the column 'embedding' cannot be read: .* to a list"):
        read_rows(SAMPLES / "null-array.parquet")
    frame = pl.DataFrame({"board": BOARDS, "hash": pl.Series([1, 2, 2**100], dtype=pl.Int128)})
    frame.write_parquet(tmp_path / "a.parquet")
    with pytest.raises(UsageError, match=r"128-bit integers in 'hash'\. Cast"):
        read_rows(tmp_path / "a.parquet")
