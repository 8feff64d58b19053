"""--address, on a real Ray of several nodes on loopback."""

import os
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import psutil
import pytest
import ray
from ray._raylet import GcsClient
from ray.autoscaler.v2.sdk import get_cluster_resource_state
from ray.cluster_utils import Cluster

from pipeline.errors import ShortOfMemory
from pipeline.execution import planner, pools
from pipeline.execution.ray.head import loopback_only
from pipeline.execution.ray.pool import RayPool
from pipeline.execution.runtime import Runtime
from pipeline.settings.execution import ExecutionSettings
from pipeline.store.task_log import TaskLog
from tests.support import jobs, runs, workloads
from tests.support.processes import PATIENCE, wait_until

NODE = {"object_store_memory": 200 * 2**20, "include_dashboard": False}


@pytest.fixture(scope="module")
def cluster():
    """A head with no CPU; each test brings the nodes that it needs."""
    with pytest.MonkeyPatch.context() as environment, loopback_only():
        environment.setenv("RAY_AUTH_TOKEN", "for-this-test")
        cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, **NODE})
        yield cluster
        cluster.shutdown()


def kill(cluster, node):
    """As when a spot machine is reclaimed: everything on it ends at once."""
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    children = raylet.children(recursive=True)
    cluster.remove_node(node, allow_graceful=False)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()


@contextmanager
def one_node(cluster, **options):
    node = cluster.add_node(num_cpus=1, **NODE, **options)
    try:
        yield node
    finally:
        kill(cluster, node)


def test_a_cluster_with_no_worker_gives_a_message(cluster, start, tmp_path):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
    arguments = "solve", boards, "-o", tmp_path / "run", "--wait-for-workers", 1
    done = start(*arguments, env={"RAY_ADDRESS": cluster.address}).finish()
    assert done.returncode == 1
    assert f"cluster at {cluster.address}, since RAY_ADDRESS is set" in done.stderr
    assert "no usable worker for" in done.stderr


def test_as_many_tasks_as_workers_wait_at_once_and_ask_for_their_whole_memory(cluster, tmp_path):
    """Tasks that wait are all that an autoscaler sees."""
    job, settings = (
        jobs.Count(),
        ExecutionSettings(address=cluster.address, workers=7, wait_for_workers=0),
    )
    job.memory = 400
    with (
        one_node(cluster, memory=500 * 2**20),
        Runtime(settings) as runtime,
        pytest.raises(ShortOfMemory, match="no node has room for --memory and the worker"),
    ):
        jobs.fill(runtime, tmp_path, job, 100)
    assert [task["outcome"] for task in runs.tasks(tmp_path)] == ["abandoned"] * 7


def test_a_benchmark_asks_the_autoscaler_for_the_workers_that_it_waits_for(
    cluster, start, tmp_path
):
    def unmet_demand():
        state = get_cluster_resource_state(GcsClient(address=cluster.address))
        gangs = state.pending_gang_resource_requests
        return [dict(each.resources_bundle) for gang in gangs for each in gang.requests]

    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
    flags = "--address", cluster.address, "--workers", 3, "--memory", 44, "--heuristic", "distance"
    command = start("bench", boards, "-o", tmp_path / "b", *flags)
    command.wait_for(lambda: unmet_demand() == [{"CPU": 1, "memory": 300 * 2**20}] * 3, "demand")
    command.process.kill()
    wait_until(lambda: not unmet_demand(), "the demand's end")


def test_nodes_join_and_die_in_the_middle_of_a_run(cluster, start, tmp_path):
    run = tmp_path / "run"
    command = start(
        *("solve", workloads.write_input(tmp_path), "-o", run, *workloads.FLAGS),
        *("--address", cluster.address, "--config", runs.ROOT / "configs" / "cluster.toml"),
    )
    command.wait_for((run / "results").exists, "start")
    with one_node(cluster) as first:
        command.wait_for(lambda: runs.part_files(run), "part")
    with one_node(cluster) as second:
        done = command.finish()

    assert done.returncode == 0, done.stderr
    tasks = runs.tasks(run)
    assert {task["node"] for task in tasks if task["rows"]} == {first.node_id, second.node_id}
    assert {task["outcome"] for task in tasks} >= {"done", "node_lost"}
    assert runs.manifest(run)["sessions"][0]["nodes"] == 2
    workloads.assert_as_if_clean(run)


