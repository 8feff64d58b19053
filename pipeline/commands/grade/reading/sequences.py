"""Where, in prose, one run of moves ends and the next begins."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from pipeline.commands.grade.reading.moves import is_surely_a_move, joined, mentions_in, moves_in
from pipeline.commands.grade.reading.patterns import any_of, only, remembered
from pipeline.commands.grade.reading.whole import FILLER

_ONWARD = any_of("then next finally lastly followed afterwards? after second(?:ly)? third and")
_NARRATION = any_of(
    "first last now that by the other another a we i you one play moving jump on at"
)
_GLUE = re.compile(only(rf"(?![?❌✗✘])(?:{FILLER})", _ONWARD, _NARRATION))
_GOES_ON = re.compile(rf"(?<![a-z]){_ONWARD}(?!:)|\A[ *`\"'\])}}]*+(?:,|->|→|\\\\)")
_LEADS_ON = re.compile(rf"[.,;\n] *+(?:and )?(?:then|next|finally|after that)\b{_GLUE.pattern}$")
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
    JOINS = auto()
    NEW_LINE = auto()
    PAUSE = auto()  # a blank line, a full stop or a comment
    STORY = auto()  # prose that ends by leading on, as with "then move"
    ASIDE = auto()  # a bracket that opens
    BREAKS = auto()


@remembered
def _kind(gap: str) -> _Gap:
    if not _GLUE.fullmatch(gap):
        rest_of_line, line_end, below = gap.partition("\n")
        if line_end and _COMMENT.match(rest_of_line) and _GLUE.fullmatch(below):
            return _Gap.PAUSE
        if "(" in gap and _GLUE.fullmatch(_BRACKETED.sub("", gap)):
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


@remembered
def _list_marks(gap: str) -> tuple[int | None, bool, bool]:
    """Its item's number, whether it has a bullet, and whether it stays within a list."""
    return _number(gap), bool(_BULLETED.search(gap)), not _LEAVES_ITEM.search(gap)


class Prose:
    def __init__(self, text: str) -> None:
        self.mentions, self.gaps = mentions_in(text)
        if _NUMBERED.search(f"\n{text}") or _BULLETED.search(f"\n{text}"):
            self._close_up_lists()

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
        return kind is _Gap.NEW_LINE and bool(_GLUE.fullmatch(lead) and _GLUE.fullmatch(tail))

    def _is_joined(self, at: int) -> bool:
        kind = _kind(self.gaps[at]) if 0 < at < len(self.mentions) else _Gap.BREAKS
        return kind is _Gap.JOINS or (kind is _Gap.ASIDE and self.gaps[at + 1].startswith(")"))

    def _stands_alone(self, at: int) -> bool:
        """Whether no other move follows it within its line."""
        if at + 1 == len(self.mentions) or "\n" in self.gaps[at + 1]:
            return True
        said_again = moves_in(self.mentions[at]) == moves_in(self.mentions[at + 1])
        return said_again or not self._is_joined(at + 1)

    def _close_up_lists(self) -> None:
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
