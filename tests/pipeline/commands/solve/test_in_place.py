"""`retry` without -o."""

import json
import shlex
import shutil
import signal
import time

import pytest

import pipeline
from pipeline import UsageError
from pipeline.commands.solve.checkpoints import PartCheckpoints
from pipeline.errors import OutOfTime
from pipeline.execution.job import FrameSource
from pipeline.execution.runtime import Runtime
from tests.support import runs

COUNT = 30
FLOW = {"in_process": True, "heuristic": "flow", "memory": 1}
LENGTHS = [*runs.classic_lengths(COUNT - 1), None]


@pytest.fixture
def boards(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 7)
    texts = [*runs.classic_boards(COUNT - 1), "bad"]
    return runs.write_boards(tmp_path / "in.parquet", texts, note=list(map(str, range(COUNT))))


@pytest.fixture
def run(tmp_path, boards):
    pipeline.solve(boards, tmp_path / "run", max_nodes=60, **FLOW)
    return tmp_path / "run"


def assert_all_answered(run):
    table = runs.results(run)
    assert table["length"].to_pylist() == LENGTHS
    assert table["note"].to_pylist() == list(map(str, range(COUNT)))
    runs.assert_verified(run, optimal=True)


def test_it_adds_the_new_search_to_the_open_rows_and_leaves_the_rest(tmp_path, run, boards):
    before, names = runs.results(run).to_pylist(), runs.part_files(run)
    pipeline.retry(run, tmp_path / "new", **FLOW)
    summary = pipeline.retry(run, **FLOW)

    searched = [row for row in before if row["status"] == "node_limit"]
    assert 5 < len(searched) == summary.rows_now < COUNT - 1
    alone, after = (runs.results(each).to_pylist() for each in (tmp_path / "new", run))
    for old, new, now in zip(before, alone, after, strict=True):
        if old not in searched:
            assert now == old
            continue
        for name in "nodes_expanded", "nodes_generated":
            assert now[name] == old[name] + new[name]
        assert (now["start_bound"], now["moves"]) == (old["start_bound"], new["moves"])
        assert now["seconds"] > old["seconds"]
        assert sum(now["nodes_by_bound"]) == now["nodes_expanded"]
        assert sum(now["nodes_by_bound"][:-1]) == now["nodes_before_last"]
        assert len(now["nodes_by_bound"]) == now["iterations"]
    assert runs.part_files(run) == names
    assert_all_answered(run)

    finished = runs.snapshot(run)
    assert pipeline.retry(run, **FLOW).rows_now == 0
    assert runs.snapshot(run) == finished


@pytest.mark.parametrize("options", [{}, {"time_limit": 60, "heuristic": "flow", "memory": 1}])
def test_it_lifts_the_limits_and_completes_an_interrupted_run(tmp_path, boards, options):
    pipeline.solve(boards, run := tmp_path / "run", max_length=22, **FLOW)
    runs.part_files(run)[1].unlink()
    pipeline.retry(run, in_process=True, **options)
    assert_all_answered(run)


def test_a_stop_half_way_keeps_what_is_done_and_only_a_retry_goes_on(run, boards, monkeypatch):
    def replace_and_stop(parts, rows):
        replace(parts, rows[:3])
        raise KeyboardInterrupt

    replace, solved = PartCheckpoints.replace, runs.manifest(run)["totals"]["statuses"]["solved"]
    with monkeypatch.context() as patch:
        patch.setattr(PartCheckpoints, "replace", replace_and_stop)
        with pytest.raises(KeyboardInterrupt):
            pipeline.retry(run, **FLOW)
    assert not (run / "results" / "_SUCCESS").exists()
    assert runs.results(run)["status"].to_pylist().count("solved") == solved + 3
    with pytest.raises(UsageError, match="retry in place is not finished"):
        pipeline.solve(boards, run, **FLOW)
    assert pipeline.retry(run, **FLOW).rows_now == COUNT - 1 - solved - 3
    assert_all_answered(run)
    assert pipeline.solve(boards, run, **FLOW).rows_now == 0


