"""The ways to spell a move, and what may stand between moves without meaning anything."""

import html
import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from operator import add, eq, itemgetter
from typing import TypeVar

NO_SOLUTION = "no solution"

Result = TypeVar("Result")


class Unreadable(ValueError):
    """The message says why the text is no answer."""


def any_of(words: str) -> str:
    """A pattern for one whole word of these. A number may follow, unless that makes a square."""
    return rf"(?:{'|'.join(words.split())})(?![a-z]|(?<![a-z]{{2}})[0-9])"


def only(*patterns: str) -> str:
    """A pattern for as many of these as there are, in any order."""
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


def remembered(function: Callable[[str], Result]) -> Callable[[str], Result]:
    """Short texts recur. Long ones would only fill an `lru_cache`."""
    return _Memo(function).__getitem__


_SQUARE = r"[a-z](?:[1-9][0-9]|[0-9])(?![0-9])"
_ARROW = r" *(?:to|\\[a-z]+|[-‐-―−=~>→⇒↦⟶⟹➔-➾\ufe0f]+) *"
_ENDS = "from to start end source target destination src dst"
_LINK = only(  # between the two squares of a move
    r"\\(?:[a-z]+|[:;!])",
    r"[^\w\n.:;?!]",
    r"(?<=,)\r?\n",
    rf"(?:\n[ \t]*+)?{any_of(_ENDS)}(?:_?square)?[\"'* ]*+:?",
    any_of("x into onto at on the empty square position moves? moved jumps? go(?:es)? can will"),
    any_of("black white"),
)
# A move, or several that nothing parts: a2c1, Na2xc1, a2c1c2a1, a3 -> b1 -> c3, ["a2", "c1"].
# It starts at the first digit and looks back for the letter, since digits are far sooner found.
# A piece's letter may come before that.
_MENTION = re.compile(
    rf"""([0-9] (?<=[a-z].)
    (?: (?<![a-z0-9]..) | (?<=[^a-z0-9][wbnk]..) | (?<=[^a-z0-9][wb]n..) )
    (?> (?<!0)[0-9] | ) (?:
        (?:[x:;_]|to|\.{{1,3}})?{_SQUARE} (?:{_SQUARE}{_SQUARE})*
        | (?:(?-x:{_ARROW}){_SQUARE}){{2,}}
        | (?-x:{_LINK}) (?:(?<=[->→])n)?? {_SQUARE} (?!\ to\ {_SQUARE})
    )) (?![a-z0-9])""",
    re.VERBOSE,
)
_LAST, _ALL_BUT_LAST = itemgetter(-1), itemgetter(slice(-1))
_SQUARES = re.compile(f"({_SQUARE})")
_BACKWARDS = re.compile(r"(?!.*(?:to|>))(?=.*(?:from|<[-=]|[←⟵⇐]|leftarrow))", re.DOTALL)
_PLAIN = re.compile(rf"(?>(?:{_SQUARE}{_SQUARE}(?:, | |,?\n|,))*){_SQUARE}{_SQUARE}")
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

_TAGS = (
    r"<\|[^|\n]{0,40}\|>(?:assistant)?",  # a tokenizer's own
    r"</?(?!think)[a-z_]{1,20}(?: [a-z]+=[^<>\n]{0,80})? ?/?>",
    r"\[/?(?:inst|eos|end)\]",
    r"\\(?:begin|end)\{[a-z*]{1,20}\}(?:\{[lcr| ]{1,20}\})?",
    r"\\[a-z]+",
    r"(?:```|~~~)(?:[a-z+-]{1,20}(?=[ \r]*\n)| ?(?:text|json|plaintext)\b)",  # a language
    r"(?<![^\n]);[^\n]*",  # a planner's comment
)
MARKUP = "|".join([*_TAGS, r"\s+", r"[\W_]"])
FILLER = "|".join(
    [
        MARKUP,
        r"[0-9]+(?:st|nd|rd|th)?(?![a-z])",
        r"(?<![a-z0-9])(?:[a-z]|[ivx]{2,5})(?:[)\]]|\. )",  # a lettered item
        any_of(f"{_ENDS} move step turn square knight piece type colou?r black white [bwnk] [bw]n"),
    ]
)
_HEADING = any_of("final answer optimal solution plan sequence result output moves steps length")
_BETWEEN = re.compile(only(FILLER, any_of("and then")))
_AROUND = re.compile(only(FILLER, _HEADING))
_BLANK = re.compile(only(*_TAGS, r"[\s\[\](){}\"'`$,;:]", _HEADING))

