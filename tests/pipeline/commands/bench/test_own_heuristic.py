import json
import shutil
from pathlib import Path

import pytest

from tests.support import runs

pytestmark = pytest.mark.slow

BOARDS = [row["board"] for row in runs.reference("classic_by_length") if row["true_length"] == "6"]
SOURCE = """
open("was loaded", "w").close()


def misplaced(goal):
    cases = goal.replace("/", "")
    white_goal, black_goal = (sum(1 << i for i, c in enumerate(cases) if c == s) for s in "01")

    def estimate(white, black):
        astray, count = white & ~white_goal | black & ~black_goal, 0
        while astray:
            astray, count = astray & astray - 1, count + 1
        return count

    return estimate
"""


def test_a_users_heuristic_is_a_side_and_only_bench_loads_it(knightshift, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.write_boards("in.parquet", BOARDS[:4])
    Path("mine.py").write_text(SOURCE)
    command = "bench", "in.parquet", "-o", "b", "--in-process", "--memory", 1, "--json"
    command += "--heuristic", "misplaced", "--heuristic", "mine:misplaced"
    done = knightshift(*command)
    assert done.exit_code == 0, done.stderr
    built_in, own = json.loads(done.stdout)["cells"]
    assert (own["cell"], own["heuristic"]) == ("mine.misplaced-m1-r1", "mine:misplaced")
    assert own["nodes_expanded"] == built_in["nodes_expanded"]

    Path("was loaded").unlink()
    Path("mine.py").write_text(SOURCE.replace("return count", "return count // 2"))
    for folder in "b", f"b/cells/{own['cell']}":
        shown = knightshift("report", folder).stdout
        assert "mine:misplaced" in shown
        assert "overestimates" not in shown
    assert not Path("was loaded").exists()

    refused = knightshift(*command, "--repeat", 2)
    assert (refused.exit_code, "has been edited" in refused.stderr) == (2, True), refused.stderr
    assert len(list(Path("b/cells").iterdir())) == 2
    shutil.rmtree(f"b/cells/{own['cell']}")
    same, weaker = json.loads(knightshift(*command).stdout)["cells"]
    assert same["started"] == built_in["started"]
    assert weaker["nodes_expanded"] > own["nodes_expanded"]
