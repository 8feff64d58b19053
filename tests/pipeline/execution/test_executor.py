"""The executor on one real, private Ray."""

import os
from collections import Counter

import pyarrow as pa
import pytest
import ray

from pipeline import KnightshiftError
from pipeline.execution.job import Numbers, Output
from pipeline.execution.pools import Loss
from pipeline.execution.ray.pool import RayPool
from pipeline.execution.runtime import Runtime
from pipeline.settings.execution import ExecutionSettings
from tests.support import jobs, runs
from tests.support.jobs import Count, fill

QUICK = {"heuristic": "flow", "memory": 1}


@pytest.fixture(scope="module")
def runtime():
    with Runtime(ExecutionSettings(workers=2)) as runtime:
        yield runtime


def counted_rows(run):
    return runs.results(run)["row"].to_pylist()


def test_slow_rows_are_shared_by_all_workers_in_few_parts(runtime, tmp_path):
    totals = fill(runtime, tmp_path, Count(seconds=0.02), 200, all_workers_first=True)

    assert counted_rows(tmp_path) == list(range(200))
    assert totals == {"sum": sum(range(200))}
    shares = Counter()
    for task in runs.tasks(tmp_path):
        shares[task["worker"]] += task["rows"]
        assert task["submitted"] <= task["started"] <= task["ended"]
    assert len(shares) == 2
    assert min(shares.values()) > 40
    assert len(runs.part_files(tmp_path)) < 40
    [session] = runs.manifest(tmp_path)["sessions"]
    assert (session["mode"], session["workers"], session["nodes"]) == ("local", 2, 1)


@pytest.mark.parametrize("crashes", [False, True])
def test_a_task_of_quick_rows_writes_many_parts(runtime, tmp_path, monkeypatch, crashes):
    trap = jobs.once(tmp_path / "marker", jobs.crash if crashes else int)

    class Quick(Count):
        max_rows = 10

        def work(self, rows, first, start_until):
            if 555 in rows:
                trap()
            yield Output(len(rows), pa.table({"row": rows}, schema=self.schema))

    monkeypatch.setattr("pipeline.execution.planner.TASKS_A_SECOND", 1)  # as on a wide cluster
    assert fill(runtime, run := tmp_path / "run", Quick(), 2000) == {"sum": sum(range(2000))}
    assert counted_rows(run) == list(range(2000))
    assert len(runs.part_files(run)) >= 200 > 4 * len(runs.tasks(run))


def test_a_job_may_ask_for_fewer_workers_than_its_ray_has(runtime, tmp_path):
    fill(runtime, tmp_path, Count(seconds=0.01), 50, workers=1)
    assert runs.manifest(tmp_path)["sessions"][0]["workers"] == 1


def test_rows_around_a_slow_one_do_not_wait_for_it(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.planner.LONGEST_HOLD", 0.2)
    # Row 3 ends only once the rows before it are published, and row 4 needs another worker.
    waits = {3: f"{tmp_path}/results/part-*-{3:012}.parquet"}
    fill(runtime, tmp_path, Count(waits=waits), 40)

    assert counted_rows(tmp_path) == list(range(40))
    assert any(task["first_row"] == 4 for task in runs.tasks(tmp_path))


def test_warm_up_does_not_count_against_the_task_timeout(runtime, tmp_path):
    fill(runtime, tmp_path, Count(warm_up=2.5), 2, task_timeout=2)
    assert {task["outcome"] for task in runs.tasks(tmp_path)} == {"done"}
    assert runs.manifest(tmp_path)["sessions"][0]["warm_up_seconds"] >= 2.5


def test_a_stuck_task_is_killed_and_only_its_stuck_board_times_out(runtime, tmp_path):
    boards = runs.write_boards(
        tmp_path / "in.parquet", runs.classic_boards(8), tag=list("abcdefgh")
    )
    run = tmp_path / "run"
    jobs.solve_with_trap(runtime, boards, run, 1, jobs.hang, task_timeout=2, **QUICK)

    rows = runs.results(run).to_pylist()
    stuck = rows.pop(1)
    assert [row["status"] for row in rows] == ["solved"] * 7
    assert (stuck["status"], stuck["lower_bound"], stuck["tag"]) == ("timeout", 0, "b")
    assert stuck["nodes_expanded"] is stuck["seconds"] is stuck["message"] is None
    killed = [(t["first_row"], t["end_row"]) for t in runs.tasks(run) if t["outcome"] == "killed"]
    assert killed[0] == (0, 2)
    assert killed[-1] == (1, 2)
    runs.assert_verified(run)


def test_a_board_that_keeps_killing_its_worker_is_one_error_row(runtime, tmp_path, knightshift):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(8))
    run = tmp_path / "run"
    jobs.solve_with_trap(runtime, boards, run, 1, jobs.crash, **QUICK)

    table = runs.results(run)
    assert table["status"].to_pylist() == ["solved", "error", *["solved"] * 6]
    assert "crashed 3 times" in table["message"][1].as_py()
    runs.assert_verified(run)

    again = knightshift("solve", boards, "-o", run, "--heuristic", "flow", "--memory", 1)
    assert again.exit_code == 1
    assert "knightshift retry" in again.stderr
    assert knightshift("retry", run, "-o", tmp_path / "new", "--in-process").exit_code == 0
    assert runs.results(tmp_path / "new")["length"].to_pylist() == runs.classic_lengths(8)


