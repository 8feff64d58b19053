"""Pieces from which the reader's patterns are built."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

# Of JSON or Python. A token limit may have cut off its end.
STRING = r"""(?:"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?)"""


def any_of(words: str) -> str:
    """A pattern for one whole word of these. A number may follow, unless that makes a square."""
    return rf"(?:{'|'.join(words.split())})(?![a-z]|(?<![a-z]{{2}})[0-9])"


def many(*patterns: str) -> str:
    """A pattern for zero or more of these, in any order. It never backtracks."""
    return rf"(?>(?:{'|'.join(patterns)})*)"


class _Memo(dict[str, Result]):
    def __init__(self, function: Callable[[str], Result]) -> None:
        self._function = function

    def __missing__(self, text: str) -> Result:
        result = self._function(text)
        if len(self) > 2**14:
            self.clear()
        if len(text) < 80:
            self[text] = result
        return result


def memoised(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Caches the results for short texts, which recur. Long ones would only fill an `lru_cache`."""
    return _Memo(function).__getitem__


def has_any(text: str, signs: tuple[str, ...]) -> bool:
    """One character is found many times sooner than several, so each sign's first is tried."""
    for sign in signs:  # noqa: SIM110, since any() costs more than the search
        if sign[0] in text and sign in text:
            return True
    return False
