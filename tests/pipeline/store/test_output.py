"""Claiming an output folder that an earlier command, or an earlier version, has written."""

import errno
import fcntl
import os
import shutil

import pytest

import pipeline
from pipeline import UsageError
from pipeline.store import locks
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from tests.support import runs


def contents(folder):
    files = filter(lambda file: file.is_file(), folder.rglob("*"))
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


def claim(path, version, kind="run", **settings):
    manifest = Manifest(kind=kind, goal="*", settings=settings, search_version=version)
    return OutputFolder(Location.of(path), manifest, fixed=settings, entries=["results"])


@pytest.mark.parametrize("kind", ["dataset", "benchmark"])
def test_finished_work_of_an_older_version_stands_but_is_not_added_to(tmp_path, kind):
    with claim(tmp_path, "old", kind, limit=0) as folder:
        folder.session.rows = 1
        folder.finish({})
    before = contents(tmp_path)

    with claim(tmp_path, "new", kind, limit=0, extract=False) as folder:
        assert folder.was_complete
        folder.finish({})
    with (
        pytest.raises(UsageError, match="search_version was old"),
        claim(tmp_path, "new", kind) as folder,
    ):
        folder.prepare_parts(folder.location / "results", 1)
    for changed in ({"extract": True}, {"rule": "off"}, {"limit": None}):
        with pytest.raises(UsageError, match=f"--{next(iter(changed))} was"):
            claim(tmp_path, "new", kind, **changed).__enter__()
    assert contents(tmp_path) == before


def test_a_case_of_a_benchmark_is_not_resumed_by_another_version(tmp_path):
    with claim(tmp_path, "old", "benchmark"), claim(tmp_path / "cells" / "a", "old") as case:
        case.session.rows = 1
    with pytest.raises(UsageError, match="search_version was old"):
        claim(tmp_path / "cells" / "a", "new").__enter__()


def test_the_same_command_leaves_a_dataset_of_the_first_release_as_it_is(tmp_path):
    folder = shutil.copytree(runs.ROOT / "tests/fixtures/dataset-v1", tmp_path / "dataset")
    before, manifest = contents(folder), runs.manifest(folder)
    assert pipeline.dataset(folder, **manifest["settings"] | {"goal": manifest["goal"]}).rows == 33
    assert contents(folder) == before


def test_overwrite_with_more_memory_than_is_allowed_keeps_the_old_run(tmp_path, monkeypatch):
    boards, run = runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(2)), tmp_path / "r"
    pipeline.solve(boards, run, in_process=True)
    before = contents(run)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2000")
    with pytest.raises(UsageError, match="3,000 MiB, but this machine has 2,000"):
        pipeline.solve(boards, run, heuristic="flow", memory=3000, overwrite=True)
    assert contents(run) == before


def test_a_discarded_folder_is_gone(tmp_path):
    with claim(tmp_path / "run", "now") as folder:
        folder.write(folder.location / "results" / part_name(0, 1), b"rows")
        folder.log_task({"rows": 1})
        folder.discard()
    assert not list(tmp_path.iterdir())


def test_the_holder_of_a_folder_can_be_seen(tmp_path):
    with claim(tmp_path, "now") as folder:
        assert locks.holder(folder.location).startswith(f"process {os.getpid()} ")
    assert locks.holder(folder.location) is None
    (tmp_path / ".lock").write_text("process 1 on a machine that lost power")
    assert locks.holder(folder.location) is None


def test_without_file_locks_nothing_is_written_and_all_can_be_read(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    run = shutil.copytree(runs.ROOT / "tests/fixtures/interrupted-run-v1", tmp_path / "run")
    (run / ".lock").write_text("process 1 on a machine that has locks")
    before = contents(tmp_path)
    monkeypatch.setattr(fcntl, "flock", flock)
    for folder in (run, tmp_path / "new"):
        with pytest.raises(UsageError, match=r"without file locks.*local disk"):
            claim(folder, "now").__enter__()
    assert "8 of 12" in str(pipeline.report(run))
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()
