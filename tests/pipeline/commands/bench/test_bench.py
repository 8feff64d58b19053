import json
import shutil

import pyarrow.parquet as pq
import pytest

import pipeline
from benchmarks.readme_plot import effort_plot
from pipeline import KnightshiftError, UsageError
from pipeline.measures.benchmark.cases import BenchSettings
from pipeline.store.goals import Goals
from solver.board.puzzle import Puzzle
from tests.support import editing, runs

pytestmark = pytest.mark.slow

EASY = [row for row in runs.reference("classic_by_length") if row["true_length"] == "6"][:4]
QUICK = {"heuristic": ["flow", "misplaced"], "memory": 1, "in_process": True}
FLOW, MISPLACED = "flow-m1-all-r1", "misplaced-m1-r1"

CLASSIC = Goals(Puzzle.from_goal("classic"))


@pytest.fixture
def boards(tmp_path):
    return runs.write_boards(tmp_path / "in.parquet", [row["board"] for row in EASY])


@pytest.fixture
def done(boards, tmp_path):
    pipeline.bench(boards, tmp_path / "bench", **QUICK)
    return tmp_path / "bench"


def by_case(cases):
    return {case["cell"]: case for case in cases}


def picked(row, expected):
    return {name: row[name] for name in expected}


def test_each_case_is_a_run_with_a_row_in_the_summary(knightshift, boards, tmp_path):
    result = knightshift(
        *("bench", boards, "-o", tmp_path / "b", "--in-process", "--json"),
        *("--memory", 0, "--memory", 1, "--repeat", 2, "--html", tmp_path / "b" / "page.html"),
    )
    assert result.exit_code == 0, result.stderr
    summary = json.loads(result.stdout)
    assert summary["cells"] == pq.read_table(tmp_path / "b" / "summary.parquet").to_pylist()
    assert [side["side"] for side in summary["sides"]] == ["flow, 0 MiB", "flow, 1 MiB"]
    assert len(summary["cells"]) == 4
    for case in summary["cells"]:
        run = tmp_path / "b" / "cells" / case["cell"]
        runs.assert_verified(run)
        assert runs.manifest(run)["settings"]["memory"] == case["memory"]
        assert case["nodes_max"] == max(runs.results(run)["nodes_expanded"].to_pylist())
        assert "CPUs" in case["hardware"]
        assert "numba" in case["versions"]
        assert not case["interrupted"]
    assert "Boards solved against time" in (tmp_path / "b" / "page.html").read_text()


def test_means_cover_only_the_boards_that_every_case_solved(boards, done):
    editing.set_columns(
        done / "cells" / FLOW,
        cut_at=[1],
        nodes_expanded=[2, 8, 1000, 5000],
        seconds=[0.1, 0.4, 9.0, 9.0],
    )
    editing.set_columns(
        done / "cells" / MISPLACED,
        cut_at=[3],
        status=["solved", "solved", "timeout", "node_limit"],
        length=[6, 6, None, None],
        lower_bound=[6, 6, 6, 4],
        upper_bound=[6, 6, 8, 10],
        nodes_expanded=[100, 900, 7, None],
    )
    editing.set_session(done / "cells" / FLOW, work_seconds=2.0)
    summary = pipeline.bench(boards, done, **QUICK)
    flow = {
        "coverage": 1,
        "common_boards": 2,
        "nodes_geomean": 4,
        "nodes_median": 5,
        "nodes_p95": 7.7,
        "nodes_max": 8,
        "seconds_geomean": 0.2,
        "boards_per_second": 2,
        "nodes_per_second": 3005,
    }
    misplaced = {"coverage": 0.5, "nodes_geomean": 300, "nodes_expanded": 1007}
    misplaced |= {"unproven_with_solution": 2, "gap_mean": 4, "gap_max": 6}
    for name, expected in (FLOW, flow), (MISPLACED, misplaced):
        assert picked(by_case(summary.cells)[name], expected) == pytest.approx(expected)
    assert pipeline.report(done).as_dict() == summary.as_dict()


def test_speedup_is_between_medians_and_passes_over_flagged_repeats(boards, tmp_path):
    folder = tmp_path / "b"
    pipeline.bench(boards, folder, memory=1, workers=1, in_process=True)
    seconds = {2: [12, 10, 50], 4: [6, 1, 8], 16: [3, 3, 3]}
    for workers, repeats in seconds.items():
        for repeat, taken in enumerate(repeats, 1):
            case = folder / "cells" / f"flow-m1-all-w{workers}-r{repeat}"
            shutil.copytree(folder / "cells" / "flow-m1-all-w1-r1", case)
            rows = 1 if taken == 1 else len(EASY)  # as if resumed for its last row
            editing.set_session(case, work_seconds=taken, workers=min(workers, 10), rows=rows)
            editing.set_columns(case, seconds=[0.3 if workers == 4 else 0.2] * len(EASY))
    settings = runs.manifest(folder)["settings"] | {"workers": [16, 2, 4], "repeat": 3}
    editing.set_manifest(folder, settings=settings)

    report = pipeline.report(folder)
    names = "workers", "repeats", "speedup", "efficiency", "flagged"
    assert [tuple(row[name] for name in names) for row in report.as_dict()["scaling"]] == [
        (2, 3, 1, 1, False),
        (4, 2, pytest.approx(12 / 7), pytest.approx(6 / 7), False),
        (16, 3, 4, pytest.approx(0.8), True),
    ]
    assert "w4-r2 (interrupted)" in " ".join(str(report).split())
    assert "(10 of 16 workers)" in " ".join(str(report).split())
    assert "took 1.50× as long with 4 workers" in " ".join(str(report).split())
    assert ">ideal<" in report.html()


