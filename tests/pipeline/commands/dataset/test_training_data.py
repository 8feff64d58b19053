"""The flags and columns for training a model, against plain searches written in the tests."""

import itertools
import json
import re
import shlex
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
import solver
from pipeline.execution.runtime import Runtime
from solver.board.puzzle import Puzzle
from tests.support.puzzles import breadth_first, reference
from tests.support.rules import OPPONENT, Game
from tests.support.runs import ROOT

SIX_KNIGHTS = Puzzle.from_goal("six-knights").goal
UNSOLVABLE = "1*0/***/0*1"  # for guarini
TWO_ISLANDS = "11111#00/01111#**/00*11###/00001#1*/00000###"  # has no table


def build(folder, **options):
    """The summary, and the rows in the order of their files."""
    summary = pipeline.dataset(folder, in_process=True, **options)
    assert pipeline.verify(folder).faults == ()
    return summary, pq.read_table(folder / "data").to_pylist()


def boards_of(rows):
    return sorted(row["board"] for row in rows)


def rewards(rows):
    names = ["completion", "board", "goal"]
    return set(pipeline.reward(*([row[name] for row in rows] for name in names)))


@pytest.mark.parametrize(
    "goal",
    [
        "guarini",
        "guarini+white-first",
        "1*1/***/*00+rook+black-first",
        "11*/***/**0+king+no-attack",
        "1*1*/****/****/****/0*0*+bishop+white-first+no-attack",
    ],
)
def test_every_step_agrees_with_breadth_first_search(tmp_path, goal):
    options = {"lengths": "0..9", "per_length": 2, "unsolvable": 2, "steps": True, "prompts": True}
    summary, rows = build(tmp_path, goal=goal, **options)
    game = Game(Puzzle.from_goal(goal).goal)
    assert summary.unsolvable + summary.missing_unsolvable == 2 < len(summary.lengths)
    for row in rows:
        board, to_move = row["board"], game.first
        assert game.allows(board)
        assert (row["length"], row["optimal_solutions"]) == game.solve(board, to_move)
        assert (row["tier"] == "unsolvable") == (row["moves"] is None) == (row["states"] is None)
        for depth, move in enumerate((row["moves"] or "").split()):
            moves, to_move = game.moves(board, to_move), OPPONENT[to_move]
            left = row["length"] - depth - 1
            closer = [each for each in moves if game.solve(moves[each], to_move)[0] == left]
            assert row["optimal_moves"][depth] == sorted(closer)
            assert row["states"][depth : depth + 2] == [board, moves[move]]
            board = moves[move]
    assert rewards(rows) == {1}
    assert pipeline.verify(tmp_path, optimal=True).faults == ()
    assert pipeline.report(tmp_path).as_dict()["tiers"] == Counter(row["tier"] for row in rows)
    rules = pipeline.prompt(rows[0]["board"], goal).split("\n\n")[2]
    assert rules in (tmp_path / "README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("goal", "length", "unsolvable"), [(TWO_ISLANDS, 4, 2), ("6x6", 14, 0)], ids=["listed", "drawn"]
)
def test_the_flags_work_together_without_a_table(tmp_path, goal, length, unsolvable):
    options = {"lengths": [length], "per_length": "train=2,test=1", "max_solutions": 2}
    flags = dict.fromkeys(["steps", "prompts", "shuffle"], True)
    summary, rows = build(tmp_path, goal=goal, unsolvable=unsolvable, **options, **flags)
    solved = [row for row in rows if row["moves"]]
    asked = {(length, "train"): 2, (length, "test"): 1}
    assert Counter((row["length"], row["split"]) for row in solved) == asked
    assert (summary.unsolvable, rewards(rows)) == (unsolvable, {1})
    for row in solved:
        every, own = list(solver.solutions(row["board"], goal)), row["moves"].split()
        assert len(every) == row["optimal_solutions"] <= 2
        for depth, moves in enumerate(row["optimal_moves"]):
            assert moves == sorted(
                {each[depth] for each in every if [*each[:depth]] == own[:depth]}
            )
    assert pipeline.verify(tmp_path, optimal=True, in_process=True).ok


def test_a_board_whose_steps_are_not_proven_is_left_out_and_counted(tmp_path):
    boards = [row["board"] for row in reference("6x6_random")[:4]]
    near = solver.play(
        goal := Puzzle.from_goal("6x6").goal, solver.legal_moves(goal, goal)[0], goal
    )
    (file := tmp_path / "boards.txt").write_text("\n".join([*boards, near]))
    summary, rows = build(tmp_path / "out", boards=file, goal="6x6", steps=True, max_nodes=20)
    assert (boards_of(rows), summary.left_out) == ([near], {"unproven": 4})
    assert "4 not proven within --max-nodes" in str(summary)


