"""`verify --optimal` without a table, and `export --format certificate`."""

import gzip
import hashlib
import json
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pyarrow.parquet import read_table

import pipeline
import solver.search.batch
from pipeline.checking.certifying import CertifyJob
from pipeline.commands.export.certificates import EXPORTED_CHECKERS
from solver.certificates import check
from solver.search.portfolio import Tuning
from tests.support import runs
from tests.support.certificates import padded
from tests.support.editing import set_columns
from tests.support.processes import wait_until

KNOWN = runs.reference("6x6_random")
BOARDS = [KNOWN[0]["board"], "nonsense", *(row["board"] for row in KNOWN[1:4])]
SOLVED = [0, 2, 3, 4]


@pytest.fixture(scope="module")
def sound_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    boards = runs.write_boards(folder / "boards.parquet", BOARDS)
    pipeline.solve(boards, folder / "run", goal="6x6", in_process=True)
    return folder / "run"


@pytest.fixture
def padded_run(sound_run, tmp_path):
    """Row 3 is two moves too long, and every other column agrees with that."""
    run = shutil.copytree(sound_run, tmp_path / "padded")
    moves = runs.results(run)["moves"].to_pylist()
    moves[3] = " ".join(padded(BOARDS[3], moves[3].split()))
    lengths = [each and len(each.split()) for each in moves]
    set_columns(
        run, moves=moves, **dict.fromkeys(["length", "lower_bound", "upper_bound"], lengths)
    )
    return run


@pytest.fixture(scope="module")
def many_rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    boards = runs.write_boards(folder / "boards.parquet", BOARDS[:1] * 100)
    pipeline.solve(boards, folder / "run", goal="6x6", in_process=True)
    return folder / "run"


def busy_worker(command):
    for process in command.living_family():
        with suppress(psutil.Error):
            if re.match("ray::[a-z]", " ".join(process.cmdline())):  # a task, by its function
                return process
    return None


def export(knightshift, run, folder, *options):
    return knightshift("export", run, "--format", "certificate", "-o", folder, *options)


def names_in(folder):
    return {file.name for file in folder.iterdir()}


def files_of(*rows):
    return {"check.py", *(f"row-{row}.json" for row in rows)}


def test_each_solved_row_of_a_sound_run_is_certified(sound_run, knightshift):
    result = knightshift("verify", sound_run, "--optimal")
    assert result.exit_code == 0
    assert "4 lengths proven shortest" in result.stdout
    assert "exact table" not in result.stdout


def test_a_padded_row_is_a_fault(padded_run, knightshift, tmp_path):
    folder = tmp_path / "proofs"
    verified = knightshift("verify", padded_run, "--optimal")
    for result in verified, export(knightshift, padded_run, folder):
        assert result.exit_code == 1
        assert "row 3: there is a shorter solution" in result.stderr
    assert names_in(folder) == files_of(0, 2, 4)


def test_rows_without_a_certificate_are_named_and_never_count(sound_run, knightshift, tmp_path):
    hurried = "--timeout", 1e-9
    verified = knightshift("verify", sound_run, "--optimal", *hurried)
    exported = export(knightshift, sound_run, tmp_path, *hurried)
    assert (verified.exit_code, exported.exit_code, names_in(tmp_path)) == (2, 2, files_of())
    assert "OK" not in verified.stdout
    for text in verified.stdout, exported.stderr:
        assert "--timeout of 1e-09 s: rows 0, 2, 3, 4." in text
    summary = pipeline.verify(sound_run, optimal=True, timeout=1e-9).as_dict()
    assert (summary["ok"], summary["checked_optimal"], summary["certified"]) == (False, False, 0)
    assert [each["row"] for each in summary["uncertified"]] == SOLVED


def test_false_lengths_from_a_broken_pruning_rule_are_caught(tmp_path, monkeypatch):
    solve_lp = solver.search.batch.solve_lp

    def close_too_many_jumps(jump_bounds, *arguments):
        solve_lp(jump_bounds, *arguments)
        jump_bounds.least_length[:] += 1

    monkeypatch.setattr(solver.search.batch, "solve_lp", close_too_many_jumps)
    monkeypatch.setattr("solver.search.portfolio.TUNING", Tuning(lp_at=1))
    known, run = KNOWN[:8], tmp_path / "run"
    boards = runs.write_boards(tmp_path / "boards.parquet", [row["board"] for row in known])
    pipeline.solve(boards, run, goal="6x6", in_process=True)
    lengths = runs.results(run)["length"].to_pylist()
    false = [row for row, each in enumerate(known) if lengths[row] != int(each["true_length"])]
    assert false
    assert pipeline.verify(run)
    result = pipeline.verify(run, optimal=True, in_process=True)
    assert [fault.row for fault in result.faults] == false
    assert result.certified == len(known) - len(false)


