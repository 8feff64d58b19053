"""The final answer in a longer text. docs/grading.md gives the order in which it is looked for."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pipeline.answers.reading.moves import read_closing_list, read_plain
from pipeline.answers.reading.patterns import STRING, any_of, many
from pipeline.answers.reading.prose import (
    SENTENCE_END,
    Prose,
    claims_no_solution,
    is_negated,
    is_rejected,
)
from pipeline.answers.reading.whole import (
    MARKUP,
    NO_SOLUTION,
    Unreadable,
    read_moveless,
    read_whole,
)

_TAG = re.compile(r"<(/?) ?(?:final[-_ ]?)?answer(?: [^<>\n]{0,80})?>")
# As in "between <answer> and </answer>", "the <answer></answer> tags" or "in <answer></answer>".
_TAG_SPOKEN_OF = re.compile(
    r"<answer>(?:(?: ?</answer>)?(?=[`'\"* ]{1,4}(?:and|tags?)\b)"
    r"|(?:(?<= in <answer>)|(?<=`<answer>)|(?<=side <answer>)|(?<=thin <answer>))</answer>)"
)
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BRACE = re.compile(r"[{}]")
_LABELS = (  # one pattern each, since one that starts with a fixed word is found far sooner
    re.compile(r"answer(?<![a-z<\/]answer)(?: ?\([^()\n]{0,40}\))?[\"'*_} ]*+(?:is[* ]*+)?[:=]"),
    re.compile(r"answer(?:(?<=[#*] answer)|(?<=\*\*answer)|(?<=\nanswer))[*_ \r]*+(?:\n|[-–—] )"),
    re.compile(r"final (?:answer[*_ ]*+(?:is\b|[-–—] |\r?\n)|(?:solution|moves|sequence)[* ]*+:)"),
    re.compile(r"moves(?<=[\"']moves)[\"'] ?:"),
    re.compile(r"solution(?<=[\"']solution)[\"'] ?:"),
)
_SAID_TO_BE = re.compile(r"answer is(?<=the answer is)\b")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!\n]|so|thus|therefore|hence)\W*the $")
_RETRACTED = re.compile(
    r"\b(?:wait|actually|hmm+|no|but|however|instead|wrong|illegal|correction)\b"
)
_CHECKING = re.compile(r"(?:verif|check|confirm|test|format)[a-z]* (?:[a-z]+ ){0,2}$")
_FENCE = re.compile(r"```+|~~~+")
_NO_MOVES = re.compile(  # a count, a placeholder or a yes
    many(rf"(?![-−–]1|\.\.\.)(?:{MARKUP})")
    + r"(?:[0-9]+|\.\.\.|moves|yes|your [a-z]+(?: here)?)"
    + many(MARKUP, any_of("moves? steps?"))
)
_JSON_VALUE = re.compile(rf"\s*+(?:{STRING}|\[[^\[\]{{}}]*+\]|null)")


def final_answer(text: str) -> str:
    if (tagged := _in_tags(text)) is not None:
        inner = _in_box(tagged) or next(_after_labels(tagged), "")
        return _sole_answer(inner if inner.strip() else tagged)
    if (boxed := _in_box(text)) is not None:
        return _sole_answer(boxed)
    for labelled in _after_labels(text):
        if answer := _in_first_sentence(labelled) or _in_code(labelled) or _last_answer(labelled):
            return answer
        if labelled.strip() and not _NO_MOVES.fullmatch(labelled.lstrip().partition("\n")[0]):
            return _moveless_or_fail(labelled, "no moves follow the answer's label")
    answer = _in_code(text) or _last_answer(text)
    return answer or _moveless_or_fail(text, "the text gives no moves as its answer")


def _in_tags(text: str) -> str | None:
    parts = _TAG.split(_TAG_SPOKEN_OF.sub("", text))
    closes, texts = parts[1::2], parts[2::2]
    if closes and not closes[-1] and _is_bare_answer(texts[-1]):
        return texts[-1]  # the closing tag was the stop sequence
    for at in reversed(range(len(closes) - 1)):
        if closes[at + 1] and not closes[at] and not _NO_MOVES.fullmatch(texts[at]):
            return _unless_taken_back(texts[at], texts[at + 1])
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
            return _unless_taken_back(rest[:end], rest[end:])
    return None


def _unless_taken_back(answer: str, after: str) -> str:
    if is_rejected("", after):
        raise Unreadable("the text takes its answer back")
    return answer


def _after_labels(text: str) -> Iterator[str]:
    """What follows each, up to the next; the last comes first."""

    def before(found: re.Match[str]) -> str:
        return text[max(found.start() - 30, 0) : found.start()]

    labels = (found for label in _LABELS for found in label.finditer(text))
    starts = {found.end() for found in labels if not _CHECKING.search(before(found))}
    for found in [*_SAID_TO_BE.finditer(text)][-1:]:  # which may as well be a guess on the way
        rest = text[found.end() :]
        opens_sentence = _OPENS_SENTENCE.search(before(found))
        if opens_sentence and not _RETRACTED.search(rest) and _in_first_sentence(rest):
            starts.add(found.end())
    for end, start in pairwise([len(text), *sorted(starts, reverse=True)]):
        is_key = text[start - 2 : start] in ('":', "':")
        value = _JSON_VALUE.match(text, start, end) if is_key else None
        yield value[0] if value else text[start:end]


def _in_code(text: str) -> str | None:
    blocks = _FENCE.split(text)[1::2] if "```" in text or "~~~" in text else []
    return next(filter(None, map(_last_answer, reversed(blocks))), None)


def _sole_answer(place: str) -> str:
    try:
        return read_whole(place)
    except Unreadable:
        prose = Prose(place)
        found = {moves for moves, *around in prose.sequences() if not is_negated(*around)}
        found |= {NO_SOLUTION} if any(map(claims_no_solution, prose.gaps)) else set()
        if len(found) != 1:
            raise
        return found.pop()


def _in_first_sentence(text: str) -> str | None:
    first_line = text.lstrip(" \t\r\n*_").partition("\n")[0]
    if plain := read_plain(text):
        return plain
    if read_moveless(SENTENCE_END.split(first_line, 1)[0]):
        return NO_SOLUTION
    for moves, before, after in Prose(text).sequences():
        leads_on = re.search("[a-z]", before) and re.match(r"[^\n.]*[a-z]:\s*\n", after[:200])
        is_later = re.search(r"[a-z][.!?]\s", before)
        return None if leads_on or is_later or is_rejected(before, after) else moves
    return None


def _last_answer(text: str) -> str | None:
    if plain := read_plain(text) or read_closing_list(text):
        return plain
    prose = Prose(text)
    if claims_no_solution(prose.gaps[-1]):
        return NO_SOLUTION
    rejected: set[str] = set()
    for moves, before, after in prose.sequences(backwards=True):
        if not is_rejected(before, after):
            return moves if rejected.isdisjoint(moves.split()) else None
        rejected.update(moves.split())
    return None


def _moveless_or_fail(text: str, otherwise: str) -> str:
    if (said := read_moveless(text)) is None:
        raise Unreadable(otherwise)
    return said
