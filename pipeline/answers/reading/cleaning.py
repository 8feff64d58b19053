"""One spelling for each symbol of a reply."""

import html
import re
import unicodedata
from collections.abc import Callable

_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,32}")  # in pieces, since normalising can be quadratic
_SQUARE_UNDER_A_KEY = re.compile(
    r"""["'](?:(from|source|src|start|origin)|(to|target|destination|dest|dst|end)|move)"""
    r"""(?:_?(?:square|position|pos))?["']\s*+:\s*+["']([a-z][0-9][^"']{0,12})["']"""
)


def _move_of_object(found: re.Match[str]) -> str:
    """Its keys may come in any order, and among others, such as a reason."""
    fields = _SQUARE_UNDER_A_KEY.findall(found[0])
    sources = [square for source, _, square in fields if source]
    targets = [square for _, target, square in fields if target]
    if re.search(r"""(?:answer|moves|solution)["']\s*+:""", found[0]):
        return found[0]
    if len(sources) == len(targets) == 1:
        return f'"{sources[0]}{targets[0]}"'
    return f'"{fields[0][2]}"' if len(fields) == 1 and not sources + targets else found[0]


# Each starts with a substring that is quicker to look for than its pattern.
_RESPELLINGS: tuple[tuple[str, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    ("&", re.compile(r"&#?\w{1,8};"), lambda found: html.unescape(found[0])),
    ("\\u", re.compile(r"\\u([0-9a-f]{4})"), lambda found: chr(int(found[1], 16))),
    ("\x1b", re.compile(r"\x1b\[[0-9;]{0,20}m"), lambda _: ""),  # a terminal's colours
    ("\b", re.compile("\x08"), lambda _: "\\b"),  # \boxed, from a string that was not raw
    ("<h", re.compile(r"</?h[1-6]>"), lambda _: "\n"),  # not a square
    ("\\", re.compile(r"\\[a-z]{4,6}\{([a-z])\}(?=[0-9_])"), lambda found: found[1]),  # \text{a}2
    (
        "_",
        re.compile(r"_(?<=[^a-z][a-z]_)(?:\{([0-9]+)\}|(?=[0-9]))"),
        lambda found: found[1] or "",
    ),
    ("{", re.compile(r"\{\s*+[\"'][^{}]*+\}"), _move_of_object),
)


def cleaned(text: str) -> str:
    """In lower case, with escapes undone and each move that is a JSON object written as a2c1."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = f" {text}".lower().replace("’", "'")
    for sign, pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text) if sign in text else text
    return text[1:]
