"""A board as a task for a language model."""

from string import ascii_lowercase
from typing import Any

from solver.board.puzzle import Puzzle
from solver.board.spellings import read_board, read_goal

_TEXT = """\
Solve this puzzle in as few moves as possible.

Black knights (1) and white knights (0) stand on a board. * is an empty square{holes}. Columns are \
lettered from the left and rows are numbered from the bottom, so a1 is the bottom left corner.

A move takes any one knight, of either colour, to an empty square by a chess knight's jump: two \
squares along a row or column, and one square sideways. Knights jump over whatever is between, \
and never capture. The colours need not take turns, and knights of one colour are interchangeable.

Write a move as the knight's square followed by the square where it lands. End your reply with \
all the moves, in order and separated by spaces, between <answer> and </answer>. Leave the tags \
empty if no move is needed, and write "no solution" in them if the goal cannot be reached.

An example, on another board. From
{example_start}
to
{example_goal}
the fewest moves are <answer>{example_moves}</answer>

Your task. From the start ({board}, top row first)
{start}
reach the goal ({goal})
{end}
"""


def prompt(board: Any, goal: Any = "classic") -> str:
    """The rules, the answer's form, an example and the task. Raises BoardError."""
    puzzle = read_goal(goal)
    return prompt_for(puzzle, puzzle.format(*read_board(puzzle, board)))


def prompt_for(puzzle: Puzzle, board: str) -> str:
    """The board is in the strict notation."""
    # Each of the example's two moves runs in a direction that is illegal on this board.
    squares = _squares(board)
    moves = [
        (target, source)
        if squares.get(source) in ("0", "1") and squares.get(target) == "*"
        else (source, target)
        for source, target in (("a1", "b3"), ("c1", "a2"))
    ]
    example_start, example_goal = (
        "/".join(
            "".join({white: "0", black: "1"}.get(file + rank, "*") for file in "abc")
            for rank in "321"
        )
        for white, black in zip(*moves, strict=True)
    )
    return _TEXT.format(
        holes=", and # is a gap where no knight may land" if "#" in board else "",
        example_start=_drawn(example_start),
        example_goal=_drawn(example_goal),
        example_moves=" ".join(map("".join, moves)),
        board=board,
        start=_drawn(board),
        goal=puzzle.goal,
        end=_drawn(puzzle.goal),
    )


def _squares(board: str) -> dict[str, str]:
    return {
        f"{file}{rank}": symbol
        for rank, row in enumerate(reversed(board.split("/")), 1)
        for file, symbol in zip(ascii_lowercase, row, strict=False)
    }


def _drawn(board: str) -> str:
    rows = board.split("/")
    lines = [f"{len(rows) - at:>2} | {' '.join(row)}" for at, row in enumerate(rows)]
    return "\n".join([*lines, "     " + " ".join(ascii_lowercase[: len(rows[0])])])
