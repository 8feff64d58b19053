import json
import os
import time

import pytest

import pipeline
from tests.support import editing, runs


def test_a_live_run_is_told_from_a_killed_one(knightshift, start, tmp_path):
    boards, run = (
        runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(50)),
        tmp_path / "r",
    )
    endless = "--heuristic", "misplaced", "--memory", 0, "--timeout", 0, "--in-process"
    command = start("solve", boards, "-o", run, *endless)
    command.wait_for((run / "manifest.json").exists, "manifest")
    assert json.loads(knightshift("report", run, "--json").stdout)["progress"]["running"]
    assert "A process is at work on it" in pipeline.report(run).html()

    command.kill_family()
    files = sorted(run.rglob("*"))
    assert not pipeline.report(run).as_dict()["progress"]["running"]
    assert "No process holds it" in pipeline.report(run).html()
    assert sorted(run.rglob("*")) == files


def test_the_rate_is_that_of_the_latest_session(tmp_path):
    boards, run = (
        runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(30)),
        tmp_path / "r",
    )
    pipeline.solve(boards, run, heuristic="flow", memory=1, in_process=True)
    assert pipeline.report(run).as_dict()["progress"] is None
    editing.set_columns(run, cut_at=[10, 12, 18])
    now = int(time.time())
    for part, age in zip(runs.part_files(run), (90_000, 1000, 988, 964), strict=True):
        os.utime(part, (now - age, now - age))
    editing.set_session(run, started=now - 1100)
    editing.set_manifest(run, complete=False, totals={}, rows=330)

    report = pipeline.report(run)
    progress = report.as_dict()["progress"]
    assert (progress["boards_per_second"], progress["seconds_left"]) == pytest.approx((0.5, 600))
    assert 964 <= progress["seconds_since_result"] <= time.time() - now + 964
    assert "Time left, once resumed about 10 min" in " ".join(str(report).split())
