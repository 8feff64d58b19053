"""A goal for each row."""

import random
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline import UsageError
from pipeline.inputs.decoding import decode_boards
from pipeline.searching import searchers
from pipeline.searching.searchers import Searchers, goals_with_tables
from pipeline.store.goals import Goals
from solver.board.puzzle import GOALS, Puzzle
from solver.settings import SearchSettings
from tests.support import runs

GUARINI, SWAPPED = GOALS["guarini"], "1*1/***/0*0"
CLASSIC = Puzzle.from_goal("classic")


def interleaved(count):
    """Boards, goals and true lengths; of each three rows, the last names no goal."""
    classic = zip(runs.classic_boards(count), runs.classic_lengths(count), strict=True)
    rows = [
        row
        for board, length in classic
        for row in [(SWAPPED, "guarini", 16), (SWAPPED, SWAPPED, 0), (board, None, length)]
    ]
    return map(list, zip(*rows, strict=True))


@pytest.fixture
def mixed(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 7)
    boards, goals, lengths = interleaved(6)
    file = runs.write_boards(
        tmp_path / "in.parquet", [*boards, SWAPPED], Goal=[*goals, "chess"], id=range(19)
    )
    return file, [*lengths, None]


def test_each_row_is_solved_for_its_own_goal(tmp_path, mixed, knightshift):
    file, lengths = mixed
    done = knightshift("solve", file, "-o", tmp_path / "run", "--in-process")

    table = runs.results(tmp_path / "run")
    assert table["length"].to_pylist() == lengths
    assert table["goal"].to_pylist() == [GUARINI, SWAPPED, CLASSIC.goal] * 6 + ["chess"]
    assert table.column_names[-2:] == ["goal", "id"]
    assert (table["status"][-1].as_py(), "chess" in table["message"][-1].as_py()) == ("invalid", 1)
    assert "guarini: 6 solved\n  Lengths 16 to 16 moves" in done.stdout
    assert "other: 1 invalid" in done.stdout
    summary = pipeline.solve(file, tmp_path / "run")
    assert (summary.goal, summary.by_goal[SWAPPED]["lengths"]) == ("mixed", {0: 6})
    assert pipeline.verify(tmp_path / "run", optimal=True).compared_with_inputs


def test_a_retry_keeps_the_goals_of_searched_and_unsearched_rows(tmp_path, mixed):
    file, lengths = mixed
    pipeline.solve(file, tmp_path / "run", max_length=15, in_process=True)
    runs.part_files(tmp_path / "run")[1].unlink()
    with pytest.raises(UsageError, match="several goals, which a retry cannot change"):
        pipeline.retry(tmp_path / "run", tmp_path / "new", goal="guarini")
    summary = pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True)
    assert runs.results(tmp_path / "new")["length"].to_pylist() == lengths
    assert summary.by_goal["guarini"]["lengths"] == {16: 6}
    runs.assert_verified(tmp_path / "new")


def test_a_retry_remembers_where_the_boards_and_goals_were(tmp_path):
    table = pa.table({"fen": ["n1n/3/N1N"] * 2, "aim": ["guarini", SWAPPED]})
    pq.write_table(table, file := tmp_path / "in.parquet")
    pipeline.solve(file, tmp_path / "run", board_column="fen", goal_column="aim", in_process=True)
    pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True)
    verification = pipeline.verify(tmp_path / "new")
    assert (verification.ok, verification.compared_with_inputs) == (True, True)


def test_verify_holds_each_row_against_its_goal(tmp_path, mixed):
    pipeline.solve(mixed[0], tmp_path / "run", in_process=True)
    table = pq.read_table(part := runs.part_files(tmp_path / "run")[0])
    rows = table.to_pylist()
    rows[0]["goal"] = SWAPPED
    pq.write_table(pa.Table.from_pylist(rows, table.schema), part)
    [fault] = pipeline.verify(tmp_path / "run").faults
    assert str(fault) == "row 0: the moves do not end at the goal"