def test_max_solutions_takes_every_board_that_qualifies(tmp_path):
    options = {"goal": "six-knights", "lengths": "3..8", "per_length": 10**6, "split": "a=1"}
    _, rows = build(tmp_path, max_solutions=3, **options)
    known = breadth_first(SIX_KNIGHTS).items()
    assert boards_of(rows) == sorted(b for b, (n, ways) in known if 3 <= n <= 8 and ways <= 3)


def test_each_split_gets_its_number_and_no_board_changes_its_split(tmp_path):
    options = {"goal": "six-knights", "lengths": "8..10"}
    every = [
        row
        for split in ("train", "test")
        for row in build(tmp_path / split, per_length={split: 10**6}, **options)[1]
    ]
    _, rows = build(tmp_path / "some", per_length={"train": 8, "test": 20}, **options)
    asked = {(n, split): k for n in (8, 9, 10) for split, k in [("train", 8), ("test", 20)]}
    assert Counter((row["length"], row["split"]) for row in rows) == asked
    assert {(r["board"], r["split"]) for r in rows} < {(r["board"], r["split"]) for r in every}


def test_shuffle_changes_only_the_order(tmp_path):
    options = {"goal": ["guarini", "six-knights"], "lengths": "1..12", "per_length": 5}
    plain, first, second = (
        build(tmp_path / str(number), shuffle=number > 0, **options)[1] for number in range(3)
    )
    assert first == second != plain
    assert sorted(map(str, first)) == sorted(map(str, plain))
    assert len({(row["goal"], row["length"]) for row in first[:20]}) > 8


@pytest.fixture
def own_boards(tmp_path):
    far, near = "1*1/***/0*0", "0*0/1*1/***"
    rows = [
        f"{board},guarini" for board in (far, near, far, UNSOLVABLE, "1*1/***/0**", "", "a1", "1c")
    ]
    (file := tmp_path / "own.csv").write_text(
        "\n".join(["board,goal", *rows, f"{far},guarini+king"])
    )
    return file


def test_own_boards_are_labelled_once_and_the_rest_are_counted_by_cause(tmp_path, own_boards):
    summary, rows = build(tmp_path / "out", boards=own_boards)
    assert sorted(row["length"] for row in rows) == sorted(
        solver.solve(row["board"], row["goal"]).length for row in rows
    )
    assert {goal: each["rows"] for goal, each in summary.by_goal.items()} == {
        "guarini": 2,
        "guarini+king": 1,
    }
    assert summary.left_out == {"invalid": 4, "repeated": 1, "unsolvable": 1}
    assert list(summary.invalid.values()) == [2, 1, 1]
    assert "Invalid   2 as in row 6: character 1 is 'a';" in str(summary)
    assert str(tmp_path) not in (tmp_path / "out/README.md").read_text()
    own_boards.write_text("board,goal\n0*0/1*1/***,guarini")
    with pytest.raises(pipeline.UsageError, match="cannot be resumed"):
        build(tmp_path / "out", boards=own_boards)


def test_own_boards_are_filtered(tmp_path, own_boards):
    summary, rows = build(tmp_path / "out", boards=own_boards, lengths="16", unsolvable=5)
    assert boards_of(rows) == [UNSOLVABLE, "1*1/***/0*0"]
    assert summary.left_out["not_asked_for"] == 2
    with pytest.raises(pipeline.UsageError, match=r"no board of --boards is left .* 4 invalid"):
        build(tmp_path / "none", boards=own_boards, lengths="99")
    assert not (tmp_path / "none").exists()


def test_a_length_that_stays_short_says_why(tmp_path, knightshift):
    flags = ["dataset", "--goal", "6x6", "--per-length", 1, "--max-nodes", 10**5, "--in-process"]
    partly = knightshift(*flags, "--lengths", "3,150", "-o", tmp_path / "partly")
    assert "Length 150 is out of reach" in partly.stdout
    refused = knightshift(*flags, "--lengths", 150, "-o", tmp_path / "none")
    assert (refused.exit_code, "Length 150 is out of reach" in refused.stderr) == (2, True)
    bounded = knightshift(*flags, "--lengths", "3,45", "--max-candidates", 9, "-o", tmp_path / "9")
    assert "Length 45 stayed short: raise --max-candidates" in bounded.stdout
    assert json.loads((tmp_path / "9/manifest.json").read_text())["details"]["candidates"] <= 9


