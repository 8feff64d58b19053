import json
import re
import shutil
from collections import Counter
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline.commands.report import charts, drawing
from pipeline.measures.timing import SessionWork
from pipeline.store.task_log import TASK_SCHEMA
from tests.support import editing, runs
from tests.support.s3 import s3_store

QUICK = {"heuristic": "flow", "memory": 1, "in_process": True}


def solved(folder, boards, **options):
    file = runs.write_boards(folder / "in.parquet", boards)
    pipeline.solve(file, folder / "run", **QUICK | options)
    return folder / "run"


@pytest.fixture
def run(tmp_path):
    return solved(tmp_path, [*runs.classic_boards(30), "[bold]no\x1b[2J board"])


def test_the_figures_of_a_run(knightshift, run):
    editing.set_columns(run, cut_at=[4, 17])
    summary = json.loads(knightshift("report", run, "--json").stdout)
    results, lengths = runs.results(run).to_pylist()[:30], runs.classic_lengths(30)
    nodes = [row["nodes_expanded"] for row in results]
    assert (summary["complete"], summary["rows"], summary["rows_done"]) == (True, 31, 31)
    assert +Counter(summary["statuses"]) == {"solved": 30, "invalid": 1}
    assert summary["lengths"] == Counter(map(str, lengths))
    assert summary["length"]["mean"] == pytest.approx(np.mean(lengths))
    assert summary["nodes_expanded"] == sum(nodes)
    assert summary["effort"]["flow"]["nodes"]["p95"] == pytest.approx(np.percentile(nodes, 95))
    assert [row["nodes_expanded"] for row in summary["hardest"]] == sorted(nodes)[:-11:-1]
    assert [row["length"] for row in summary["longest"]] == sorted(lengths)[:-11:-1]
    for row in summary["hardest"] + summary["longest"]:
        assert row.items() <= results[row["row"]].items()
    assert [row["row"] for row in summary["unsolved"]] == [30]
    assert sum(summary["worker_time"].values()) == pytest.approx(1)
    assert pipeline.report(run / "results").as_dict() == summary


def test_a_users_text_cannot_drive_the_terminal(knightshift, run):
    shown = knightshift("report", run).stdout
    assert "[bold]no\\x1b[2J board" in shown
    assert "\x1b" not in shown
    assert re.search(r"solved +30 +96.8%", shown)


def test_a_narrow_ascii_terminal_loses_nothing(start, run):
    shown = start("report", run, env={"PYTHONIOENCODING": "ascii", "COLUMNS": "40"}).finish().stdout
    assert shown.isascii()
    assert "\\u" not in shown
    assert pipeline.report(run).as_dict()["hardest"][0]["board"] in shown


def test_an_unfinished_run(run):
    editing.set_columns(run, cut_at=[10, 20])
    runs.part_files(run)[1].unlink()
    assert "do not hold the rows that the manifest counts" in pipeline.report(run).html()
    editing.set_manifest(run, complete=False, totals={})
    report = pipeline.report(run)
    assert (report.as_dict()["complete"], report.as_dict()["rows_done"]) == (False, 21)
    assert "21 of 31" in str(report)
    assert re.search(r"not run yet +10 ", str(report))


def test_a_run_that_has_only_its_manifest(run):
    shutil.rmtree(run / "results")
    shutil.rmtree(run / "tasks")
    editing.set_manifest(run, complete=False, rows=None, sessions=[{"started": 0}])
    assert "This run is not finished" in pipeline.report(run).html()


def test_a_run_with_no_solved_board_shows_its_bounds(tmp_path):
    report = pipeline.report(
        solved(tmp_path, runs.classic_boards(5), heuristic="distance", max_nodes=1)
    )
    assert sum(report.as_dict()["lower_bounds"].values()) == 5
    assert report.as_dict()["length"] == {"min": None, "mean": None, "max": None}
    page = report.html()
    assert "How far the proofs got" in page
    assert "Effort against length" not in page
    assert "How far from optimal" not in page
    assert 'id="stepper"' not in page


