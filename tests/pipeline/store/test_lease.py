"""Two drivers on one folder of S3. The store holds a request back until the test lets it go."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pipeline import KnightshiftError, UsageError
from pipeline.store import locks
from pipeline.store.locations import Location
from tests.support.processes import wait_until
from tests.support.s3 import running_store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def store():
    with running_store("leases") as store:
        yield store


@pytest.fixture
def folder(store, monkeypatch, request):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(locks, "BACKOFF_SECONDS", 0.1)
    folder = Location.of(f"s3://leases/{request.node.originalname}", store.endpoint)
    yield folder
    assert not folder.children()


@contextmanager
def held_back(store, is_wanted):
    """The first such write arrives when the block ends. Gives a function that waits for it."""
    sent, let_go = threading.Event(), threading.Event()

    def intercept(request):
        if request.method == "PUT" and is_wanted(request.path) and not sent.is_set():
            sent.set()
            let_go.wait()

    store.intercept = intercept
    try:
        yield lambda: wait_until(sent.is_set, "the write")
    finally:
        let_go.set()


def test_a_living_lease_is_refused_and_a_lost_one_stops_its_holder(folder, monkeypatch):
    lease = locks.lock(folder)
    with pytest.raises(UsageError, match="in use by process"):
        locks.lock(folder)

    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    with lease._renewing:  # the holder pauses, as on a laptop that sleeps
        successor = locks.lock(folder)
    with pytest.raises(KnightshiftError, match="taken over"):
        lease.check()
    lease.release()
    successor.check()
    successor.release()


def test_a_driver_whose_claim_comes_late_is_refused(store, folder):
    with ThreadPoolExecutor() as threads, held_back(store, lambda path: ".lock" in path) as sent:
        late = threads.submit(locks.lock, folder)
        sent()
        lease = locks.lock(folder)
    assert "in use by process" in str(late.exception())
    lease.check()
    lease.release()


def test_a_driver_whose_first_heartbeat_comes_late_keeps_the_folder(store, folder):
    with ThreadPoolExecutor() as threads, held_back(store, lambda p: p.endswith(".lock")) as sent:
        late = threads.submit(locks.lock, folder)
        sent()
        seen, second = len(store.requests), threads.submit(locks.lock, folder)
        wait_until(lambda: len(store.requests) > seen + 4, "the second driver to look twice")
    assert "in use by process" in str(second.exception())
    late.result().check()
    late.result().release()


def test_a_renewal_that_arrives_after_a_takeover_changes_nothing(store, folder, monkeypatch):
    lease = locks.lock(folder)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    with held_back(store, lambda path: path.endswith(".lock")) as sent:
        sent()
        successor = locks.lock(folder)
    with pytest.raises(KnightshiftError, match="taken over"):
        lease.check()
    successor._renew()
    successor.check()
    lease.release()
    successor.release()


def test_of_many_drivers_that_start_together_one_gets_the_folder(folder):
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(locks.lock, folder) for _ in range(4)]
    [lease] = [each.result() for each in tries if not isinstance(each.exception(), UsageError)]
    lease.release()


def test_a_driver_of_an_earlier_release_is_noticed(folder):
    lease = locks.lock(folder)
    with lease._renewing:
        (folder / ".lock").write_bytes(b"process 1 on elsewhere\nits-token\n0.000\n")
    lease._renew()
    with pytest.raises(KnightshiftError, match="taken over"):
        lease.check()
    lease.release()
    (folder / ".lock").remove()
