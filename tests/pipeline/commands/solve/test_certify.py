"""`solve --certify` and `retry --certify`."""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import KnightshiftError, UsageError
from solver.certificates import check
from tests.support import runs

COUNT = 20
FLOW = {"in_process": True, "heuristic": "flow", "memory": 1}


@pytest.fixture
def boards(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.execution.job.Job.max_rows", 7)
    return runs.write_boards(tmp_path / "in.parquet", [*runs.classic_boards(COUNT), "bad"])


@pytest.fixture
def run(tmp_path, boards):
    pipeline.solve(boards, tmp_path / "run", max_length=22, certify=True, **FLOW)
    return tmp_path / "run"


@pytest.fixture
def no_maker(monkeypatch):
    """Call it, and any attempt to make a certificate fails the test."""
    name = "pipeline.checking.certifying.CertificateMaker"
    return lambda: monkeypatch.setattr(name, lambda *_: pytest.fail("it was made again"))


def stored(run):
    rows = pq.read_table(run / "certificates").to_pylist()
    assert len({row["row"] for row in rows}) == len(rows)
    return {row["row"]: row["certificate"] for row in rows}


def assert_each_proves_its_row(run, count):
    rows, certificates = runs.results(run).to_pylist(), stored(run)
    assert len(certificates) == count == runs.manifest(run)["totals"]["certified"]
    for number, text in certificates.items():
        row = rows[number]
        claim = row["lower_bound"] if row["moves"] is None else row["moves"].split()
        assert check.check(text.encode()) == (row["board"], row["goal"], claim)


def test_solutions_and_bounds_get_certificates_that_are_not_made_again(run, tmp_path, no_maker):
    assert set(runs.results(run)["status"].to_pylist()) == {"solved", "too_long", "invalid"}
    assert_each_proves_its_row(run, COUNT)
    no_maker()
    verification = pipeline.verify(run, optimal=True, in_process=True)
    assert verification.ok
    assert verification.certified == verification.statuses["solved"]

    proofs = tmp_path / "proofs"
    for _ in range(2):
        pipeline.export(run, format="certificate", output=proofs, in_process=True)
    files = {int(file.stem[4:]): file.read_text() for file in proofs.glob("row-*.json")}
    assert files == stored(run)
    subprocess.run([sys.executable, "-I", proofs / "check.py", proofs], check=True)


@pytest.mark.parametrize("in_place", [True, False])
def test_a_retry_keeps_those_that_still_hold(run, tmp_path, in_place):
    before, statuses = stored(run), runs.results(run)["status"].to_pylist()
    of_solved = {row: text for row, text in before.items() if statuses[row] == "solved"}
    new = run if in_place else tmp_path / "new"
    summary = pipeline.retry(run, None if in_place else new, **FLOW)
    assert stored(new) == of_solved
    assert (summary.certified, summary.uncertified) == (len(of_solved), COUNT - len(of_solved))
    assert summary.retry_command is None

    assert f"Certified {COUNT} of {COUNT}" in str(pipeline.retry(new, certify=True, **FLOW))
    assert of_solved.items() <= stored(new).items()
    assert_each_proves_its_row(new, COUNT)


def edit_first(run, change):
    [file, *_] = sorted((run / "certificates").iterdir())
    pq.write_table(pa.Table.from_pylist(change(pq.read_table(file).to_pylist())), file)


def without_proof(row):
    return row | {"certificate": json.dumps(json.loads(row["certificate"]) | {"proof": []})}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda rows: [without_proof(rows[0]), *rows[1:]], "does not prove it"),
        (lambda rows: [rows[1] | {"row": 0}, *rows[1:]], "does not prove it"),
        (lambda rows: [rows[0] | {"row": COUNT}, *rows[1:]], "no length or bound"),
        (lambda rows: [rows[1], *rows[1:]], "a row twice"),
        (lambda rows: rows[1:], "but the manifest has"),
        (lambda rows: [{"row": 0}], "is damaged"),
    ],
)
def test_verify_finds_a_faulty_certificate_and_a_retry_replaces_it(run, change, fault):
    edit_first(run, change)
    assert fault in str(pipeline.verify(run, optimal=True, in_process=True))
    pipeline.retry(run, max_length=22, certify=True, **FLOW)
    assert_each_proves_its_row(run, COUNT)
    runs.assert_verified(run, optimal=True, in_process=True)


def test_a_false_result_stops_the_run(tmp_path, boards, monkeypatch):
    from pipeline.commands.solve import certificates

    def raised(*arguments):
        for table in claims(*arguments):
            yield table.set_column(4, "lower_bound", pa.array([99] * len(table), pa.int32()))

    claims = certificates._claims
    monkeypatch.setattr(certificates, "_claims", raised)
    with pytest.raises(KnightshiftError, match="shows a result to be wrong"):
        pipeline.solve(boards, tmp_path / "run", certify=True, **FLOW)


def test_an_open_board_leaves_time_for_the_others_certificates(start, tmp_path):
    hard = runs.reference("hard")[8]  # still open after 600,000 nodes
    easy = runs.classic_boards(5)
    goals = [hard["goal"], *[runs.CLASSIC_GOAL] * 5]
    boards = runs.write_boards(tmp_path / "in.parquet", [hard["board"], *easy], goal=goals)
    pipeline.solve(boards, tmp_path / "warm", max_nodes=1, certify=True, timeout=1, **FLOW)
    flags = "--heuristic", "misplaced", "--memory", 1, "--time-limit", 10, "--in-process", "--json"
    pipeline.solve(boards, run := tmp_path / "run", max_nodes=100_000, **FLOW)
    result = start("retry", run, "--certify", *flags).finish()

    summary = json.loads(result.stdout)
    assert (summary["statuses"]["solved"], summary["statuses"]["timeout"]) == (5, 1)
    assert stored(run).keys() >= {1, 2, 3, 4, 5}
    assert_each_proves_its_row(run, summary["certified"])
    assert "--time-limit 40 --certify" in summary["retry_command"]


def test_goals_with_rules_and_unsolvable_boards_have_none(tmp_path):
    texts = ["0*0/***/1*1", "1*0/***/0*1", "000/***/***/111"]
    goals = ["guarini", "guarini", "six-knights+white-first"]
    boards = runs.write_boards(tmp_path / "in.parquet", texts, goal=goals)
    summary = pipeline.solve(boards, tmp_path / "run", certify=True, in_process=True)
    assert (summary.certified, summary.uncertified, summary.statuses["unsolvable"]) == (1, 0, 1)
    runs.assert_verified(tmp_path / "run", optimal=True, in_process=True)
    ruled = runs.write_boards(tmp_path / "ruled.parquet", texts[2:])
    with pytest.raises(UsageError, match="only for knights with no other rules"):
        pipeline.solve(ruled, tmp_path / "ruled", goal=goals[2], certify=True)
    assert not (tmp_path / "ruled").exists()


def test_a_finished_run_is_certified_by_a_retry_and_overwrite_removes_them(tmp_path, boards):
    pipeline.solve(boards, run := tmp_path / "run", **FLOW)
    with pytest.raises(UsageError, match=r"finished without --certify.\n.*retry \S+ --certify"):
        pipeline.solve(boards, run, certify=True, **FLOW)
    rows = runs.results(run)
    assert pipeline.retry(run, certify=True, **FLOW).certified == COUNT
    assert runs.results(run) == rows
    assert pipeline.solve(boards, run, overwrite=True, **FLOW).certified == 0
    assert not (run / "certificates").exists()
