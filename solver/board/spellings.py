"""Boards as people write them, turned into the strict notation.

A spelling is accepted only where it has one reading. Whatever is left over goes to
`Puzzle.parse`, which names the fault.
"""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solver.board.puzzle import GOALS, BoardError, Puzzle, split_rules
from solver.board.rules import COLOURS, KNIGHT, Rules

Spelling = str | Sequence[Any] | NDArray[Any]

MAX_BOARD_TEXT = 4096  # characters; the largest board needs under 500 in any spelling

NUMBERED_SQUARES = {0: "0", 1: "1", -1: "*", 2: "*"}

# FEN that has a knight, and whose runs of empty squares are single digits.
PLAIN_FEN = r"^(?P<placement>(?:[1-9]?/)*[1-9]?[Nn](?:[1-9]?[Nn/])*[1-9]?)(?: [wb](?: .*)?)?$"

_TO_ASCII: dict[int, int | None] = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **dict.fromkeys([0x3000, 0xA0], ord(" ")),  # ideographic and no-break spaces
    **dict.fromkeys([0xFEFF, 0x200B, 0xFE0E, 0xFE0F], None),  # invisible
    0xB7: ord("."),  # a dot at mid-height
}
_TO_STRICT = bytes.maketrans(b"._ \n", b"***/")
_LINE_END = re.compile(r"\r\n?")
_FEN_FIELDS = re.compile(r"\s+[wb](\s.*)?$", re.DOTALL)  # side to move, castling and so on
# In squares that stand apart, a last w or b is a square.
_SIDE_TO_MOVE = re.compile(r"(?<=\S\S)\s+(?P<side>[wb])(\s.*)?$", re.DOTALL)
_FEN_RUN = re.compile(r"[1-9][0-9]?")
_AS_FEN = str.maketrans("Ww♘Bb♞", "NNNnnn")
_LETTERS = {KNIGHT: "Nn♘♞", "bishop": "Bb♗♝", "rook": "Rr♖♜", "queen": "Qq♕♛", "king": "Kk♔♚"}
_PIECE_OF = {letter: piece for piece, letters in _LETTERS.items() for letter in letters}
_LETTER = re.compile("[A-Za-z♔-♟]")
_COLOURS_ONLY = re.compile(r"[WwBb♘♞0-9*._#/\s]*")
_SQUARES = {
    **dict.fromkeys(["0", "N", "W", "w", "♘"], "0"),
    **dict.fromkeys(["1", "n", "B", "b", "♞"], "1"),
    **dict.fromkeys(["*", ".", "_", "-1", "2"], "*"),
    "#": "#",
}
_NUMPY_CALL = re.compile(r"\s*(?:array|tensor)\((.*\]).*\)\s*", re.DOTALL)


def to_ascii(text: str) -> str:
    """The text without full-width or invisible characters."""
    return text if text.isascii() else text.translate(_TO_ASCII)


def spelt(board: object) -> str:
    """Text as it is, and a list, a tuple or an array as JSON."""
    if isinstance(board, bytes):
        return board.decode(errors="backslashreplace")
    if isinstance(board, str):
        return str(board)
    return json.dumps(board, default=_as_list, ensure_ascii=False)


def _as_list(item: Any) -> object:
    return item.tolist() if hasattr(item, "tolist") else str(item)


def _tidy(board: Spelling, noun: str) -> str:
    if len(text := spelt(board)) > MAX_BOARD_TEXT:
        raise BoardError(
            f"the {noun} has {len(text):,} characters; the limit is {MAX_BOARD_TEXT:,}"
        )
    return _LINE_END.sub("\n", to_ascii(text))


def read_board(puzzle: Puzzle, board: Spelling) -> tuple[int, int]:
    """The board in any accepted spelling; a BoardError names what is wrong."""
    text = _as_knights(_tidy(board, "board"), puzzle.rules)
    try:
        return _read(puzzle, text)
    except BoardError:
        if text != text.strip():  # a space may be a square, so trimming comes second
            with suppress(BoardError):
                return _read(puzzle, text.strip())
        if (rows := _spaced_rows(text)) and len("".join(rows)) == puzzle.rows * puzzle.columns:
            return puzzle.parse(_strict(puzzle, rows))
        raise


def _as_knights(text: str, rules: Rules) -> str:
    """The text with the goal's pieces as N and n. Its letters must agree with the rules."""
    placement = call[1] if (call := _NUMPY_CALL.fullmatch(text)) else text
    if fields := _SIDE_TO_MOVE.search(placement):
        placement = placement[: fields.start()]
    letters = list(dict.fromkeys(_LETTER.findall(placement)))
    if not letters or placement.isalpha() or set(letters) - {*_PIECE_OF, *"Ww"}:
        return text
    if fields and rules.to_move is not None and fields["side"] != COLOURS[rules.to_move][0]:
        raise BoardError(f"the FEN has {fields['side']!r} to move, but the goal has {rules}")
    if {"W", "w"} & set(letters) or (letters in (["B"], ["b"]) and rules.piece != "bishop"):
        if {"B", "b"} <= set(letters):
            raise BoardError("the text has both 'B' and 'b' beside W; write black in one way")
        return text  # the letters are colours
    _require_pieces(letters, rules.piece)
    if rules.piece == KNIGHT:
        return text
    return placement.translate(str.maketrans(_LETTERS[rules.piece], "NnNn"))


