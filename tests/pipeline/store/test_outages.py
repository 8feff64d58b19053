"""A store that goes away, slows down, refuses, or lies in another region."""

import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa
import pytest
from werkzeug import Response

import pipeline
from pipeline.errors import Outage
from pipeline.execution.runtime import Runtime
from pipeline.settings.execution import ExecutionSettings
from pipeline.store import locks, outages
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts, read_parts
from pipeline.store.task_log import read_tasks
from tests.support import jobs, runs, workloads
from tests.support.s3 import refusal, running_store


@pytest.fixture(scope="module")
def shared_store():
    with running_store("outages") as store:
        yield store


@pytest.fixture
def store(shared_store, monkeypatch):
    monkeypatch.setattr(outages, "_last_failure", float("-inf"))
    yield shared_store
    shared_store.intercept = lambda request: None


@pytest.fixture
def bucket(store):
    return Location.of("s3://outages", store.endpoint)


@pytest.fixture
def here():
    with Runtime(ExecutionSettings(in_process=True)) as runtime:
        yield runtime


def slow_down(request):
    return refusal(503, "SlowDown")


def slow_down_once(store, seconds, when):
    """From the first request for which `when` holds, every such request is refused for a time."""
    began = []

    def intercept(request):
        if when(request):
            began[:] = began or [time.monotonic()]
            return slow_down(request) if time.monotonic() < began[0] + seconds else None

    store.intercept = intercept


def test_a_run_rides_out_a_store_that_goes_away(store, bucket, start, tmp_path):
    (bucket / "in.parquet").write_bytes(Path(workloads.write_input(tmp_path)).read_bytes())
    run = bucket / "away"
    command = start(
        *("solve", bucket / "in.parquet", "-o", run, *workloads.FLAGS, "--workers", 2),
        *("--task-timeout", 10, "--s3-endpoint", store.endpoint),
    )
    command.wait_for(lambda: list_parts(run / "results"), "part")
    store.stop()
    try:
        back = time.monotonic() + 15
        clean = workloads.clean_rows()
        time.sleep(max(back - time.monotonic(), 0))
    finally:
        store.start()
    done = command.finish()

    assert done.returncode == 0, done.stderr
    assert done.stderr.count("The store is failing") == 1
    assert set(read_tasks(run)["outcome"].to_pylist()) == {"done"}
    assert runs.without_seconds(pa.concat_tables(read_parts(run / "results"))) == clean
    runs.assert_verified(str(run), s3_endpoint=store.endpoint)


@pytest.mark.slow
def test_a_run_rides_out_slow_down(store, bucket, knightshift, tmp_path):
    boards, run = (
        runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(20)),
        bucket / "slow",
    )
    slow_down_once(
        store,
        5,
        lambda request: (
            request.path.endswith((".staged", ".lock"))
            and any(path.endswith(".staged") for _, path in store.requests[seen:])
        ),
    )
    seen = len(store.requests)
    done = knightshift(
        "solve",
        boards,
        "-o",
        run,
        "--s3-endpoint",
        store.endpoint,
        "--in-process",
        "--task-timeout",
        3,
    )

    assert done.exit_code == 0, done.stderr
    assert done.stderr.count("SLOW_DOWN") == 1
    assert read_tasks(run)["outcome"].to_pylist() == ["done"]
    runs.assert_verified(str(run), optimal=True, s3_endpoint=store.endpoint)


def test_past_the_limit_the_outage_is_named_and_the_run_resumes(
    store, bucket, knightshift, tmp_path
):
    boards, run = (
        runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(20)),
        bucket / "long",
    )
    arguments = "solve", boards, "-o", run, "--s3-endpoint", store.endpoint, "--in-process"
    store.intercept = lambda request: request.path.endswith(".staged") and slow_down(request)
    failed = knightshift(*arguments, "--storage-timeout", 0.3)
    assert failed.exit_code == 1
    assert re.search(
        r"s3://outages/long.*--storage-timeout.*SLOW_DOWN.*\n.*To resume", failed.stderr
    )

    store.intercept = lambda request: None
    assert knightshift(*arguments).exit_code == 0
    runs.assert_verified(str(run), s3_endpoint=store.endpoint)


def test_a_denied_or_missing_path_is_not_tried_again(store, bucket):
    with pytest.raises(FileNotFoundError):
        (bucket / "missing").read_bytes()
    store.intercept = lambda request: refusal(403, "AccessDenied")
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        (bucket / "denied").write_bytes(b"x")
    counts = Counter(path for _, path in store.requests)
    assert (counts["/outages/missing"], counts["/outages/denied"]) == (1, 1)


def failed_key(message):
    """A bulk delete answers 200, whatever has become of its keys."""
    error = f"<Error><Key>a</Key><Code>Code</Code><Message>{message}</Message></Error>"
    return Response(f"<DeleteResult>{error}</DeleteResult>", content_type="application/xml")


