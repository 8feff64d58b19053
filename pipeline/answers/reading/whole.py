"""A text that is all answer: moves among markup, or a claim that there is no solution."""

import re

from pipeline.answers.reading.moves import ENDS, joined, mentions_in, read_plain
from pipeline.answers.reading.patterns import any_of, many, memoised

NO_SOLUTION = "no solution"


class Unreadable(ValueError):
    """The message says why the text is no answer."""


_TAGS = (
    r"<\|[^|\n]{0,40}\|>(?:assistant)?",  # a tokenizer's own
    r"</?[a-z_]{1,20}(?: [a-z]+=[^<>\n]{0,80})? ?/?>",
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
        any_of(f"{ENDS} move step turn square piece type colou?r black white [bw]?[bwnkqr]"),
        any_of("knight bishop rook queen king"),
    ]
)
_HEADING = any_of("final answer optimal solution plan sequence result output moves steps length")
_BETWEEN = re.compile(many(FILLER, any_of("and then")))
_AROUND = re.compile(many(FILLER, _HEADING))
_BLANK = re.compile(many(*_TAGS, r"[\s\[\](){}\"'`$,;:]", _HEADING))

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
    many(rf"(?!{_CLAIM})(?:{MARKUP}|{_HEADING}|{_OF_A_CLAIM})")
    + _CLAIM
    + many(MARKUP, _CLAIM, _OF_A_CLAIM, any_of("possible solve"))
)


def read_moveless(text: str) -> str | None:
    """What a text without a move says: nothing, that there is no solution, or None of these."""
    if _BLANK.fullmatch(text):
        return ""
    return NO_SOLUTION if _CLAIM_ALONE.fullmatch(text) else None


@memoised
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