def _require_pieces(letters: list[str], wanted: str) -> None:
    pieces = list(dict.fromkeys(_PIECE_OF[letter] for letter in letters))
    shown = ", ".join(map(repr, letters))
    if len(pieces) > 1:
        raise BoardError(f"mixed pieces ({' and '.join(pieces)}: {shown}) are not supported")
    if pieces != [wanted]:
        advice = f"; end the goal in +{pieces[0]}" if wanted == KNIGHT else ""
        raise BoardError(
            f"the text has {pieces[0]}s ({shown}), but the goal's pieces are {wanted}s{advice}"
        )


def _read(puzzle: Puzzle, text: str) -> tuple[int, int]:
    if (rows := _list_rows(text)) is not None:
        return puzzle.parse(_strict(puzzle, rows))
    expanded = _from_fen(text)
    strict = _strict(puzzle, _text_rows(puzzle, expanded or text))
    return puzzle.parse(_with_gaps(puzzle, strict) if expanded else strict)


def read_goal(goal: Spelling) -> Puzzle:
    """The puzzle of a named goal, or of a board in any spelling."""
    return _read_goal(_tidy(goal, "goal"))


@lru_cache(maxsize=1024)
def _read_goal(goal: str) -> Puzzle:
    """With no puzzle to give its shape, the text must show that."""
    (text, rules), rows = split_rules(goal), None
    if text.strip().lower() not in GOALS:
        text = _as_knights(text, Rules.parse(rules))
        with suppress(BoardError):
            rows = _list_rows(text) or _spaced_rows(text) or _goal_rows(_from_fen(text) or text)
    if not rows or not set("".join(rows)) <= set("01*#._ "):
        return Puzzle.from_goal(goal)  # a name, or a fault that it explains
    side = math.isqrt(len(rows[0]))
    if len(rows) == 1 and side > 2 and side * side == len(rows[0]):
        rows = [rows[0][at : at + side] for at in range(0, side * side, side)]
    return Puzzle.from_goal(re.sub(r"[._ ]", "*", "/".join(rows)) + rules)


def _goal_rows(text: str) -> list[str]:
    if any(mark in text for mark in "*._"):  # so no space need be a square
        return re.split(r"\s*/\s*|\s+", text.strip())
    if "/" in text:
        return text.strip("\n\t").split("/")
    rows = text.strip("\n\t").split("\n")
    return [rows[0], *(row.ljust(len(rows[0])) for row in rows[1:])]  # editors drop a last space


def _spaced_rows(text: str) -> list[str] | None:
    """Squares with spaces or commas between them, none of which is then a square itself."""
    rows = [re.findall(r"[^\s,|]+", row) for row in re.split(r"[/\n]", text.strip())]
    words = {word for row in rows for word in row}
    if not words <= _SQUARES.keys() or "*" not in map(_SQUARES.get, words):
        return None
    if len({word in "01" for word in words if _SQUARES[word] in "01"}) > 1:
        return None  # beside letters, a digit might be a run of empty squares
    return ["".join(_SQUARES[word] for word in row) for row in rows if row]


def board_fault(puzzle: Puzzle, text: str) -> BoardError | None:
    try:
        read_board(puzzle, text)
    except BoardError as error:
        return error
    return None


def is_board(puzzle: Puzzle, text: str) -> bool:
    return board_fault(puzzle, text) is None


def fitting_goal(text: str) -> str | None:
    """The named goal that the text is a board of, if there is one."""
    return next((name for name in GOALS if is_board(Puzzle.from_goal(name), text)), None)


