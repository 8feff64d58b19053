"""No command removes or replaces a file that it did not write, wherever the user has put it."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import KnightshiftError, UsageError
from pipeline.errors import EmptyResult
from pipeline.store.layout import part_name
from pipeline.store.locations import Location
from pipeline.store.manifest import Manifest
from pipeline.store.output import OutputFolder
from pipeline.store.task_log import read_tasks
from tests.support import runs

NAMES = "notes.txt", "mine.parquet", "part-00000-12345.parquet", "paper.draft", ".lock-mine"
HERE = {"in_process": True}
BENCH = {"heuristic": ["exact"], "repeat": 1, **HERE}

COMMANDS = {
    "solve": lambda boards, to, **more: pipeline.solve(boards, to, **HERE, **more),
    "retry": lambda boards, to, **more: pipeline.retry(
        pipeline.solve(boards, boards.parent / "first", **HERE).output, to, **HERE, **more
    ),
    "grade": lambda boards, to, **more: pipeline.grade(
        boards, to, moves_column="answer", **HERE, **more
    ),
    "generate": lambda _, to, **more: pipeline.generate(3, to, **HERE, **more),
    "bench": lambda boards, to, **more: pipeline.bench(boards, to, **BENCH, **more),
}


@pytest.fixture
def boards(tmp_path):
    runs.write_boards(tmp_path / "in.parquet", runs.classic_boards(3), answer=["a1-b3"] * 3)
    return tmp_path / "in.parquet"


def scatter(folder):
    """Puts files in every folder that there is, or that a command may make."""
    for name in ("staging/input", "staging/parts-0123456789ab", "_staging", "tasks", "results"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    folders = [folder, *(each for each in folder.rglob("*") if each.is_dir())]
    files = [each / name for each in folders for name in NAMES]
    for file in files:
        file.write_text("mine")
    return files


def are_kept(files):
    return all(file.read_text() == "mine" for file in files)


def own_parts(folder):
    return sorted(folder.rglob(part_name(0, 3)))


@pytest.mark.parametrize("name", COMMANDS)
def test_files_survive_a_repeat_a_resume_and_overwrite(name, boards, tmp_path):
    command, folder = COMMANDS[name], tmp_path / "out"
    command(boards, folder)
    files, [part] = scatter(folder), own_parts(folder)
    command(boards, folder)
    assert are_kept(files)

    if name != "generate":  # whose only part says what the folder is
        part.unlink()
        command(boards, folder)
        assert part.exists()
        assert are_kept(files)

    before = part.stat().st_mtime_ns
    command(boards, folder, overwrite=True)
    assert part.stat().st_mtime_ns > before
    assert are_kept(files)
    assert read_tasks(Location.of(folder))["session"].null_count == 0


@pytest.mark.parametrize("is_parquet", [True, False])
def test_a_file_in_the_place_of_a_part_is_set_aside(is_parquet, boards, tmp_path, capsys):
    pipeline.solve(boards, run := tmp_path / "run", **HERE)
    [part] = own_parts(run)
    if is_parquet:
        pq.write_table(pq.read_table(part).append_column("note", pa.array("abc")), part)
    else:
        part.write_text("mine")
    mine = part.read_bytes()
    pipeline.solve(boards, run, **HERE)

    [kept] = (run / "_set_aside").iterdir()
    assert kept.read_bytes() == mine
    assert str(kept) in capsys.readouterr().err
    runs.assert_verified(run)


def claim(folder, **settings):
    manifest = Manifest(kind="run", goal="*", settings=settings)
    return OutputFolder(Location.of(folder), manifest, fixed=settings, entries=["results"])


@pytest.mark.parametrize("failure", [KnightshiftError, UsageError, EmptyResult])
def test_files_survive_a_start_that_fails(failure, tmp_path):
    with pytest.raises(KnightshiftError), claim(tmp_path, limit=1):
        raise KnightshiftError
    files = scatter(tmp_path)
    with pytest.raises(failure, match="again"), claim(tmp_path, limit=2):
        raise failure("again")
    assert are_kept(files)


def test_generate_leaves_a_manifest_that_is_not_its_own(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise UsageError("late")

    pipeline.generate(3, tmp_path, **HERE)
    (tmp_path / "manifest.json").write_text("mine")
    monkeypatch.setattr("pipeline.execution.runtime.Runtime.fill", fail)
    with pytest.raises(UsageError, match="late"):
        pipeline.generate(4, tmp_path, overwrite=True, **HERE)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_link_to_another_run_is_not_followed(boards, tmp_path):
    pipeline.solve(boards, run := tmp_path / "run", **HERE)
    other = shutil.copytree(run, tmp_path / "other")
    (run / "staging").mkdir()
    (run / "staging" / "other").symlink_to(other / "results")
    pipeline.solve(boards, run, overwrite=True, **HERE)
    runs.assert_verified(other)


@pytest.mark.parametrize("name", [".lock", ".lock-mine", "paper.draft"])
def test_a_folder_with_a_file_named_like_a_lock_or_a_draft_is_refused(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="did not write"):
        claim(tmp_path).__enter__()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_generate_sets_aside_a_part_that_was_edited(tmp_path):
    pipeline.generate(3, tmp_path, **HERE)
    [part] = own_parts(tmp_path)
    pq.write_table(pq.read_table(part).append_column("note", pa.array("abc")), part)
    pipeline.generate(3, tmp_path, **HERE)
    [kept] = (tmp_path / "_set_aside").iterdir()
    assert pq.read_table(kept)["note"].to_pylist() == list("abc")
    assert pq.read_table(tmp_path).column_names == ["board"]
