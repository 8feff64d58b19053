"""Each label of a dataset is changed in turn, and verify must name it."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline.checking.certifying import CertifySettings
from pipeline.commands.verify.files import Files, numbered_files
from pipeline.commands.verify.recounting import recount
from pipeline.commands.verify.rows import Findings
from pipeline.errors import Fault
from pipeline.store.datasets import dataset_schema
from pipeline.store.goals import Goals
from pipeline.store.locations import Location
from pipeline.store.manifest import read_manifest
from tests.support.runs import ROOT

GOAL = "guarini+white-first"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    options = {"lengths": "0,7", "per_length": 20, "unsolvable": 20, "max_solutions": 99}
    pipeline.dataset(folder, goal=GOAL, steps=True, prompts=True, in_process=True, **options)
    assert pipeline.verify(folder, optimal=True).ok
    return folder


def faults_after(sound, tmp_path, is_meant, change, split="train", **options):
    """Of a copy in which the first row that `is_meant` is changed, and no other row is blamed."""
    folder = shutil.copytree(sound, tmp_path / "dataset", dirs_exist_ok=True)
    table = pq.read_table(file := folder / f"data/{split}-00000.parquet")
    rows = table.to_pylist()
    row = next(filter(is_meant, rows))
    row |= change(row)
    pq.write_table(pa.Table.from_pylist(rows, table.schema), file)
    faults = pipeline.verify(folder, **options).faults
    boards = pq.read_table(folder / "data")["board"].to_pylist()
    assert {boards[fault.row] for fault in faults if fault.row is not None} <= {row["board"]}
    return "\n".join(fault.message for fault in faults)


def has_a_choice(row):
    return len(row["optimal_first_moves"] or ()) > 1


def with_first_list(row, moves):
    return {"optimal_first_moves": moves, "optimal_moves": [moves, *row["optimal_moves"][1:]]}


def only_its_moves(row):
    lists = [[move] for move in row["moves"].split()]
    return {"optimal_moves": [row["optimal_first_moves"], *lists[1:]]}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: {"tier": "hard"}, "tier is not that of its length"),
        (lambda row: {"tier": "unsolvable"}, "length is set, against its tier"),
        (lambda row: {"optimal_solutions": 1}, "fewer than its optimal moves show"),
        (lambda row: {"optimal_solutions": 100}, "not within --max-solutions"),
        (lambda row: {"optimal_first_moves": []}, "optimal_first_moves lacks the move in moves"),
        (lambda row: {"optimal_first_moves": None}, "does not start with optimal_first_moves"),
        (lambda row: with_first_list(row, row["optimal_first_moves"][::-1]), "is not sorted"),
        (lambda row: with_first_list(row, [*row["optimal_first_moves"], None]), "illegal move"),
        (lambda row: with_first_list(row, [row["moves"]]), "illegal move"),
        (lambda row: {"optimal_moves": row["optimal_moves"][::-1]}, "optimal_moves has an illegal"),
        (lambda row: {"optimal_moves": row["optimal_moves"][1:]}, "not one list for each move"),
        (lambda row: {"optimal_moves": [None] * 7}, "optimal_moves lacks the move"),
        (lambda row: {"optimal_moves": None}, "not one list for each move"),
        (lambda row: {"states": row["states"][::-1]}, "states are not the boards along moves"),
        (lambda row: {"states": [" ".join(row["states"])]}, "states are not the boards"),
        (lambda row: {"states": None}, "states are not the boards along moves"),
        (lambda row: {"completion": "<answer></answer>"}, "completion does not follow moves"),
        (lambda row: {"on_training_solution": True}, "on_training_solution is set in train"),
    ],
)
def test_replaying_finds_a_label_that_contradicts_its_row(sound, tmp_path, change, cause):
    assert cause in faults_after(sound, tmp_path, has_a_choice, change)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: {"optimal_solutions": row["optimal_solutions"] + 1}, "not the number"),
        (lambda row: with_first_list(row, row["moves"].split()[:1]), "optimal_first_moves are not"),
        (only_its_moves, "optimal_moves are not the optimal moves"),
    ],
)
def test_optimal_finds_a_label_that_is_plausible_but_wrong(sound, tmp_path, change, cause):
    def has_choices(row):
        return has_a_choice(row) and max(map(len, row["optimal_moves"][1:])) > 1

    assert faults_after(sound, tmp_path, has_choices, change) == ""
    assert cause in faults_after(sound, tmp_path, has_choices, change, optimal=True)


@pytest.mark.parametrize(
    "change",
    [
        {"optimal_solutions": 1},
        {"optimal_first_moves": ["a1b3"]},
        {"states": []},
        {"completion": ""},
    ],
)
def test_an_unsolvable_row_has_no_label_of_a_solution(sound, tmp_path, change):
    found = faults_after(sound, tmp_path, lambda row: row["moves"] is None, lambda _: change)
    assert f"it is called unsolvable, but {next(iter(change))}" in found


def test_optimal_finds_that_an_unsolvable_row_has_a_solution(sound, tmp_path):
    board = "1*1/***/0*0"
    change = {"board": board}
    found = faults_after(
        sound, tmp_path, lambda r: r["moves"] is None, lambda _: change, optimal=True
    )
    assert f"unsolvable, but the optimum is {solver.solve(board, GOAL).length}" in found


@pytest.mark.parametrize("change", [lambda marked: not marked, lambda _: None])
def test_the_overlap_is_worked_out_again(sound, tmp_path, change):
    def changed(row):
        return {"on_training_solution": change(row["on_training_solution"])}

    assert "on_training_solution should be" in faults_after(sound, tmp_path, bool, changed, "test")


@pytest.mark.slow
def test_without_a_table_labels_are_searched_again_or_named_as_unchecked(tmp_path):
    options = {"goal": "6x6", "lengths": "6", "per_length": 3, "split": "train=1", "steps": True}
    pipeline.dataset(sound := tmp_path / "sound", in_process=True, **options)
    checks = {"optimal": True, "in_process": True}
    assert "numbers of solutions were worked out again" in str(pipeline.verify(sound, **checks))
    found = faults_after(sound, tmp_path, bool, lambda _: {"optimal_solutions": 99}, **checks)
    assert found == "optimal_solutions is not the number of optimal solutions"
    place = Location.of(sound)
    manifest = read_manifest(place)
    parts, schema = list(numbered_files(place, Findings())), dataset_schema(manifest.settings)
    files, skipped = Files(parts, Goals.of(manifest), schema), [Fault(1, "it has no certificate")]
    hurried = CertifySettings(timeout=1e-9, in_process=True)
    result = recount(files, manifest, (), skipped, hurried, False)
    assert ([fault.row for fault in result.uncertified], result.wrong) == ([0, 2], [])


def another_value(value):
    if isinstance(value, list):
        return value[:-1]
    if isinstance(value, str):
        return value.replace("1", "0", 1) if "1" in value else value + "x"
    return not value if value is None or isinstance(value, bool) else value + 2


def test_no_column_can_be_changed_unnoticed(tmp_path):
    options = {"goal": "guarini", "lengths": "6", "per_length": 4, "split": "train=1"}
    options |= {"steps": True, "prompts": True, "effort": True}
    pipeline.dataset(sound := tmp_path / "sound", in_process=True, **options)
    assert pipeline.verify(sound, optimal=True).ok
    unnoticed = []
    for name in pq.read_table(sound / "data").column_names:
        for change in another_value, lambda value: value is None or None:

            def changed(row, name=name, change=change):
                return {name: change(row[name])}

            if not faults_after(sound, tmp_path, bool, changed):
                unnoticed.append(name)
                assert faults_after(sound, tmp_path, bool, changed, optimal=True), name
    assert unnoticed == ["optimal_solutions", "search_effort"]  # which take a search


@pytest.mark.parametrize("name", ["dataset-v1", "dataset-v2", "prompts-dataset-v2"])
def test_stored_datasets_pass_whatever_has_changed_since(name):
    """If the prompt's wording changes, verify must go on accepting the one stored here."""
    result = pipeline.verify(ROOT / "tests" / "fixtures" / name, optimal=True)
    assert (result.faults, result.checked_optimal) == ((), True)
