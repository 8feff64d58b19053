"""The files in configs/. test_installed.py runs demo.toml, and test_cluster.py cluster.toml."""

import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import yaml
from ray._private.runtime_env.packaging import create_package
from ray.runtime_env import RuntimeEnv

import pipeline
from pipeline.cli import knightshift
from pipeline.settings.search import Settings
from tests.support import runs

CONFIGS = runs.ROOT / "configs"


def test_the_contest_algorithm_agrees_with_the_reference(tmp_path):
    known = runs.reference("classic_by_length")[::10]
    boards = runs.write_boards(tmp_path / "in.parquet", [row["board"] for row in known])
    pipeline.solve(boards, tmp_path / "run", config=CONFIGS / "contest.toml", in_process=True)

    lengths = [int(row["true_length"]) for row in known]
    table = runs.results(tmp_path / "run")
    assert table["length"].to_pylist() == [length if length <= 15 else None for length in lengths]
    assert set(table["heuristic"].to_pylist()) == {"misplaced"}


def test_large_boards(tmp_path):
    pipeline.generate(5, tmp_path / "boards", goal="6x6")
    config = CONFIGS / "large-boards.toml"
    summary = pipeline.solve(tmp_path / "boards", tmp_path / "run", config=config, in_process=True)
    assert (summary.goal, summary.statuses["solved"]) == ("6x6", 5)
    runs.assert_verified(tmp_path / "run")


def test_the_runtime_environment_uploads_all_that_its_job_needs(tmp_path):
    """Ray's own packer applies the excludes; the upload must build, and hold the job's config."""
    text = (CONFIGS / "ray-job.yaml").read_text()
    environment = RuntimeEnv(**yaml.safe_load(text))
    assert environment["pip"]["packages"] == ["${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}"]
    source, packed = runs.ROOT / environment["working_dir"], tmp_path / "upload.zip"
    create_package(str(source), packed, include_gitignore=True, excludes=environment["excludes"])
    shutil.unpack_archive(packed, upload := tmp_path / "upload")

    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=upload, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        code = {*runs.ROOT.glob("pipeline/**/*.py"), *runs.ROOT.glob("solver/**/*.py")}
        assert code <= {runs.ROOT / name for name in wheel.namelist()}
    assert Settings.load(upload / re.search(r"--config (\S+)", text)[1]).address == "auto"
    assert not {".git", ".venv", "tests"} & {each.name for each in upload.iterdir()}


def test_the_rayjob_runs_a_valid_command_that_cannot_erase_itself():
    job = yaml.safe_load((CONFIGS / "kuberay-rayjob.yaml").read_text())
    program, subcommand, *arguments = shlex.split(job["spec"]["entrypoint"])
    command = knightshift.get_command(None, subcommand)
    context = command.make_context(subcommand, arguments)

    assert (program, subcommand, context.params["overwrite"]) == ("knightshift", "solve", False)
    given = {name: context.params[name] for name in Settings.declared()}
    assert Settings.load(**given) == Settings.load(CONFIGS / "cluster.toml")