def respell(puzzle: Puzzle, texts: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The plainest spellings in bulk, a row a board, as `read_board` would read them.

    The rows are as long as the goal's text, with or without its separators.
    """
    strict = np.frombuffer(_TO_STRICT, np.uint8)[texts]
    if texts.shape[1] == len(puzzle.board_text):
        return strict
    row_starts = np.arange(1, puzzle.rows) * puzzle.columns
    return np.ascontiguousarray(np.insert(strict, row_starts, ord("/"), axis=1))


def expand_fen(
    offsets: NDArray[np.int64], data: NDArray[np.uint8]
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Placements that match `PLAIN_FEN`, in bulk, in the strict notation."""
    is_run = (data >= ord("1")) & (data <= ord("9"))
    widths = np.where(is_run, data - ord("0"), 1)
    symbols = np.frombuffer(bytes.maketrans(b"Nn123456789", b"01*********"), np.uint8)[data]
    ends = np.cumsum(widths, dtype=np.int64)
    return np.concatenate([[0], ends])[offsets], np.repeat(symbols, widths)


def _strict(puzzle: Puzzle, rows: list[str]) -> str:
    if len(rows) == 1 and len(rows[0]) == puzzle.rows * puzzle.columns:
        rows = [rows[0][at : at + puzzle.columns] for at in range(0, len(rows[0]), puzzle.columns)]
    return re.sub(r"[._ ]", "*", "/".join(rows))


def _text_rows(puzzle: Puzzle, text: str) -> list[str]:
    if not text.strip() and puzzle.counts[:2] != (0, 0):
        return []
    words = text.split()
    if [len(word) for word in words] == [puzzle.columns] * puzzle.rows and "/" not in text:
        return words
    text = text.strip("\n\t")
    rows = re.split(r"[/\n]", text)
    if len(rows) == 1:
        return [_without_padding(rows[0], puzzle.rows * puzzle.columns)]
    if any(mark in text for mark in "*._"):  # so no space beside a separator need be a square
        return [_without_padding(row, puzzle.columns) for row in rows]
    if "/" in text:  # padding can only stand before the first row and after the last
        rows[0] = rows[0][: -puzzle.columns].lstrip() + rows[0][-puzzle.columns :]
        rows[-1] = rows[-1][: puzzle.columns] + rows[-1][puzzle.columns :].rstrip()
        return rows
    # Editors drop the space that ends a line. A short first row may have lost it at either end.
    later_rows = [row.rstrip().ljust(puzzle.columns) for row in rows[1:]]
    return [_without_padding(rows[0], puzzle.columns), *later_rows]


def _without_padding(text: str, size: int) -> str:
    """The text cut down to `size` by trimming spaces, if it is too long and that can be done."""
    core = text.strip()
    if len(text) <= size:
        return text
    if len(core) >= size:
        return core
    start = len(text) - len(text.lstrip())
    starts = range(max(0, start + len(core) - size), min(start, len(text) - size) + 1)
    readings = {text[at : at + size] for at in starts}
    if len(readings) > 1:
        raise BoardError(
            "it is unclear which of the spaces round the board are squares; write those as *"
        )
    return readings.pop() if readings else text[:size]


def _from_fen(text: str) -> str | None:
    """None unless the knights are letters or chess symbols."""
    if _COLOURS_ONLY.fullmatch(text):
        text = text.translate(_AS_FEN)
    if "N" not in text and "n" not in text:
        return None
    placement = _FEN_FIELDS.sub("", text)
    expanded = _FEN_RUN.sub(lambda run: "*" * int(run[0]), placement)
    if stray := re.search(r"[^Nn*._#/\s]", expanded):
        raise BoardError(
            f"text with letters for knights is read as FEN, where {stray[0]!r} is neither a knight "
            "nor a number of empty squares"
        )
    return expanded.replace("N", "0").replace("n", "1")


def _with_gaps(puzzle: Puzzle, text: str) -> str:
    """FEN counts a missing square as an empty one."""
    if len(text) != len(puzzle.board_text):
        return text
    pairs = zip(text, puzzle.board_text, strict=True)
    return "".join("#" if pair == ("*", "#") else pair[0] for pair in pairs)


def _list_rows(text: str) -> list[str] | None:
    """A list as JSON, Python or NumPy prints it: of rows, of squares, or of lists of squares."""
    text = call[1] if (call := _NUMPY_CALL.fullmatch(text)) else text.lstrip()
    if not text.startswith(("[", "(")):
        return None
    text = text.translate(str.maketrans("'()", '"[]'))
    # NumPy leaves out the commas, and writes 1.0 as "1.".
    text = re.sub(
        r'("[^"]*"|-?[0-9]+(?:\.[0-9]+)?|\])\.?(\s+(?=[-"0-9\[]))?',
        lambda item: item[1] + "," * bool(item[2]),
        text,
    )
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        raise BoardError("the board starts with [ but is not a list of rows or squares") from None
    if all(isinstance(item, list) for item in items):
        return ["".join(map(_list_square, row)) for row in items]
    if all(isinstance(item, str) and len(item) > 1 for item in items):
        return [_from_fen(row) or row for row in items]
    return ["".join(map(_list_square, items))]


def _list_square(item: object) -> str:
    if isinstance(item, str) and len(item) == 1:
        return _SQUARES.get(item, item)
    if isinstance(item, int | float) and not isinstance(item, bool) and item in NUMBERED_SQUARES:
        return NUMBERED_SQUARES[int(item)]
    raise BoardError(
        f"the list holds {json.dumps(item)[:20]}; a square is 0, 1, or -1 or 2 if it is empty"
    )
