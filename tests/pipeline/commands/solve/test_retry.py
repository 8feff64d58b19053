import json

import pytest

import pipeline
from pipeline import UsageError
from pipeline.store.locations import Location
from tests.support import runs
from tests.support.s3 import Store, running_store

COUNT = 30
FLOW = {"in_process": True, "heuristic": "flow", "memory": 1}


@pytest.fixture
def boards(tmp_path):
    """In a folder whose name is a column too."""
    (folder := tmp_path / "in" / "split=test").mkdir(parents=True)
    texts = [*runs.classic_boards(COUNT - 1), "bad"]
    runs.write_boards(folder / "a.parquet", texts, status=list(map(str, range(COUNT))))
    return folder.parent


@pytest.fixture
def run(tmp_path, boards, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 7)
    pipeline.solve(boards, tmp_path / "run", max_length=22, **FLOW)
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 11)
    return tmp_path / "run"


def unfinish(run, *numbers):
    files = runs.part_files(run)
    for number in numbers:
        files[number].unlink()
    (run / "results" / "_SUCCESS").unlink()


def assert_all_answered(new, old_schema):
    table = runs.results(new)
    assert table.schema == old_schema
    assert table["length"].to_pylist() == [*runs.classic_lengths(COUNT - 1), None]
    assert table["input_status"].to_pylist() == list(map(str, range(COUNT)))
    assert set(table["split"].to_pylist()) == {"test"}
    runs.assert_verified(new)


def test_open_rows_start_at_their_lower_bound_and_the_rest_are_copied(tmp_path, run, boards):
    (boards / "split=test" / "a.parquet").unlink()  # a finished run needs no input
    pipeline.retry(run, tmp_path / "new", **FLOW)

    old, new = runs.results(run), runs.results(tmp_path / "new")
    assert set(old["status"].to_pylist()) == {"solved", "too_long", "invalid"}
    for before, after in zip(old.to_pylist(), new.to_pylist(), strict=True):
        if before["status"] == "too_long":
            assert after["start_bound"] == before["lower_bound"] > 22
        else:
            assert after == before
    assert_all_answered(tmp_path / "new", old.schema)
    assert pipeline.retry(run, tmp_path / "new", **FLOW).rows_now == 0


def test_it_completes_an_interrupted_run_under_a_newer_version(tmp_path, run, monkeypatch):
    schema = runs.results(run).schema
    unfinish(run, 1, -1)
    monkeypatch.setattr("pipeline.searching.runner.SEARCH_VERSION", "newer")
    pipeline.retry(run, tmp_path / "new", in_process=True)
    assert_all_answered(tmp_path / "new", schema)


def test_it_completes_an_interrupted_retry_of_an_interrupted_run(tmp_path, run):
    schema = runs.results(run).schema
    unfinish(run, 0, 2)
    pipeline.retry(run, tmp_path / "second", max_length=24, **FLOW)
    unfinish(tmp_path / "second", 1)
    pipeline.retry(tmp_path / "second", tmp_path / "third", **FLOW)
    assert_all_answered(tmp_path / "third", schema)


def test_an_interrupted_run_needs_its_input_unchanged(tmp_path, run, boards):
    unfinish(run, 1)
    runs.write_boards(boards / "split=test" / "a.parquet", runs.classic_boards(COUNT))
    with pytest.raises(UsageError, match=r"not finished.*a\.parquet has changed"):
        pipeline.retry(run, tmp_path / "new", **FLOW)


def test_refusals(tmp_path, run, boards):
    with pytest.raises(UsageError, match="choose another -o"):
        pipeline.retry(run, run, overwrite=True)
    with pytest.raises(UsageError, match="a retry cannot change"):
        pipeline.retry(run, tmp_path / "new", goal="6x6")
    with pytest.raises(UsageError, match=r"no manifest\.json"):
        pipeline.retry(boards, tmp_path / "new")
    pipeline.retry(run, tmp_path / "new", **FLOW)
    with pytest.raises(UsageError, match="it is a retry of"):
        pipeline.solve(boards, tmp_path / "new", **FLOW)
    runs.assert_verified(run)


@pytest.mark.slow
@pytest.mark.parametrize("reads", ["input", "earlier run"])
@pytest.mark.parametrize("by_flag", [True, False])
def test_a_manifest_never_chooses_the_host(tmp_path, monkeypatch, reads, by_flag):
    with running_store("own") as own:
        monkeypatch.setenv("AWS_ENDPOINT_URL", own.endpoint)
        file = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3))
        Location.of(place := f"s3://own/{tmp_path.name}.parquet").write_bytes(file.read_bytes())
        if reads == "input":
            pipeline.solve(place, tmp_path / "run", **FLOW)
        else:
            pipeline.solve(place, f"{place}-run", max_length=1, **FLOW)
            pipeline.retry(f"{place}-run", tmp_path / "run", **FLOW)
        unfinish(tmp_path / "run", 0)
        (stranger := Store()).start()
        manifest = runs.manifest(tmp_path / "run")
        manifest["settings"]["s3_endpoint"] = stranger.endpoint
        (tmp_path / "run" / "manifest.json").write_text(json.dumps(manifest))
        if by_flag:
            monkeypatch.setenv("AWS_ENDPOINT_URL", stranger.endpoint)
        try:
            flags = {"s3_endpoint": own.endpoint} if by_flag else {}
            summary = pipeline.retry(tmp_path / "run", tmp_path / "new", **FLOW, **flags)
        finally:
            stranger.stop()
    assert (summary.statuses["solved"], stranger.requests) == (3, [])
