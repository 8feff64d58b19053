"""Folders on which an earlier release was killed, when two of their three parts were in place."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from pipeline.store.output import OutputFolder
from solver.version import SEARCH_VERSION
from tests.support import runs

FIXTURES = runs.ROOT / "tests" / "fixtures"
BOARDS = FIXTURES / "inputs-v2" / "guarini.csv"
OLD_VERSION = "ebe38bcf2c83"
OPTIONS = {"goal": "guarini", "in_process": True}


@pytest.fixture
def killed(tmp_path):
    return lambda kind: shutil.copytree(FIXTURES / f"killed-{kind}-v2", tmp_path / kind)


def versions(folder):
    manifest = runs.manifest(folder)
    return manifest["search_version"], [each["search_version"] for each in manifest["sessions"]]


def names_in(folder):
    return {each.name for each in folder.iterdir()}


def test_a_run_keeps_its_parts_and_says_that_it_mixes_versions(killed, capsys):
    run = killed("run")
    before = {part: part.read_bytes() for part in runs.part_files(run)}
    assert pipeline.solve(BOARDS, run, **OPTIONS).rows_now == 2

    assert f"search_version was {OLD_VERSION}, and is now" in capsys.readouterr().err
    assert versions(run) == ("mixed", [OLD_VERSION, SEARCH_VERSION])
    assert all(part.read_bytes() == data for part, data in before.items())
    assert names_in(run) == {"manifest.json", "results", "tasks"}
    runs.assert_verified(run, optimal=True)
    assert pipeline.report(run).as_dict()["search_version"] == "mixed"


def test_a_run_with_no_part_yet_becomes_wholly_this_versions(killed):
    shutil.rmtree((run := killed("run")) / "results")
    pipeline.solve(BOARDS, run, **OPTIONS)
    assert versions(run) == (SEARCH_VERSION, [OLD_VERSION, SEARCH_VERSION])


def test_a_run_in_other_columns_is_left_for_a_retry(killed):
    run = Location.of(folder_path := killed("run"))
    manifest = read_manifest(run)
    manifest.search_version, before = "newer", runs.snapshot(folder_path / "results")
    with (
        pytest.raises(UsageError, match=r"columns of an earlier version.\n.*retry"),
        OutputFolder(run, manifest, fixed=(), entries=["results"]) as folder,
    ):
        folder.match_columns(run / "results", pa.schema({"row": pa.int64()}))
    assert runs.snapshot(folder_path / "results") == before


def test_grades_end_up_as_if_this_version_had_made_them(killed, tmp_path):
    options = {"moves_column": "answer", **OPTIONS}
    resumed = pipeline.grade(BOARDS, grades := killed("grades"), **options)
    fresh = pipeline.grade(BOARDS, tmp_path / "fresh", **options)

    assert runs.results(grades) == runs.results(tmp_path / "fresh")
    assert resumed.statistics == fresh.statistics
    assert len({tuple(pq.read_schema(part).names) for part in runs.part_files(grades)}) == 1
    assert versions(grades) == (SEARCH_VERSION, [OLD_VERSION, SEARCH_VERSION])


def test_generated_boards_are_completed(killed, tmp_path):
    pipeline.generate(6, boards := killed("boards"), **OPTIONS)
    pipeline.generate(6, tmp_path / "fresh", **OPTIONS)
    assert pq.read_table(boards) == pq.read_table(tmp_path / "fresh")
    assert {name for name in names_in(boards) if not name.startswith("part-")} == {"_SUCCESS"}