def test_a_worker_that_dies_once_costs_only_a_retry(runtime, tmp_path):
    crash_once = jobs.once(tmp_path / "crashed", jobs.crash)
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(20))
    jobs.solve_with_trap(runtime, boards, tmp_path / "run", 7, crash_once, **QUICK)

    assert runs.results(tmp_path / "run")["length"].to_pylist() == runs.classic_lengths(20)
    assert Counter(task["outcome"] for task in runs.tasks(tmp_path / "run"))["crashed"] == 1
    runs.assert_verified(tmp_path / "run")


def test_a_task_given_up_for_dead_that_finishes_adds_no_rows(runtime, tmp_path, monkeypatch):
    class Unreliable(RayPool):
        """Says that the first task's node is lost, while the task runs on and reports."""

        def submit(self, task, nodes):
            super().submit(task, nodes)
            if task.attempt == 0:
                self._events.put((0, Loss("node_lost", "no heartbeat")))

    def note_the_start():
        with open(tmp_path / "starts", "a") as file:
            file.write("x")

    monkeypatch.setattr("pipeline.execution.ray.pool.RayPool", Unreliable)
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(400))
    jobs.solve_with_trap(runtime, boards, tmp_path / "run", 0, note_the_start, **QUICK)

    assert (tmp_path / "starts").read_text() == "xx"
    assert counted_rows(tmp_path / "run") == list(range(400))
    runs.assert_verified(tmp_path / "run")


def test_a_task_that_is_sent_to_a_node_that_has_gone_is_tried_again(runtime, tmp_path, monkeypatch):
    class Outdated(RayPool):
        def submit(self, task, nodes):
            super().submit(task, [ray.NodeID.from_random().hex()] if task.attempt == 0 else nodes)

    monkeypatch.setattr("pipeline.execution.ray.pool.RayPool", Outdated)
    assert fill(runtime, tmp_path, Count(), 1) == {"sum": 0}
    assert runs.tasks(tmp_path)[0]["outcome"] == "node_lost"


def test_a_job_may_write_fewer_rows_than_it_reads(runtime, tmp_path):
    class Tens(Count):
        def work(self, rows, first, start_until):
            kept = [row for row in rows if row % 10 == 0]
            yield Output(len(rows), pa.table({"row": kept}, schema=self.schema))

    fill(runtime, tmp_path, Tens(), 35)
    assert counted_rows(tmp_path) == [0, 10, 20, 30]


def test_rows_are_collected_without_a_folder_even_if_a_slice_gives_only_its_first(runtime):
    class Wide(Numbers):
        def slice(self, first, end):
            return Wide(min(end - first, 7), first)

        def read(self):
            return pa.table({"row": super().read()})

    class Copy(Count):
        def work(self, rows, first, start_until):
            yield Output(len(rows), rows)

    assert runtime.collect(Copy(), Wide(50))["row"].to_pylist() == list(range(50))
    assert runtime.collect(Copy(), Wide(0)).equals(Copy.schema.empty_table())


def test_a_fault_in_the_job_stops_the_run_with_its_message(runtime, tmp_path):
    class Broken(Count):
        def work(self, rows, first, start_until):
            raise ZeroDivisionError("in the job")

    with pytest.raises(KnightshiftError, match="ZeroDivisionError: in the job"):
        fill(runtime, tmp_path, Broken(), 1)
    assert runs.manifest(tmp_path)["sessions"][0]["outcome"] == "failed"
    assert not os.listdir(tmp_path / "results")