@pytest.mark.parametrize(
    ("method", "reply", "passes"),
    [
        ("PUT", refusal(409, "OperationAborted"), True),
        ("PUT", refusal(409, "ConditionalRequestConflict"), True),
        ("PUT", refusal(400, "RequestTimeout"), True),
        ("PUT", refusal(400, "IncompleteBody"), True),
        ("PUT", refusal(400, "ThrottlingException"), True),
        ("PUT", refusal(400, "KMS.ThrottlingException"), True),
        ("PUT", refusal(400, "KMS.DisabledException"), False),
        ("POST", failed_key("We encountered an internal error. Please try again."), True),
        ("POST", failed_key("Please reduce your request rate."), True),
        ("POST", failed_key("Access Denied"), False),
    ],
)
def test_only_a_refusal_that_may_pass_is_retried(store, bucket, monkeypatch, method, reply, passes):
    monkeypatch.setattr(outages, "SHORTEST_PAUSE", 0.01)
    replies, folder = [reply], bucket / "refused"
    store.intercept = lambda request: request.method == method and replies and replies.pop()
    with nullcontext() if passes else pytest.raises(OSError, match=r"Disabled|Denied"):
        (folder / "a").write_bytes(b"x")
        outages.with_retries(folder, lambda: folder.bucket.remove_if({f"{folder.path}/a": None}))
        assert not folder.exists()
    assert not replies


def test_a_read_goes_on_where_the_outage_met_it(store, bucket):
    (bucket / "digits").write_bytes(b"0123456789")
    with (bucket / "digits").open() as file:
        assert file.read(4) == b"0123"
        slow_down_once(store, 0.1, lambda request: True)
        assert (file.read(), file.read(), file.size()) == (b"456789", b"", 10)
        store.intercept = slow_down
        with outages.retry_timeout(0), pytest.raises(Outage):
            file.read_at(1, 0)


def test_a_slow_row_is_worked_on_while_the_rows_before_it_wait_for_the_store(
    store, bucket, here, monkeypatch
):
    class Slow(jobs.Count):
        def work(self, rows, first, start_until):
            for batch in super().work(rows, first, start_until):
                if any(path.endswith(".staged") and "beside" in path for _, path in store.requests):
                    steps.append(batch)
                if len(steps) == 20:
                    store.intercept, self.waits = lambda request: None, {}
                yield batch

    steps = []
    monkeypatch.setattr("pipeline.execution.planner.LONGEST_HOLD", 0.1)
    monkeypatch.setattr("pipeline.execution.planner.FIRST_SLICE", 0.1)
    store.intercept = lambda request: request.path.endswith(".staged") and slow_down(request)
    with outages.retry_timeout(30):
        assert jobs.fill(here, bucket / "beside", Slow(waits={2: "/never"}), 3) == {"sum": 3}


def test_the_task_log_never_ends_a_run(store, bucket, here, capsys):
    store.intercept = lambda request: "/tasks/" in request.path and refusal(403, "AccessDenied")
    assert jobs.fill(here, bucket / "unlogged", jobs.Count(), 4) == {"sum": 6}
    assert "The task log will have gaps" in capsys.readouterr().err


def test_a_part_costs_two_requests_to_keys_of_its_own(store, bucket, here):
    def requests_for(parts):
        job, seen = jobs.Count(), len(store.requests)
        job.max_rows, job.fixed_parts = 1, True
        jobs.fill(here, bucket / f"cost-{parts}", job, parts)
        return Counter(path for _, path in store.requests[seen:] if ".lock" not in path)

    requests_for(1)
    few, many = requests_for(2), requests_for(12)
    assert many.total() - few.total() == 2 * 10
    assert max(many.values()) == max(few.values())


def test_a_bucket_in_another_region_is_found(store):
    def only_ireland(request):
        if "/eu-west-1/" not in request.headers.get("Authorization", ""):
            return refusal(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-1"})

    store.intercept = only_ireland
    place = Location.of("s3://outages/abroad", f"{store.endpoint}/")  # for a client of its own
    place.write_bytes(b"here")
    assert place.read_bytes() == b"here"


def test_a_lease_that_lapsed_in_an_outage_is_renewed_before_a_watcher_takes_it(
    store, bucket, monkeypatch
):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)
    lease = locks.lock(bucket / "lapsed")
    threading.Timer(0.01, slow_down_once, (store, 1.2, lambda request: True)).start()
    with pytest.raises(pipeline.UsageError, match="in use by"):
        locks.lock(bucket / "lapsed")
    lease.check()
    assert "process" in locks.holder(bucket / "lapsed")
    lease.release()
    assert locks.holder(bucket / "lapsed") is None


def test_a_retry_timeout_reaches_the_blocks_own_threads_and_no_others():
    with outages.retry_timeout(7), outages.StoreThreads(1) as own, ThreadPoolExecutor(1) as other:
        assert own.submit(outages.current_timeout).result() == 7
        assert other.submit(outages.current_timeout).result() == 600


def test_a_request_that_is_waiting_gives_up_when_its_threads_are_shut_down_at_once(store, bucket):
    store.intercept, threads = slow_down, outages.StoreThreads(1)
    write = threads.submit((bucket / "abandoned").write_bytes, b"x")
    with outages.retry_timeout(0):
        threads.shutdown()
    assert isinstance(write.exception(), Outage)
