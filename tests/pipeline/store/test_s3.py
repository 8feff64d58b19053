from pathlib import Path

import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.store import locks
from pipeline.store.locations import Location
from pipeline.store.parts import list_parts
from tests.support import runs, workloads
from tests.support.processes import wait_until
from tests.support.s3 import s3_store


@pytest.fixture(scope="module")
def endpoint():
    with s3_store("runs") as endpoint:
        yield endpoint


@pytest.fixture
def bucket(endpoint):
    return Location.of("s3://runs", endpoint)


@pytest.fixture
def short_leases(monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1.5)
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.1)


def names_in(folder):
    return [child.base_name for child in folder.children()]


@pytest.mark.usefixtures("short_leases")
def test_a_killed_run_resumes_once_its_lease_has_expired(bucket, start, knightshift, tmp_path):
    (bucket / "in.parquet").write_bytes(Path(workloads.write_input(tmp_path)).read_bytes())
    run = bucket / "killed"
    arguments = ["solve", bucket / "in.parquet", "-o", run, *workloads.FLAGS]
    command = start(*arguments, "--workers", 2, env={"AWS_ENDPOINT_URL": bucket.s3_endpoint})
    command.wait_for(lambda: list_parts(run / "results"), "part")
    command.process.kill()
    wait_until(lambda: not command.living_family(), "Ray to end with its driver")

    done = knightshift(*arguments, "--s3-endpoint", bucket.s3_endpoint, "--in-process")
    assert done.exit_code == 0
    assert "is leased" in done.stderr
    assert "Resuming" in done.stderr
    assert names_in(run) == ["manifest.json", "results", "tasks"]
    table = pq.read_table((run / "results").path, filesystem=run.filesystem)
    assert runs.without_seconds(table) == workloads.clean_rows()
    runs.assert_verified(str(run), s3_endpoint=bucket.s3_endpoint)


@pytest.mark.slow
@pytest.mark.usefixtures("short_leases")
def test_generate_solve_overwrite_and_retry(bucket):
    options = {"s3_endpoint": bucket.s3_endpoint, "in_process": True}
    pipeline.generate(40, "s3://runs/boards", **options)
    assert names_in(bucket / "boards") == ["_SUCCESS", f"part-{0:012}-{40:012}.parquet"]
    pipeline.solve("s3://runs/boards", "s3://runs/a", max_length=1, **options)
    pipeline.solve("s3://runs/boards", "s3://runs/a", max_length=23, overwrite=True, **options)
    assert pipeline.retry("s3://runs/a", "s3://runs/b", **options).statuses["solved"] == 40
    runs.assert_verified("s3://runs/b", optimal=True, s3_endpoint=bucket.s3_endpoint)

    with pytest.raises(UsageError, match="never emptied"):
        pipeline.solve("s3://runs/boards", "s3://runs", overwrite=True, **options)
    with pytest.raises(UsageError, match="cannot write to s3://no-bucket/run"):
        pipeline.solve("s3://runs/boards", "s3://no-bucket/run", **options)


def test_a_run_is_retried_in_place_and_certified(bucket, tmp_path):
    boards = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(8))
    run, where = str(bucket / "in-place"), {"s3_endpoint": bucket.s3_endpoint, "in_process": True}
    assert pipeline.solve(boards, run, max_length=22, certify=True, **where).certified == 8
    summary = pipeline.retry(run, certify=True, **where)
    assert summary.rows_now > 0
    assert (summary.statuses["solved"], summary.certified) == (8, 8)
    assert pipeline.verify(run, optimal=True, **where).certified == 8
    pipeline.export(run, format="certificate", output=tmp_path / "proofs", **where)
    assert len(list((tmp_path / "proofs").glob("row-*.json"))) == 8
