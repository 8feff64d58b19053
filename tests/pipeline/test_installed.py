"""The wheel, installed, and run in a folder whose own modules have our packages' names."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support import runs


@pytest.fixture
def installed_command(tmp_path):
    """A new environment, which borrows this one's dependencies but not its editable checkout."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=runs.ROOT, check=True, capture_output=True)
    venv.create(home := tmp_path / "venv", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python", "install"]
    wheels = list((tmp_path / "dist").glob("*.whl"))
    subprocess.run([*pip, "--no-index", "--no-deps", *wheels], check=True, capture_output=True)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return home / "bin" / "knightshift"


def test_the_demo_runs_on_ray_beside_a_solver_py(installed_command, start, tmp_path):
    (folder := tmp_path / "contest").mkdir()
    for name in ("data", "configs"):
        shutil.copytree(runs.ROOT / name, folder / name)
    for name in ("solver", "pipeline", "numpy"):
        (folder / f"{name}.py").write_text("open('was imported', 'w'); raise SystemExit(7)")
    demo = re.search(r"/knightshift (solve .*)", (runs.ROOT / "Makefile").read_text())[1]

    done = start(
        *shlex.split(demo), program=[installed_command], cwd=folder, env={"PYTHONPATH": ""}
    ).finish()

    assert done.returncode == 0, done.stderr
    assert "10,000 solved" in done.stdout
    assert not (folder / "was imported").exists()
    assert runs.manifest(folder / "runs" / "demo")["sessions"][0]["mode"] == "local"
    runs.assert_verified(folder / "runs" / "demo", optimal=True)
