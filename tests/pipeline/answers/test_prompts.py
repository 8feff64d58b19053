import re

import pytest

import pipeline
import solver
from tests.support.puzzles import breadth_first, successors

EXAMPLE = re.compile(
    r"From\n(.*)\nto\n(.*)\nthe fewest moves are <answer>(.*?)</answer>", re.DOTALL
)


def undrawn(drawing):
    return "/".join(line[5:].replace(" ", "") for line in drawing.splitlines()[:-1])


def test_the_example_is_true_and_none_of_its_moves_can_be_copied():
    examples = set()
    for board in breadth_first("0*0/***/1*1"):
        example = EXAMPLE.search(pipeline.prompt(board, "guarini")).groups()
        assert not set(example[2].split()) & set(successors(board))
        examples.add(example)
    assert len(examples) == 4
    for start, goal, moves in examples:
        assert solver.play(undrawn(start), moves, undrawn(goal)) == undrawn(goal)
        assert breadth_first(undrawn(goal))[undrawn(start)][0] == len(moves.split())


def test_it_shows_the_board_and_the_goal_of_any_puzzle():
    goal, board = "0*#/" + "***/" * 9 + "1**", "1*#/" + "***/" * 9 + "**0"
    text = pipeline.prompt(board.split("/"), goal)
    start, end = re.search(r"first\)\n(.*)\nreach the goal .*?\n(.*)", text, re.DOTALL).groups()
    assert (undrawn(start), undrawn(end)) == (board, goal)
    assert start.splitlines()[::10] == ["11 | 1 * #", " 1 | * * 0"]
    assert "# is a gap" in text
    with pytest.raises(solver.BoardError, match="row"):
        pipeline.prompt(board)
