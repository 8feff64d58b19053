import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# One kernel with two signatures, whose machine code Numba's own cache could mix up.
PROGRAM = """
import solver.jit
from solver.board.puzzle import Puzzle
from solver.analysis.estimates import estimates

solver.jit.announce_compiling(lambda _: print("compiling"))
puzzle = Puzzle.from_goal("classic")
board = [puzzle.parse("00000/10000/11*00/11110/11111")]
print(*(estimates(name, puzzle, board)[0] for name in ("misplaced", "distance")))
"""
RIGHT = "24 28\n"


def run(cache, *prefix):
    environment = os.environ | {"KNIGHTSHIFT_CACHE": str(cache)}
    return subprocess.check_output(
        [*prefix, sys.executable, "-c", PROGRAM], env=environment, text=True
    )


def entries(cache):
    return sorted(cache.glob("compiled/*/*"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    assert run(cache) == "compiling\n" + RIGHT
    return cache


@pytest.fixture
def cache(original, tmp_path):
    return shutil.copytree(original, tmp_path / "cache")


def test_swapped_entries_are_compiled_again_and_mended(cache):
    one, other = entries(cache)
    code = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(code)
    assert run(cache) == "compiling\n" + RIGHT
    assert run(cache) == RIGHT


def test_damaged_entries_are_compiled_again(cache):
    one, other = entries(cache)
    code = bytearray(one.read_bytes())
    code[len(code) // 2] ^= 1
    one.write_bytes(code)
    other.write_bytes(b"")
    assert run(cache) == "compiling\n" + RIGHT


def test_a_read_only_cache_is_used(cache):
    folder = entries(cache)[0].parent
    folder.chmod(0o555)
    # Root writes anywhere, unless it gives that up.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert run(cache, *as_a_user) == RIGHT
    folder.chmod(0o755)
