import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas
import polars
import pyarrow as pa
import pytest

import pipeline
from pipeline import UsageError
from pipeline.store.schema import RESULT_SCHEMA
from tests.support import runs

BOARDS, LENGTHS = runs.classic_boards(40), runs.classic_lengths(40)
COLUMNS = {"board": [*BOARDS, "nonsense"], "length": list(range(41))}


@pytest.mark.parametrize(
    "frame",
    [dict, pa.table, pandas.DataFrame, polars.DataFrame, lambda c: duckdb.from_arrow(pa.table(c))],
)
def test_a_frame_gives_the_rows_of_a_run(tmp_path, frame):
    file = runs.write_boards(tmp_path / "in.parquet", COLUMNS["board"], length=COLUMNS["length"])
    pipeline.solve(file, tmp_path / "run", max_length=22, in_process=True)
    table = pipeline.solve_table(frame(COLUMNS), max_length=22)
    assert table.schema == runs.results(tmp_path / "run").schema
    assert runs.without_seconds(table) == runs.without_seconds(runs.results(tmp_path / "run"))


def test_lists_of_boards_and_goals_in_any_spelling():
    assert pipeline.solve_table([]).schema == RESULT_SCHEMA
    table = pipeline.solve_table(["n1n/3/N1N", None], ["0*0", "***", "1*1"])
    assert table["length"].to_pylist() == [16, None]


def test_solve_points_a_frame_to_solve_table(tmp_path):
    for data in (BOARDS, pandas.DataFrame(COLUMNS)):
        with pytest.raises(UsageError, match="solve_table"):
            pipeline.solve(data, tmp_path / "run")


def test_threads_share_the_searchers_safely():
    with ThreadPoolExecutor(4) as threads:
        tables = threads.map(lambda _: pipeline.solve_table(BOARDS, heuristic="flow"), range(8))
        assert [table["length"].to_pylist() for table in tables] == [LENGTHS] * 8


@pytest.mark.slow
def test_ray_is_not_imported():
    code = (
        "import sys, pipeline; pipeline.solve_table(sys.argv[1:]); assert 'ray' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, *BOARDS], check=True)


ON_A_PRIVATE_RAY = """
import pipeline, sys
from pipeline.execution.runtime import Runtime
from pipeline.settings.execution import ExecutionSettings

with Runtime(ExecutionSettings(workers=2)) as runtime:
    runtime._started()
    data = {"board": sys.argv[2:] + ["1*1/***/0*0"], "goal": [None] * 40 + ["guarini"]}
    here, on_ray = (pipeline.solve_table(data, workers=workers) for workers in (None, 2))
    assert here.drop_columns("seconds") == on_ray.drop_columns("seconds")
    exec(sys.argv[1])
"""


@pytest.mark.slow
def test_on_ray_and_the_recipes_of_the_manual(tmp_path, monkeypatch):
    """In one process, to start one Ray."""
    (tmp_path / "data" / "classic-10k").mkdir(parents=True)
    runs.write_boards(tmp_path / "data" / "classic-10k" / "a.parquet", BOARDS)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    page = (runs.ROOT / "docs" / "frames.md").read_text()
    recipes = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    command = [sys.executable, "-c", ON_A_PRIVATE_RAY, recipes, *BOARDS]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert str(sum(LENGTHS) / 40) in done.stdout
    assert pipeline.solve_table(BOARDS[:1])["moves"][0].as_py() in done.stdout
