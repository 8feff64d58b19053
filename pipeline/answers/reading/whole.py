"""A text that is all answer: moves among markup, or a claim that there is no solution."""

import re

from pipeline.answers.reading.errors import Unreadable
from pipeline.answers.reading.moves import (
    ENDS,
    joined,
    mentions_in,
    names_a_square,
    read_plain,
    without_echoes,
)
from pipeline.answers.reading.patterns import any_of, many, memoised

NO_SOLUTION = "no solution"


class NotAMove(Unreadable):
    """A word stands among the moves, at this position of the text."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


_TAGS = (
    r"<\|[^|\n]{0,40}\|>(?:assistant|response)?",  # a tokenizer's own
    r"</?[a-z_]{1,20}(?: [a-z]+=[^<>\n]{0,80})? ?/?>",
    r"\[/?(?:inst|eos|end)\]",
    r"\\(?:begin|end)\{[a-z*]{1,20}\}(?:\{[lcr| ]{1,20}\})?",
    r"\\[a-z]+",
    r"(?:```|~~~)(?:[a-z+-]{1,20}(?=[ \r]*\n)| ?(?:text|json|plaintext)\b)",  # a language
    r"(?<![^\n]);[^\n]*",  # a planner's comment
)
_MARKUP = "|".join([*_TAGS, r"\s+", r"[\W_]"])
_FILLER = "|".join(
    [
        _MARKUP,
        r"[0-9]+(?:st|nd|rd|th)?(?![a-z])",
        r"(?<![a-z0-9])(?:[a-z]|[ivx]{2,5})(?:[)\]]|\. )",  # a lettered item
        any_of(f"{ENDS} move step turn square piece type colou?r black white [bw]?[bwnkqr]"),
        any_of("knight bishop rook queen king"),
    ]
)
_HEADING = any_of("final answer optimal solution plan sequence result output moves steps length")
_BETWEEN = re.compile(many(_FILLER, any_of("and then")))
_AROUND = re.compile(many(_FILLER, _HEADING))
# Markup that says something: these moves are struck out, denied, or one choice of several.
_MEANINGFUL = re.compile(
    r"~(?<!~~)~(?![~>])|<(?:del|strike)>|[❌✗✘¬≠∨]|\\(?:[bx]?cancel|sout|not|neg|neq?|lor|vee)\b"
)
# In one answer, each of these stands between all the moves or between none.
_LIST_DIVIDERS = re.compile(r"""["'],\s*+["']|["']\]"""), re.compile(r"\],?\s*+\[")
_PAUSE = re.compile(r"\n[ \r]*+\n|```|\?")
_BLANK = re.compile(many(*_TAGS, r"[\s\[\](){}\"'`$,;:]", _HEADING))

# Not "impossible" alone, which reasoning says of single moves.
_DENIAL = (
    r"unsolve?able|insoluble|(?:not|n't) solvable|no (?:valid |legal |possible )?solutions?"
    r"|no (?:valid |legal )?sequence of moves|solution does(?: not|n't) exist"
    r"|(?:puzzle|board|position|goal|task) is (?:impossible|unreachable|not reachable)"
    r"|can(?:not|'t| not) be solved|goal can(?:not|'t| not) be reached|impossible to solve"
    r"|impossible to reach the goal"
)
_CLAIM = (
    rf"(?<![a-z0-9-])(?:{_DENIAL}|no[-_]?solution|impossible|unreachable|infeasible|not possible"
    r"|none|no|[-−–]1(?:\.0+)?)(?![a-z0-9])"
)
_DENIES = re.compile(_DENIAL)
_OF_A_CLAIM = any_of("there is are it s this the puzzle board goal has exists? found to for reach")
_CLAIM_ALONE = re.compile(
    many(rf"(?!{_CLAIM})(?:{_MARKUP}|{_HEADING}|{_OF_A_CLAIM})")
    + _CLAIM
    + many(_MARKUP, _CLAIM, _OF_A_CLAIM, any_of("possible solve"))
)


def is_blank(text: str) -> bool:
    return bool(_BLANK.fullmatch(text))


def names_an_answer(text: str) -> bool:
    """Whether it speaks of moves, or of there being no solution, be it readably or not."""
    return bool(names_a_square(text) or _DENIES.search(text) or read_moveless(text))


def read_moveless(text: str) -> str | None:
    """What a text without a move says: nothing, that there is no solution, or None of these."""
    if is_blank(text):
        return ""
    return NO_SOLUTION if _CLAIM_ALONE.fullmatch(text) else None


@memoised
def _is_filler(gap: str) -> bool:
    return bool(_BETWEEN.fullmatch(gap))


def read_whole(text: str, is_enclosed: bool = True) -> str:
    """A text that holds one answer, and no prose. Unless marks enclose it, it may hold two."""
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
            after = sum(map(len, [stray, *mentions[at:], *gaps[at + 1 :]]))
            message = f"move {number}, {word[:40]!r}, is not a move such as b1c3"
            raise NotAMove(message, max(len(text) - after, 0))
    if mark := _MEANINGFUL.search(text):
        raise Unreadable(f"{mark[0]!r} leaves it unclear which moves are meant")
    distinct, between = without_echoes(mentions, gaps)
    for divider in _LIST_DIVIDERS if is_enclosed else (*_LIST_DIVIDERS, _PAUSE):
        if len({bool(divider.search(gap)) for gap in set(between)}) > 1:
            raise Unreadable("the moves are in several lists")
    moves = joined(distinct)
    if _is_said_twice(moves.split(), between):
        raise Unreadable("the same moves are listed twice")
    return moves


def _is_said_twice(moves: list[str], gaps: list[str]) -> bool:
    """As in "a2c1 c2a1 (a2 to c1, c2 to a1)". Moves that are played twice are written evenly."""
    half = len(moves) // 2
    return half > 1 and moves[:half] == moves[half:] and len({*map(_without_numbers, gaps)}) > 1


def _without_numbers(gap: str) -> str:
    return re.sub("[0-9]+", "", gap)