def test_gaps_are_given_and_the_mean_says_what_it_leaves_out(tmp_path):
    run = solved(tmp_path, runs.classic_boards(4))
    lengths, moves = runs.classic_lengths(4), runs.results(run)["moves"].to_pylist()
    editing.set_columns(
        run,
        status=["solved", "timeout", "node_limit", "timeout"],
        length=[lengths[0], None, None, None],
        moves=[moves[0], None, None, None],
        lower_bound=[lengths[0], lengths[1] - 2, lengths[2] - 8, 10],
        upper_bound=[*lengths[:3], None],
        best_moves=[None, *moves[1:3], None],
    )
    report = pipeline.report(run)
    summary, shown = report.as_dict(), " ".join(str(report).split())
    assert (summary["unproven"], summary["gaps"]) == (3, {"2": 1, "8": 1})
    assert summary["gap"] == {"min": 2, "mean": 5, "max": 8}
    assert f"Mean length, without the 3 unproven {lengths[0]}.00" in shown
    assert "Unproven, with a solution 2 of 3" in shown
    assert f"{lengths[2]} moves (unproven; at least {lengths[2] - 8})" in report.html()


def test_the_shape_of_the_search(tmp_path):
    run = solved(tmp_path, runs.classic_boards(4))
    editing.set_columns(
        run,
        length=[2, 3, 4, 0],
        nodes_generated=[3 + 9, 2 + 4 + 8, 4, 0],
        initial_estimate=[1, 3, 3, 0],
        nodes_by_bound=[[1, 5, 10, 3], [7, 1], [2, 16, 900], []],
    )
    figures = pipeline.report(run).as_dict()["effort"]["flow"]
    assert figures["branching_factor"] == pytest.approx((3 + 2 + 1) / 3)
    assert figures["iteration_growth"] == pytest.approx((2 * 8) ** 0.5)
    assert figures["estimate_share"] == pytest.approx(0.75)


def test_goals_are_kept_apart_and_the_rarest_are_taken_together(tmp_path):
    rare = ["".join(each) + "/*****" for each in sorted(set(permutations("001**")))[:25]]
    goals = ["classic"] * 3 + ["guarini"] * 2 + rare
    boards = [*runs.classic_boards(3), "1*1/***/0*0", "0*0/***/1*1", *rare]
    file = runs.write_boards(tmp_path / "in.parquet", boards, goal=goals)
    pipeline.solve(file, tmp_path / "run", **QUICK)
    report = pipeline.report(tmp_path / "run")
    by_goal = report.as_dict()["by_goal"]
    assert by_goal["classic"]["lengths"] == Counter(map(str, runs.classic_lengths(3)))
    assert by_goal["guarini"]["length"] == {"min": 0, "mean": 8, "max": 16}
    assert (len(by_goal), by_goal["other"]["rows"]) == (21, 7)
    assert re.search(r"guarini +2 +2 +0 to 16 +8.00", str(report))
    assert "Mean length" not in str(report)
    assert "guarini, flow</text>" in report.html()


@pytest.mark.parametrize("boards", [[], [runs.CLASSIC_GOAL]])
@pytest.mark.filterwarnings("error")
def test_the_smallest_runs(tmp_path, boards):
    report = pipeline.report(solved(tmp_path, boards), html=tmp_path / "page.html")
    assert report.as_dict()["lengths"] == ({"0": 1} if boards else {})
    json.dumps(report.as_dict(), allow_nan=False)
    assert "How it was made" in (tmp_path / "page.html").read_text()


def test_a_retry_is_reported_by_heuristic(tmp_path):
    run = solved(tmp_path, runs.classic_boards(20), heuristic="distance", max_nodes=50_000)
    pipeline.retry(run, tmp_path / "again", **QUICK, max_nodes=10**9)
    summary = pipeline.report(tmp_path / "again").as_dict()
    assert set(summary["effort"]) == {"distance", "flow"}
    assert summary["effort"]["distance"]["nodes"]["max"] <= 50_000


