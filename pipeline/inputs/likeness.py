"""Whether a text was meant as a board or a goal. A faulty one must not pass for something else."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from solver.board.spellings import MAX_BOARD_TEXT, to_ascii

_BOARD_LIKE = re.compile(
    r"(?=.*[01Nn])(?:[01*#._ ]{5,}|(?=.*[/*])(?:[01*#._ /]+|[\dNn/]*[Nn][\dNn/]*))"
    r"|(?=.*[BW♘♞])(?=.*/)[BW♘♞*#._ /]+"
)
_ROWS_OF_ONE_WIDTH = re.compile("|".join(rf"[^/]{{{n}}}(/[^/]{{{n}}}){{2,}}" for n in range(3, 9)))
_LEAST_SHARED = 0.6  # of two texts' characters


def looks_like_board(text: str) -> bool:
    """In the symbols of a board, though perhaps a faulty one, or one of another puzzle."""
    return len(text) <= MAX_BOARD_TEXT and bool(_BOARD_LIKE.fullmatch(to_ascii(text)))


def is_misspelt(text: str, boards: Iterable[str]) -> bool:
    """Shaped like a board in any symbols, or made of much the same characters as one of these."""
    if len(text) > MAX_BOARD_TEXT or not (text := to_ascii(text).strip()):
        return False
    return bool(_ROWS_OF_ONE_WIDTH.fullmatch(text)) or any(
        SequenceMatcher(None, to_ascii(board), text).quick_ratio() >= _LEAST_SHARED
        for board in boards
        if len(text) / 2 <= len(board) <= 2 * len(text)
    )