def test_a_dataset_is_certified_and_exported(tmp_path):
    dataset = tmp_path / "dataset"
    pipeline.dataset(dataset, goal="6x6", lengths="5..6", per_length=3, seed=1, in_process=True)
    assert pipeline.verify(dataset, optimal=True).certified == 6
    pipeline.export(dataset, tmp_path / "proofs", format="certificate")
    assert names_in(tmp_path / "proofs") == files_of(*range(6))


@pytest.mark.parametrize("name", ["run-v1", "interrupted-run-v1", "mixed-run-v2", "dataset-v1"])
def test_folders_of_earlier_releases_are_exported(name, tmp_path):
    folder = runs.ROOT / "tests" / "fixtures" / name
    pipeline.export(folder, tmp_path, format="certificate", in_process=True)
    rows = [row for part in folder.glob("[rd]*/*.parquet") for row in read_table(part).to_pylist()]
    solved = [(row["board"], row["length"]) for row in rows if row["length"] is not None]
    proven = [check.check(file.read_bytes()) for file in tmp_path.glob("row-*.json")]
    assert sorted((board, len(moves)) for board, _, moves in proven) == sorted(solved) != []


def test_goals_with_a_table_use_it_and_those_with_rules_are_not_exported(tmp_path, knightshift):
    goals, run = ["guarini", "6x6", "guarini+white-first"], tmp_path / "run"
    boards = ["1*1/***/0*0", BOARDS[0], "1*1/***/0*0"]
    pipeline.solve(
        runs.write_boards(tmp_path / "in.parquet", boards, goal=goals), run, in_process=True
    )
    result = pipeline.verify(run, optimal=True)
    assert (result.ok, result.checked_optimal, result.by_table, result.certified) == (
        True,
        True,
        2,
        1,
    )
    refused = export(knightshift, run, tmp_path / "proofs")
    assert (refused.exit_code, (tmp_path / "proofs").exists()) == (2, False)
    assert "guarini+white-first" in refused.stderr


def test_workers_export_files_that_the_checker_beside_them_accepts(sound_run, tmp_path, start):
    assert export(start, sound_run, tmp_path, "--workers", 2).finish().returncode == 0
    assert names_in(tmp_path) == files_of(*SOLVED)
    assert (tmp_path / "check.py").read_bytes() == Path(check.__file__).read_bytes()
    rows = runs.results(sound_run).select(["board", "goal", "length", "moves"]).to_pylist()
    files = [tmp_path / f"row-{row}.json" for row in SOLVED]
    lines = subprocess.check_output(
        [sys.executable, "-S", tmp_path / "check.py", *files], text=True
    )
    for row, file, line in zip(SOLVED, files, lines.splitlines(), strict=True):
        certificate = json.loads(file.read_text())
        assert certificate == rows[row] | {"proof": certificate["proof"]}
        assert line.endswith(
            "from {board} to {goal} the fewest moves are {length}".format(**rows[row])
        )


@pytest.mark.parametrize("is_export", [True, False])
def test_a_stopped_worker_costs_only_its_task(many_rows, tmp_path, start, is_export):
    options = ("--workers", 2)
    if is_export:
        command = export(start, many_rows, tmp_path, *options)
    else:
        command = start("verify", many_rows, "--optimal", *options)
    command.wait_for(lambda: busy_worker(command), "a worker at its task").suspend()
    result = command.finish()
    assert result.returncode == 0
    assert "100 " in result.stdout + result.stderr
    assert not is_export or names_in(tmp_path) == files_of(*range(100))


def test_a_second_export_makes_just_the_files_that_are_missing_or_damaged(
    sound_run, tmp_path, knightshift
):
    export(knightshift, sound_run, tmp_path)
    (tmp_path / "mine.json").write_text("kept")
    whole = runs.snapshot(tmp_path)
    (tmp_path / "row-2.json").unlink()
    (tmp_path / "row-3.json").write_bytes(whole[tmp_path / "row-3.json"][:-9])
    assert "s: rows 2, 3." in export(knightshift, sound_run, tmp_path, "--timeout", 1e-9).stderr
    assert export(knightshift, sound_run, tmp_path).exit_code == 0
    assert runs.snapshot(tmp_path) == whole


