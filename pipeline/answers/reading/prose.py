"""Moves amid prose: where one run of them ends, and whether the words around it deny it."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from pipeline.answers.reading.moves import is_surely_a_move, joined, mentions_in, moves_in
from pipeline.answers.reading.patterns import any_of, many, memoised
from pipeline.answers.reading.whole import DENIAL, FILLER, read_moveless

_ONWARD = any_of("then next finally lastly followed afterwards? after second(?:ly)? third and")
_NARRATION = any_of(
    "first last now that by the other another a we i you one play moving jump on at"
)
# Text that may stand between two moves of one run.
_LINKING = re.compile(many(rf"(?![?❌✗✘])(?:{FILLER})", _ONWARD, _NARRATION))
_GOES_ON = re.compile(rf"(?<![a-z]){_ONWARD}(?!:)|\A[ *`\"'\])}}]*+(?:,|->|→|\\\\)")
_LEADS_ON = re.compile(rf"[.,;\n] *+(?:and )?(?:then|next|finally|after that)\b{_LINKING.pattern}$")
_BRACKETED = re.compile(r"\([^()\n]*+\)")
_FULL_STOP = re.compile(r"(?<![0-9])[.!](?=\s)")
_COMMENT = re.compile(r"[ \t*`]*+(?:[(#:;]|//|[-–—] )")
_NUMBERED = re.compile(
    r"\n[ \t>*#_(\[-]*+(?:(?:move|step)[ #]*+([0-9]{1,4})\b|([0-9]{1,4})[*_]*+[.):\]](?![0-9])"
    r"|\|[ *]*+([0-9]{1,4})[ .*]*+\|)"
)
_BULLET = r"[-*•+] "
_BULLETED = re.compile(rf"\n[ \t]*+{_BULLET}")
_LEAVES_ITEM = re.compile(rf"\n(?![ \t\r\n]|{_BULLET})")


class _Gap(Enum):
    """What the text between two mentions of moves does."""

    JOINS = auto()
    NEW_LINE = auto()
    PAUSE = auto()  # a blank line, a full stop or a comment
    STORY = auto()  # prose that ends by leading on, as with "then move"
    ASIDE = auto()  # a bracket that opens
    BREAKS = auto()


@memoised
def _kind(gap: str) -> _Gap:
    if not _LINKING.fullmatch(gap):
        rest_of_line, line_end, below = gap.partition("\n")
        if line_end and _COMMENT.match(rest_of_line) and _LINKING.fullmatch(below):
            return _Gap.PAUSE
        if "(" in gap and _LINKING.fullmatch(_BRACKETED.sub("", gap)):
            return _Gap.PAUSE
        return _Gap.STORY if _LEADS_ON.search(gap[-80:]) else _Gap.BREAKS
    if _GOES_ON.search(gap) or (_number(gap) or 0) > 1:
        return _Gap.JOINS
    if gap.count("\n") > 1 or (_FULL_STOP.search(gap) and "\n" not in gap):
        return _Gap.PAUSE
    if "\n" in gap:
        return _Gap.NEW_LINE
    return _Gap.ASIDE if gap.endswith("(") and ")" not in gap else _Gap.JOINS


def _number(gap: str) -> int | None:
    """Of the last numbered item that starts in it."""
    found = _NUMBERED.findall(gap)
    return int("".join(found[-1])) if found else None


@memoised
def _list_marks(gap: str) -> tuple[int | None, bool, bool]:
    """Its item's number, whether it has a bullet, and whether it stays within a list."""
    return _number(gap), bool(_BULLETED.search(gap)), not _LEAVES_ITEM.search(gap)


