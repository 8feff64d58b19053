import subprocess
import sys
from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
import solver
from pipeline.commands.grade import rewards
from solver.analysis.sampling import random_boards
from solver.board.puzzle import Puzzle
from solver.search import kept
from tests.support.puzzles import breadth_first, play, successors

GOAL, TWO, UNSOLVABLE = "0*0/***/1*1", "0*0/1*1/***", "1*0/***/0*1"
LENGTHS = {board: length for board, (length, _) in breadth_first(GOAL).items()}


def score(board, moves):
    return pipeline.reward([" ".join(moves)], [board], "guarini")[0]


def walk(board, choices):
    """A negative choice takes a move towards the goal."""
    moves = []
    for choice in choices:
        options = sorted(successors(board).items(), key=lambda option: LENGTHS[option[1]])
        if choice >= 0 or board != GOAL:
            move, board = options[max(choice, 0) % len(options)]
            moves.append(move)
    return moves, board


@given(st.sampled_from(sorted(LENGTHS)), st.lists(st.integers(-20, 7), max_size=25), st.data())
def test_the_score_cannot_be_farmed(board, choices, data):
    moves, end = walk(board, choices)
    earned = score(board, moves)
    if end == GOAL:
        assert 0.5 < earned <= 1
        assert (earned == 1) == (len(moves) == LENGTHS[board])
    else:
        assert 0 <= earned < 0.5
        assert (earned > 0) == (LENGTHS[end] < LENGTHS[board])
    at = data.draw(st.integers(0, len(moves)))
    there = play(board, moves[:at])
    detour = data.draw(st.sampled_from(sorted(successors(there))))
    padded = [*moves[:at], detour, detour[2:] + detour[:2], *moves[at:]]
    assert score(board, padded) < earned or score(board, padded) == earned == 0
    for tail in ["a1a1"], ["a1a1", *walk(end, [-1] * 16)[0]], moves[-1:], ["b2z9"] * 9:
        assert score(board, [*moves, *tail]) <= min(earned, 0.499) or not tail


def test_it_is_called_as_trl_calls_it():
    chat = [
        {"role": "assistant", "content": "<answer>a3b1</answer>"},
        {"role": "tool", "content": "illegal"},
        {"role": "assistant", "reasoning_content": "a3b1", "content": "So \\boxed{a2c1 c2a1}"},
    ]
    parts = [{"type": "thinking", "thinking": "a3b1"}, {"type": "text", "text": "a2c1 c2a1"}]
    completions = [chat, [{"role": "assistant", "content": parts}], "a2c1", "a2c1 c2a1 a1b3 b3a1"]
    earned = pipeline.reward(
        prompts=["?"] * 4,
        completions=completions,
        completion_ids=[[1]] * 4,
        board=[TWO] * 4,
        goal=[GOAL] * 4,
        length=[4] * 4,
        trainer_state=None,
    )
    assert earned == pytest.approx([1, 1, 1 / 6, 0.8])
    assert {type(each) for each in earned} == {float}


def test_no_completion_makes_it_raise():
    odd = [None, "", "\ud800\0", [], [{}], [{"role": "assistant", "content": None}], 7, b"\xff"]
    odd += ["[" * 10**5, '["\\ud800"]', "a2c1" * 10**4, {"role": "x"}, "[" + "9" * 5000 + "]"]
    assert pipeline.reward(odd, TWO, "guarini") == [0] * 10 + [pytest.approx(1 / 6), 0, 0]
    assert pipeline.reward([], []) == []
    assert pipeline.reward("a2c1 c2a1", TWO, "guarini") == [1]


def test_each_completion_has_its_own_goal_with_or_without_a_table():
    near = "111111/01*111/001111/000111/000001/000000"
    boards = pd.Series([TWO, UNSOLVABLE, near, near, GOAL, "11111/01111/00*11/00001/00000"])
    goals = ["guarini", GOAL, "6x6", "6x6", TWO, None]
    completions = ["No", "No", "d3c5", "d3c5 c5d3 d3c5", "c1a2", "<answer></answer>"]
    assert pipeline.reward(completions, boards, goals) == pytest.approx([0, 1, 1, 0.75, 1 / 6, 1])


@pytest.fixture
def loads(monkeypatch):
    """The tables that are loaded, by a process that has rewarded nothing yet."""
    monkeypatch.setattr(rewards, "_rewarded", Counter())
    monkeypatch.setattr(kept, "_tables", {})
    monkeypatch.setattr(kept, "load_table", spy := Mock(wraps=kept.load_table))
    return spy


@pytest.mark.slow
def test_a_search_that_hits_its_limit_gives_way_to_the_table(loads, monkeypatch):
    goal, board = "1101000*/0110#011/11000100", "00*10111/1100#000/00110011"
    monkeypatch.setattr(rewards, "_SEARCH", replace(rewards._SEARCH, max_nodes=1000))
    moves = solver.solve(board, goal).moves
    kept._tables.clear()
    completions = [" ".join(moves), " ".join(moves[:9]), "a2c1 c2a1", "Hm."]
    boards, goals = [board, board, TWO, TWO], [goal, goal, "0*0/**1/**1", "0*0/**1/**1"]
    first = pipeline.reward(completions, boards, goals)
    assert first[:2] == [1, pytest.approx(4.5 / (len(moves) + 1))]
    assert pipeline.reward(completions, boards, goals) == first
    assert [call.args[0].goal for call in loads.call_args_list] == [goal, goal]


def test_goals_in_turn_load_each_table_once(loads):
    goals = sorted(LENGTHS)[:6]
    for goal in goals * 2:
        assert pipeline.reward([""] * 100, goal, goal) == [1] * 100
    assert loads.call_count == len(goals)


def test_a_search_that_hits_its_limit_gives_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr(rewards, "_SEARCH", replace(rewards._SEARCH, max_nodes=1000))
    puzzle = Puzzle.from_goal("6x6")
    boards = [puzzle.format(*board) for board in random_boards(puzzle, 1, 0, 8).tolist()]
    moves = [" ".join(solver.solve(board, "6x6", max_nodes=10**5).moves or ()) for board in boards]
    together = pipeline.reward(moves, boards, "6x6")
    assert any(0.5 < each < 1 for each in together)
    alone = [pipeline.reward([moves[at]], [boards[at]], "6x6")[0] for at in reversed(range(8))]
    assert alone[::-1] == together


def test_a_fault_in_the_dataset_is_not_hidden_as_a_reward():
    with pytest.raises(pipeline.UsageError, match=r"board 0, .* has 3 row"):
        pipeline.reward(["a2c1"], [TWO])
    with pytest.raises(pipeline.UsageError, match="2 completions, but board has 1"):
        pipeline.reward(["a2c1", ""], [TWO], "guarini")


@pytest.mark.slow
def test_ray_is_not_imported():
    code = f"""
import sys, pipeline
assert pipeline.reward(["a2c1 c2a1"], ["{TWO}"], "guarini") == [1]
table = pipeline.grade_table({{"board": ["{TWO}"], "a": ["a2c1 c2a1"]}}, "a", goal="guarini")
assert table["score"][0].as_py() == 1 and "ray" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