@pytest.mark.parametrize("name", ["row-1.json", "row-2.json", "row-9.json", "check.py"])
def test_a_file_of_another_job_gives_way_only_to_overwrite(sound_run, tmp_path, knightshift, name):
    export(knightshift, sound_run, tmp_path)
    (tmp_path / "row-2.json.bak").write_text("kept")
    whole = runs.snapshot(tmp_path)
    original = tmp_path / ("check.py" if name == "check.py" else "row-0.json")
    (tmp_path / name).write_bytes(original.read_bytes() + b"\n")
    before, names = runs.snapshot(tmp_path), names_in(tmp_path)
    refused = export(knightshift, sound_run, tmp_path)
    assert (refused.exit_code, runs.snapshot(tmp_path), names_in(tmp_path)) == (2, before, names)
    assert f"holds another {name}" in refused.stderr
    assert export(knightshift, sound_run, tmp_path, "--overwrite").exit_code == 0
    assert runs.snapshot(tmp_path) == whole


def test_a_folder_of_the_last_release_is_completed(tmp_path, knightshift):
    fixtures = runs.ROOT / "tests" / "fixtures"
    folder = shutil.copytree(fixtures / "certificates-v2", tmp_path / "proofs")
    (folder / "check.py").write_bytes(gzip.decompress((folder / "check.py.gz").read_bytes()))
    old = {file: file.stat().st_mtime_ns for file in folder.glob("row-*.json")}
    assert export(knightshift, fixtures / "mixed-run-v2", folder, "--timeout", 1e-9).exit_code == 0
    assert old == {file: file.stat().st_mtime_ns for file in folder.glob("row-*.json")} != {}
    assert (folder / "check.py").read_bytes() == Path(check.__file__).read_bytes()
    assert check.main([str(folder)]) == 0


def test_the_next_release_will_know_this_checker_for_ours():
    assert hashlib.sha256(Path(check.__file__).read_bytes()).hexdigest() in EXPORTED_CHECKERS


def test_an_interrupted_export_resumes_from_its_parts(sound_run, tmp_path, monkeypatch, capsys):
    proven, prove = [], CertifyJob._prove

    def stop_once_at_row_3(job, claim):
        proven.append(claim["row"])
        if proven == [0, 2, 3]:
            wait_until(lambda: (tmp_path / "row-2.json").exists(), "the second part, unpacked")
            raise KeyboardInterrupt
        return prove(job, claim)

    monkeypatch.setattr(CertifyJob, "_prove", stop_once_at_row_3)
    monkeypatch.setattr(CertifyJob, "max_rows", 1)
    with pytest.raises(KeyboardInterrupt):
        pipeline.export(sound_run, tmp_path, format="certificate", in_process=True)
    parts = read_table(tmp_path / ".unfinished" / "certificates", columns=["row", "certificate"])
    assert parts["row"].to_pylist() == [0, 2]
    pipeline.export(sound_run, tmp_path, format="certificate", in_process=True)
    assert "Resuming: 2 of 4 rows are done" in capsys.readouterr().err
    assert (proven, names_in(tmp_path)) == ([0, 2, 3, 3, 4], files_of(*SOLVED))
    assert (tmp_path / "row-2.json").read_text() == parts["certificate"][1].as_py()


def test_bad_usage_of_export(sound_run, tmp_path, knightshift):
    (tmp_path / "check.py").write_text("mine")
    new = tmp_path / "new"
    for result, cause in [
        (export(knightshift, sound_run, tmp_path), "holds another check.py"),
        (export(knightshift, sound_run, tmp_path / "check.py"), "is a file"),
        (export(knightshift, sound_run, "-"), "name a folder"),
        (export(knightshift, sound_run.parent / "boards.parquet", new, "--goal", "6x6"), "one run"),
        (export(knightshift, sound_run, new, "--timeout", -1), "--timeout must be"),
        (
            knightshift("export", sound_run, "--format", "csv", "--workers", 2),
            "--workers goes only",
        ),
    ]:
        assert result.exit_code == 2
        assert cause in result.stderr
    assert (names_in(tmp_path), (tmp_path / "check.py").read_text()) == ({"check.py"}, "mine")
