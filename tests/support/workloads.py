"""A run that takes a few seconds, so that a test can break into it, and its clean result."""

from functools import cache
from tempfile import TemporaryDirectory

import pipeline
from pipeline.settings.options import flag
from tests.support import runs

SETTINGS = {"heuristic": "misplaced", "memory": 0, "max_nodes": 200_000, "timeout": 0}
FLAGS = [word for name, value in SETTINGS.items() for word in (flag(name), str(value))]
ROWS = 2_000


def write_input(folder):
    return runs.write_boards(f"{folder}/in.parquet", runs.classic_boards(ROWS))


@cache
def clean_rows():
    with TemporaryDirectory() as folder:
        pipeline.solve(write_input(folder), f"{folder}/run", in_process=True, **SETTINGS)
        return runs.without_seconds(runs.results(f"{folder}/run"))


def assert_as_if_clean(run):
    assert runs.without_seconds(runs.results(run)) == clean_rows()
    assert not (run / "staging").exists()
    runs.assert_verified(run)
