"""Output of each released format version keeps opening. The run is in test_solving.py."""

import pipeline
from tests.support.runs import ROOT

FIXTURES = ROOT / "tests" / "fixtures"


def test_a_dataset_of_the_first_format(tmp_path):
    folder = FIXTURES / "dataset-v1"
    assert pipeline.verify(folder, optimal=True).ok
    assert pipeline.report(folder).as_dict()["rows"] == 33
    assert pipeline.solve(folder, tmp_path, in_process=True).statuses["solved"] == 33


def test_generated_boards_of_the_first_format(tmp_path):
    assert pipeline.verify(FIXTURES / "boards-v1").ok
    run = pipeline.solve(FIXTURES / "boards-v1", tmp_path, in_process=True)
    assert (run.goal, run.rows) == ("guarini", 8)


def test_a_benchmark_of_the_first_format():
    report = pipeline.report(FIXTURES / "benchmark-v1")
    assert {side["heuristic"] for side in report.as_dict()["sides"]} == {"distance", "misplaced"}
    assert "<svg" in report.html()
