"""One spelling for each letter and digit."""

import html
import re
import unicodedata
from collections.abc import Callable

_NOT_ASCII = re.compile(r"[^\x00-\x7f]{1,32}")  # in pieces, since normalising can be quadratic
# Each with a sign that is quicker to look for.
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
)


def cleaned(text: str) -> str:
    """In lower case."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = f" {text}".lower().replace("’", "'")
    for sign, pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text) if sign in text else text
    return text[1:]