class Prose:
    """A text as `mentions` of moves, with `gaps` before, between and after them."""

    def __init__(self, text: str) -> None:
        self.mentions, self.gaps = mentions_in(text)
        if _NUMBERED.search(f"\n{text}") or _BULLETED.search(f"\n{text}"):
            self._join_list_items()

    def sequences(self, backwards: bool = False) -> Iterator[tuple[str, str, str]]:
        """The moves of each run, with the text before it and the text after it."""
        size = len(self.mentions)
        edge, joins = size if backwards else 0, _Gap.JOINS
        for at in range(size - 1, -1, -1) if backwards else range(1, size + 1):
            if at in (0, size) or not (_kind(self.gaps[at]) is joins or self._goes_on(at)):
                first, end = sorted([edge, edge := at])
                if any(map(is_surely_a_move, self.mentions[first:end])):
                    yield joined(self.mentions[first:end]), self.gaps[first], self.gaps[end]

    def _goes_on(self, at: int) -> bool:
        """Whether this mention belongs with the one before."""
        kind = _kind(self.gaps[at])
        if kind is _Gap.JOINS or kind is _Gap.BREAKS:
            return kind is _Gap.JOINS
        if kind is _Gap.ASIDE:
            return self._is_joined(at)
        first, end = at - 1, at + 1
        while self._is_joined(first):
            first -= 1
        while self._is_joined(end):
            end += 1
        lead, tail = self.gaps[first].rpartition("\n")[2], self.gaps[end].partition("\n")[0]
        if end - first == 2:  # a move to a line
            is_led_in = _kind(lead) is not _Gap.BREAKS or lead.rstrip(" *`").endswith(":")
            return is_led_in or kind is _Gap.STORY
        return kind is _Gap.NEW_LINE and bool(_LINKING.fullmatch(lead) and _LINKING.fullmatch(tail))

    def _is_joined(self, at: int) -> bool:
        kind = _kind(self.gaps[at]) if 0 < at < len(self.mentions) else _Gap.BREAKS
        return kind is _Gap.JOINS or (kind is _Gap.ASIDE and self.gaps[at + 1].startswith(")"))

    def _stands_alone(self, at: int) -> bool:
        """Whether no other move follows it within its line."""
        if at + 1 == len(self.mentions) or "\n" in self.gaps[at + 1]:
            return True
        said_again = moves_in(self.mentions[at]) == moves_in(self.mentions[at + 1])
        return said_again or not self._is_joined(at + 1)

    def _join_list_items(self) -> None:
        """A list with a move to an item is one run, whatever the items go on to say."""
        mentions: list[str] = []
        gaps: list[str] = []
        last: int | None = None  # the open list's latest number; 0 for bullets
        items = end = 0  # how many it has, and where in `mentions` it ends
        is_inside = False  # still in its latest item
        for at, (gap, mention) in enumerate(zip(self.gaps, self.mentions, strict=False)):
            number, has_bullet, stays = _list_marks(gap) if "\n" in gap else (None, False, True)
            is_inside &= stays
            if number is None and has_bullet and not (last and is_inside):
                number = 0
            if number is None and not (is_inside and items > 1):
                pass
            elif not self._stands_alone(at):
                last, is_inside = None, False
            elif number is None:
                continue  # a remark on the item
            else:
                if last is not None and (number > last > 0 or (is_inside and not number + last)):
                    del mentions[end:], gaps[end:]
                    gap, items = " ", items + 1
                    if last == 1:  # what comes before the first item is no part of the list
                        gaps[-1] = f"?{gaps[-1]}"
                else:
                    items = 1
                last, end, is_inside = number, len(mentions) + 1, True
            mentions.append(mention)
            gaps.append(gap)
        self.mentions, self.gaps = mentions, [*gaps, self.gaps[-1]]


SENTENCE_END = re.compile(r"[.!?]\s|\n")

_NEARBY = 60  # characters
_WRONG = any_of("wrong incorrect illegal invalid")
_LEAD_IN = any_of("be it is are s the a answer solution moves? sequence play use think that text")
_NOT = r"(?:\b(?:(?<!why )not|never|cannot|neither|avoid|unlike|instead of|rather than)|n't)\b"
_REJECTED_BEFORE = re.compile(  # "it is not MOVES", "wrong answer: MOVES"
    rf"(?:{_NOT}(?!:)|\b{_WRONG} (?:answer|solution|sequence))"
    + many(r"[^\w.,;!?\n)]", _LEAD_IN)
    + r"\Z"
)
_TURN = "no[,.]|" + any_of("wait but however that this it")
_REJECTED_AFTER = re.compile(  # "MOVES, which fails", "MOVES. No, that is wrong"
    many(r"[^\w.!?\n]")
    + rf"(?:[.!?\s]++(?={_TURN}))?"
    + many(r"[ ,'(*]", _TURN, any_of("which is s are was would will do"))
    + rf"(?:fail(?:s|ed)?\b|{_WRONG}(?! attempts)|"
    + "(?:does|is|wo|can?)? ?(?:not|n't) (?:be |the |a )?"
    + any_of("work help solve legal valid right correct it answer solution")
    + ")(?! (?:in|with) (?:fewer|less))"
)
_NEGATION = re.compile(rf"{_NOT}|\b(?:wrong|incorrect|doubt|unsure)\b")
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


def is_negated(before: str, after: str) -> bool:
    """Stricter than `is_rejected`, for a place that should hold nothing but the answer."""
    sentence = f"{SENTENCE_END.split(before)[-1]} {SENTENCE_END.split(after, 1)[0]}"
    is_negative = _NEGATION.search(sentence) and not _COMPARISON.search(sentence)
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
