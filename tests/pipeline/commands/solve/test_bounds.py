"""Boards that are left unproven: their best solutions, in runs, retries and `verify`."""

import shutil

import pytest

import pipeline
from pipeline.commands.solve.job import SolveJob
from pipeline.execution.job import Output
from solver.board.puzzle import GOALS
from tests.support import runs
from tests.support.editing import set_columns

HARD = [row for row in runs.reference("7x7_random") if row["true_length"]][:6]
HERE = {"in_process": True, "memory": 16}


@pytest.fixture(scope="module")
def unproven(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unproven")
    boards = [*(row["board"] for row in HARD), GOALS["7x7"]]
    file = runs.write_boards(folder / "in.parquet", boards)
    summary = pipeline.solve(file, folder / "run", goal="7x7", max_nodes=1500, **HERE)
    assert summary.gaps
    return folder / "run", summary


def test_a_board_that_runs_out_keeps_a_solution_and_its_gap(unproven):
    run, summary = unproven
    rows = runs.results(run).to_pylist()
    for row, known in zip(rows, HARD, strict=False):
        assert row["lower_bound"] <= int(known["true_length"]) <= row["upper_bound"]
        assert len((row["moves"] or row["best_moves"]).split()) == row["upper_bound"]
        assert sum(row["nodes_by_bound"]) == row["nodes_expanded"]
    gaps = [row["upper_bound"] - row["lower_bound"] for row in rows if row["length"] is None]
    assert summary.gaps == {gap: gaps.count(gap) for gap in gaps}
    assert f"without the {len(gaps)} unproven" in str(summary)
    assert f"at most {max(gaps)} moves above the lower bound" in str(summary)
    verification = pipeline.verify(run)
    assert (verification.ok, verification.replayed) == (True, len(rows))


@pytest.mark.parametrize(
    "options",
    [{"heuristic": "misplaced", "max_nodes": 10}, {"max_nodes": 0}, {"max_length": 3}],
    ids=str,
)
def test_a_weaker_retry_loses_neither_bound(unproven, tmp_path, options):
    pipeline.retry(unproven[0], tmp_path, **HERE, **options)
    known = ["lower_bound", "upper_bound", "best_moves", "moves"]
    assert runs.results(tmp_path).select(known) == runs.results(unproven[0]).select(known)
    runs.assert_verified(tmp_path)


def test_a_killed_board_keeps_its_solution(unproven, tmp_path, monkeypatch):
    def hang(self, rows, first, start_until):
        while True:
            yield Output(0)

    monkeypatch.setattr(SolveJob, "work", hang)
    summary = pipeline.retry(unproven[0], tmp_path, task_timeout=0.05, **HERE)
    assert summary.statuses["timeout"] == unproven[1].statuses["node_limit"]
    assert summary.gaps == unproven[1].gaps
    runs.assert_verified(tmp_path)


def test_a_retry_closes_the_gaps(unproven, tmp_path):
    assert pipeline.retry(unproven[0], tmp_path, **HERE).gaps == {}
    table = runs.results(tmp_path)
    assert table["upper_bound"].to_pylist() == [*(int(row["true_length"]) for row in HARD), 0]
    assert table["best_moves"].null_count == len(table)


@pytest.mark.parametrize(
    ("column", "change", "cause"),
    [
        ("best_moves", lambda moves: moves[:-5], "in best_moves, the moves do not end at the goal"),
        ("best_moves", lambda moves: None, "only one of upper_bound and best_moves is set"),
        ("upper_bound", lambda bound: bound + 2, "but there are"),
        ("lower_bound", lambda bound: 999, "lower_bound is 999, but upper_bound is"),
    ],
)
def test_verify_replays_best_moves(unproven, tmp_path, column, change, cause):
    run = shutil.copytree(unproven[0], tmp_path / "run")
    table = runs.results(run)
    row, values = table["length"].to_pylist().index(None), table[column].to_pylist()
    values[row] = change(values[row])
    set_columns(run, **{column: values})
    [fault] = pipeline.verify(run).faults
    assert (fault.row, cause in fault.message) == (row, True)