def test_a_search_for_rare_boards_ends_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.commands.dataset.sources._FEWEST_TRIES", 0)
    monkeypatch.setattr("pipeline.commands.dataset.sources._TRIES_A_BOARD", 2)
    options = {"goal": "6x6", "lengths": "1,30", "per_length": 4, "split": "train=1"}
    summary, _ = build(tmp_path, max_solutions=1, **options)
    assert summary.unfilled_lengths == [30]
    assert summary.left_out["too_many_solutions"] + summary.lengths.get(30, 0) == 8


def test_a_goal_with_too_few_unsolvable_boards_says_so(tmp_path, knightshift):
    flags = ["--lengths", 1, "--per-length", 1, "--unsolvable", 999, "--in-process", "-o", tmp_path]
    result = knightshift("dataset", "--goal", "guarini", "--goal", "guarini+king", *flags)
    found = 756 - len(breadth_first("0*0/***/1*1"))
    assert f"guarini: The goal has only {found} unsolvable boards." in result.stderr
    assert "guarini+king: The goal has no unsolvable board." in result.stderr
    assert re.findall(r"Short +of (\d+)", result.stdout) == [str(999 - found), "999"]


@pytest.mark.slow
def test_a_resume_gives_the_same_rows_and_counts(tmp_path, monkeypatch):
    options = {"goal": "6x6", "lengths": "3,14", "per_length": 2, "max_solutions": 1, "steps": True}
    summary, rows = build(tmp_path / "whole", **options)
    fill, calls = Runtime.fill, itertools.count()

    def interrupted(*given):
        totals = fill(*given)
        if next(calls) == 3:
            raise KeyboardInterrupt
        return totals

    monkeypatch.setattr(Runtime, "fill", interrupted)
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path / "cut", **options)
    assert list((tmp_path / "cut/staging").glob("job-*/*.parquet"))
    resumed, again = build(tmp_path / "cut", **options)
    assert (again, resumed.left_out) == (rows, summary.left_out)


@pytest.fixture
def hugging_face(tmp_path, monkeypatch):
    for name in "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE":
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hub")
    return datasets


def test_the_card_has_a_licence_and_a_configuration_for_each_goal(tmp_path, hugging_face):
    from huggingface_hub import DatasetCard

    goals = {"guarini": "guarini", "guarini+king": "guarini+king", "goal-3": "1*1/***/0*0"}
    options = {"goal": [*goals.values()], "lengths": "2..6", "per_length": 9, "unsolvable": 1}
    _, rows = build(folder := tmp_path / "out", steps=True, **options)
    build(folder, steps=True, license="CC-BY-4.0", **options)
    card = DatasetCard.load(folder / "README.md").data
    assert (card.license, card.size_categories) == ("cc-by-4.0", ["n<1K"])
    assert "text-generation" in card.task_categories
    for name, goal in goals.items():
        loaded = hugging_face.load_dataset(str(folder), name)
        own = [row for row in rows if row["goal"] == Puzzle.from_goal(goal).goal]
        assert [row for split in sorted(loaded) for row in loaded[split]] == own


@pytest.mark.slow
def test_the_manuals_worked_example(tmp_path, monkeypatch, knightshift, hugging_face, capsys):
    page = (ROOT / "docs/datasets.md").read_text()
    section = page.partition("## From nothing to a training set")[2].partition("\n## ")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL))
    monkeypatch.chdir(tmp_path)
    for command in blocks["sh"].replace("\\\n", " ").splitlines():
        assert knightshift(*shlex.split(command)[1:]).exit_code == 0
    capsys.readouterr()
    exec(blocks["python"], {})
    assert capsys.readouterr().out == blocks["text"]


def test_tiers_are_listed_from_easy_to_hard(tmp_path):
    tiers = ["easy", "medium", "hard", "expert", "unsolvable"]
    answers = pa.table({"board": [UNSOLVABLE] * 5, "reply": [""] * 5, "tier": tiers[::-1]})
    pq.write_table(answers, file := tmp_path / "answers.parquet")
    options = {"goal": "guarini", "moves_column": "reply", "group_by": "tier", "in_process": True}
    summary = pipeline.grade(file, tmp_path / "grades", **options)
    assert list(summary.statistics["by_group"]) == tiers
    assert list(pipeline.report(tmp_path / "grades").as_dict()["by_group"]) == tiers
