"""Two drivers on one folder of S3. The store holds a request back until the test lets it go."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pipeline import KnightshiftError, UsageError
from pipeline.store import locks
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from tests.support.processes import wait_until
from tests.support.s3 import refusal, running_store

PART = f"results/{part_name(0, 5)}"


@pytest.fixture(scope="module")
def store():
    with running_store("leases") as store:
        yield store


@pytest.fixture
def folder(store, monkeypatch, request):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)
    name = "".join(filter(str.isalnum, request.node.name))
    yield Location.of(f"s3://leases/{name}", store.endpoint)
    store.intercept = lambda request: None


@contextmanager
def held_back(store, is_wanted):
    """The first such write arrives when the block ends. Gives a function that waits for it."""
    sent, let_go = threading.Event(), threading.Event()

    def intercept(request):
        if request.method in ("PUT", "POST") and is_wanted(request.path) and not sent.is_set():
            sent.set()
            let_go.wait()

    store.intercept = intercept
    try:
        yield lambda: wait_until(sent.is_set, "the write")
    finally:
        let_go.set()


@contextmanager
def expired(lease):
    """In this block the holder pauses, as on a laptop that sleeps, and others wait but briefly."""
    with lease._renewing, pytest.MonkeyPatch.context() as patch:
        patch.setattr(locks, "_is_old", lambda _: True)
        lease._renewed -= locks.LEASE_SECONDS
        yield


def output(folder, **options):
    manifest = Manifest(kind="run", goal="*", settings={})
    return OutputFolder(folder, manifest, fixed=(), entries=["results"], **options)


def contents(folder):
    files = [each.path for each in folder.children(recursive=True) if each.is_file]
    places = [folder / path.removeprefix(f"{folder.path}/") for path in files]
    return {place: place.read_bytes() for place in places if not place.name.startswith(".")}


def test_a_living_lease_is_refused_and_a_lost_one_stops_its_holder(folder, monkeypatch):
    lease = locks.lock(folder)
    with pytest.raises(UsageError, match="in use by process"):
        locks.lock(folder)

    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    with lease._renewing:
        successor = locks.lock(folder)
    with pytest.raises(KnightshiftError, match="taken over"):
        lease.check()
    lease.release()
    successor.check()
    successor.release()
    assert not folder.children()


def test_a_driver_whose_first_write_comes_late_is_refused(store, folder):
    with ThreadPoolExecutor() as threads, held_back(store, lambda path: ".lock" in path) as sent:
        late = threads.submit(locks.lock, folder)
        sent()
        lease = locks.lock(folder)
    assert "in use by process" in str(late.exception())
    lease._renew()
    lease.check()
    lease.release()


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


def test_a_write_whose_reply_is_lost_keeps_the_lease(store, folder):
    def lose_reply(request):
        if request.method == "PUT":
            store.intercept = lambda request: None
            store.carry_out(request)
            return refusal(500, "InternalError")

    store.intercept = lose_reply
    lease = locks.lock(folder)
    store.intercept = lose_reply
    renewed = lease._renewed
    wait_until(lambda: lease._renewed > renewed + 0.5, "renewals")
    lease.check()
    lease.release()
    assert not folder.children()


def test_of_many_drivers_that_start_together_one_gets_the_folder(folder):
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(locks.lock, folder) for _ in range(4)]
    [lease] = [each.result() for each in tries if not isinstance(each.exception(), UsageError)]
    lease.release()


def publish_staged(driver):
    (staged := driver.new_staging() / "0-0.staged").write_bytes(b"late")
    driver.while_held(lambda: staged.publish_as(driver.location / PART))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("manifest.json", lambda driver: driver.save()),
        (PART, publish_staged),
        (PART, lambda driver: driver.write(driver.location / PART, b"late")),
        ("_SUCCESS", lambda driver: driver.finish({}, success_in=driver.location / "results")),
    ],
    ids=["manifest", "part", "rewritten", "success"],
)
def test_a_write_that_arrives_after_a_takeover_changes_nothing(
    store, folder, name, write, overwrite
):
    first, second = output(folder).__enter__(), output(folder, overwrite=overwrite)
    with ThreadPoolExecutor() as threads, held_back(store, lambda p: p.endswith(name)) as sent:
        late = threads.submit(write, first)
        sent()
        with expired(first.lock):
            second.__enter__()
        second.write(folder / PART, b"the successor's")
        before = contents(folder)
    assert "taken over" in str(late.exception())
    first.__exit__(KnightshiftError, late.exception(), None)
    assert contents(folder) == before
    second.__exit__(None, None, None)


def test_a_removal_that_arrives_after_a_takeover_changes_nothing(store, folder):
    first, second = output(folder).__enter__(), output(folder)
    first.write(folder / PART, b"damaged")
    with ThreadPoolExecutor() as threads, held_back(store, lambda p: p == "/leases") as sent:
        threads.submit(first.remove, folder / PART)
        sent()
        with expired(first.lock):
            second.__enter__()
        second.write(folder / PART, b"done again")
    assert (folder / PART).read_bytes() == b"done again"
    first.lock.release()
    second.lock.release()


@pytest.mark.parametrize("header", ["HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH"])
@pytest.mark.parametrize("reply", [None, refusal(501, "NotImplemented")], ids=["ignores", "501"])
def test_a_store_without_conditional_writes_is_refused(store, folder, header, reply):
    store.intercept = lambda request: request.environ.pop(header, None) and reply
    with pytest.raises(UsageError, match=r"lacks conditional writes.*on a disk"):
        output(folder).__enter__()
    assert not folder.children()


def test_the_claim_of_a_killed_driver_of_an_earlier_release_is_cleared(folder, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    (folder / ".lock").write_bytes(f"process 1 on elsewhere\n{'a' * 32}\n0.000\n".encode())
    (folder / f".lock-{'a' * 32}").touch()
    with output(folder):
        pass
    assert [child.base_name for child in folder.children()] == ["manifest.json"]