def test_a_run_of_the_first_format_is_reported():
    run = runs.ROOT / "tests" / "fixtures" / "run-v1"
    assert pipeline.report(run).as_dict()["lengths"] == runs.manifest(run)["totals"]["lengths"]


def test_a_dataset(knightshift, tmp_path):
    folder = tmp_path / "data set"
    made = pipeline.dataset(folder, goal="guarini", lengths="0..16", per_length=9, in_process=True)
    result = knightshift("report", folder, "--json", "--html", tmp_path / "page.html")
    summary, rows = json.loads(result.stdout), pq.read_table(folder / "data").to_pylist()
    assert (summary["complete"], summary["rows"]) == (True, made.rows)
    assert summary["lengths"] == Counter(str(row["length"]) for row in rows)
    assert summary["tiers"] == Counter(row["tier"] for row in rows)
    assert summary["splits"] == made.splits
    assert summary["hardest"][0]["length"] == 16
    page = (tmp_path / "page.html").read_text()
    for words in "Fewer boards exist", "Optimal solutions against length", 'id="stepper"':
        assert words in page

    shutil.rmtree(folder / "data")
    assert "do not hold the rows" in pipeline.report(folder).html()
    editing.set_manifest(folder, complete=False, totals={})
    assert "not finished" in str(pipeline.report(folder))


def test_a_dataset_of_several_goals(tmp_path):
    goals, folder = ["guarini", "01*/***/*10"], tmp_path / "set"
    pipeline.dataset(folder, goal=goals, lengths="1..6", per_length=30, in_process=True)
    report, rows = pipeline.report(folder), pq.read_table(folder / "data").to_pylist()
    for name, goal in zip(goals, ("0*0/***/1*1", goals[1]), strict=True):
        own = Counter(str(row["length"]) for row in rows if row["goal"] == goal)
        assert report.as_dict()["by_goal"][name]["lengths"] == own
    assert report.as_dict()["goal"] == "mixed"
    assert "Mean length" not in str(report)
    assert "Boards by goal" in report.html()


@pytest.mark.slow
def test_a_benchmark_on_s3(tmp_path):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
    with s3_store("reports") as endpoint:
        summary = pipeline.bench(boards, "s3://reports/b", s3_endpoint=endpoint, **QUICK)
        report = pipeline.report("s3://reports/b", s3_endpoint=endpoint)
    assert report.as_dict() == summary.as_dict()
    assert summary.common_boards == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "does not exist"),
        (["."], "has no manifest.json"),
        (["in.parquet"], "has no manifest.json"),
        (["run", "--html", "run/manifest.json"], "is no HTML file"),
        (["run", "--html", "run"], "is no HTML file"),
        (["run", "--html", "run/results/page.html"], "would break Parquet readers"),
        (["run", "--html", "in.parquet/page.html"], "in.parquet/page.html"),
    ],
)
def test_mistakes(knightshift, run, monkeypatch, arguments, message):
    monkeypatch.chdir(run.parent)
    result = knightshift("report", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    runs.assert_verified(run)


@pytest.mark.parametrize("folder", ["results", "tasks"])
def test_a_damaged_file_is_named(knightshift, run, folder):
    file = next((run / folder).glob("*.parquet"))
    file.write_bytes(file.read_bytes()[:-20])
    result = knightshift("report", run)
    assert (result.exit_code, str(run / folder) in result.stderr) == (2, True), result.stderr


def test_the_timeline_of_a_large_cluster_stays_small():
    started = np.arange(30_000) // 100 * 15.0
    columns = {"started": started, "ended": started + 14, "worker": np.arange(30_000) % 100}
    columns["outcome"] = ["done"] * 29_999 + ["killed"]
    tasks = pa.table(
        {f.name: columns.get(f.name, pa.nulls(30_000, f.type)) for f in TASK_SCHEMA}, TASK_SCHEMA
    )
    svg = drawing.svg(charts.timeline_chart([SessionWork(tasks, 100, 4_500)] * 2), width=10)
    assert len(svg) < 300_000
    for words in "first 64 of 100", "minutes", "resumed":
        assert words in svg
