import csv
import datetime
import decimal
import io
import itertools
import json
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from tests.support.inputs import BOARDS, SAMPLES, read_boards, read_rows
from tests.support.runs import ROOT, results, snapshot, write_boards


@pytest.fixture
def boards(tmp_path):
    return write_boards(tmp_path / "a.parquet", [board.replace("/", "") for board in BOARDS])


def test_judge_input_byte_for_byte(knightshift, tmp_path):
    file = write_boards(tmp_path / "a.parquet", BOARDS[1:2])
    for format, empty in (("scoi", b"*"), ("uva", b" ")):
        expected = b"1\n" + empty + b"1111\n01111\n00111\n00001\n00000\n"
        assert knightshift("export", file, "--format", format).stdout_bytes == expected


@pytest.mark.parametrize("format", ["scoi", "uva", "csv", "jsonl"])
@pytest.mark.parametrize(
    ("goal", "boards"),
    [("classic", BOARDS), ("classic", []), ("six-knights", ["***/111/000/***"] * 2)],
)
def test_what_is_written_can_be_read(tmp_path, format, goal, boards):
    file = write_boards(tmp_path / "a.parquet", boards)
    pipeline.export(file, tmp_path / "new" / "out", format=format, goal=goal)
    assert read_boards(tmp_path / "new" / "out", goal=goal) == boards


def test_an_invalid_board_stops_judge_input_but_stays_in_a_table(knightshift, tmp_path):
    file = write_boards(tmp_path / "a.parquet", [BOARDS[0], "oops"])
    result = knightshift("export", file, "--format", "scoi")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "row 1 (counted from 0) is not a board" in result.stderr
    assert knightshift("export", file, "--format", "jsonl").stdout.endswith('{"board":"oops"}\n')


def test_text_never_becomes_a_formula(knightshift, tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\rx", "  =1", "＝1"]
    harmless = ["-5", "007", "a=b", 'a,"b"\nc', ""]
    notes = pa.array(risky + harmless)
    columns = {"=name": notes, "coded": notes.dictionary_encode()}
    file = write_boards(tmp_path / "a.parquet", [BOARDS[0], *notes.to_pylist()[1:]], **columns)
    text = knightshift("export", file, "--format", "csv").stdout_bytes.decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == ["board", "'=name", "coded"]
    expected = [f"'{note}" for note in risky] + harmless
    assert rows == [[BOARDS[0], *expected[:1] * 2], *([note] * 3 for note in expected[1:])]


def test_every_type_is_written(knightshift, tmp_path):
    values = {
        "text": ('é"\\\n', 'é"\\\n', 'é"\\\n'),  # in Parquet, in JSON, in CSV
        "count": (-(2**62), -(2**62), str(-(2**62))),
        "share": (1.0, 1.0, "1"),
        "nan": (float("nan"), None, "nan"),
        "flag": (True, True, "true"),
        "price": (decimal.Decimal("1.50"), 1.5, "1.50"),
        "day": (datetime.date(2020, 1, 2), "2020-01-02", "2020-01-02"),
        "bytes": (b"=\xff", "3dff", "3dff"),
        "list": ([1.5, float("inf")], [1.5, None], "[1.5,null]"),
        "record": ({"a": "b"}, {"a": "b"}, '{"a":"b"}'),
    }
    columns = {name: [given, None] for name, (given, _, _) in values.items()}
    file = write_boards(tmp_path / "a.parquet", BOARDS[:2], **columns)
    lines = knightshift("export", file, "--format", "jsonl").stdout.splitlines()
    assert list(map(json.loads, lines)) == [
        {"board": BOARDS[0], **{name: forms[1] for name, forms in values.items()}},
        {"board": BOARDS[1], **dict.fromkeys(values)},
    ]
    assert '"share":1.0,' in lines[0]
    rows = list(csv.reader(io.StringIO(knightshift("export", file, "--format", "csv").stdout)))
    assert rows[1] == [BOARDS[0], *(forms[2] for forms in values.values())]


def test_awkward_types_pass_through_solve_and_are_exported_as_text(tmp_path):
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(4).reshape(1, 2, 2))
    far = pa.array([3 * 10**17], pa.timestamp("us"))
    values = {
        "tensor": (tensor, [0, 1, 2, 3]),
        "tensors": (pa.ListArray.from_arrays([0, 1], tensor), [[0, 1, 2, 3]]),
        "far": (pa.StructArray.from_arrays([far], ["at"]), {"at": "11476-08-15 05:20:00.000000"}),
        "fine": (pa.array([[1]], pa.list_(pa.timestamp("ns"))), ["1970-01-01 00:00:00.000000001"]),
        "zone": (pa.array([0], pa.timestamp("ms", "Nowhere/Town")), "1970-01-01 00:00:00.000Z"),
        "map": (pa.array([[(1, b"\0")]], pa.map_(pa.int8(), pa.binary())), [[1, "00"]]),
        "uuid": (pa.array([bytes(16)], pa.uuid()), "00000000-0000-0000-0000-000000000000"),
        "view": (pa.array([["é", None]], pa.list_(pa.string_view())), ["é", None]),
    }
    file = write_boards(
        tmp_path / "a.parquet", BOARDS[:1], **{name: given for name, (given, _) in values.items()}
    )
    pipeline.solve(file, tmp_path / "run", in_process=True)
    assert results(tmp_path / "run").select(list(values)) == pq.read_table(
        file, columns=list(values)
    )
    pipeline.export(file, tmp_path / "out", format="jsonl")
    expected = {"board": BOARDS[0], **{name: written for name, (_, written) in values.items()}}
    assert json.loads((tmp_path / "out").read_text()) == expected


