import os

import polars
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import UsageError
from pipeline.commands.generate import GenerateJob
from solver.board.puzzle import Puzzle
from tests.support import runs


def boards_in(folder):
    return pq.read_table(folder)["board"].to_pylist()


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(GenerateJob, "max_rows", 100)


def test_it_reproduces_the_sample(tmp_path, knightshift):
    assert knightshift("generate", "-n", 10_000, "--seed", 1, "-o", tmp_path).exit_code == 0
    sample = runs.ROOT / "data" / "classic-10k"
    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(sample))
    assert (
        boards_in(tmp_path) == boards_in(sample) == polars.read_parquet(sample)["board"].to_list()
    )


@pytest.mark.slow
@pytest.mark.usefixtures("small_parts")
def test_a_seed_gives_the_same_files_on_ray_and_in_process(tmp_path):
    pipeline.generate(950, tmp_path / "here", seed=5)
    pipeline.generate(950, tmp_path / "other", seed=6)
    pipeline.generate(950, tmp_path / "ray", seed=5, workers=2)

    here, ray = (
        {f.name: f.read_bytes() for f in (tmp_path / n).iterdir()} for n in ("here", "ray")
    )
    assert here == ray
    assert len(here) == 11
    assert not set(boards_in(tmp_path / "here")) & set(boards_in(tmp_path / "other"))


@pytest.mark.usefixtures("small_parts")
def test_all_writes_each_board_once_and_names_its_goal(tmp_path):
    puzzle = Puzzle.from_goal("guarini")
    pipeline.generate(output=tmp_path / "all", all=True, goal="guarini")
    assert len({puzzle.parse(b) for b in boards_in(tmp_path / "all")}) == puzzle.state_count == 756

    summary = pipeline.solve(tmp_path / "all", tmp_path / "run", in_process=True)
    assert (summary.goal, summary.rows) == ("guarini", 756)
    assert summary.statuses["solved"] + summary.statuses["unsolvable"] == 756


@pytest.mark.usefixtures("small_parts")
def test_it_resumes_refuses_and_overwrites(tmp_path):
    pipeline.generate(300, tmp_path, seed=1)
    boards = boards_in(tmp_path)
    sorted(tmp_path.glob("part-*"))[0].write_bytes(b"damaged")
    pipeline.generate(300, tmp_path, seed=1)
    assert boards_in(tmp_path) == boards

    with pytest.raises(UsageError, match="--seed was 1, and is now 2"):
        pipeline.generate(300, tmp_path, seed=2)
    with pytest.raises(UsageError, match="never emptied"):
        pipeline.solve(runs.ROOT / "data" / "classic-10k", tmp_path, overwrite=True)
    pipeline.generate(0, tmp_path, seed=2, overwrite=True)
    assert boards_in(tmp_path) == []
    assert sorted(os.listdir(tmp_path)) == ["_SUCCESS", f"part-{0:012}-{0:012}.parquet"]


def test_someone_elses_parts_are_never_overwritten(tmp_path):
    part = runs.write_boards(tmp_path / "part-0-1.parquet", ["mine"])
    with pytest.raises(UsageError, match="never emptied"):
        pipeline.generate(5, tmp_path, overwrite=True)
    assert boards_in(part) == ["mine"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either -n"),
        (["-n", 5, "--all"], "either -n"),
        (["-n", -5], "at least 0"),
        (["-n", 5, "--seed", 2**63], "--seed must be at most"),
        (["--all", "--goal", "7x7"], "take a sample with -n"),
    ],
)
def test_mistakes(tmp_path, knightshift, arguments, message):
    done = knightshift("generate", "-o", tmp_path / "out", *arguments)
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
