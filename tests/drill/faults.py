"""`make drill`: a run on a head, two workers and a real S3 server meets each fault of a night."""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress

import boto3
import botocore
import pyarrow as pa
import pytest

import pipeline
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from pipeline.store.parts import list_parts, read_parts
from pipeline.store.task_log import read_tasks
from tests.drill.hosts import Host, make_switch
from tests.support import runs, workloads
from tests.support.processes import wait_until
from tests.support.s3 import ENVIRONMENT

OUTAGE_SECONDS = 60
ROWS = 12_000
BUCKET = "drill"


class Site:
    def __init__(self, folder):
        self.hosts, self._folder, self._home = [], folder, f"{folder}/h"
        os.mkdir(self._home)

    def host(self, name):
        self.hosts.append(Host(name, self._home))
        return self.hosts[-1]

    def start_store(self):
        """Its disk outlives it."""
        self.endpoint = f"http://{self.store.ip}:8333"
        self.server = self.store.start(
            *("sh", "-c", 'exec "$@" >>"$HOME/log" 2>&1', "sh", "weed", "server", "-s3"),
            *(f"-ip={self.store.ip}", f"-dir={self._folder}/disk", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=64", f"-s3.localSocket={self._home}/s3"),
            f"-filer.localSocket={self._home}/filer",
        )

    def start_cluster(self):
        """The token is made and handed on as docs/cluster.md says."""
        self.head = self.host("head")
        ray = os.path.join(os.path.dirname(sys.executable), "ray")
        self.token = self.head.start(ray, "get-auth-token", "--generate").finish().stdout.strip()
        self._start_node(self.head, 0)
        self.workers = [self.start_worker(), self.start_worker()]

    def start_worker(self):
        worker = self.host(f"worker{len(self.hosts)}")
        self._start_node(worker, 1, f"{self.head.ip}:6379", RAY_AUTH_TOKEN=self.token)
        return worker

    def solve(self, run):
        return self.head.start(
            *(sys.executable, "-m", "pipeline", "solve", f"s3://{BUCKET}/boards", "-o", run),
            *("--address", f"{self.head.ip}:6379", "--s3-endpoint", self.endpoint),
            *workloads.FLAGS,
        )

    def _start_node(self, host, *words, **environment):
        node = host.start(sys.executable, "-m", "tests.drill.node", host.ip, *words, **environment)
        assert node.process.stdout.readline() == "started\n", node.finish().stderr


@pytest.fixture(scope="module")
def site():
    assert shutil.which("weed"), "SeaweedFS is not on the PATH; conda-forge has it as seaweedfs"
    make_switch()
    # Not tmp_path, which is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", prefix="drill") as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        os.mkdir(f"{folder}/disk")
        site = Site(folder)
        try:
            site.store = site.host("store")
            site.start_store()
            client = boto3.client("s3", endpoint_url=site.endpoint)

            def make_bucket():
                with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
                    return client.create_bucket(Bucket=BUCKET)

            wait_until(make_bucket, "the store")
            options = {"s3_endpoint": site.endpoint, "in_process": True}
            pipeline.generate(ROWS, f"s3://{BUCKET}/boards", **options)
            pipeline.solve(
                f"s3://{BUCKET}/boards", f"{folder}/clean", **options, **workloads.SETTINGS
            )
            site.clean_rows = runs.without_seconds(runs.results(f"{folder}/clean"))
            site.start_cluster()
            yield site
        finally:
            for host in site.hosts:
                host.power_off()


@pytest.fixture
def run(site, request):
    return Location.of(f"s3://{BUCKET}/{request.node.name}", site.endpoint)


@pytest.fixture
def driver(site, run):
    """A run that is under way on both workers."""
    command = site.solve(run)
    command.wait_for(lambda: len(list_parts(run / "results")) >= 3, "parts")
    command.wait_for(lambda: all(each.running_task() for each in site.workers), "workers")
    return command


def finish(site, run, driver):
    """Gives what the driver said, and the outcomes of the tasks."""
    done = driver.finish()
    assert done.returncode == 0, done.stderr
    assert runs.without_seconds(pa.concat_tables(read_parts(run / "results"))) == site.clean_rows
    runs.assert_verified(str(run), s3_endpoint=site.endpoint)
    tasks = read_tasks(run)
    print(done.stderr, *set(tasks["message"].drop_null().to_pylist()), sep="\n")
    return done.stderr, set(tasks["outcome"].to_pylist())


def kill_inside(command):
    """The program itself, and not the nsenter that waits for it."""
    for process in command.living_family():
        if process.pid != command.process.pid:
            process.kill()
    command.finish()


def test_the_store_is_restarted(site, run, driver):
    kill_inside(site.server)
    time.sleep(OUTAGE_SECONDS)
    site.start_store()
    said, outcomes = finish(site, run, driver)
    assert (said.count("The store is failing"), outcomes) == (1, {"done"})


def test_the_stores_link_is_cut(site, run, driver):
    with site.store.link_cut():
        time.sleep(OUTAGE_SECONDS)
    said, outcomes = finish(site, run, driver)
    assert (said.count("The store is failing"), outcomes) == (1, {"done"})


def test_a_workers_link_is_cut(site, run, driver):
    worker = site.workers[0].pause_in_a_task()
    with site.workers[0].link_cut():
        worker.resume()
        _, outcomes = finish(site, run, driver)
    assert outcomes & {"killed", "node_lost"}
    site.workers[0].power_off()
    site.workers[0] = site.start_worker()


def test_a_node_is_replaced(site, run, driver):
    site.workers[1].pause_in_a_task()
    site.workers[1].power_off()
    site.workers[1] = site.start_worker()
    _, outcomes = finish(site, run, driver)
    assert outcomes > {"done"}


def test_the_driver_is_killed_and_resumed(site, run, driver):
    kill_inside(driver)
    said, _ = finish(site, run, site.solve(run))
    assert "Resuming" in said


def test_the_head_is_killed_and_the_run_resumed_on_a_new_one(site, run, driver):
    site.head.power_off()
    site.start_cluster()  # the old workers are left to find out for themselves
    said, _ = finish(site, run, site.solve(run))
    assert "Resuming" in said
    assert [session.outcome for session in read_manifest(run).sessions] == ["running", "finished"]
