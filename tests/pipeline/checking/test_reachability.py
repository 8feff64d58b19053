import pytest
from hypothesis import given, settings

from pipeline.checking import reachability
from solver.certificates import NoProof
from tests.support.puzzles import breadth_first, reference, small_puzzles


def fewest_moves(board, goal):
    steps = reachability.fewest_moves(board, goal)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


@settings(max_examples=40)
@given(small_puzzles())
def test_it_agrees_with_a_search_of_the_whole_board(case):
    goal = case[0].goal
    for board in case[1]:
        assert fewest_moves(board, goal) == breadth_first(goal).get(board, [None])[0]


def test_too_many_boards_prove_nothing(monkeypatch):
    monkeypatch.setattr(reachability, "MOST_BOARDS", 100)
    with pytest.raises(NoProof, match="over 100 boards"):
        fewest_moves(reference("classic_random")[0]["board"], "11111/01111/00*11/00001/00000")
