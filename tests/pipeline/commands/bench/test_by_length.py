"""A search study: results by length, the tidy table, and figures for a paper."""

import csv
import math
import re

import numpy as np
import pytest

import pipeline
from pipeline import UsageError
from pipeline.measures.benchmark.rows import benchmark_rows
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from tests.support import runs

QUICK = {"in_process": True, "memory": 1}
LENGTHS = {
    row["board"]: int(row["true_length"])
    for row in runs.reference("classic_by_length")
    if row["true_length"] in ("4", "11", "20")
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    boards = [*LENGTHS, "no board"]
    runs.write_boards(folder / "in.parquet", boards, side=range(len(boards)))
    sides = ["misplaced", "flow"]
    summary = pipeline.bench(
        folder / "in.parquet", folder / "b", heuristic=sides, max_nodes=300, **QUICK
    )
    return folder / "b", summary


def test_quartiles_count_the_boards_that_hit_a_limit(study):
    folder, summary = study
    cases = {
        name: runs.results(next((folder / "cells").glob(f"{name}-*"))).to_pylist()
        for name in ("misplaced", "flow")
    }
    proven = {row["board"] for rows in cases.values() for row in rows if row["length"]}
    for each in summary.by_length:
        own = [
            row
            for row in cases[each["side"]][:-1]
            if (LENGTHS[row["board"]] if row["board"] in proven else None) == each["length"]
        ]
        assert (each["goal"], each["boards"]) == ("classic", len(own))
        assert each["solved"] == sum(row["status"] == "solved" for row in own)
        for cost, column in ("nodes", "nodes_expanded"), ("seconds", "seconds"):
            values = [row[column] if row["status"] == "solved" else 1e99 for row in own]
            for name, true in zip(
                ["q1", "median", "q3"], np.percentile(values, [25, 50, 75]), strict=True
            ):
                assert each[f"{cost}_{name}"] == (pytest.approx(true) if true < 1e90 else None)
    assert sum(each["boards"] for each in summary.by_length) == 2 * len(LENGTHS)
    weak = {e["length"]: e for e in summary.by_length if e["side"] == "misplaced"}
    assert (weak[4]["solved"], weak[20]["solved"], weak[20]["nodes_q1"]) == (25, 0, None)


def test_the_report_leads_with_the_lengths(study):
    shown = str(pipeline.report(study[0]))
    titles = ["Median nodes expanded", "Median search time", "Coverage", "Shape of the search"]
    assert sorted(titles, key=lambda title: shown.index(f"\n{title}\n")) == titles
    assert re.search(r"\n +20 +\d+ +. \(0 solved\)", shown)


def test_a_dataset_gives_the_lengths_that_no_case_proved(tmp_path):
    options = {"heuristic": "misplaced", "max_nodes": 5, **QUICK}
    pipeline.dataset(tmp_path / "d", goal="guarini", lengths="1,14", per_length=3, in_process=True)
    summary = pipeline.bench(tmp_path / "d", tmp_path / "b", **options)
    found = [(each["length"], each["boards"], each["solved"]) for each in summary.by_length]
    assert found == [(1, 3, 3), (14, 3, 0)]

    runs.write_boards(tmp_path / "in.parquet", ["1*1/***/0*0"], length=[16])
    [each] = pipeline.bench(
        tmp_path / "in.parquet", tmp_path / "c", goal="guarini", **options
    ).by_length
    assert (each["length"], each["boards"]) == (None, 1)
    assert "No case proved the length of 1 board" in str(pipeline.report(tmp_path / "c"))


def test_every_goal_has_its_rows_and_no_table_averages_over_goals(tmp_path):
    goals = [f"0{'*' * n}/{'*' * (n + 1)}" for n in range(2, 25)]
    boards = [f"{'*' * (n + 1)}/**0{'*' * (n - 2)}" for n in range(2, 25)]
    runs.write_boards(tmp_path / "in.parquet", boards, goal=goals)
    summary = pipeline.bench(tmp_path / "in.parquet", tmp_path / "b", pruning="none", **QUICK)
    assert sorted((e["goal"], e["length"], e["solved"]) for e in summary.by_length) == sorted(
        (goal, 1, 1) for goal in goals
    )
    assert {each["side"] for each in summary.by_length} == {"flow, pruning none"}
    assert "Geometric mean" not in str(pipeline.report(tmp_path / "b"))


def test_the_tidy_table_has_a_row_for_each_case_and_board(study):
    folder = Location.of(study[0])
    rows = [r for table in benchmark_rows(folder, read_manifest(folder)) for r in table.to_pylist()]
    assert len(rows) == len({(row["cell"], row["row"]) for row in rows}) == 2 * (len(LENGTHS) + 1)
    assert {(r["side"], r["memory"], r["workers"], r["repeat"], r["max_nodes"]) for r in rows} == {
        (name, 1, 1, 1, 300) for name in ("misplaced", "flow")
    }
    assert all(row["input_side"] == row["row"] for row in rows)
    assert all(row["optimal_length"] in (None, LENGTHS.get(row["board"])) for row in rows)
    assert any(row["optimal_length"] and row["status"] == "node_limit" for row in rows)


def test_figures_come_with_their_numbers_and_replace_no_other_file(study, tmp_path):
    folder, summary = study
    pipeline.report(folder, figures=tmp_path)
    assert {file.stem for file in tmp_path.glob("*.pdf")} == {
        f.stem for f in tmp_path.glob("*.csv")
    }
    for file in tmp_path.glob("*.pdf"):
        assert file.read_bytes().startswith(b"%PDF")
        assert b"/Type3" not in file.read_bytes()
    with (tmp_path / "nodes-expanded-against-length.csv").open() as file:
        drawn = {
            (side, int(x)): float(y or "inf") for side, x, y, _, _ in list(csv.reader(file))[1:]
        }
    assert drawn == {
        (each["side"], each["length"]): each["nodes_median"] or math.inf
        for each in summary.by_length
        if each["length"] is not None
    }

    (tmp_path / "notes.txt").write_text("mine")
    written = runs.snapshot(tmp_path)
    (edited := tmp_path / "nodes-expanded-against-length.csv").write_text("edited")
    with pytest.raises(UsageError, match=f"holds another {edited.name}, "):
        pipeline.report(folder, figures=tmp_path)
    assert edited.read_text() == "edited"
    pipeline.report(folder, figures=tmp_path, overwrite=True)
    assert runs.snapshot(tmp_path) == written


def test_a_time_limit_is_among_the_limits(tmp_path):
    runs.write_boards(tmp_path / "in.parquet", ["1*1/***/0*0"])
    pipeline.solve(tmp_path / "in.parquet", tmp_path / "r", goal="guarini", time_limit=90, **QUICK)
    assert re.search("Limits +90 s in all\n", str(pipeline.report(tmp_path / "r")))
