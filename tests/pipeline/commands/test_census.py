import json

import numpy as np
import pytest

import pipeline
import solver
from pipeline.commands import census as command
from pipeline.errors import UsageError
from pipeline.sampling import listing
from tests.support.puzzles import reference


def test_a_table_gives_exact_counts(knightshift):
    counts = json.loads(knightshift("census", "--goal", "guarini", "--json").stdout)
    assert (counts["solvable"], counts["unreachable"], counts["longest"]) == (280, 476, 16)
    assert "1*1/***/0*0" in counts["hardest"]
    assert counts["estimated"] is False
    assert counts["intervals"] == {n: {"low": c, "high": c} for n, c in counts["lengths"].items()}
    text = knightshift("census").stdout
    assert "62 at 39 moves" in text
    assert "95%" not in text


def test_an_estimate_of_a_goal_that_can_be_listed_is_exact():
    exact, listed = (pipeline.census("guarini", estimate=each, hardest=0) for each in (False, True))
    assert listed.as_dict() == exact.as_dict() | {"estimated": True}
    assert str(listed) == str(exact)


@pytest.fixture
def _little_work(monkeypatch):
    monkeypatch.setattr(command, "_NODES_WITHOUT_A_LIMIT", 400_000)
    monkeypatch.setattr(listing, "WIDEST_LAYER", 1000)


@pytest.mark.usefixtures("_little_work")
def test_an_estimate_has_intervals_and_proven_boards_whatever_the_workers():
    census = pipeline.census("classic", estimate=True, seed=1, in_process=True)
    truth = [int(row["boards"]) for row in reference("classic_census")]
    held = [ends["low"] <= truth[n] <= ends["high"] for n, ends in census.intervals.items()]
    assert np.mean(held) > 0.8
    assert list(census.lengths) == list(range(census.longest + 1))
    assert {solver.solve(board).length for board in census.hardest} == {census.longest}
    assert (census.estimated, census.solvable, census.unreachable) == (True, sum(truth), 0)
    assert f"at least {census.longest} moves: a lower bound" in str(census)
    assert census == pipeline.census("classic", estimate=True, seed=1, workers=2)


@pytest.mark.usefixtures("_little_work")
def test_with_no_table_and_no_time_the_listed_lengths_are_all_that_is_claimed(knightshift):
    done = knightshift("census", "--goal", "7x7", "--time-limit", 0.01, "--in-process", "--json")
    census = json.loads(done.stdout)
    assert "estimated" in done.stderr
    assert (census["estimated"], census["mean_length"], census["unreachable"]) == (True, None, 0)
    assert all(ends["low"] == ends["high"] for ends in census["intervals"].values())
    assert "raise --time-limit" in str(command.Census(**census))


def test_other_rules_are_not_estimated():
    with pytest.raises(UsageError, match=r"only for knights .* \+no-attack"):
        pipeline.census("six-knights+no-attack", estimate=True)
    with pytest.raises(UsageError, match="goals with rules are solved for at most"):
        pipeline.census("6x6+white-first")
