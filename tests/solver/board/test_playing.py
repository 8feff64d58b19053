import pytest
from hypothesis import given, settings

import solver
from tests.support.puzzles import small_puzzles, successors


@settings(max_examples=40)
@given(small_puzzles())
def test_moves_are_those_of_the_plain_reference(case):
    puzzle, boards = case
    for board in boards:
        moves = solver.legal_moves(board, puzzle.goal)
        assert {move: solver.play(board, [move], puzzle.goal) for move in moves} == successors(
            board
        )
        assert list(moves) == sorted(moves)


def test_a_board_may_be_a_list_and_moves_a_text():
    rows = ["10110", "01*11", "10111", "01001", "00000"]
    moves = ", ".join(solver.solve(rows).moves).upper()
    assert solver.play(rows, moves) == "11111/01111/00*11/00001/00000"


@pytest.mark.parametrize(
    ("move", "cause"),
    [("a3a2", "is not a knight's jump"), ("a3c2", "starts from an empty"), ("c2a1", "lands on")],
)
def test_an_illegal_move_is_named(move, cause):
    with pytest.raises(solver.BoardError, match=f"move 2, '{move}', {cause}"):
        solver.play("0*0/***/1*1", ["a3c2", move], "guarini")
