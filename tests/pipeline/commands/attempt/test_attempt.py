import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline import UsageError
from tests.support import runs
from tests.support.puzzles import breadth_first

GUARINI = "0*0/***/1*1"
BOARDS = ["1*1/***/0*0", "*10/0**/**1", "*0*/0*1/1**"]
HERE = {"goal": "guarini", "in_process": True}
SOURCE = """
import os
from pathlib import Path

import numpy as np

import solver

def astray(goal):
    with open("loads", "a") as log:
        print(os.getpid(), goal, file=log)
    scale, wanted = float(Path("weights").read_text()), solver.encode([goal.split("+")[0]], goal)

    def estimate(boards):
        assert boards.dtype == np.int8 and boards.shape[1:] == wanted.shape[1:]
        return scale * ((boards != wanted) & (boards < 2)).sum(axis=(1, 2)).reshape(-1, 1)

    return estimate

def noisy(goal):
    return lambda boards: np.random.default_rng().random(len(boards))

def raises(goal):
    return lambda boards: 1 / 0

def late(goal):
    return lambda boards: np.where(boards[:, 0, 0] == 0, np.nan, 0)

def scalar(goal):
    return lambda boards: 3.0

def grid(goal):
    return lambda boards: boards

def nothing(goal):
    return lambda boards: None

def words(goal):
    return lambda boards: ["far"] * len(boards)

def no_weights(goal):
    open("absent.npz")

def no_function(goal):
    return 7

def crashes(goal):
    return lambda boards: os._exit(1) if (boards[:, 0, 0] == 0).any() else np.zeros(len(boards))
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(SOURCE)
    Path("weights").write_text("1")
    runs.write_boards("boards.parquet", BOARDS)


def rows_of(folder):
    return runs.results(folder).to_pylist()


def test_a_users_model_searches_as_the_baseline_that_it_equals(knightshift):
    models = "--model", "net:astray", "--model", "misplaced"
    result = knightshift(
        "attempt", "boards.parquet", "-o", "g", "--goal", "guarini", *models, "--json"
    )
    assert result.exit_code == 0, result.stderr
    rows, known = rows_of("g"), breadth_first(GUARINI)
    assert [(row["row"], row["model"]) for row in rows] == [
        (row, model) for row in range(3) for model in ("net:astray", "misplaced")
    ]
    for row in rows:
        assert (row["verdict"], row["answer_length"]) == ("optimal", known[row["board"]][0])
        assert solver.play(row["board"], row["extracted_moves"], "guarini") == GUARINI
        assert row["seconds"] > 0
    assert [r["nodes_expanded"] for r in rows[::2]] == [r["nodes_expanded"] for r in rows[1::2]]
    assert len(Path("loads").read_text().splitlines()) == 1
    statistics = json.loads(result.stdout)["statistics"]
    assert statistics["by_group"].keys() == {"net:astray", "misplaced"}
    [difference] = statistics["differences"]
    assert (difference["boards"], difference["optimal_rate"]["value"]) == (3, 0)
    assert "net:astray" in str(pipeline.report("g"))


@pytest.mark.parametrize("search", ["astar", "greedy"])
def test_a_search_that_fails_is_incomplete_and_every_row_is_kept(search):
    boards = [BOARDS[0], "no board", GUARINI, "0*1/***/1*0"]
    runs.write_boards("boards.parquet", boards, model=list("abcd"))
    pipeline.attempt("boards.parquet", "g", model="flow", search=search, max_nodes=3, **HERE)
    found = [(r["verdict"], r["nodes_expanded"], r["input_model"]) for r in rows_of("g")]
    assert found == [
        ("incomplete", 3, "a"),
        ("invalid", None, "b"),
        ("optimal", 0, "c"),
        ("incomplete", 3, "d"),
    ]


def test_a_model_that_overestimates_is_graded_and_never_believed():
    lengths = {r["board"]: int(r["true_length"]) for r in runs.reference("6x6_random")}
    boards = sorted(lengths, key=lengths.get)[:4]
    runs.write_boards("boards.parquet", boards)
    Path("weights").write_text("30")
    pipeline.attempt(
        "boards.parquet", "g", model="net:astray", goal="6x6", memory=1, in_process=True
    )
    rows = rows_of("g")
    assert [row["optimal_length"] for row in rows] == [lengths[board] for board in boards]
    assert "suboptimal" in {row["verdict"] for row in rows}
    for row in rows:
        assert (row["verdict"] == "optimal") == (row["excess_moves"] == 0)


def test_each_row_has_its_own_goal_and_rules():
    goals = ["guarini", "0*/*1+rook", "guarini+white-first", "guarini"]
    boards = [BOARDS[0], "1*/*0", BOARDS[0], BOARDS[1]]
    runs.write_boards("boards.parquet", boards, goal=goals)
    pipeline.attempt("boards.parquet", "g", model="net:astray", memory=1, in_process=True)
    assert [(row["verdict"], row["answer_length"]) for row in rows_of("g")] == [
        ("optimal", length) for length in (16, 4, 16, 4)
    ]
    assert len(Path("loads").read_text().splitlines()) == 3
    with pytest.raises(UsageError, match="the baseline flow counts a knight's jumps"):
        pipeline.attempt("boards.parquet", "other", model="flow", in_process=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", r"raised ZeroDivisionError: division by zero \(.*net.py, line \d+\)"),
        ("late", r"returned NaN for the board 0[01*/]{10}"),
        ("scalar", r"returned the shape \(\) for \d+ boards"),
        ("grid", r"returned the shape \(\d+, 3, 3\)"),
        ("nothing", "returned None"),
        ("words", "returned list, which NumPy cannot read as numbers"),
        ("no_weights", "cannot be loaded: FileNotFoundError"),
        ("no_function", "is called with the goal, and must return a function"),
        ("absent", "cannot be loaded: AttributeError"),
    ],
)
def test_a_faulty_model_is_named_and_leaves_nothing(name, cause):
    runs.write_boards("boards.parquet", BOARDS[:1])
    with pytest.raises(UsageError, match=f"^the model net:{name} {cause}"):
        pipeline.attempt("boards.parquet", "g", model=["misplaced", f"net:{name}"], **HERE)
    assert not Path("g").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--model must be MODULE:FUNCTION or one of"),
        ({"model": "net.py"}, "not net.py"),
        (
            {"model": "flow", "search": "greedy", "batch": 5},
            "--batch goes only with --search astar",
        ),
        ({"model": "flow", "max_length": 5}, "attempt has no setting --max-length"),
        ({"model": "flow", "max_nodes": 10**12, "goal": "8x8"}, "--max-nodes .* needs up to"),
    ],
)
def test_bad_settings(options, cause):
    runs.write_boards("boards.parquet", [])
    with pytest.raises(UsageError, match=cause):
        pipeline.attempt("boards.parquet", "g", **HERE | options)


def test_a_resume_mends_its_rows_but_refuses_a_model_that_was_trained_again():
    def again(**options):
        models = ["net:astray", "random"]
        return pipeline.attempt("boards.parquet", "g", model=models, **HERE | options)

    again()
    before = runs.without_seconds(runs.results("g"))
    runs.part_files("g")[0].unlink()
    again()
    assert runs.without_seconds(runs.results("g")) == before
    with pytest.raises(UsageError, match="--seed was 0, and is now 1"):
        again(seed=1)
    Path("weights").write_text("2")
    with pytest.raises(UsageError, match="the weights of the model net:astray have changed"):
        again()
    assert again(overwrite=True).rows == 3


def test_a_model_that_draws_at_random_resumes():
    for _ in range(2):
        assert pipeline.attempt("boards.parquet", "g", model="net:noisy", **HERE).rows == 3


def test_a_stored_name_loads_no_code():
    pipeline.attempt("boards.parquet", "g", model="net:astray", **HERE)
    Path("net.py").write_text("open('ran', 'w')")
    pipeline.report("g")
    pipeline.attempt("g", "again", model="misplaced", in_process=True)
    assert not Path("ran").exists()


def test_on_ray_it_gives_the_same_rows(start):
    runs.write_boards("boards.parquet", list(breadth_first(GUARINI)))
    flags = "--goal", "guarini", "--model", "net:astray", "--model", "random", "--max-nodes", 20
    assert (
        start("attempt", "boards.parquet", "-o", "ray", "--workers", 2, *flags).finish().returncode
        == 0
    )
    loads = Path("loads").read_text().splitlines()
    assert len(set(loads)) == len(loads) > 1
    pipeline.attempt("boards.parquet", "here", model=["net:astray", "random"], max_nodes=20, **HERE)
    assert runs.without_seconds(runs.results("ray")) == runs.without_seconds(runs.results("here"))
    assert pq.read_table("ray/results").num_rows == 560


def test_a_model_that_crashes_its_worker_is_named(start):
    runs.write_boards("boards.parquet", BOARDS[:1])
    flags = "--goal", "guarini", "--model", "net:crashes", "--workers", 1
    result = start("attempt", "boards.parquet", "-o", "g", *flags).finish()
    assert result.returncode == 1
    assert "the model net:crashes did not finish row 0" in result.stderr


@pytest.mark.slow
def test_the_manuals_recipe_learns_to_beat_the_baseline(start):
    Path("recipes").symlink_to(runs.ROOT / "recipes")
    page = (runs.ROOT / "docs" / "attempts.md").read_text()
    script = re.findall(r"```sh\n(.*?)knightshift report", page, re.DOTALL)[0]
    for full, small in {
        "train=1..18,test=19..39": "train=1..12,test=13..16 --goal 4x4",
        "train=5000": "train=1000",
        "--max-nodes 10000": "--max-nodes 60 --batch 2",
    }.items():
        assert full in script
        script = script.replace(full, small)
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = start("-ec", script, program=["bash"], env=path).finish()
    assert result.returncode == 0, result.stderr
    solved = Counter(r["model"] for r in rows_of("grades/net") if r["excess_moves"] is not None)
    assert solved["recipes.net:distance"] > solved["misplaced"]
