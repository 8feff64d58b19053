"""Leaks between splits, splits by length, and the choice of hard boards."""

import hashlib
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import pipeline
from solver.board.puzzle import Puzzle
from tests.support.puzzles import breadth_first, play

GUARINI = Puzzle.from_goal("guarini").goal
SIX_KNIGHTS = Puzzle.from_goal("six-knights").goal


def build(folder, **options):
    summary = pipeline.dataset(folder, in_process=True, **options)
    assert pipeline.verify(folder).faults == ()
    return summary, pq.read_table(folder / "data").to_pylist()


def images(board, swaps_colours=True):
    """Under the symmetries of guarini and of six-knights."""
    both = ["/".join(line[::way] for line in board.split("/")) for way in (1, -1)]
    swapped = [image[::-1].translate(str.maketrans("01", "10")) for image in both]
    return {*both, *swapped} if swaps_colours else {*both}


def passed_in_training(rows, swaps_colours=True):
    passed = set()
    for row in (row for row in rows if row["split"] == "train"):
        board = row["board"]
        for move in (row["moves"] or "").split():
            passed |= images(board := play(board, [move]), swaps_colours)
    return passed


def default_split(board):
    digest = hashlib.sha256(f"0:{min(images(board))}".encode()).digest()
    share = int.from_bytes(digest[:8], "big") / 2**64
    return "test" if share < 0.1 else "train" if share < 0.9 else "validation"


def held_out(rows):
    return {row["board"] for row in rows if row["split"] != "train"}


def sizes(rows):
    return Counter((row["length"], row["split"]) for row in rows)


def short(summary, cause):
    named = (each for each in summary.short if each["cause"] == cause)
    return {(length, each["split"]) for each in named for length in each["lengths"]}


def test_a_leaked_board_is_replaced_in_its_split_or_said_to_have_no_replacement(tmp_path):
    options = {"goal": "six-knights", "lengths": "1..20", "per_length": 60}
    summary, rows = build(tmp_path / "split", **options)
    _, first = build(tmp_path / "first", split="train=1", **options)
    passed, known = passed_in_training(rows), breadth_first(SIX_KNIGHTS)
    assert not held_out(rows) & passed
    assert all(row["split"] == default_split(row["board"]) for row in rows)
    assert {row["on_training_solution"] for row in rows} == {None, False}

    due = Counter((row["length"], default_split(row["board"])) for row in first)
    usable = Counter(
        (length, split)
        for board, (length, _) in known.items()
        if (split := default_split(board)) == "train" or board not in passed
    )
    assert all(sizes(rows)[key] >= min(count, usable[key]) for key, count in due.items())
    assert short(summary, "leaks") == {key for key in due if usable[key] < due[key]} != set()
    for length, count in summary.lengths.items():
        assert count == min(60, sum(n for (at, _), n in usable.items() if at == length))
    assert held_out(rows) - {row["board"] for row in first}  # some were replaced
    for text in str(summary), (tmp_path / "split/README.md").read_text():
        assert "no more for test: the rest lie on training solutions" in text


@pytest.mark.parametrize(
    "options",
    [
        {"per_length": "train=10,test=4"},
        {"per_length": 8, "max_solutions": 20},
        {"per_length": 4, "hardest_of": 3},
        {"per_length": 6, "split": "test=1..8,train=9..16"},
        {"per_length": 12, "goal": "guarini+white-first", "unsolvable": 99},
    ],
    ids=str,
)
def test_nothing_leaks_whatever_chooses_the_boards(tmp_path, options):
    summary, rows = build(tmp_path, **{"goal": "guarini", "lengths": "1..16"} | options)
    assert summary.left_out["leaked"]
    assert not held_out(rows) & passed_in_training(rows, swaps_colours="goal" not in options)


def test_nothing_leaks_without_a_table(tmp_path):
    summary, rows = build(tmp_path, goal="6x6", lengths="1..7", per_length=30, steps=True)
    passed = {state for row in rows if row["split"] == "train" for state in row["states"]}
    assert summary.left_out["leaked"]
    assert held_out(rows)
    assert not held_out(rows) & passed