def test_the_goal_goes_with_the_rows(knightshift, tmp_path):
    def exported(file, *options, format="csv"):
        return knightshift("export", file, "--format", format, *options)

    file = SAMPLES / "goal-per-row.csv"
    assert exported(file).stdout.replace('"', "") == file.read_text()
    assert exported(file, "--goal", "guarini").stdout.startswith('"board","goal","input_goal"\n')
    assert "different goals" in exported(file, format="scoi").stderr
    knightshift("generate", "-n", 1, "--goal", "guarini", "-o", tmp_path / "boards", "--in-process")
    assert json.loads(exported(tmp_path / "boards", format="jsonl").stdout)["goal"] == "0*0/***/1*1"


def test_a_benchmark_has_a_row_for_each_case_and_board(knightshift, tmp_path, boards):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "benchmark-v1", tmp_path / "bench")
    lines = knightshift("export", folder, "--format", "jsonl").stdout.splitlines()
    pairs = [(row["heuristic"], row["row"]) for row in map(json.loads, lines)]
    assert sorted(pairs) == list(itertools.product(["distance", "misplaced"], range(8)))
    assert knightshift("export", folder, "--format", "csv", "-o", folder / "a.csv").exit_code == 0
    header, *rows = (folder / "a.csv").read_text().splitlines()
    assert (header.startswith('"cell","side"'), len(rows)) == (True, 16)
    for more in (
        ["--format", "scoi"],
        [boards, "--format", "csv"],
        ["--format", "csv", "--goal", "6x6"],
    ):
        assert "is exported alone" in knightshift("export", folder, *more).stderr
    refused = knightshift("export", folder, "--format", "csv", "-o", folder / "manifest.json")
    assert "is one of the inputs" in refused.stderr


