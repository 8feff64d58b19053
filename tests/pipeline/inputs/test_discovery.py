import json

import pytest

import pipeline
from pipeline import UsageError
from pipeline.inputs.inspection import inspect_inputs
from pipeline.store.locations import Location
from tests.support.inputs import BOARDS, read_boards, read_rows, upload
from tests.support.runs import manifest, write_boards
from tests.support.s3 import s3_store


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "boards [old]"
    (folder / "b" / "deep").mkdir(parents=True)
    write_boards(folder / "a.parquet", BOARDS[:1])
    write_boards(folder / "b" / "deep" / "x.PARQUET", BOARDS[1:2])
    (folder / "c.txt").write_text(BOARDS[2])
    for name in ("README.txt", "_SUCCESS", ".a.parquet.crc", "notes.txt", "plot.png"):
        (folder / name).write_text("These are my boards.")
    return folder


def test_a_folder_is_its_data_files_in_name_order(folder, capsys):
    assert read_boards(folder) == BOARDS
    assert capsys.readouterr().err.endswith(f"2 items in {folder}: notes.txt, plot.png\n")


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [("*.parquet", [0]), ("[ac].*", [0, 2]), ("**/?.*", [0, 1, 2]), ("*/*/x*", [1]), ("b*", [1])],
)
def test_patterns(folder, pattern, rows):
    assert read_boards(folder / pattern) == [BOARDS[row] for row in rows]


def test_inputs_are_read_in_the_order_given(folder):
    places = [folder / "c.txt", str(folder / "a.parquet"), folder / "c.txt"]
    assert read_boards(places) == [BOARDS[2], BOARDS[0], BOARDS[2]]


def test_known_files_may_come_first_or_alone(folder):
    first = [str(folder / "c.txt"), str(folder / "a.parquet")]
    assert read_boards(folder, first=first) == [BOARDS[2], *BOARDS[:2]]
    assert read_boards(folder, first=first, others=False) == [BOARDS[2], BOARDS[0]]


def test_partition_folders_become_columns(tmp_path):
    for split, board in zip(["test", "train"], BOARDS, strict=False):
        (tmp_path / f"split={split}").mkdir()
        write_boards(tmp_path / f"split={split}" / "0.parquet", [board])
    assert [row["split"] for row in read_rows(tmp_path)] == ["test", "train"]


def test_a_run_stands_for_its_results_unless_it_lies_among_inputs(tmp_path):
    write_boards(tmp_path / "a.parquet", ["1*1/***/0*0"])
    pipeline.solve(tmp_path, tmp_path / "run", goal="guarini", in_process=True)
    assert [(row["length"], row["status"]) for row in read_rows(tmp_path / "run")] == [
        (16, "solved")
    ]
    assert read_rows(tmp_path, goal="guarini") == [{"board": "1*1/***/0*0"}]


def test_a_run_that_is_not_whole_is_never_read_silently(tmp_path, capsys):
    boards, run = write_boards(tmp_path / "a.parquet", ["1*1/***/0*0"]), tmp_path / "run"
    pipeline.solve(boards, run, goal="guarini", in_process=True)
    finished = manifest(run)

    def inspect(**changes):
        (run / "manifest.json").write_text(json.dumps(finished | changes))
        inspect_inputs(run)

    inspect(rows=2, complete=False)
    assert "run is not finished" in capsys.readouterr().err
    with pytest.raises(UsageError, match="has lost rows"):
        inspect(rows=2)
    with pytest.raises(UsageError, match="format version 99"):
        inspect(format_version=99)


def test_someone_elses_manifest_hides_nothing(folder):
    (folder / "b").rename(folder / "data")
    (folder / "manifest.json").write_text("{}")
    assert sorted(read_boards(folder)) == sorted(BOARDS)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gone.csv", "does not exist"),
        ("*.csv", "no file matches"),
        ("", "holds no data file"),
        ("/dev/null", "is a device"),
    ],
)
def test_places_without_boards(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        inspect_inputs(tmp_path / name)


def test_a_circular_link_is_refused(folder):
    (folder / "loop").symlink_to(folder)
    with pytest.raises(UsageError, match="circular"):
        inspect_inputs(folder)


@pytest.mark.slow
def test_s3(folder):
    with s3_store("inputs") as endpoint:
        upload(folder, Location.of("s3://inputs/in", endpoint))
        assert read_boards("s3://inputs/in/", s3_endpoint=endpoint) == BOARDS
        assert read_boards("s3://inputs/*/**/x.*", s3_endpoint=endpoint) == BOARDS[1:2]
        pipeline.export(folder, "s3://inputs/out.gz", format="uva", s3_endpoint=endpoint)
        assert read_boards("s3://inputs/out.gz", s3_endpoint=endpoint) == BOARDS
        assert Location.of("s3://inputs/out.gz", endpoint).read_bytes().startswith(b"3\n")
        for missing in ("s3://inputs/gone.csv", "s3://no-bucket/*.csv", "s3://in*"):
            with pytest.raises(UsageError, match="s3://"):
                inspect_inputs(missing, s3_endpoint=endpoint)