def test_a_task_that_waited_long_for_its_turn_is_not_taken_for_stuck(
    cluster, tmp_path, monkeypatch
):
    """As after an outage: the driver looks just when a worker has become free for it."""

    class SlowAtEachEnd(RayPool):
        def next_event(self, timeout):
            event = super().next_event(timeout)
            if event and getattr(event[1], "ended", None):
                time.sleep(pools.CHECK_SECONDS)
            return event

    monkeypatch.setattr("pipeline.execution.ray.pool.RayPool", SlowAtEachEnd)
    monkeypatch.setattr("pipeline.execution.watchdog.SHORTEST_SILENCE", 1.5)
    settings = ExecutionSettings(address=cluster.address, workers=2)
    with one_node(cluster), Runtime(settings) as runtime:
        runtime.check_usable(0)
        # A task that goes to an earlier test's dead node is stuck indeed.
        wait_until(lambda: ray.cluster_resources().get("CPU") == 1, "the loss of earlier nodes")
        jobs.fill(runtime, tmp_path, jobs.Count(warm_up=4), 100)
    outcomes = [task["outcome"] for task in runs.tasks(tmp_path)]
    assert outcomes.count("done") > 1
    assert "abandoned" not in outcomes


def test_nodes_that_cannot_serve_stop_no_run_and_blame_no_row(
    cluster, tmp_path, monkeypatch, capsys
):
    class Leisurely(jobs.Count):
        def work(self, rows, first, start_until):
            self.seconds = 0 if (tmp_path / "hurry").exists() else 0.05
            return super().work(rows, first, start_until)

    class Stranding(RayPool):
        """Leaves one task waiting for ever, as Ray may beside a node that starts no worker."""

        def submit(self, task, nodes):
            if task.attempt != 2:
                super().submit(task, nodes)

    (tmp_path / "old" / "pipeline").mkdir(parents=True)
    (tmp_path / "old" / "pipeline" / "__init__.py").write_text("raise ImportError")
    log = []

    monkeypatch.setattr("pipeline.execution.ray.pool.RayPool", Stranding)
    monkeypatch.setattr(TaskLog, "add", lambda _, row: log.append(row))
    monkeypatch.setattr(pools, "WORKER_START_SECONDS", 2)
    monkeypatch.setattr(planner, "LONGEST_SLICE", 0.5)
    monkeypatch.chdir(
        tmp_path / "old" / "pipeline"
    )  # from the checkout, workers would import its package
    with ExitStack() as nodes, ThreadPoolExecutor() as threads:
        good = nodes.enter_context(one_node(cluster))
        runtime = nodes.enter_context(Runtime(ExecutionSettings(address=cluster.address)))
        runtime.check_usable(0)
        filling = threads.submit(jobs.fill, runtime, tmp_path / "run", Leisurely(), 5_000)
        try:
            wait_until(lambda: "done" in str(log), "a task")
            with patch.dict(os.environ, PYTHONPATH=f"{tmp_path}/old"):
                nodes.enter_context(one_node(cluster))
            wait_until(lambda: filling.done() or "cannot import" in str(log), "a refusal")
        finally:
            (tmp_path / "hurry").touch()
        filling.result()

    assert "no worker took it up" in str(log)
    assert runs.results(tmp_path / "run")["row"].to_pylist() == list(range(5_000))
    assert {row["node"] for row in log if row["rows"]} == {good.node_id}
    assert capsys.readouterr().err.count("A node cannot serve") == 1