@pytest.mark.parametrize(
    ("column", "options", "length", "columns"),
    [
        ({"goal": [SWAPPED]}, {}, 0, {"goal": SWAPPED}),
        ({"goal": [SWAPPED]}, {"goal": "guarini"}, 16, {"goal": GUARINI, "input_goal": SWAPPED}),
        ({"goal": ["to win"]}, {"goal": "guarini"}, 16, {"goal": "to win"}),
        ({"aim": ["guarini"]}, {"goal_column": "aim"}, 16, {"goal": GUARINI}),
    ],
)
def test_the_goal_column_of_a_run_and_of_its_retry(tmp_path, column, options, length, columns):
    file = runs.write_boards(tmp_path / "in.parquet", [SWAPPED], **column)
    pipeline.solve(file, tmp_path / "run", max_nodes=1, in_process=True, **options)
    pipeline.retry(tmp_path / "run", tmp_path / "new", in_process=True)
    [row] = runs.results(tmp_path / "new").to_pylist()
    assert row["length"] == length
    assert {name: value for name, value in row.items() if "goal" in name} == columns
    assert pipeline.verify(tmp_path / "new", optimal=True).compared_with_inputs


def test_many_goals_leave_no_tables(tmp_path, monkeypatch):
    monkeypatch.delattr("pipeline.execution.runtime.Runtime.table")
    cells, rng = list(CLASSIC.goal.replace("/", "")), random.Random(1)
    goals = ["".join(rng.sample(cells, 25)) for _ in range(30)]
    file = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(30), goal=goals)
    summary = pipeline.solve(file, tmp_path / "run", in_process=True)

    assert (summary.statuses["solved"], summary.by_goal["other"]["rows"]) == (30, 10)
    for row in runs.results(tmp_path / "run").to_pylist():
        assert row["length"] == solver.solve(row["board"], row["goal"], heuristic="flow").length
    runs.assert_verified(tmp_path / "run")


def test_a_table_is_built_only_where_it_pays():
    guarini, large = Puzzle.from_goal("guarini"), Puzzle.from_goal("6x6")
    auto, counts = SearchSettings(), {large: 10**9, CLASSIC: 1000, guarini: 100}
    assert goals_with_tables(auto, Goals(CLASSIC)) == [CLASSIC]
    assert goals_with_tables(auto, Goals(CLASSIC, True, counts)) == [guarini]
    assert goals_with_tables(auto, Goals(CLASSIC, True, {CLASSIC: 10**4, guarini: 99})) == [CLASSIC]
    many = {Puzzle.from_goal("0" * size + "*/" + "1" * size + "*"): 1 for size in range(26)}
    many |= {Puzzle.from_goal("0" * size + "*"): 1 for size in range(20)}
    with pytest.raises(UsageError, match="at most 32 goals"):
        goals_with_tables(SearchSettings("exact"), Goals(CLASSIC, True, many))


@pytest.mark.parametrize("start_until", [0.0, float("inf")])
def test_answers_come_in_order_and_stop_when_time_is_up(monkeypatch, start_until):
    monkeypatch.setattr(searchers, "_TURN_ROWS", 3)
    monkeypatch.setattr(searchers, "_SECONDS_BETWEEN_YIELDS", 0)
    boards, goals, lengths = interleaved(10)
    decoded = decode_boards(CLASSIC, pa.array(boards), pa.array(goals))
    stream = Searchers(SearchSettings(memory=1), {}).stream(
        decoded.groups(), decoded.boards, start_until
    )
    found = []
    for answers in stream:
        assert answers.positions.tolist() == list(range(len(found), answers.until))
        found += answers.table["length"].to_pylist()
    assert found == (lengths if start_until else lengths[:1])


NO_CODE_IN_WORK = """
import pipeline
from pipeline.commands.solve.job import SolveJob
from solver.jit.cache import SealedCache

def work(job, *given, work=SolveJob.work):
    SealedCache.load_overload = lambda cache, *_: exit(f"{cache._name} is loaded during the work")
    return work(job, *given)

SolveJob.work = work
print(pipeline.solve("in.parquet", "run", in_process=True, memory=1).statuses["solved"])
"""


def test_mixed_goals_load_all_their_code_before_the_clock_runs(start, tmp_path):
    rows = [(SWAPPED, "guarini")] * 100  # enough for a table
    rows += [(SWAPPED, "guarini+white-first"), (SWAPPED, SWAPPED), ("?", "classic")]
    rows += [(runs.classic_boards(1)[0], "classic")]
    boards, goals = zip(*rows, strict=True)
    runs.write_boards(tmp_path / "in.parquet", boards, goal=goals)
    done = start(NO_CODE_IN_WORK, program=(sys.executable, "-c"), cwd=tmp_path).finish()
    assert done.stdout == "103\n", done.stderr