def test_an_own_board_moves_to_train_and_none_is_dropped(tmp_path):
    boards = sorted(breadth_first(SIX_KNIGHTS))[::9]
    (file := tmp_path / "boards.txt").write_text("\n".join(boards))
    summary, rows = build(tmp_path / "out", boards=file, goal="six-knights")
    assert sorted(row["board"] for row in rows) == boards
    passed = passed_in_training(rows)
    moved = [row for row in rows if row["split"] != default_split(row["board"])]
    assert len(moved) == summary.moved_to_train > 0
    assert all(row["split"] == "train" and row["board"] in passed for row in moved)
    assert held_out(rows)
    assert not held_out(rows) & passed
    assert ({row["sampling"] for row in rows}, summary.short) == ({"given"}, [])


def test_a_split_that_is_short_is_not_said_to_hold_all_that_exist(tmp_path):
    summary, rows = build(tmp_path / "some", goal="guarini", lengths=[1], per_length="train=8")
    assert len(rows) < 8
    assert (summary.exhausted_lengths, short(summary, "other_splits")) == ([], {(1, "train")})
    assert "Length 1 has no more for train: --split puts the rest elsewhere." in str(summary)
    options = {"per_length": "2025_holdout=8", "split": "2025_holdout=1"}
    summary, _ = build(tmp_path / "all", goal="guarini", lengths=[1], **options)
    assert (summary.splits, summary.short) == ({"2025_holdout": 8}, [])


def test_splits_by_length(tmp_path):
    split = "test=14..,train=2..8,validation=13,train=10..12"
    per_length = "train=5,validation=3,test=2"
    summary, rows = build(tmp_path, goal="guarini", split=split, per_length=per_length)
    expected = {(n, "train"): 5 for n in range(2, 13) if n != 9} | {(13, "validation"): 3}
    assert sizes(rows) == expected | {(n, "test"): 2 for n in range(14, 17)}
    assert summary.short == []
    spelt = "train=2..8,train=10..12,validation=13..13,test=14.."
    assert f"by length: `{spelt}`" in (tmp_path / "README.md").read_text()
    assert build(tmp_path, goal="guarini", split=spelt, per_length=per_length)[1] == rows


def test_lengths_with_no_end_reach_the_longest(tmp_path):
    summary, _ = build(tmp_path, goal="guarini", lengths="3,14..", per_length=10, split="a=1")
    assert (summary.lengths, summary.exhausted_lengths) == ({3: 10, 14: 10, 15: 10, 16: 9}, [16])


@pytest.mark.parametrize("per_length", ["{}", "validation={0},test={0}"])
def test_hardest_of_keeps_those_with_the_most_effort(tmp_path, per_length):
    options = {"goal": "six-knights", "lengths": "12..14", "split": "validation=0.5,test=0.5"}
    _, pool = build(tmp_path / "pool", per_length=per_length.format(40), effort=True, **options)
    _, rows = build(tmp_path / "hard", per_length=per_length.format(4), hardest_of=10, **options)

    def quota(row):
        return row["length"], row["split"] if "=" in per_length else None

    assert all(row in pool for row in rows)
    for key in set(map(quota, pool)):
        kept, drawn = ([r["search_effort"] for r in of if quota(r) == key] for of in (rows, pool))
        assert sorted(kept) == sorted(drawn)[-4:]


def test_the_card_says_how_well_each_estimate_predicts_the_length(tmp_path):
    _, rows = build(tmp_path, goal="six-knights", lengths="1..20", per_length=9)
    card, lengths = (tmp_path / "README.md").read_text(), np.array([r["length"] for r in rows])
    for name in "misplaced", "flow_estimate":
        values = np.array([row[name] for row in rows])
        x, y = values - values.mean(), lengths - lengths.mean()
        correlation, errors = x @ y / np.sqrt(x @ x * (y @ y)), y - x * (x @ y) / (x @ x)
        figures = f"{correlation:.3f} | {abs(errors).mean():.2f} | {np.mean(values == lengths):.1%}"
        assert f"| `{name}` | {figures} |" in card
    assert "Length 1 to 20, `uniform`" in card