def test_a_node_that_is_out_of_memory_stops_the_run_and_blames_no_row(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr("pipeline.execution.attempts.MOST_MEMORY_KILLS", 2)
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.001")
    with (
        one_node(cluster),
        Runtime(ExecutionSettings(address=cluster.address)) as runtime,
        pytest.raises(ShortOfMemory, match="node runs out of memory"),
    ):
        jobs.fill(runtime, tmp_path, jobs.Count(seconds=60), 1)
    assert not runs.part_files(tmp_path)


def test_a_users_heuristic_needs_no_file_on_the_nodes(cluster, start, tmp_path):
    (tmp_path / "mine.py").write_text("def zero(goal):\n    return lambda white, black: 0\n")
    boards = runs.write_boards(tmp_path / "in.parquet", ["1*1/***/0*0"], goal=["guarini"])
    arguments = "solve", boards, "-o", "run", "--heuristic", "mine:zero", "--memory", 1
    command = start(*arguments, "--address", cluster.address, cwd=tmp_path)
    command.wait_for((tmp_path / "run" / "results").exists, "start")
    (tmp_path / "mine.py").unlink()
    with one_node(cluster):
        done = command.finish()
    assert done.returncode == 0, done.stderr
    assert runs.results(tmp_path / "run")["length"].to_pylist() == [16]


def test_nodes_get_the_table_from_the_driver(cluster, start, tmp_path, monkeypatch):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(500))
    cache = os.environ["KNIGHTSHIFT_CACHE"]
    (nodes_cache := tmp_path / "cache").mkdir()
    (nodes_cache / "compiled").symlink_to(f"{cache}/compiled")
    monkeypatch.setenv("KNIGHTSHIFT_CACHE", str(nodes_cache))
    with one_node(cluster):
        arguments = "solve", boards, "-o", tmp_path / "run", "--address", cluster.address
        done = start(*arguments, env={"KNIGHTSHIFT_CACHE": cache}).finish()

    assert done.returncode == 0, done.stderr
    assert os.listdir(nodes_cache) == ["compiled"]
    assert runs.results(tmp_path / "run")["length"].to_pylist() == runs.classic_lengths(500)


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("pipeline/inputs/newer.py", "# a later release", "has Knightshift"),
        ("pipeline/__init__.py", "raise ModuleNotFoundError('none')", "cannot import Knightshift"),
    ],
)
def test_a_node_with_another_version_or_none_fails_early(
    cluster, start, tmp_path, monkeypatch, file, text, message
):
    for package in ("pipeline", "solver"):
        shutil.copytree(runs.ROOT / package, tmp_path / "other" / package)
    (tmp_path / "other" / file).write_text(text)
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "other"))
    with one_node(cluster):
        arguments = "solve", boards, "-o", tmp_path / "run", "--address", cluster.address
        done = start(*arguments, env={"PYTHONPATH": ""}, cwd=tmp_path).finish()

    assert done.returncode == 1
    assert message in done.stderr
    assert "Install the same version on every node" in done.stderr
    assert not runs.part_files(tmp_path / "run")


def test_a_node_that_cannot_see_the_input_or_output_fails_early(cluster, start, tmp_path):
    """/proc/self/cwd names another folder in each process, as a path does on unshared disks."""
    runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
    with one_node(cluster):
        no_input, no_output = (
            start("solve", boards, "-o", run, "--address", cluster.address, cwd=tmp_path).finish()
            for boards, run in [
                ("/proc/self/cwd/in.parquet", "a"),
                ("in.parquet", "/proc/self/cwd/b"),
            ]
        )
    assert no_input.returncode == 2
    assert "Every node must see the input" in no_input.stderr
    assert no_output.returncode == 1
    assert "cannot see the output" in no_output.stderr


def test_ctrl_c_ends_the_wait_for_something_that_is_no_ray(cluster, start, tmp_path):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(1))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        address = "{}:{}".format(*silent.getsockname())
        command = start("solve", boards, "-o", tmp_path / "run", "--address", address)
        silent.accept()[0].close()  # the first look
        with silent.accept()[0]:  # Ray, in native code that no signal interrupts
            command.process.send_signal(signal.SIGINT)
            done = command.finish()
    assert done.returncode == 130
    assert "To resume" in done.stderr


def test_a_wrong_address_is_a_message(tmp_path, knightshift):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(1))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        for address, message in {
            f"127.0.0.1:{port}": "no Ray cluster answers",
            "127.0.0.1": "HOST:PORT",
            f"ray://127.0.0.1:{port}": "ray job submit",
        }.items():
            done = knightshift("solve", boards, "-o", tmp_path / "run", "--address", address)
            assert done.exit_code == 2
            assert message in done.stderr
    assert not (tmp_path / "run").exists()