def shortest_plan(domain, problem):
    """Breadth-first search that knows STRIPS and nothing of knights."""

    def facts(text):
        return frozenset(re.findall(r"\(([a-z]+ [^()]+)\)", text))

    start, goal = map(facts, problem.partition("(:init")[2].split("(:goal"))
    squares = re.search(r":objects (.*)\)", problem)[1].split()
    actions = []
    for needs, effect in re.findall(r":precondition (.*)\n.*:effect (.*)", domain):
        for origin, target in itertools.product(squares, repeat=2):
            parts = (needs, *effect.split("(not", 1))
            actions.append(
                [facts(part.replace("?from", origin).replace("?to", target)) for part in parts]
            )
    actions = [action for action in actions if any(f.startswith("jump") for f in action[0] & start)]
    layer, seen = {start}, set()
    for length in range(99):
        if any(goal <= state for state in layer):
            return length
        seen |= layer
        layer = {s - gone | new for s in layer for needs, new, gone in actions if needs <= s} - seen
    return None


def test_pddl_states_each_rows_own_puzzle(knightshift, tmp_path):
    boards, goals = ["1*1/***/0*0", "*1#/**0", "1*0/***/0*1"], ["guarini", "01#/***", "guarini"]
    file, folder = write_boards(tmp_path / "a.parquet", boards, goal=goals), tmp_path / "pddl"
    assert knightshift("export", file, "--format", "pddl", "-o", folder).exit_code == 0
    domain, *problems = (each.read_text() for each in sorted(folder.iterdir()))
    assert [shortest_plan(domain, problem) for problem in problems] == [16, 1, None]
    assert "name a folder" in knightshift("export", file, "--format", "pddl").stderr


@pytest.mark.parametrize("name", ["domain.pddl", "row-000000.pddl", "row-000077.pddl"])
def test_pddl_replaces_what_it_did_not_write_only_if_told_to(knightshift, tmp_path, boards, name):
    folder = tmp_path / "pddl"
    command = "export", boards, "--format", "pddl", "-o", folder
    knightshift(*command)
    (folder / "mine.pddl").write_text("kept")
    whole = snapshot(folder)
    (folder / "row-000001.pddl").unlink()
    assert (knightshift(*command).exit_code, snapshot(folder)) == (0, whole)
    with (folder / name).open("a") as file:
        file.write("; my note")
    edited, refused = snapshot(folder), knightshift(*command)
    assert (refused.exit_code, snapshot(folder)) == (2, edited)
    assert f"holds another {name}" in refused.stderr
    assert (knightshift(*command, "--overwrite").exit_code, snapshot(folder)) == (0, whole)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_named(knightshift, boards):
    result = knightshift("export", boards, "--format", "csv", "-o", "/dev/full")
    assert (result.exit_code, "No space left on device: '/dev/full'" in result.stderr) == (1, True)


def test_a_failure_leaves_files_as_they_were(knightshift, tmp_path, boards):
    (tmp_path / "link").symlink_to(boards)
    result = knightshift("export", boards, "--format", "csv", "-o", tmp_path / "link")
    assert (result.exit_code, read_boards(boards)) == (2, BOARDS)
    (old := tmp_path / "old.in").write_text("kept")
    bad = write_boards(tmp_path / "bad.parquet", [BOARDS[0], "oops"])
    assert knightshift("export", bad, "--format", "uva", "-o", old).exit_code == 2
    assert old.read_text() == "kept"
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.slow
def test_the_documented_recipe_tests_a_contest_program(tmp_path):
    page = (ROOT / "docs" / "contests.md").read_text(encoding="utf-8")
    recipe = re.search(r"```sh\n(knightshift dataset.*?)```", page, re.DOTALL)[1]
    (tmp_path / "my-program").write_text("#!/bin/sh\nread n; yes -- -1 | head -n $n\n")
    (tmp_path / "my-program").chmod(0o755)
    script = f'knightshift() {{ {shlex.quote(sys.executable)} -m pipeline "$@"; }}\n{recipe}'
    result = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    lengths = [row["length"] for row in read_rows(tmp_path / "cases")]
    assert set(lengths) == set(range(18))
    answers = [str(length if length <= 15 else -1) for length in lengths]
    assert (tmp_path / "expected.out").read_text().split() == answers
    assert result.returncode == 1
    assert "< 15\n" in result.stdout
