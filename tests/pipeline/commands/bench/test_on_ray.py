import json
import sys

import pytest
from ray.cluster_utils import Cluster

from benchmarks.driver_load import Measurement, project
from pipeline.execution.ray.head import loopback_only
from pipeline.execution.tasks import REPORTS_A_SECOND
from pipeline.measures.benchmark.measuring import describe, this_machine
from tests.support import runs


def cases_of(command):
    done = command.finish()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cells"]


def test_the_scaling_config(start, tmp_path):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(40))
    config = runs.ROOT / "configs" / "bench-scaling.toml"
    flags = "--config", config, "--memory", 8, "--json"
    cases = cases_of(start("bench", boards, "-o", tmp_path / "b", *flags))
    assert [case["workers"] for case in cases] == [1, 1, 1, 2, 2, 2]
    assert {(case["mode"], case["coverage"]) for case in cases} == {("local", 1)}
    assert len({case["nodes_expanded"] for case in cases}) == 1
    assert sum(case["startup_seconds"] > 0 for case in cases) == 1  # one Ray serves them all
    for case in cases:
        assert 1 <= case["workers_used"] <= case["workers"]
        shares = [value for name, value in case.items() if name.startswith("share_")]
        assert sum(shares) == pytest.approx(1)


def test_a_case_that_lacks_workers_on_a_cluster_is_flagged(start, tmp_path, monkeypatch):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(10))
    monkeypatch.setenv("RAY_AUTH_TOKEN", "for-this-test")
    node = {"num_cpus": 1, "object_store_memory": 200 * 2**20, "include_dashboard": False}
    with loopback_only():
        cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            flags = "--workers", 1, "--workers", 2, "--wait-for-workers", 1, "--memory", 8, "--json"
            place = "-o", tmp_path / "b", "--address", cluster.address
            cases = cases_of(start("bench", boards, *place, *flags))
        finally:
            cluster.shutdown()
    assert [(c["workers_used"], c["fewer_workers"]) for c in cases] == [(1, False), (1, True)]
    assert {(case["mode"], case["node_count"]) for case in cases} == {("cluster", 1)}
    assert {case["hardware"] for case in cases} == {describe(this_machine())}


def test_the_drivers_load_is_measured(start):
    program = sys.executable, "-m", "benchmarks.driver_load"
    flags = "--workers", 2, "--seconds", 0.1, "--json"
    done = start(*flags, program=program, cwd=runs.ROOT).finish()
    assert done.returncode == 0, done.stderr
    load = json.loads(done.stdout)
    assert [trial["tasks"] for trial in load["trials"]] == [8, 10, 20, 20]
    for trial in load["trials"]:
        assert 0 < trial["gap_median"] <= trial["gap_p95"]
        assert trial["driver_cpu_seconds"] > 0


def test_the_projection_is_limited_by_gaps_or_by_the_drivers_rate():
    def trial(rate, gap):
        return Measurement(0, 64, 1000, rate + REPORTS_A_SECOND, 0.001, gap, gap, gap)

    by_gaps = project(10, [trial(500, 9), trial(99, 0), trial(100, 2.5)])
    assert (by_gaps.use, by_gaps.most_cores) == (pytest.approx(0.8), 5000)
    by_rate = project(10, [trial(10, 0), trial(45, 0)])
    assert (by_rate.use, by_rate.most_cores) == (pytest.approx(0.45), 450)