@pytest.mark.parametrize(
    ("status", "length", "bound", "best", "claim"),
    [
        ("solved", 8, 8, 8, "length 8"),
        ("solved", 4, 4, 4, "length 4"),
        ("timeout", None, 8, None, "timeout, at least 8 moves"),
        ("node_limit", None, 2, 4, "node_limit, at least 2 moves, at most 4 moves"),
        ("unsolvable", None, None, None, "unsolvable"),
    ],
)
def test_a_disagreement_fails_and_names_the_board(
    knightshift, boards, done, status, length, bound, best, claim
):
    editing.set_columns(
        done / "cells" / MISPLACED,
        cut_at=[1],
        status=["solved", "solved", status, "solved"],
        length=[6, 6, length, 6],
        lower_bound=[6, 6, bound, 6],
        upper_bound=[6, 6, best, 6],
    )
    flags = "--heuristic", "flow", "--heuristic", "misplaced", "--memory", 1, "--in-process"
    result = knightshift("bench", boards, "-o", done, *flags)
    assert result.exit_code == 1
    for words in f"row 2, {EASY[2]['board']}", f"{FLOW}: length 6", f"{MISPLACED}: {claim}":
        assert words in result.stderr
    assert "To resume" not in result.stderr
    assert not (done / "summary.parquet").exists()
    with pytest.raises(KnightshiftError, match="disagree"):
        pipeline.report(done)


def test_an_interrupted_benchmark_is_reported_and_resumed(boards, done):
    untouched = runs.manifest(done / "cells" / FLOW)
    editing.set_columns(done / "cells" / MISPLACED, cut_at=[2])
    runs.part_files(done / "cells" / MISPLACED)[1].unlink()
    halfway = pipeline.report(done)
    assert list(by_case(halfway.as_dict()["cells"])) == [FLOW]
    assert "not finished" in str(halfway)

    summary = pipeline.bench(boards, done, **QUICK)
    assert summary.complete
    assert [case["interrupted"] for case in summary.cells] == [False, True]
    assert runs.manifest(done / "cells" / FLOW) == untouched


def test_a_case_whose_time_was_not_recorded_has_no_speed(boards, done):
    shutil.rmtree(done / "cells" / FLOW / "tasks")
    case = by_case(pipeline.bench(boards, done, **QUICK).cells)[FLOW]
    assert case["work_seconds"] is case["boards_per_second"] is case["speedup"] is None
    assert "Throughput" in pipeline.report(done).html()


def test_a_benchmark_may_gain_cases_but_not_lose_any_or_change_limits(boards, done):
    assert len(pipeline.bench(boards, done, **QUICK, repeat=2).cells) == 4
    with pytest.raises(UsageError, match="leave out its case flow-m1-all-r2"):
        pipeline.bench(boards, done, **QUICK)
    with pytest.raises(UsageError, match="--max-nodes was not set"):
        pipeline.bench(boards, done, **QUICK, repeat=2, max_nodes=5)
    assert len(pq.read_table(done / "summary.parquet")) == 4
    pipeline.bench(boards, done, **QUICK, overwrite=True)
    assert sorted(case.name for case in (done / "cells").iterdir()) == [FLOW, MISPLACED]


def test_with_no_board_in_common_there_is_coverage_but_no_mean(boards, tmp_path):
    summary = pipeline.bench(boards, tmp_path / "b", **QUICK, max_length=1)
    assert [(side["coverage"], side["nodes_geomean"]) for side in summary.sides] == [(0, None)] * 2
    assert "No board was solved in every case" in pipeline.report(tmp_path / "b").html()


def test_cases_run_in_shuffled_rounds():
    grid = BenchSettings(heuristic=("flow", "distance", "misplaced"), workers=(1, 2, 4), repeat=2)
    schedule = grid.schedule(CLASSIC)
    assert sorted(schedule) == sorted(grid.cases(CLASSIC))
    assert [case.repeat for case in schedule] == [1] * 9 + [2] * 9
    assert [case[:2] for case in schedule[:9]] != [case[:2] for case in schedule[9:]]
    assert schedule == grid.schedule(CLASSIC)


