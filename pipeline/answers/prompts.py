"""A board as a task for a language model."""

from functools import lru_cache
from string import ascii_lowercase
from typing import Any

from solver.board.puzzle import Puzzle
from solver.board.rules import COLOURS, Rules
from solver.board.spellings import read_board, read_goal

_TEXT = """\
Solve this puzzle in as few moves as possible.

Black {piece}s (1) and white {piece}s (0) stand on a board. * is an empty square{holes}. Columns \
are lettered from the left and rows are numbered from the bottom, so a1 is the bottom left corner.

{rules}

Write a move as the {piece}'s square followed by the square where it lands. End your reply with \
all the moves, in order and separated by spaces, between <answer> and </answer>. Leave the tags \
empty if no move is needed, and write "no solution" in them if the goal cannot be reached.

{example}

Your task. From the start ({board}, top row first)
{start}
reach the goal ({goal})
{end}
"""
_EXAMPLE = """\
An example, on another board. From
{start}
to
{goal}
the fewest moves are <answer>{moves}</answer>"""
# No board has these squares, so copying the example earns nothing.
_FORM = "On a larger board, x7 to y8 and then w9 to z9 would be written <answer>x7y8 w9z9</answer>"

_SLIDES = "any number of squares along {}. It cannot pass over a piece or a gap, and never captures"
_MOVEMENTS = {
    "knight": "by a chess knight's jump: two squares along a row or column, and one square "
    "sideways. Knights jump over whatever is between, and never capture",
    "bishop": _SLIDES.format("a diagonal"),
    "rook": _SLIDES.format("a row or column"),
    "queen": _SLIDES.format("a row, column or diagonal"),
    "king": "next to it, along a row, column or diagonal. Kings never capture",
}


def rules_in_words(rules: Rules) -> str:
    piece = rules.piece
    if rules.to_move is None:
        mover, turns = f"any one {piece}, of either colour,", "The colours need not take turns"
    else:
        mover = f"one {piece}"
        turns = (
            f"{COLOURS[rules.to_move].capitalize()} moves first, and then the colours take turns. "
            "Nobody may pass. Either colour may make the last move"
        )
    words = (
        f"A move takes {mover} to an empty square {_MOVEMENTS[piece]}. "
        f"{turns}, and {piece}s of one colour are interchangeable."
    )
    if rules.no_attack:
        words += (
            f" No {piece} may ever attack one of the other colour: after every move, none may be "
            "able to move onto such a piece, were captures allowed."
        )
    return words


def prompt(board: Any, goal: Any = "classic") -> str:
    """The rules, the answer's form, an example and the task. Raises BoardError."""
    puzzle = read_goal(goal)
    return prompt_for(puzzle, puzzle.format(*read_board(puzzle, board)))


def prompt_for(puzzle: Puzzle, board: str) -> str:
    """The board is in the strict notation."""
    piece = puzzle.rules.piece
    return _TEXT.format(
        piece=piece,
        holes=f", and # is a gap where no {piece} may land" if "#" in board else "",
        rules=rules_in_words(puzzle.rules),
        example=_FORM if puzzle.has_rules else _example(board),
        board=board,
        start=_drawn(board),
        goal=puzzle.board_text,
        end=_drawn(puzzle.board_text),
    )


def _example(board: str) -> str:
    """Each of its two moves runs in a direction that is illegal on this board."""
    squares = _corner(board)
    moves = tuple(
        (target, source)
        if squares.get(source) in ("0", "1") and squares.get(target) == "*"
        else (source, target)
        for source, target in (("a1", "b3"), ("c1", "a2"))
    )
    return _example_of(moves)


@lru_cache
def _example_of(moves: tuple[tuple[str, str], ...]) -> str:
    example_start, example_goal = (
        "/".join(
            "".join({white: "0", black: "1"}.get(file + rank, "*") for file in "abc")
            for rank in "321"
        )
        for white, black in zip(*moves, strict=True)
    )
    written = " ".join(map("".join, moves))
    return _EXAMPLE.format(start=_drawn(example_start), goal=_drawn(example_goal), moves=written)


def _corner(board: str) -> dict[str, str]:
    """What stands on a1 to c3, as far as the board reaches."""
    return {
        file + rank: symbol
        for rank, row in zip("123", reversed(board.split("/")), strict=False)
        for file, symbol in zip("abc", row, strict=False)
    }


@lru_cache  # for the goal, which every prompt draws
def _drawn(board: str) -> str:
    rows = board.split("/")
    lines = [f"{len(rows) - at:>2} | {' '.join(row)}" for at, row in enumerate(rows)]
    return "\n".join([*lines, "     " + " ".join(ascii_lowercase[: len(rows[0])])])
