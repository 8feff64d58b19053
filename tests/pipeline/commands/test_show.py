import json
import os
import pty
import re
import subprocess
import sys

import pytest

from solver.board.puzzle import GOALS
from tests.support.inputs import BOARDS
from tests.support.puzzles import play
from tests.support.runs import CLASSIC_GOAL, reference

ONE_MOVE = """\
Solved in 1 move, the fewest possible: c2a3

start         1. c2a3
3  *  *       3 [0] *
2  *  *  0    2  *  *  *
1  1  *  1    1  1  *  1
   a  b  c       a  b  c
"""


def test_the_moves_are_drawn(knightshift):
    assert knightshift("show", "..#/..0/1.1", "--goal", "0*#/***/1*1").stdout == ONE_MOVE


def test_the_drawing_fits_the_terminal_and_ends_at_the_goal(knightshift, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    lines = knightshift("show", BOARDS[0]).stdout.splitlines()
    assert max(map(len, lines[1:])) <= 20
    assert "/".join(re.sub(r"[][ ]", "", line[1:]) for line in lines[-6:-1]) == CLASSIC_GOAL


def test_a_terminal_gets_knights_in_colour():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pipeline", "show", CLASSIC_GOAL]
    subprocess.run(
        command, stdout=theirs, check=True, env=os.environ | {"NO_COLOR": "", "PYTHONUTF8": "1"}
    )
    drawn = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert drawn.count("♞") == 24
    assert drawn.count("\x1b[38;5;231m") == 12


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [
        ([CLASSIC_GOAL], "Solved in 0 moves"),
        (["0*1/***/1*0", "--goal", "guarini"], "The board is unsolvable"),
        (
            [BOARDS[0], "--max-length", 5],
            "no solution within --max-length 5. Any solution has at least 7",
        ),
        ([BOARDS[0], "--max-nodes", 1], "Not solved within --max-nodes 1"),
    ],
)
def test_other_outcomes(knightshift, arguments, outcome):
    result = knightshift("show", *arguments)
    assert result.exit_code == 0
    assert outcome in result.stdout


def test_a_hard_board_ends_with_its_bound(knightshift):
    board = reference("7x7_random")[0]["board"]
    result = knightshift("show", board, "--goal", "7x7", "--timeout", "1e-6")
    assert re.match(
        r"Not solved within --timeout 1e-06. Any solution has at least \d\d", result.stdout
    )


def test_an_unproven_solution_is_drawn_with_its_gap(knightshift):
    row = reference("8x8_random")[0]
    lines = knightshift("show", row["board"], "--goal", "8x8", "--max-nodes", 3000).stdout.split(
        "\n"
    )
    least = int(re.fullmatch(r"Not solved within .* at least (\d+) moves.", lines[0])[1])
    best = re.fullmatch(r"The best found has (\d+) moves, at most (\d+) more .*: (.*)", lines[1])
    length, moves = int(best[1]), best[3].split()
    assert (len(moves), int(best[2])) == (length, length - least)
    assert play(row["board"], moves) == GOALS["8x8"]
    assert any(f"{length}. {moves[-1]}" in line for line in lines)


def test_json(knightshift):
    solution = json.loads(knightshift("show", BOARDS[0].replace("*", "_"), "--json").stdout)
    assert (solution["board"], solution["length"], len(solution["moves"])) == (BOARDS[0], 7, 7)


def test_a_board_of_another_goal(knightshift):
    result = knightshift("show", "1*1/***/0*0")
    assert result.exit_code == 2
    assert "It fits --goal guarini" in result.stderr


def test_a_board_with_only_the_shape_of_another_goal(knightshift):
    result = knightshift("show", "111111/011111/001111/0001*1/000001/000001")
    assert "It has the shape of --goal 6x6, which has 17 white, 18 black" in result.stderr
