import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from tests.support import editing, runs

FAR = "1*1/***/0*0"
BEST = "a1b3 c1a2 a3c2 c2a1 c3b1 b1a3 a2c3 a3c2 c3b1 b1a3 b3c1 a1b3 c1a2 a2c3 c2a1 b3c1"
NEAR = solver.play(FAR, BEST.split()[:-1], "guarini")
LAST = BEST.split()[-1]


def graded(folder, columns, **options):
    pq.write_table(pa.table(columns), folder / "in.parquet")
    options = {"moves_column": "answer", "in_process": True, **options}
    pipeline.grade(folder / "in.parquet", folder / "grades", **options)
    return folder / "grades"


@pytest.fixture(scope="module")
def two_models(tmp_path_factory):
    columns = {
        "board": [NEAR, FAR, NEAR, FAR],
        "model": ["<b>good", "<b>good", "_weak", "_weak"],
        "answer": [[LAST, LAST], [BEST, BEST], [LAST, "what?"], ["what?", "<think>"]],
    }
    folder = tmp_path_factory.mktemp("graded")
    return graded(folder, columns, goal="guarini", samples=True, group_by="model")


def test_each_group_has_its_rates_by_length(knightshift, two_models):
    summary = json.loads(knightshift("report", two_models, "--json").stdout)
    assert summary == pipeline.report(two_models / "results").as_dict()
    assert (summary["kind"], summary["complete"], summary["progress"]) == ("grades", True, None)
    assert (summary["verdicts"]["optimal"], summary["verdicts"]["unparsable"]) == (5, 3)
    assert {
        group: {length: each["solve_rate"]["value"] for length, each in own["by_length"].items()}
        for group, own in summary["by_group"].items()
    } == {"<b>good": {"1": 1, "16": 1}, "_weak": {"1": 0.5, "16": 0}}

    shown = knightshift("report", two_models).stdout
    assert re.search(r"_weak +25.0% \[[\d.]+, [\d.]+\]", shown)
    assert re.search(r"_weak +2 +50.0% ", shown)  # pass@2
    assert re.search(r"_weak .* 75.0% +25.0% ", shown)  # unparsable, and truncated
    assert "62.5%" not in shown.partition("Counts of verdicts")[0]  # the two taken together


def test_the_page_has_a_line_for_each_group(two_models):
    figures = pipeline.report(two_models).html().split("<figure")[1:]
    plot = next(each for each in figures if "Solve rate against length" in each)
    assert "&lt;b&gt;good</text>" in plot
    assert "_weak</text>" in plot
    assert any("pass@k, solved" in each for each in figures)


def test_goals_are_kept_apart(tmp_path):
    columns = {"board": [NEAR] * 2, "goal": ["guarini", FAR], "answer": [LAST] * 2}
    report = pipeline.report(graded(tmp_path, columns))
    assert re.search(r"guarini +100% ", str(report))
    assert re.search(rf"{re.escape(FAR)} +0% ", str(report))
    assert f"{FAR}</text>" in report.html()


def test_grades_that_are_unfinished_or_have_lost_a_part(tmp_path):
    grades = graded(tmp_path, {"board": [NEAR], "answer": [LAST]}, goal="guarini")
    runs.part_files(grades)[0].unlink()
    assert "do not hold the rows" in pipeline.report(grades).html()
    editing.set_manifest(grades, complete=False, totals={})
    assert "No process holds it" in pipeline.report(grades).html()


def test_grades_of_the_first_format():
    folder = runs.ROOT / "tests" / "fixtures" / "grades-v1"
    report = pipeline.report(folder)
    assert report.as_dict()["verdicts"] == runs.manifest(folder)["totals"]["verdicts"]
    assert "Solve rate against length" in report.html()
    assert "Mean score against length" not in report.html()
    assert re.search("Truncated +unknown", str(report))