def test_a_stopped_retry_goes_on_past_the_rows_that_stayed_open(run, monkeypatch):
    """Were they searched again, a retry that is always stopped would never reach the others."""

    def stopped_after_three(runtime, work, job, source, take, **options):
        relay(runtime, work, job, FrameSource(source.table[:3]), take, **options)
        return max(source.rows - 3, 0)

    def nodes():
        return runs.results(run)["nodes_expanded"].to_pylist()

    relay, before = Runtime.relay, nodes()
    statuses = runs.results(run)["status"].to_pylist()
    opened = [row for row, status in enumerate(statuses) if status == "node_limit"]
    monkeypatch.setattr(Runtime, "relay", stopped_after_three)
    for _ in range((len(opened) - 1) // 3):
        with pytest.raises(OutOfTime):
            pipeline.retry(run, max_nodes=1, **FLOW)
    pipeline.retry(run, max_nodes=1, **FLOW)
    assert [nodes()[row] - before[row] for row in opened] == [1] * len(opened)

    for max_nodes in 1, 2:  # under other settings, it begins again
        with pytest.raises(OutOfTime):
            pipeline.retry(run, max_nodes=max_nodes, **FLOW)
    assert [nodes()[row] - before[row] for row in opened[:4]] == [4, 4, 4, 1]


def test_a_killed_retry_loses_no_row(start, tmp_path):
    reference = runs.reference("classic_random")
    boards = runs.write_boards(tmp_path / "in.parquet", [row["board"] for row in reference] * 20)
    pipeline.solve(boards, run := tmp_path / "run", max_nodes=1, **FLOW)
    [part, *_] = runs.part_files(run)
    written = part.stat().st_mtime_ns
    retry = start("retry", run, "--heuristic", "flow", "--memory", 1, "--workers", 2)
    while part.stat().st_mtime_ns == written:
        assert retry.process.poll() is None
        time.sleep(0.01)
    retry.process.send_signal(signal.SIGKILL)
    retry.finish()

    statuses = runs.results(run)["status"].to_pylist()
    assert len(statuses) == 20 * len(reference) > statuses.count("solved") > 0
    summary = pipeline.retry(run, in_process=True)
    assert summary.rows_now == statuses.count("node_limit")
    assert runs.results(run)["length"].to_pylist() == 20 * runs.classic_lengths(len(reference))
    runs.assert_verified(run)


def test_the_summary_gives_the_command_that_goes_on(knightshift, tmp_path, boards):
    run = tmp_path / "a run"
    flags = "--heuristic", "flow", "--memory", 1, "--in-process", "--max-length", 40
    printed = knightshift("solve", boards, "-o", run, "--max-nodes", 60, *flags).stdout
    command = printed.partition("To go on")[2].strip()
    assert "--max-nodes 240" in command
    while command:
        summary = json.loads(knightshift(*shlex.split(command)[1:], "--json").stdout)
        command = summary["retry_command"]
    settings = runs.manifest(run)["settings"]
    assert (settings["heuristic"], settings["max_length"], settings["memory"]) == ("flow", 40, 1)
    assert_all_answered(run)


def test_the_report_lists_every_open_board(run, monkeypatch):
    rows = [row for row in runs.results(run).to_pylist() if row["status"] == "node_limit"]
    report = pipeline.report(run)
    listed = report.as_dict()["open"]
    assert len(rows) > 10
    assert listed == [{name: row[name] for name in listed[0]} for row in rows]
    assert {"lower_bound", "upper_bound", "seconds"} <= listed[0].keys()
    assert all(row["board"] in str(report) for row in rows)
    monkeypatch.setattr("pipeline.commands.report.run._MOST_OPEN_IN_TERMINAL", 4)
    assert f"and {len(rows) - 4} more" in str(pipeline.report(run))


def test_a_refusal_leaves_the_run_as_it_was(run):
    before = runs.snapshot(run)
    for options, cause in [
        ({"overwrite": True}, "nothing is erased"),
        ({"goal": "guarini"}, "a retry cannot change"),
        ({"memory": 10**9}, "this machine has"),
    ]:
        with pytest.raises(UsageError, match=cause):
            pipeline.retry(run, **FLOW | options)
    assert runs.snapshot(run) == before


def test_a_run_of_the_first_format_needs_a_new_folder(tmp_path):
    run = shutil.copytree(runs.ROOT / "tests" / "fixtures" / "run-v1", tmp_path / "run")
    before = runs.snapshot(run)
    with pytest.raises(UsageError, match=r"earlier format.*give -o NEW"):
        pipeline.retry(run, in_process=True)
    assert runs.snapshot(run) == before


def test_a_run_of_the_second_format_goes_on_in_place(tmp_path):
    run = shutil.copytree(runs.ROOT / "tests" / "fixtures" / "mixed-run-v2", tmp_path / "run")
    before = runs.results(run)
    summary = pipeline.retry(run, certify=True, timeout=0.5, in_process=True)
    assert summary.certified > 0
    assert runs.results(run).schema == before.schema
    runs.assert_verified(run)


def test_it_mends_a_finished_run_that_has_lost_a_part(run):
    pipeline.retry(run, **FLOW)
    runs.part_files(run)[0].unlink()
    assert pipeline.retry(run, max_length=5, **FLOW).statuses["too_long"] == 7
    runs.assert_verified(run)
