import json
import random
import re
from itertools import combinations
from statistics import mean

import numpy as np
import pytest

import pipeline
from pipeline.measures.differences import mean_difference
from pipeline.measures.grades import AnswerTally, figures
from tests.support.puzzles import breadth_first, successors
from tests.support.runs import manifest, snapshot, write_boards

GOAL, TWO = "0*0/***/1*1", "0*0/1*1/***"
RIGHT, LONG = "a2c1 c2a1", "a2c1 c2a1 a1b3 b3a1"


def tally(answers, solved, boards=1):
    return AnswerTally(
        GOAL, None, 2, answers, solved, solved, 0, 0, boards, boards * solved, boards * solved**2
    )


def ends(estimate):
    return round(estimate["low"], 4), round(estimate["high"], 4)


@pytest.mark.parametrize(
    ("right", "boards", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_with_an_answer_a_board_the_interval_is_wilsons(right, boards, interval):
    found = figures([tally(1, 1, right), tally(1, 0, boards - right)])
    assert found["solve_rate"]["value"] == right / boards
    assert ends(found["solve_rate"]) == ends(found["mean_score"]) == interval
    assert found["pass_at_k"] == {}


def test_answers_that_always_agree_narrow_no_interval():
    once, often = (figures([tally(n, n, 3), tally(n, 0, 7)]) for n in (1, 50))
    assert ends(once["solve_rate"]) == ends(often["solve_rate"]) == (0.1078, 0.6032)


@pytest.mark.parametrize(("rate", "likeness"), [(0.3, 1), (0.3, 1000), (0.02, 1000), (0.97, 10)])
def test_the_interval_covers_the_truth_however_boards_differ(rate, likeness):
    chance, hits = random.Random(1), 0
    for _ in range(500):
        skills = [chance.betavariate(rate * likeness, (1 - rate) * likeness) for _ in range(25)]
        boards = [tally(8, sum(chance.random() < skill for _ in range(8))) for skill in skills]
        found = figures(boards)["solve_rate"]
        hits += found["low"] <= rate <= found["high"]
    assert 0.92 < hits / 500 < 0.99


def test_pass_at_k_is_the_mean_over_every_choice_of_k_answers():
    boards = [(6, 2), (6, 0), (4, 1), (1, 1)]
    found = figures([tally(*board) for board in boards])["pass_at_k"]
    assert list(found) == [1, 2, 3, 4, 5, 6]
    for k, passing in found.items():
        chances = [
            mean(min(chosen) < right for chosen in combinations(range(answers), k))
            for answers, right in boards
            if answers >= k
        ]
        assert passing["boards"] == len(chances)
        assert passing["solved"]["value"] == pytest.approx(mean(chances))


def test_by_length_group_and_goal(tmp_path, knightshift):
    one, [back, *_] = next(
        (b, [m for m, a in successors(b).items() if a == GOAL])
        for b, (n, _) in breadth_first(GOAL).items()
        if n == 1
    )
    file = write_boards(
        tmp_path / "a.parquet",
        [TWO, TWO, one, GOAL, "x"],
        answers=[[RIGHT, LONG, "", ""], ["a2c1", ""], [back, ""], ["c1a2 a1c2", "?"], [RIGHT]],
        goal=[GOAL, GOAL, GOAL, TWO, GOAL],
        score=[10, 9, 10, None, 9],
    )
    command = ["grade", file, "-o", out := tmp_path / "out", "--moves-column=answers", "--samples"]
    found = json.loads(knightshift(*command, "--group-by=score", "--json").stdout)["statistics"]
    assert (found["all"]["answers"], found["all"]["boards"]) == (10, 3)
    assert [found["all"][name]["value"] for name in ("solve_rate", "optimal_rate")] == [0.4, 0.3]
    assert found["all"]["mean_score"]["value"] == pytest.approx((3 + 0.8 + 1 / 6) / 10)
    assert list(found["by_group"]) == ["9", "10", "null"]
    assert list(found["by_goal"]) == ["guarini", TWO]
    pass_at_2 = found["by_goal"]["guarini"]["by_group"]["10"]["by_length"]["2"]["pass_at_k"]["2"]
    assert [pass_at_2[name]["value"] for name in ("solved", "optimal")] == pytest.approx(
        [5 / 6, 0.5]
    )

    parts = snapshot(out / "results")
    regrouped = knightshift(*command, "--group-by=sample").stdout
    assert "guarini, sample 3" in regrouped
    assert (snapshot(out / "results"), manifest(out)["settings"]["group_by"]) == (parts, "sample")
    with pytest.raises(pipeline.UsageError, match="--group-by needs single values"):
        pipeline.grade(file, out, moves_column="answers", samples=True, group_by="answers")


def test_groups_are_compared_on_the_boards_that_both_answered(tmp_path):
    answers = {  # the last board is one move from the goal
        "big": [(TWO, RIGHT), (TWO, LONG), (GOAL, ""), ("0*0/**1/**1", "c2a1")],
        "small": [(TWO, "Hm."), (GOAL, "")],
        "other": [("0*0/1**/1**", "a2c1")],
    }
    model, board, answer = zip(*((m, *pair) for m in answers for pair in answers[m]), strict=True)
    file = write_boards(tmp_path / "a.parquet", board, answer=answer, model=model)
    options = {"goal": GOAL, "moves_column": "answer", "group_by": "model"}
    summary = pipeline.grade(file, tmp_path / "out", **options)
    apart, shared, _ = summary.statistics["differences"]
    assert (apart["groups"], apart["boards"], apart["solve_rate"]) == (["big", "other"], 0, None)
    assert (shared["groups"], shared["boards"]) == (["big", "small"], 2)
    assert [shared[name]["value"] for name in ("optimal_rate", "solve_rate", "mean_score")] == [
        0.25,
        0.5,
        0.45,
    ]
    for shown in str(summary), str(pipeline.report(tmp_path / "out")):
        assert re.search(r"big[ -]+small .*\+25.0 \[", shown)
    labels = re.findall(r"^(.*\b(?:length \d|all)) ", str(summary), re.MULTILINE)
    assert "model small, length 2" in labels
    assert all(label.startswith("model ") for label in labels)


def test_the_interval_of_a_difference_is_bonett_and_prices():
    """8 boards won and 2 lost of 50 give 6/52 +- 1.96 sqrt((12/52 - (6/52)^2) / 52)."""
    assert ends(mean_difference(np.repeat([1.0, -1, 0], [8, 2, 40]))) == (-0.0114, 0.2421)
    assert ends(mean_difference(np.zeros(10))) == (-0.231, 0.231)


@pytest.mark.parametrize(("boards", "samples"), [(20, 1), (200, 1), (50, 8)])
def test_the_interval_of_a_difference_covers_the_truth(boards, samples):
    chance, hits = np.random.default_rng(1), 0
    for _ in range(500):
        skill = chance.random(boards)
        first, second = (chance.binomial(samples, share * skill) / samples for share in (1, 0.8))
        found = mean_difference(first - second)
        hits += found["low"] <= 0.1 <= found["high"]
    assert hits / 500 > 0.93