# Not "impossible" alone, which reasoning says of single moves.
DENIAL = (
    r"unsolve?able|insoluble|(?:not|n't) solvable|no (?:valid |legal |possible )?solutions?"
    r"|no (?:valid |legal )?sequence of moves|solution does(?: not|n't) exist"
    r"|(?:puzzle|board|position|goal|task) is (?:impossible|unreachable|not reachable)"
    r"|can(?:not|'t| not) be solved|goal can(?:not|'t| not) be reached|impossible to solve"
    r"|impossible to reach the goal"
)
_CLAIM = (
    rf"(?<![a-z0-9-])(?:{DENIAL}|no[-_]?solution|impossible|unreachable|infeasible|not possible"
    r"|none|no|[-−–]1(?:\.0+)?)(?![a-z0-9])"
)
_OF_A_CLAIM = any_of("there is are it s this the puzzle board goal has exists? found to for reach")
_CLAIM_ALONE = re.compile(
    only(rf"(?!{_CLAIM})(?:{MARKUP}|{_HEADING}|{_OF_A_CLAIM})")
    + _CLAIM
    + only(MARKUP, _CLAIM, _OF_A_CLAIM, any_of("possible solve"))
)
_SQUARE_A_LINE = re.compile(rf"(?>(?:\s*+{_SQUARE}\s++{_SQUARE})+)\s*")


def cleaned(text: str) -> str:
    """In lower case, with one spelling for each letter and digit."""
    text = unicodedata.normalize("NFKC", f" {text}").lower().replace("’", "'")
    for sign, pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text) if sign in text else text
    return text[1:]


def mentions_in(text: str) -> tuple[list[str], list[str]]:
    """The stretches that spell moves, and the gaps: one before each, and one after the last."""
    parts = _MENTION.split(f"\n{text}")
    heads = parts[:-1:2]  # each a gap, and then the first letter of a mention
    return list(map(add, map(_LAST, heads), parts[1::2])), [*map(_ALL_BUT_LAST, heads), parts[-1]]


@remembered
def moves_in(mention: str) -> str:
    parts = _SQUARES.split(mention)
    squares, links = parts[1::2], set(parts[2:-1:2])
    if len(squares) == 2 and _BACKWARDS.match(parts[2]):
        squares.reverse()
    is_one_knight = len(links) == 1 and any(links) and all(map(_is_jump, pairwise(squares)))
    starts = range(len(squares) - 1) if is_one_knight else range(0, len(squares), 2)
    return " ".join("".join(squares[at : at + 2]) for at in starts)


def is_surely_a_move(mention: str) -> bool:
    """Unlike "a1, c1" in a sentence on where the knights stand."""
    parts = _SQUARES.split(mention)
    return _is_jump((parts[1], parts[3])) or bool(re.search(f"^x?$|{_ARROW}", parts[2]))


def _is_jump(squares: tuple[str, str]) -> bool:
    source, target = squares
    return abs((ord(source[0]) - ord(target[0])) * (int(source[1:]) - int(target[1:]))) == 2


def joined(mentions: list[str]) -> str:
    """A move that is said again in another spelling, as in "a2c1 (a2 to c1)", is one move."""
    moves = list(map(moves_in, mentions))
    if not any(map(eq, moves, moves[1:])):
        return " ".join(moves)
    kept = [
        move
        for at, move in enumerate(moves)
        if not at or move != moves[at - 1] or mentions[at] == mentions[at - 1]
    ]
    return " ".join(kept)


def read_plain(text: str) -> str | None:
    """Moves or squares, and nothing else. For the commonest answers, this is a short cut."""
    if _PLAIN.fullmatch(text.strip()):
        return " ".join(text.replace(",", " ").split())
    squares = text.split() if _SQUARE_A_LINE.fullmatch(text) else []
    return " ".join(map(add, squares[::2], squares[1::2])) or None


def read_moveless(text: str) -> str | None:
    """What a text without a move says: nothing, that there is no solution, or None of these."""
    if _BLANK.fullmatch(text):
        return ""
    return NO_SOLUTION if _CLAIM_ALONE.fullmatch(text) else None


@remembered
def _is_filler(gap: str) -> bool:
    return bool(_BETWEEN.fullmatch(gap))


def read_whole(text: str) -> str:
    """A text that holds one answer, and no prose."""
    if plain := read_plain(text):
        return plain
    mentions, gaps = mentions_in(text)
    if not mentions and (said := read_moveless(text)) is not None:
        return said
    for at, gap in enumerate(gaps):
        if 0 < at < len(mentions) and _is_filler(gap):
            continue
        filler = (_BETWEEN if 0 < at < len(mentions) else _AROUND).match(gap)
        if stray := gap[filler.end() if filler else 0 :] or (not mentions and gap):
            number, word = len(joined(mentions[:at]).split()) + 1, stray.split(None, 1)[0]
            raise Unreadable(f"move {number}, {word[:40]!r}, is not a move such as b1c3")
    return joined(mentions)
