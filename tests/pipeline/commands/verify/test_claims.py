"""`verify --optimal` on the claims of unsolved rows, where no table is at hand."""

import random
import shutil

import pytest

import pipeline
from pipeline.commands.verify import claims, verification
from tests.support import runs
from tests.support.certificates import padded
from tests.support.editing import set_rows
from tests.support.puzzles import shuffled, successors

KNOWN = runs.reference("6x6_random")[:3]
BOARDS, LENGTHS = [row["board"] for row in KNOWN], [int(row["true_length"]) for row in KNOWN]
OPEN = {"status": "timeout", "length": None, "moves": None, "upper_bound": None}
UNSOLVABLE = OPEN | {"status": "unsolvable", "lower_bound": None}
CORRIDOR = "#01#1###/#101010#/10####10/0#####*1/######10/010###0*/1#1###10/#10#01*#"
FOUR_CORRIDORS = "**" + "01" * 9 + "/**" + "10" * 9  # that no jump connects


@pytest.fixture(scope="module")
def sound_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims")
    boards = runs.write_boards(folder / "boards.parquet", BOARDS)
    pipeline.solve(boards, folder / "run", goal="6x6", in_process=True)
    return folder / "run"


@pytest.fixture
def run(sound_run, tmp_path):
    return shutil.copytree(sound_run, tmp_path / "run")


def verify(run, **options):
    return pipeline.verify(run, optimal=True, in_process=True, **options)


@pytest.mark.parametrize("limit", [{"max_length": 10}, {"max_nodes": 20}])
def test_honest_bounds_are_proven_or_else_named(tmp_path, knightshift, limit):
    boards, run = runs.write_boards(tmp_path / "a.parquet", BOARDS), tmp_path / "run"
    assert not pipeline.solve(boards, run, goal="6x6", in_process=True, **limit).statuses["solved"]
    result = knightshift("verify", run, "--optimal", "--in-process")
    assert (result.exit_code, "Every lower bound" in result.stdout) == (0, True)
    hurried = knightshift("verify", run, "--optimal", "--in-process", "--timeout", 1e-9)
    assert hurried.exit_code == 2
    assert (
        "its lower bound was found within the --timeout of 1e-09 s: rows 0, 1, 2" in hurried.stdout
    )


@pytest.mark.parametrize(
    "change",
    [
        UNSOLVABLE,
        OPEN | {"lower_bound": 139},
        OPEN | {"lower_bound": LENGTHS[1] + 1},
        OPEN | {"start_bound": LENGTHS[1] + 1},
        OPEN | {"status": "error", "message": "", "initial_estimate": LENGTHS[1] + 2},
    ],
)
def test_a_false_claim_is_a_fault(run, change):
    set_rows(run, {0: OPEN, 1: change})
    assert pipeline.verify(run).ok
    result = verify(run)
    assert ([fault.row for fault in result.faults], result.uncertified) == ([1], ())
    assert "solution" in result.faults[0].message
    assert result.certified == 1


@pytest.mark.parametrize("name", ["initial_estimate", "start_bound"])
def test_no_estimate_is_above_a_known_solution(run, name):
    moves = padded(BOARDS[0], runs.results(run)["moves"][0].as_py().split())
    best = OPEN | {"best_moves": " ".join(moves), "upper_bound": len(moves)}
    set_rows(run, {0: best})
    assert verify(run).ok
    set_rows(run, {0: {name: len(moves) + 1}})
    assert str(*pipeline.verify(run).faults) == f"row 0: {name} is above upper_bound"


@pytest.mark.parametrize("goal", [CORRIDOR, FOUR_CORRIDORS])
def test_unsolvable_boards_of_large_goals_are_proven_so(tmp_path, goal):
    boards = [shuffled(goal, random.Random(seed)) for seed in range(3)]
    file, run = runs.write_boards(tmp_path / "a.parquet", boards), tmp_path / "run"
    summary = pipeline.solve(file, run, goal=goal, max_nodes=100_000, in_process=True)
    assert summary.statuses["unsolvable"] == 3
    result = verify(run)
    assert (result.ok, result.checked_optimal, result.by_table) == (True, True, 0)
    near = min(successors(goal).values())
    set_rows(run, {1: {"board": near}})
    assert str(*verify(run).faults) == "row 1: it is called unsolvable, but the optimum is 1"


def test_a_goal_beyond_the_commonest_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setattr(verification, "_MOST_TABLES", 1)
    boards, goals = ["*1#/**0", "*1#/**0", "1*1/***/0*0"], ["01#/***", "01#/***", "guarini"]
    file, run = runs.write_boards(tmp_path / "a.parquet", boards, goal=goals), tmp_path / "run"
    pipeline.solve(file, run, in_process=True)
    for first_try, by_table in (60, 2), (1e-9, 3):
        monkeypatch.setattr(claims, "FIRST_TRY_SECONDS", first_try)
        for change, is_true in (
            (OPEN, True),
            (OPEN | {"lower_bound": 17}, False),
            (UNSOLVABLE, False),
        ):
            set_rows(run, {2: {"lower_bound": 16} | change})
            result = verify(run)
            assert (result.ok, result.fault_count) == (is_true, int(not is_true))
            assert result.by_table == by_table
