"""The place that a turn marks as its answer. docs/grading.md gives the rule."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from pipeline.answers.reading.errors import Unreadable
from pipeline.answers.reading.moves import names_a_square, read_plain, squares_in
from pipeline.answers.reading.patterns import memoised
from pipeline.answers.reading.whole import (
    NO_SOLUTION,
    NotAMove,
    is_blank,
    names_an_answer,
    read_moveless,
    read_whole,
)

# A tag is only spoken of in "between <answer> and </answer>", and in "the <answer> tags".
_TAG = re.compile(
    r"<(/?) ?(?:final[-_ ]?)?answer(?: [^<>\n]{0,80})?>"
    r"(?:(?<=/answer>)|(?![`'\"* ]{1,4}(?:and|tags?)\b))"
)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox) ?\{")
_BOX_TOKENS = {"<|begin_of_box|>": "\\boxed{", "<|end_of_box|>": "}"}  # GLM
_BRACE = re.compile(r"[{}]")
_FENCE = re.compile(r"```+(?:[a-z+-]{1,20}(?=[ \r]*\n))?")  # with its language

_LABEL = re.compile(
    r"answer(?<![a-z</]answer)(?: ?\([^()\n]{0,40}\))?[\"'*_} ]*+"
    r"(?:(?P<is>is\b[*_ ]*+:?)|:|(?P<heading>\r?\n|[-–—] ))"
)
_OTHER_LABEL = re.compile(r"final (?:solution|moves|sequence)[*_ ]*+:")
_OPENS_SENTENCE = re.compile(r"(?:(?:^|[.!])[^a-z]*+(?:\\[a-z]+\{)?|final[ _])\Z")
_NOT_ASSERTED = re.compile(
    r"(?:\b(?:not|if|whether|maybe|perhaps|suppose|wrong|incorrect|example|format"
    r"|(?:verify|check|confirm|test)(?:ing)?)|n't)\b[^.!,:]*\Z|\(f?[\"']\Z"
)
_DOUBT = re.compile(
    r"\?|\b(?:wait|but|however|actually|hmm+|wrong|no,|let(?: me(?! know)|'s))(?!\w)"
)
_EXPLAINS = re.compile(r"\W*+(?:explanation|reason|justif|note|verif|check|why|proof)")
_SENTENCE_END = re.compile(r"[.!][*_]*+\s|\n")
_CONJUNCTION = re.compile(
    r"[^a-z,]*+(?:(?:,|and|then|or|followed by|black|white|phase|part|steps?)[^a-z,]*+)++"
)
_SUPPOSES = re.compile(r"\bif\b[^.\n]*\b(?:write|say|put|answer|output)\W*\Z")
_BARE_NO = re.compile(r"[\W_]*+no\b(?! solution)")
_HESITATES = re.compile(r"\b(?:wait|hmm+)\b")
_EXAMPLES = {"a1b3 c1a2", "a1b3 a2c1", "b3a1 c1a2", "b3a1 a2c1"}  # of our prompt
_QUOTES = re.compile("example|the fewest moves are")
_PREPOSITION = re.compile(r"\b(?:in|inside|within|between|use|using|the)[ `]*\Z")

_NEARBY = 80  # characters

_TAGS, _BOXED, _LABELLED, _IN_PASSING, _CODE = range(5)


class _Place(NamedTuple):
    start: int  # of its mark
    kind: int
    inside: int  # where its text starts
    end: int | None  # of its text; None if that runs on to the next place


def marked_answer(text: str) -> str:
    """The moves, or NO_SOLUTION. Raises Unreadable."""
    if text.rstrip().endswith("</answer>"):  # a short cut for the form that our prompt asks for
        before, tag, last = text.rstrip().removesuffix("</answer>").rpartition("<answer>")
        plain = read_plain(last) if tag else None
        stands_alone = plain and " " in plain and plain not in _EXAMPLES
        if plain and "</answer>" not in (before[-_NEARBY:] if stands_alone else before):
            return plain
    for token, mark in _BOX_TOKENS.items() if "|" in text else ():
        text = text.replace(token, mark)
    places = _marked_places(text)
    named = _last_two_answers(text, places)
    if places and places[-1] not in named and _is_left_empty(text, places[-1]):
        if named:
            raise Unreadable("it marks an answer, and then an empty one")
        return ""
    if named := named or _last_two_answers(text, [*_code_blocks(text)]):
        return _last_answer(text, named)
    try:
        return read_whole(text, is_enclosed=False)
    except Unreadable as error:
        raise Unreadable(f"it marks no moves as its answer, and {error}") from None


def _marked_places(text: str) -> list[_Place]:
    """In order, each with its end. A mark within tags or a box is part of their text."""
    outer: list[_Place] = []
    for place in sorted([*_tags(text), *_boxes(text), *_labels(text)]):
        if not outer or place.start >= (outer[-1].end or 0):
            outer.append(place)
    starts = [*(place.start for place in outer[1:]), len(text)]
    return [
        place if place.end is not None else _Place(*place[:3], start)
        for place, start in zip(outer, starts, strict=False)
    ]


def _tags(text: str) -> Iterator[_Place]:
    for tag, following in pairwise([*_TAG.finditer(text), None]) if "<" in text else ():
        if tag and not tag[1]:  # the closing tag may have been the stop sequence
            end = following.start() if following and following[1] else None
            yield _Place(tag.start(), _TAGS, tag.end(), end)


def _boxes(text: str) -> Iterator[_Place]:
    boxes = [*_BOX.finditer(text)] if "{" in text else []
    for box, limit in zip(boxes, [*(box.start() for box in boxes[1:]), len(text)], strict=False):
        depth = 1
        for brace in _BRACE.finditer(text, box.end(), limit):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                yield _Place(box.start(), _BOXED, box.end(), brace.start())
                break
        else:
            yield _Place(box.start(), _BOXED, box.end(), None)


def _labels(text: str) -> Iterator[_Place]:
    for label in _OTHER_LABEL.finditer(text) if ":" in text else ():
        yield _Place(label.start(), _LABELLED, label.end(), None)
    for label in _LABEL.finditer(text):
        before = text[max(label.start() - 30, 0) : label.start()].rpartition("\n")[2]
        is_asserted, opens_sentence = _lead_in(before)
        if is_asserted and opens_sentence and not label["is"]:
            yield _Place(label.start(), _LABELLED, label.end(), None)
        elif is_asserted and not label["heading"]:
            yield _Place(label.start(), _IN_PASSING, label.end(), None)


@memoised
def _lead_in(before: str) -> tuple[bool, bool]:
    return not _NOT_ASSERTED.search(before), bool(_OPENS_SENTENCE.search(before))


def _code_blocks(text: str) -> Iterator[_Place]:
    fences = [*_FENCE.finditer(text.replace("~~~", "```"))] if "`" in text or "~" in text else []
    for opening, closing in zip(fences[::2], [*fences[1::2], None], strict=False):
        end = closing.start() if closing else len(text)
        yield _Place(opening.start(), _CODE, opening.end(), end)


def _last_two_answers(text: str, places: list[_Place]) -> list[_Place]:
    """The last comes first."""
    return [*islice((place for place in reversed(places) if _names_an_answer(text, place)), 2)]


def _names_an_answer(text: str, place: _Place) -> bool:
    inside = text[place.inside : place.end]
    is_label = place.kind in (_LABELLED, _IN_PASSING)
    if is_label and _BARE_NO.match(inside) and "?" in _before(text, place)[-20:]:
        return False  # as in "Can it be shorter? The answer is no."
    if not names_a_square(inside) and _SUPPOSES.search(_before(text, place)):
        return (
            False  # as in "If it could not be solved, I would write <answer>no solution</answer>"
        )
    if place.kind == _IN_PASSING:  # unlike "the answer is short, since a2c1 is forced"
        return _starts_with_answer(inside)
    return names_an_answer(inside) or (is_label and _starts_with_answer(inside))


def _before(text: str, place: _Place) -> str:
    return text[max(place.start - _NEARBY, 0) : place.start]


def _starts_with_answer(text: str) -> bool:
    try:
        return bool(read_moveless(_first_sentence(text)) or read_whole(text))
    except NotAMove as error:
        return names_a_square(text[: error.position])
    except Unreadable:
        return True


def _first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text.lstrip(" \t\r\n*_"), 1)[0]


def _is_left_empty(text: str, place: _Place) -> bool:
    """That is how our prompt asks for no moves. Empty tags within a sentence are spoken of."""
    after = text[place.end :]
    if not after.startswith("</" if place.kind == _TAGS else "}"):
        return False
    return (
        is_blank(text[place.inside : place.end])
        and is_blank(after.lstrip("}").partition("\n")[0].rstrip(". *"))
        and not _PREPOSITION.search(_before(text, place))
        and not names_an_answer(after)
    )


def _last_answer(text: str, places: list[_Place]) -> str:
    last, *earlier = places
    try:
        answer = _read_place(text, last)
    except Unreadable as error:
        if last.kind == _IN_PASSING and earlier:  # it may just speak of the answer before it
            spoken_of = squares_in(_first_sentence(text[last.inside : last.end]))
            if spoken_of and spoken_of <= squares_in(_read_place(text, earlier[0])):
                return _read_place(text, earlier[0])
        raise Unreadable(f"in its answer, {error}") from None
    if earlier and answer in _EXAMPLES and _QUOTES.search(_before(text, last)):
        return _last_answer(text, earlier)
    if earlier and _may_belong_together(text, earlier[0], last, answer):
        raise Unreadable("its moves are marked in several places")
    return answer


def _read_place(text: str, place: _Place) -> str:
    inside = text[place.inside : place.end]
    if place.kind == _BOXED and not text.startswith("}", place.end):
        raise Unreadable("the box is never closed")
    if place.kind == _CODE and _HESITATES.search(text, place.end or 0):
        raise Unreadable("the moves are still in doubt")
    if place.kind not in (_LABELLED, _IN_PASSING):
        return read_whole(inside)
    answer, remark = _answer_and_remark(inside)
    explains = " " in answer and _EXPLAINS.match(remark)
    if remark and not (explains or squares_in(remark) <= squares_in(answer)):
        raise Unreadable("the words after the moves name other squares")
    if place.kind == _IN_PASSING and _DOUBT.search(inside):
        raise Unreadable("the moves are still in doubt")
    return answer


def _answer_and_remark(text: str) -> tuple[str, str]:
    """A label has no closing mark, so its answer ends with a line or a sentence."""
    try:
        return read_whole(text, is_enclosed=False), ""
    except NotAMove as error:
        if read_moveless(_first_sentence(text)):
            return NO_SOLUTION, text
        end = max((end.end() for end in _SENTENCE_END.finditer(text, 0, error.position)), default=0)
        if names_a_square(text[end : error.position]) or not names_a_square(text[:end]):
            raise
        return read_whole(text[:end], is_enclosed=False), text[end:]


def _may_belong_together(text: str, first: _Place, last: _Place, answer: str) -> bool:
    """As the steps of one answer do, or a choice of two. Then the last alone is not the answer."""
    gap = text[first.end : last.start]
    is_joined = (
        first.kind == last.kind and len(gap) < _NEARBY and _CONJUNCTION.fullmatch(_TAG.sub("", gap))
    )
    if " " in answer and not is_joined:
        return False
    try:
        before = _read_place(text, first)
    except Unreadable:
        return False
    are_steps = answer in before or (first.kind == last.kind and " " not in before)
    return before != answer and bool(is_joined or are_steps)
