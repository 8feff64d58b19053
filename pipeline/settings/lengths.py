"""A choice of optimal lengths, and how it is spelt."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from pipeline.errors import UsageError

LONGEST = 10_000

_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(\.\.\s*([0-9]{1,9})?\s*)?")


@dataclass(frozen=True)
class Lengths:
    """A choice with no end, such as 30.., holds every length up to LONGEST."""

    members: frozenset[int]
    is_open: bool = False

    @staticmethod
    def parse(text: str, flag: str = "--lengths") -> "Lengths":
        return Lengths.union(_parse_range(entry, flag) for entry in text.split(","))

    @staticmethod
    def union(choices: Iterable["Lengths"]) -> "Lengths":
        members, is_open = set[int](), False
        for choice in choices:
            members |= choice.members
            is_open |= choice.is_open
        return Lengths(frozenset(members), is_open)

    def __contains__(self, length: int) -> bool:
        return length in self.members

    def __str__(self) -> str:
        """As manifests hold it, where a lone length is 9..9."""
        return ",".join(self.ranges(is_short=len(self.members) > 1))

    def ranges(self, *, is_short: bool = False) -> list[str]:
        spelt = [
            str(first) if is_short and first == last else f"{first}..{last}"
            for first, last in _stretches(self.members)
        ]
        return [*spelt[:-1], f"{self.named()[-1]}.."] if self.is_open else spelt

    def named(self) -> list[int]:
        """Sorted. Of a range with no end, only its first length."""
        last = _stretches(self.members)[-1][0] if self.is_open else LONGEST
        return sorted(length for length in self.members if length <= last)


def _parse_range(entry: str, flag: str) -> Lengths:
    if ends := _RANGE.fullmatch(entry):
        is_open = bool(ends[2] and not ends[3])
        first, last = int(ends[1]), LONGEST if is_open else int(ends[3] or ends[1])
        if first <= last <= LONGEST:
            return Lengths(frozenset(range(first, last + 1)), is_open)
    raise UsageError(
        f"{flag} must be A..B with A at most B and B at most {LONGEST:,}, or A.. for all from A "
        f"on, or one length, or a list of these such as 5,10,15, not {entry[:100]!r}"
    )


def _stretches(lengths: Iterable[int]) -> list[tuple[int, int]]:
    numbered = enumerate(sorted(lengths))
    runs = [[n for _, n in run] for _, run in groupby(numbered, lambda e: e[1] - e[0])]
    return [(run[0], run[-1]) for run in runs]


def spans(lengths: Iterable[int]) -> str:
    """As in "1 to 4, 9"."""
    return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in _stretches(lengths))
