"""What prose denies: that some moves are right, or that there is a solution at all."""

import re

from pipeline.commands.grade.reading.patterns import any_of, only
from pipeline.commands.grade.reading.whole import DENIAL, read_moveless

SENTENCE_END = re.compile(r"[.!?]\s|\n")

_NEARBY = 60  # characters
_WRONG = any_of("wrong incorrect illegal invalid")
_LEAD_IN = any_of("be it is are s the a answer solution moves? sequence play use think that text")
_NOT = r"(?:\b(?:(?<!why )not|never|cannot|neither|avoid|unlike|instead of|rather than)|n't)\b"
_REJECTED_BEFORE = re.compile(  # "it is not MOVES", "wrong answer: MOVES"
    rf"(?:{_NOT}(?!:)|\b{_WRONG} (?:answer|solution|sequence))"
    + only(r"[^\w.,;!?\n)]", _LEAD_IN)
    + r"\Z"
)
_TURN = "no[,.]|" + any_of("wait but however that this it")
_REJECTED_AFTER = re.compile(  # "MOVES, which fails", "MOVES. No, that is wrong"
    only(r"[^\w.!?\n]")
    + rf"(?:[.!?\s]++(?={_TURN}))?"
    + only(r"[ ,'(*]", _TURN, any_of("which is s are was would will do"))
    + rf"(?:fail(?:s|ed)?\b|{_WRONG}(?! attempts)|"
    + "(?:does|is|wo|can?)? ?(?:not|n't) (?:be |the |a )?"
    + any_of("work help solve legal valid right correct it answer solution")
    + ")(?! (?:in|with) (?:fewer|less))"
)
_DOUBT = re.compile(rf"{_NOT}|\b(?:wrong|incorrect|doubt|unsure)\b")
_COMPARISON = re.compile(r"\b(?:shorte|fewer|less|better|faster|quicke|improve|only|unique)")

_DENIAL = re.compile(DENIAL)
_FEW = r"(?:[0-9]+|one|two|three|a single|length|just|only)"
_QUALIFIED = re.compile(  # anywhere in the denial's sentence
    r"\b(?:if|whether|unless|maybe|might|thought|seemed|looked|shorter|fewer|less|better|faster"
    r"|(?:not|n't) (?:unsolv\w+|impossible|true|that|say|think)"
    rf"|(?:in|with|within|of|under|using) {_FEW})\b"
)
_ON_OPTIMALITY = re.compile(  # after the denial, and before any reason for it
    rf"(?:(?![:;(]|\b(?:because|since|as)\b).)*?\b(?:{_FEW}[- ](?:moves?|steps?)"
    r"|than|beats?|improves?|quick(?:er|ly)|sooner|optimal|minim(?:al|um)|shortest)\b"
)
# As in "no solution skips this move", which is said of solutions that do exist.
_ON_ALL_SOLUTIONS = re.compile(
    r"no solution (?!(?:exist|i|wa|a|ha|work|reache|seem|appear)s\b)[a-z]+s\b"
)


def is_rejected(before: str, after: str) -> bool:
    """Whether the words on either side of some moves say that they are not the answer."""
    return bool(
        _REJECTED_BEFORE.search(before[-_NEARBY:]) or _REJECTED_AFTER.match(after[:_NEARBY])
    )


def is_doubted(before: str, after: str) -> bool:
    """Stricter than `is_rejected`, for a place that should hold nothing but the answer."""
    sentence = f"{SENTENCE_END.split(before)[-1]} {SENTENCE_END.split(after, 1)[0]}"
    is_negative = _DOUBT.search(sentence) and not _COMPARISON.search(sentence)
    return bool(is_negative) or is_rejected(before, after)


def claims_no_solution(text: str) -> bool:
    """Unlike "if there is no solution", or "no solution uses one move"."""
    _, line_end, last_line = text.rstrip().rpartition("\n")
    if line_end and read_moveless(last_line):
        return True
    return _may_claim(text) and any(map(_is_claim, filter(_may_claim, SENTENCE_END.split(text))))


def _may_claim(text: str) -> bool:
    """A quick test that spares most texts the patterns."""
    return "sol" in text or "impossible" in text or "reach" in text


def _is_claim(sentence: str) -> bool:
    denial = _DENIAL.search(sentence)
    if not denial or _QUALIFIED.search(sentence) or _ON_ALL_SOLUTIONS.search(sentence):
        return False
    return not _ON_OPTIMALITY.match(sentence[denial.end() :][: 2 * _NEARBY])
