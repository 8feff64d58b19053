"""The final answer in a longer text. docs/grading.md gives the order in which it is looked for."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pipeline.commands.grade.reading.moves import read_closing_list, read_plain
from pipeline.commands.grade.reading.patterns import any_of, only
from pipeline.commands.grade.reading.sequences import Prose
from pipeline.commands.grade.reading.whole import (
    DENIAL,
    MARKUP,
    NO_SOLUTION,
    Unreadable,
    read_moveless,
    read_whole,
)

_THOUGHT = "(?:[a-z]+:)?(?:think|thinking|thoughts?|reasoning|scratchpad|analysis)"
_THINKING = re.compile(  # the group is a mark that opens, and is None for one that closes
    rf"<(?:/{_THOUGHT} ?>|\|(?:end_of_thought\|>|end_thinking\|>|channel\|>final)"
    rf"|({_THOUGHT} ?>|\|(?:begin_of_thought\|>|start_thinking\|>|channel\|>analysis)))"
)
_TAG = re.compile(r"<(/?) ?(?:final[-_ ]?)?answer(?: [^<>\n]{0,80})?>")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"[{}]")
_LABELS = (  # one pattern each, since one that starts with a fixed word is found far sooner
    re.compile(r"answer(?<![a-z<\/]answer)(?: ?\([^()\n]{0,40}\))?[\"'*_} ]*+(?:is[* ]*+)?[:=]"),
    re.compile(r"answer(?:(?<=[#*] answer)|(?<=\*\*answer)|(?<=\nanswer))[*_ \r]*+(?:\n|[-–—] )"),
    re.compile(r"final (?:answer[*_ ]*+(?:is\b|[-–—] |\r?\n)|(?:solution|moves|sequence)[* ]*+:)"),
    re.compile(r"\"(?:moves|solution)\" ?:"),
)
_SAID_TO_BE = re.compile(r"answer is(?<=the answer is)\b")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!\n]|so|thus|therefore|hence)\W*the $")
_RETRACTED = re.compile(
    r"\b(?:wait|actually|hmm+|no|but|however|instead|wrong|illegal|correction)\b"
)
_CHECKING = re.compile(r"(?:verif|check|confirm|test|format)[a-z]* (?:[a-z]+ ){0,2}$")
_FENCE = re.compile(r"```+|~~~+")
_NO_MOVES = re.compile(  # a count, a placeholder or a yes
    only(rf"(?![-−–]1|\.\.\.)(?:{MARKUP})")
    + r"(?:[0-9]+|\.\.\.|moves|yes|your [a-z]+(?: here)?)"
    + only(MARKUP, any_of("moves? steps?"))
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_DENIAL = re.compile(DENIAL)
_QUALIFIED = re.compile(
    r"\b(?:if|whether|unless|maybe|might|thought|seemed|looked|shorter|fewer|less|better|faster"
    r"|(?:not|n't) unsolv\w+"
    r"|(?:in|with|within|of|under) (?:[0-9]+|one|two|a single|length|just|only))\b"
)


def final_answer(text: str) -> str:
    text = _without_thinking(text)
    if (tagged := _in_tags(text)) is not None:
        inner = _in_box(tagged) or next(_after_labels(tagged), "")
        return _the_only_one(inner if inner.strip() else tagged)
    if (boxed := _in_box(text)) is not None:
        return _the_only_one(boxed)
    for labelled in _after_labels(text):
        if answer := _at_once(labelled) or _in_code(labelled) or _last(labelled):
            return answer
        if labelled.strip() and not _NO_MOVES.fullmatch(labelled.lstrip().partition("\n")[0]):
            return _blank(labelled, "no moves follow the answer's label")
    return _in_code(text) or _last(text) or _blank(text, "the text holds no moves")


def _without_thinking(text: str) -> str:
    for mark in "[think]", "[/think]", "◁think▷", "◁/think▷":
        text = text.replace(mark, f"<{mark[1:-1]}>")
    parts = _THINKING.split(text)
    kept, is_thinking = [parts[0]], False
    for opens, following in zip(parts[1::2], parts[2::2], strict=True):
        if not opens and not is_thinking:  # the prompt opened it
            kept.clear()
        if not (is_thinking := bool(opens)):
            kept.append(following)
    said = "\n\n".join(kept)
    if is_thinking and not said.strip():
        raise Unreadable("the text ends before its thinking does")
    return said


def _in_tags(text: str) -> str | None:
    parts = _TAG.split(text)
    closes, texts = parts[1::2], parts[2::2]
    if closes and not closes[-1] and _is_bare_answer(texts[-1]):
        return texts[-1]  # the closing tag was the stop sequence
    for at in reversed(range(len(closes) - 1)):
        if closes[at + 1] and not closes[at] and not _NO_MOVES.fullmatch(texts[at]):
            return texts[at]
    return None


def _is_bare_answer(text: str) -> bool:
    try:
        return bool(read_whole(text))
    except Unreadable:
        return False


def _in_box(text: str) -> str | None:
    for rest in reversed(_BOX.split(text)[1:]):
        depth, end = 1, len(rest)
        for brace in _BRACE.finditer(rest):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                end = brace.start()
                break
        if end and not _NO_MOVES.fullmatch(rest[:end]):
            return rest[:end]
    return None


def _after_labels(text: str) -> Iterator[str]:
    """What follows each, up to the next; the last comes first."""

    def before(found: re.Match[str]) -> str:
        return text[max(found.start() - 30, 0) : found.start()]

    labels = (found for label in _LABELS for found in label.finditer(text))
    starts = {found.end() for found in labels if not _CHECKING.search(before(found))}
    for found in [*_SAID_TO_BE.finditer(text)][-1:]:  # which may as well be a guess on the way
        rest = text[found.end() :]
        if _OPENS_SENTENCE.search(before(found)) and not _RETRACTED.search(rest) and _at_once(rest):
            starts.add(found.end())
    for end, start in pairwise([len(text), *sorted(starts, reverse=True)]):
        yield text[start:end]


def _in_code(text: str) -> str | None:
    blocks = _FENCE.split(text)[1::2] if "```" in text or "~~~" in text else []
    return next(filter(None, map(_last, reversed(blocks))), None)


def _the_only_one(place: str) -> str:
    try:
        return read_whole(place)
    except Unreadable:
        prose = Prose(place)
        found = {moves for moves, _, _ in prose.sequences()}
        found |= {NO_SOLUTION} if any(map(_denies, prose.gaps)) else set()
        if len(found) != 1:
            raise
        return found.pop()


def _at_once(text: str) -> str | None:
    """What the first sentence says."""
    first_line = text.lstrip(" \t\r\n*_").partition("\n")[0]
    if plain := read_plain(text):
        return plain
    if read_moveless(_SENTENCE_END.split(first_line, 1)[0]):
        return NO_SOLUTION
    for moves, before, after in Prose(text).sequences():
        leads_on = re.search("[a-z]", before) and re.match(r"[^\n.]*[a-z]:\s*\n", after[:200])
        return None if leads_on or re.search(r"[a-z][.!?]\s", before) else moves
    return None


def _last(text: str) -> str | None:
    if plain := read_plain(text) or read_closing_list(text):
        return plain
    prose = Prose(text)
    if _denies(prose.gaps[-1]):
        return NO_SOLUTION
    return next((moves for moves, _, _ in prose.sequences(backwards=True)), None)


def _denies(text: str) -> bool:
    """Whether it says, with no ifs, that there is no solution."""
    last_line = text.rstrip().rpartition("\n")
    if last_line[1] and read_moveless(last_line[2]):
        return True
    return _may_deny(text) and any(
        _DENIAL.search(sentence) and not _QUALIFIED.search(sentence)
        for sentence in filter(_may_deny, _SENTENCE_END.split(text))
    )


def _may_deny(text: str) -> bool:
    return "sol" in text or "impossible" in text or "reach" in text


def _blank(text: str, otherwise: str) -> str:
    if (said := read_moveless(text)) is None:
        raise Unreadable(otherwise)
    return said