def test_no_case_is_planned_twice():
    grid = BenchSettings(heuristic=("auto", "exact", "flow", "flow"), memory=(0, 1), workers=(1, 1))
    names = [case.name for case in grid.cases(CLASSIC)]
    assert names == ["exact-w1-r1", "flow-m0-all-w1-r1", "flow-m1-all-w1-r1"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--workers", 2], "--in-process has one worker"),
        (["--memory", 1, "--memory", 10**9], "but this machine has"),
        (["--heuristic", "flow", "--heuristic", "no_such_module:f"], "no_such_module"),
        (["--heuristic", "flwo"], "flwo"),
        (["--repeat", 0], "--repeat must be at least 1"),
        (["--html", "in.parquet"], "is no HTML file"),
        (["--config", "empty.toml"], "--heuristic needs at least one value"),
    ],
)
def test_mistakes_are_refused_before_any_work(knightshift, boards, monkeypatch, flags, message):
    monkeypatch.chdir(boards.parent)
    (boards.parent / "empty.toml").write_text("heuristic = []")
    result = knightshift("bench", boards, "-o", "b", "--in-process", *flags)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not (boards.parent / "b").exists()


def test_no_boards_and_no_room_for_the_table_are_refused(tmp_path):
    with pytest.raises(UsageError, match="no boards"):
        pipeline.bench(runs.write_boards(tmp_path / "none.parquet", []), tmp_path / "b")
    large = runs.write_boards(tmp_path / "7.parquet", [Puzzle.from_goal("7x7").goal])
    with pytest.raises(UsageError, match="table"):
        pipeline.bench(large, tmp_path / "b", goal="7x7", heuristic=["flow", "exact"])
    assert not (tmp_path / "b").exists()


def test_the_heuristics_config(boards, tmp_path):
    config = runs.ROOT / "configs" / "bench-heuristics.toml"
    summary = pipeline.bench(boards, tmp_path / "b", config=config, memory=1, in_process=True)
    nodes = {side["side"]: side["nodes_geomean"] for side in summary.sides}
    assert list(nodes) == ["flow, pruning all", "flow, pruning none", "distance", "misplaced"]
    assert summary.common_boards == len(EASY)
    assert nodes["flow, pruning all"] <= nodes["misplaced"]
    assert ">flow, pruning none<" in effort_plot(tmp_path / "b")


def test_a_finished_benchmark_of_an_older_version_is_left_as_it_is(knightshift, tmp_path):
    fixtures = runs.ROOT / "tests" / "fixtures"
    folder = shutil.copytree(fixtures / "benchmark-v1", tmp_path / "b")
    command = "bench", fixtures / "boards-v1", "-o", folder, "--in-process"
    command += "--heuristic", "misplaced", "--heuristic", "distance"

    def files():
        return {f: (f.read_bytes(), f.stat().st_mtime_ns) for f in folder.rglob("*") if f.is_file()}

    before = files()
    same = knightshift(*command, "--json")
    assert same.exit_code == 0, same.stderr
    stored = pq.read_table(folder / "summary.parquet")
    cases = [picked(case, stored.schema.names) for case in json.loads(same.stdout)["cells"]]
    assert cases == stored.to_pylist()
    more = knightshift(*command, "--repeat", 2)
    assert (more.exit_code, "search_version was" in more.stderr) == (2, True), more.stderr
    assert files() == before


def test_the_page_plots_side_against_side_and_says_what_flow_counts(done):
    figures = pipeline.report(done).html().split("<figure")[1:]
    plot = next(each for each in figures if "Nodes, board by board" in each)
    for words in "Nodes: flow<", "Nodes: misplaced<", "plans that it examines":
        assert words in plot
    assert any("Estimates against length" in each for each in figures)


def test_sides_are_compared_within_each_goal(knightshift, tmp_path):
    goals = ["classic", "guarini", "guarini", "1*1/***/0*0", "no goal"]
    texts = [EASY[0]["board"], "1*1/***/0*0", "0*0/***/1*1", "0*0/***/1*1", "0*0/***/1*1"]
    boards = runs.write_boards(tmp_path / "in.parquet", texts, target=goals)
    flags = "--heuristic", "auto", "--heuristic", "misplaced", "--memory", 1, "--in-process"
    command = "bench", boards, "-o", tmp_path / "b", "--goal-column", "target", *flags, "--json"
    summary = json.loads(knightshift(*command).stdout)
    assert (summary["goal"], summary["common_boards"]) == ("mixed", 4)
    solved = {"guarini": 2, "classic": 1, "1*1/***/0*0": 1, "other": 0}
    assert {(each["goal"], each["side"]): each["solved"] for each in summary["by_goal"]} == {
        (goal, side): count for goal, count in solved.items() for side in ("auto", "misplaced")
    }
    case = runs.results(tmp_path / "b" / "cells" / MISPLACED)
    assert case["length"].to_pylist() == [6, 16, 0, 16, None]
    classic = {each["side"]: each for each in summary["by_goal"] if each["goal"] == "classic"}
    assert classic["misplaced"]["nodes_max"] == case["nodes_expanded"][0].as_py()
    assert json.loads(knightshift(*command).stdout) == summary
    assert "Nodes expanded against length: guarini" in pipeline.report(tmp_path / "b").html()
